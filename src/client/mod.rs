//! The client: who it is, what it has been shown and what it listens to. All that it is told goes through here.

mod connection;
mod responder;
mod subscriptions;

pub use connection::{Client, ShownTools};
pub use responder::{Batch, Responder};
pub use subscriptions::{Filter, Subscriptions, Watch};
