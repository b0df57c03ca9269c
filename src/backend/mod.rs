//! Each backend's life and protocol era, above its link. Takes reports, and returns events.

mod connecting;
mod event;
mod listing;
mod negotiation;
mod pending;
mod receiving;
mod request;
mod resend;
mod sending;
mod session;
mod state;
mod subscriptions;
mod supervisor;
mod table;

pub use event::{BackendEvent, CallFailure, ListFailure};
pub use listing::Listing;
pub use negotiation::Opening;
pub use request::Request;
pub use state::Backend;
pub use table::Backends;
