//! One backend's life and protocol era, above its transport.

mod handshake;
mod health;
mod lifecycle;
mod link;
mod listing;
mod local;
mod opening;
mod receive;
mod resend;
mod send;
mod standing;
pub mod transport;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

pub use handshake::{Opening, Session};
pub use health::Health;
pub use listing::Listing;

use crate::alarm::Alarm;
use crate::config::{Connection, Endpoint};
use crate::protocol::json::Object;
use crate::protocol::message::Message;
use crate::protocol::revision::Identity;
use crate::protocol::{List, Severity};
use handshake::Handshake;
use link::Link;
use transport::{Pool, Report};

/// A transport's report, with the backend and the link that it is about.
pub struct Delivery {
    pub backend: usize,
    generation: u32,
    report: Report,
}

/// What a backend has for the bridge.
pub enum Outcome {
    /// The call comes back too, so that it can be sent on with a client's input.
    Answered {
        ticket: u64,
        call: Call,
        answer: Result<Message, String>,
    },
    Listed {
        list: List,
        listing: Result<Listing, Setback>,
    },
    /// A notification, or a question for the client.
    Spoke {
        message: Message,
        during: Option<u64>,
    },
    /// Its questions are void: the next session may ask others under the same ids.
    SessionEnded,
}

pub struct Setback {
    pub text: String,
    pub key_refused: bool,
}

/// A request, before the envelope of the backend's revision is put on it.
pub struct Call {
    pub method: &'static str,
    /// A raw object without `_meta`.
    pub params: String,
    pub raw_meta: String,
    /// The value of `Mcp-Name`: the tool, prompt or URI.
    pub subject: Option<String>,
    /// The `Mcp-Param-*` headers.
    pub mirrored: Vec<(String, String)>,
    /// Whose call it is, for a fixture that keeps organizations' answers apart.
    pub org: Option<String>,
}

impl Call {
    pub fn new(method: &'static str, mut params: Object) -> Call {
        let raw_meta = params.remove("_meta").unwrap_or_default().into_owned();
        // The bridge declares no tasks, so a request for one runs as an ordinary call.
        params.remove("task");
        let subject = params.string("name").or_else(|| params.string("uri")).map(String::from);
        Call { method, params: params.to_json(), raw_meta, subject, mirrored: Vec::new(), org: None }
    }

    pub fn meta(&self) -> Object<'_> {
        Object::parse(&self.raw_meta).unwrap_or_default()
    }
}

/// What all backends use, and where they leave their outcomes.
pub struct Shared {
    pub client: Identity,
    /// What an older client asked for with `logging/setLevel`.
    pub log_level: Option<Severity>,
    pub alarm: Alarm,
    pub outcomes: VecDeque<(usize, Outcome)>,
    /// Reports made on the loop's own thread, which must not go through its channel.
    pub local: VecDeque<Delivery>,
    pool: Pool,
    post: Arc<dyn Fn(Delivery) + Send + Sync>,
    max_message_bytes: usize,
    last_ticket: u64,
}

impl Shared {
    pub fn new(
        fetch_concurrency: usize,
        max_message_bytes: usize,
        post: impl Fn(Delivery) + Send + Sync + 'static,
    ) -> Self {
        Shared {
            client: Identity::default(),
            log_level: None,
            alarm: Alarm::default(),
            outcomes: VecDeque::new(),
            local: VecDeque::new(),
            pool: Pool::new(fetch_concurrency, max_message_bytes),
            post: Arc::new(post),
            max_message_bytes,
            last_ticket: 0,
        }
    }

    /// A number that no other request of this run has.
    pub fn ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }
}

pub struct Backend {
    pub name: String,
    pub connection: Connection,
    pub session: Session,
    /// What worked last, in this run or an earlier one.
    pub opening: Option<Opening>,
    /// Whether `opening` may only be due to a slow start, and so is not worth keeping for the next run.
    pub is_opening_doubtful: bool,
    pub health: Health,
    /// Whether the disk cache can stand in for this child while it sleeps.
    is_cached: bool,
    number: usize,
    is_route: bool,
    phase: Phase,
    link: Option<Link>,
    /// Whether the link is of the older HTTP+SSE transport.
    is_sse: bool,
    /// Counts links, so that reports from an ended one are dropped.
    generation: u32,
    /// Counts sessions, so that many calls which find one expired share one new handshake.
    epoch: u32,
    /// In the order they were made, which is the order they are sent in.
    requests: BTreeMap<u64, Request>,
    /// A fixture's slow answers.
    delayed: Vec<(Instant, Report)>,
    subscriptions: BTreeSet<String>,
    /// The log level that this session has been told.
    log_level: Option<Severity>,
    listen_again_at: Option<Instant>,
    last_used: Instant,
    /// Whether this child has served a call, and so may hold state.
    has_served: bool,
}

enum Phase {
    Closed,
    /// Requests wait until then, for a backoff to pass.
    Resting(Instant),
    Opening(Handshake),
    Ready,
}

struct Request {
    call: Call,
    purpose: Purpose,
    /// The epoch in which it was sent.
    sent: Option<u32>,
    resent: bool,
    made: Instant,
    deadline: Option<Instant>,
}

enum Purpose {
    Handshake,
    /// A `server/discover` that `initialize` has overtaken.
    LateProbe,
    Page(Listing),
    Client,
    /// The standing `subscriptions/listen` of a 2026-07-28 backend.
    Listen,
    /// The bridge's own, whose reply nobody waits for.
    Chore,
}

impl Backend {
    pub fn new(number: usize, name: &str, connection: Connection, is_route: bool) -> Backend {
        let mut health = Health::default();
        if let Endpoint::Broken(reason) = &connection.endpoint {
            health.fail(reason, true);
        }
        Backend {
            name: name.into(),
            opening: Opening::first(&connection.endpoint, is_route),
            connection,
            session: Session::default(),
            health,
            is_cached: false,
            is_opening_doubtful: false,
            number,
            is_route,
            phase: Phase::Closed,
            link: None,
            is_sse: false,
            generation: 0,
            epoch: 0,
            requests: BTreeMap::new(),
            delayed: Vec::new(),
            subscriptions: BTreeSet::new(),
            log_level: None,
            listen_again_at: None,
            last_used: Instant::now(),
            has_served: false,
        }
    }

    pub fn is_child(&self) -> bool {
        matches!(self.connection.endpoint, Endpoint::Process(_))
    }

    pub fn is_http(&self) -> bool {
        matches!(self.connection.endpoint, Endpoint::Http(_))
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.phase, Phase::Ready)
    }

    pub fn is_asleep(&self) -> bool {
        self.is_child() && matches!(self.phase, Phase::Closed)
    }

    /// Whether `x-mcp-header` has a meaning here.
    pub fn mirrors_headers(&self) -> bool {
        self.is_http()
            && matches!(self.opening, Some(Opening::Handshake { revision, .. }) if revision.is_modern())
    }

    /// The values of the secret headers that a call carries now.
    pub fn secret_headers(&self) -> Vec<String> {
        match &self.link {
            Some(Link::Http(http)) => http.secret_headers(),
            _ => Vec::new(),
        }
    }
}
