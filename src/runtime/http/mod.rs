//! A backend behind a URL: Streamable HTTP, or the older HTTP+SSE.
//!
//! `HttpLink` queues a `Task` in the `Pool`; a worker runs it as an `Exchange` on a leased connection.

mod addresses;
mod cancel;
mod cookies;
mod errors;
mod exchange;
pub mod fetch;
mod headers;
mod link;
mod login;
mod mail;
mod origin;
mod pool;
mod proxy;
mod queue;
mod replies;
mod sse;
mod streams;
mod task;
mod tls;
mod wire;

pub use link::HttpLink;
#[cfg(test)]
pub use mail::Post;
pub use mail::{Mail, RunRequest};
pub use pool::Pool;
#[cfg(test)]
pub use sse::{Event, ResumePoint, read_events};
