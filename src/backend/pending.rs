//! A request that a backend has yet to answer.

use std::time::Instant;

use super::listing::Listing;
use super::request::Request;
use crate::protocol::message::Message;

pub struct Pending {
    pub request: Request,
    pub purpose: Purpose,
    /// The number of the session in which it was sent.
    pub sent_in: Option<u32>,
    pub was_resent: bool,
    /// It got a 202, and its reply is to come on the GET stream.
    pub awaits_stream: bool,
    /// A reply that came after noise, and when it counts if no clean one has come.
    pub salvaged: Option<(Instant, Box<Message>)>,
    pub made: Instant,
    /// Of the backend's own requests. A client's call keeps its deadline itself.
    pub deadline: Option<Instant>,
}

pub enum Purpose {
    Handshake,
    Page(Listing),
    Client,
    /// Answered like a client's request, but no use of the backend, and no reason for a new session.
    Ping,
    /// The standing `subscriptions/listen` of a 2026-07-28 backend.
    Listen,
    /// Asks whether the server still knows the session.
    Probe,
    /// The bridge's own, whose reply nobody waits for.
    Background,
}
