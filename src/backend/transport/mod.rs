//! Moves messages to and from one backend. Knows JSON-RPC's framing, and nothing of MCP's revisions.

mod child;
mod feed;
mod http;
mod incoming;
mod lines;
mod lookup;
mod process;
mod run;
mod sse;
#[cfg(test)]
mod tests;
mod threads;

use std::sync::Arc;

pub use child::wait_for_children;
pub use http::{HttpLink, Pool};
pub use lines::{Line, read_frames};
pub use process::ProcessLink;
pub use run::{Output, Run};

use crate::protocol::message::Message;
use crate::secrets;

/// Hands a report to the loop. It blocks while the loop is behind, so the loop itself never calls it.
pub type Post = Arc<dyn Fn(Report) + Send + Sync>;

pub struct Outgoing {
    /// One JSON-RPC message on one line, without the line break.
    pub text: String,
    /// The id of a request, or a number for a notification whose delivery is to be reported.
    pub ticket: Option<u64>,
    pub lane: Lane,
    /// The protocol's own HTTP headers. Other transports ignore them.
    pub headers: Vec<(String, String)>,
    /// Whether a reply stream that breaks may be picked up with `Last-Event-ID`.
    pub resumable: bool,
}

/// HTTP work waits only behind work of its own lane.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Lane {
    /// Handshakes and lists, `fetchConcurrency` at once.
    Catalog,
    /// The client's requests.
    Call,
    /// Notifications and replies, which get no reply.
    Control,
    /// A request whose reply stream stays open, on a thread of its own.
    Standing,
}

pub enum Report {
    /// `during` is the ticket of the HTTP request whose reply stream carried the message.
    Message { message: Message, during: Option<u64> },
    /// HTTP only: a worker has taken up this `Lane::Catalog` request, so its time runs from now.
    Started(u64),
    /// HTTP only: the `Mcp-Session-Id` that came with the reply to a request that carried none.
    /// Reported before that reply.
    Session { ticket: u64, id: String },
    /// HTTP only: this `Lane::Control` message was accepted.
    Delivered(u64),
    /// No reply will come for this ticket.
    Failed { ticket: u64, failure: Failure },
    /// The child or the HTTP+SSE stream has ended, and with it every open request. Nothing follows.
    Closed(Failure),
}

pub struct Failure {
    pub reach: Reach,
    /// The cause and the remedy, without the backend's name.
    pub text: String,
}

impl Failure {
    fn new(reach: Reach, text: &str) -> Failure {
        Failure { reach, text: secrets::mask(text).into_owned() }
    }
}

#[derive(Clone, PartialEq, Debug)]
pub enum Reach {
    /// Certainly nothing arrived: no such program, no connection, a TLS failure.
    NotSent,
    /// The request may have run.
    Unknown,
    /// The server answered with a status outside 2xx. The body is cut to 64 KiB.
    Status { status: u16, body: String },
}
