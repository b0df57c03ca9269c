//! One backend's state, and what the rest of the core may read of it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::event::BackendEvent;
use super::negotiation::{Handshake, Opening};
use super::pending::{Pending, Purpose};
use super::request::Request;
use super::session::Session;
use super::supervisor::{Statistics, Supervisor};
use crate::action::Action;
use crate::config::{Connection, Endpoint};
use crate::context::Context;
use crate::ids::{BackendId, LinkId, RequestId};
use crate::link::{Command, Headers};
use crate::log::Level;
use crate::protocol::Severity;
use crate::protocol::revision::Identity;
use crate::secrets::Secrets;

pub struct Backend {
    pub(super) name: String,
    pub(super) connection: Connection,
    pub(super) is_route: bool,
    url_secrets: Secrets,
    /// The client, in whose name the backend is opened.
    pub(super) client: Rc<Identity>,
    /// What an older client asked for with `logging/setLevel`.
    pub(super) client_log_level: Option<Severity>,

    pub(super) phase: Phase,
    pub(super) link: Link,
    /// What worked last, in this run or an earlier one.
    pub(super) opening: Option<Opening>,
    /// Whether `opening` may only be due to an outage, and so is not worth keeping for the next run.
    pub(super) is_opening_doubtful: bool,
    pub(super) session: Session,
    /// Counts sessions, so that many calls which find one expired share one new handshake.
    pub(super) session_number: u32,
    /// The request that opened this session.
    pub(super) last_handshake: Option<RequestId>,
    /// When a session was last given up without proof that it was lost, unless a list has worked since.
    pub(super) last_renewal: Option<Instant>,
    /// The last login command that a refusal was given.
    pub(super) login_hint: Option<String>,
    pub(super) standing: Standing,
    pub(super) supervisor: Supervisor,
    /// In the order they were made, which is the order they are sent in.
    pub(super) pending: BTreeMap<RequestId, Pending>,
    pub(super) events: VecDeque<BackendEvent>,
}

pub(super) enum Phase {
    Closed,
    /// Requests wait until then, for a backoff to pass.
    Backoff(Instant),
    Opening(Handshake),
    Ready,
}

pub(super) struct Link {
    pub id: LinkId,
    pub is_open: bool,
    /// Whether it is of the older HTTP+SSE transport.
    pub is_sse: bool,
    /// The last output of `headersCommand`, and the one before, which calls in flight may still carry.
    pub printed: [Headers; 2],
}

/// What lasts beyond one request, and has to be set up again in a new session.
#[derive(Default)]
pub(super) struct Standing {
    pub subscriptions: BTreeSet<String>,
    /// The log level that this session has been told.
    pub log_level: Option<Severity>,
    pub stream: Stream,
    /// Whether a stream has ever been open.
    pub has_listened: bool,
    /// Whether notifications may have been missed since then.
    pub has_gap: bool,
    pub listen_again_at: Option<Instant>,
    pub listen_delay: Duration,
    /// How many things outside a request, such as tasks, need the child awake.
    pub holds: usize,
}

/// The stream on which the backend speaks unasked.
#[derive(Default)]
pub(super) enum Stream {
    #[default]
    Closed,
    /// Of a GET only.
    Requested,
    Open(Instant),
}

impl Backend {
    pub fn new(id: BackendId, name: &str, connection: Connection, is_route: bool, now: Instant) -> Backend {
        let mut supervisor = Supervisor::new(now);
        if let Endpoint::Broken(reason) = &connection.endpoint {
            supervisor.on_failure(reason, true);
        }
        let mut url_secrets = Secrets::default();
        if let Endpoint::Http(http) = &connection.endpoint {
            url_secrets.note_url(&http.url);
        }
        let id = LinkId { backend: id, generation: 0 };
        Backend {
            name: name.into(),
            opening: Opening::first(&connection.endpoint, is_route),
            connection,
            is_route,
            url_secrets,
            client: Rc::default(),
            client_log_level: None,
            phase: Phase::Closed,
            link: Link { id, is_open: false, is_sse: false, printed: Default::default() },
            is_opening_doubtful: false,
            session: Session::default(),
            session_number: 0,
            last_handshake: None,
            last_renewal: None,
            login_hint: None,
            standing: Standing::default(),
            supervisor,
            pending: BTreeMap::new(),
            events: VecDeque::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.connection.endpoint
    }

    /// The silence that ends this request. Each of `commands` has its own.
    pub fn call_timeout(&self, request: &Request) -> Duration {
        let Endpoint::Commands(commands) = self.endpoint() else { return self.connection.call_timeout };
        let command = commands.iter().find(|command| Some(&command.name) == request.subject.as_ref());
        command.map_or(self.connection.call_timeout, |command| command.timeout)
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn opening(&self) -> Option<Opening> {
        self.opening
    }

    /// The opening that the next run should start with.
    pub fn opening_to_keep(&self) -> Option<Opening> {
        self.opening.filter(|_| !self.is_opening_doubtful)
    }

    pub fn is_child(&self) -> bool {
        matches!(self.endpoint(), Endpoint::Process(_))
    }

    pub fn is_http(&self) -> bool {
        matches!(self.endpoint(), Endpoint::Http(_))
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.phase, Phase::Ready)
    }

    pub fn is_asleep(&self) -> bool {
        self.is_child() && matches!(self.phase, Phase::Closed)
    }

    pub fn is_listing(&self) -> bool {
        self.pending.values().any(|pending| matches!(pending.purpose, Purpose::Page(_)))
    }

    /// Whether nothing is open on it but its standing stream.
    #[cfg(test)]
    pub fn is_idle(&self) -> bool {
        self.standing.holds == 0
            && self.pending.values().all(|pending| matches!(pending.purpose, Purpose::Listen))
    }

    pub fn is_down(&self) -> bool {
        self.supervisor.is_down()
    }

    pub fn last_error(&self) -> Option<&str> {
        self.supervisor.last_error()
    }

    pub fn statistics(&self) -> Statistics {
        self.supervisor.statistics()
    }

    pub fn count_tool_call(&mut self, took: Duration, is_error: bool) {
        self.supervisor.count_tool_call(took, is_error);
    }

    /// Whether `x-mcp-header` has a meaning here.
    pub fn mirrors_headers(&self) -> bool {
        self.is_http()
            && matches!(self.opening, Some(Opening::Handshake { revision, .. }) if revision.is_modern())
    }

    /// The credentials in its URL.
    pub fn url_secrets(&self) -> &Secrets {
        &self.url_secrets
    }

    /// The user's headers that a call may carry now.
    pub fn sent_headers(&self) -> impl Iterator<Item = &(String, String)> {
        let written = if let Endpoint::Http(http) = self.endpoint() { &http.headers[..] } else { &[] };
        written.iter().chain(self.link.printed.iter().flatten())
    }

    pub(super) fn command(&self, cx: &mut Context, command: Command) {
        if self.link.is_open {
            cx.act(Action::Link(self.link.id, command));
        }
    }

    pub(super) fn note_failure(&mut self, cx: &mut Context, cause: &str, is_down: bool) {
        if self.supervisor.on_failure(cause, is_down) {
            cx.log(Level::Warn, Some(&self.name), cause);
        }
    }
}
