//! Each backend's life and protocol era, above its link. Takes reports, and returns events.

mod connecting;
mod event;
mod listening;
mod listing;
mod logins;
mod negotiation;
mod offer;
mod pending;
mod receiving;
mod recovery;
mod refusals;
mod request;
mod sending;
mod session;
mod state;
mod subscriptions;
mod supervisor;
mod table;
#[cfg(test)]
mod tests;

pub use event::{BackendEvent, CallFailure, ListFailure};
pub use listing::Listing;
pub use negotiation::Opening;
pub use refusals::describe_error;
pub use request::Request;
pub use state::Backend;
pub use table::Backends;
