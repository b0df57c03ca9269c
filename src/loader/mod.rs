//! Gets each source's lists from the disk or from its backend, and keeps them fresh. Only this changes the
//! catalog.

mod caching;
mod fetching;
mod state;

pub use state::{Cache, LoadEvent, Loader};
