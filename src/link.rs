//! What the core asks of the link to a backend, and what the link reports. Knows nothing of MCP's revisions.

use crate::config::Endpoint;
use crate::ids::RequestId;
use crate::protocol::message::Message;
use crate::secrets;

pub type Headers = Vec<(String, String)>;

pub enum Command {
    /// `sse` picks the older HTTP+SSE transport for a URL.
    Open {
        name: String,
        endpoint: Box<Endpoint>,
        sse: bool,
    },
    Send(Outgoing),
    /// Stops a request wherever it is. `notice` is sent if the request may have arrived. With a `cause`,
    /// `Report::Failed` follows, and says whether it may have.
    Cancel {
        request: RequestId,
        notice: Option<Outgoing>,
        cause: Option<String>,
    },
    /// HTTP only: keeps a GET stream open for what the server says unasked.
    Listen(Headers),
    /// HTTP only: tells the server that the session is over.
    EndSession(Headers),
    Close,
}

pub struct Outgoing {
    /// One JSON-RPC message on one line, without the line break.
    pub text: String,
    /// Set for a request, and for a notification whose delivery is to be reported.
    pub request: Option<RequestId>,
    pub lane: Lane,
    /// The protocol's own HTTP headers. Other transports ignore them.
    pub headers: Headers,
    /// Whether a reply stream that breaks may be picked up with `Last-Event-ID`.
    pub resumable: bool,
    /// Whose call it is, for a fixture that keeps organizations' answers apart, and for cookies.
    pub org: Option<String>,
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
    /// `during` is the HTTP request whose reply stream carried the message.
    Message { message: Message, during: Option<RequestId> },
    /// HTTP only: a worker has taken up this `Lane::Catalog` request, so its time runs from now.
    Started(RequestId),
    /// HTTP only: the `Mcp-Session-Id` that came with the reply to a request that carried none.
    /// Reported before that reply.
    Session { request: RequestId, id: String },
    /// HTTP only: `headersCommand` has printed these, and requests carry them from now on.
    Printed(Headers),
    /// HTTP only: this `Lane::Control` message was accepted.
    Delivered(RequestId),
    /// HTTP only: this request got a 202, so its reply can come only on the GET stream.
    Accepted(RequestId),
    /// HTTP only: a GET stream has opened, and does not go on where an earlier one broke.
    Listening,
    /// HTTP only: the server refuses the GET stream, and the link has stopped asking.
    ListenRefused,
    /// A reply at the end of a line of other text. It may be no more than a log of that reply.
    Salvaged(Message),
    /// No reply will come for this request.
    Failed { request: RequestId, failure: Failure },
    /// The child or the HTTP+SSE stream has ended, and with it every open request. Nothing follows.
    Closed(Failure),
}

#[derive(Clone)]
pub struct Failure {
    pub reach: Reach,
    /// The cause and the remedy, without the backend's name.
    pub text: String,
}

impl Failure {
    pub fn new(reach: Reach, text: &str) -> Failure {
        Failure { reach, text: secrets::mask(text).into_owned() }
    }
}

/// How far a failed request got.
#[derive(Clone, PartialEq, Debug)]
pub enum Reach {
    /// Certainly nothing arrived: no such program, no connection, a TLS failure.
    NotSent,
    /// Nothing was sent, nor will be until a person has logged in.
    LoginNeeded,
    /// The request may have run.
    Unknown,
    /// The server answered with a status outside 2xx. The body is cut to 64 KiB. `challenge` is the
    /// value of `WWW-Authenticate`.
    Status { status: u16, body: String, challenge: Option<String> },
}
