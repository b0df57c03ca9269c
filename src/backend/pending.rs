//! A request that a backend has yet to answer.

use std::time::Instant;

use super::listing::Listing;
use super::request::Request;

pub struct Pending {
    pub request: Request,
    pub purpose: Purpose,
    /// The number of the session in which it was sent.
    pub sent_in: Option<u32>,
    pub was_resent: bool,
    pub made: Instant,
    /// Of the backend's own requests. A client's call keeps its deadline itself.
    pub deadline: Option<Instant>,
}

pub enum Purpose {
    Handshake,
    Page(Listing),
    Client,
    /// The standing `subscriptions/listen` of a 2026-07-28 backend.
    Listen,
    /// The bridge's own, whose reply nobody waits for.
    Background,
}
