//! Opening a backend, losing it, and putting it to sleep.

use std::mem;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::event::BackendEvent;
use super::negotiation::{Handshake, Opening, Refusal};
use super::pending::Purpose;
use super::refusals::{describe_error, is_key_refusal};
use super::request::{INITIALIZED, Request};
use super::session::Session;
use super::state::{Backend, Phase, Stream};
use crate::config::{Endpoint, HttpFlavor};
use crate::context::Context;
use crate::link::{Command, Failure, Reach};
use crate::log::Level;
use crate::protocol::json::Object;
use crate::protocol::message::{Kind, Message};
use crate::protocol::revision::{Identity, Revision};

/// A request waits out a backoff this short, and is refused during a longer one.
const MAX_BACKOFF_WAIT: Duration = Duration::from_secs(2);

impl Backend {
    /// From now on it is opened in this client's name. A session in another's is ended.
    pub fn set_client(&mut self, cx: &mut Context, client: Rc<Identity>) {
        self.stop(cx);
        self.opening = Opening::first(self.endpoint(), self.is_route);
        self.client = client;
    }

    /// Takes what an earlier run, or another backend of its route, has found out.
    pub fn learn(&mut self, opening: Option<Opening>, capabilities: &str) {
        if matches!(self.phase, Phase::Closed) {
            self.opening = opening.or(self.opening);
            capabilities.clone_into(&mut self.session.capabilities);
        }
    }

    /// Its catalog is on the disk, so a child that nobody calls need not stay up.
    pub fn allow_sleep(&mut self, cx: &mut Context) {
        self.supervisor.on_cached();
        self.schedule_sleep(cx);
    }

    /// Keeps a child from sleeping until `release`.
    pub fn hold(&mut self) {
        self.standing.holds += 1;
    }

    pub fn release(&mut self, cx: &mut Context) {
        self.standing.holds -= 1;
        self.supervisor.on_use(cx.now());
        self.schedule_sleep(cx);
    }

    /// For the end of the run.
    pub fn shut_down(&mut self, cx: &mut Context) {
        if self.session.id.is_some() {
            self.command(cx, Command::EndSession(self.session.headers()));
        }
        self.close_link(cx, "the bridge is ending");
    }

    /// Does what is due.
    pub fn on_timeout(&mut self, cx: &mut Context) {
        if let Phase::Backoff(until) = self.phase
            && cx.is_due(Some(until))
        {
            // An HTTP+SSE session lives in its stream, so a new one needs a new link.
            self.close_link(cx, "its session expired");
            self.connect(cx);
        }
        let mut salvaged = Vec::new();
        for (&id, pending) in &mut self.pending {
            if let Some((_, reply)) = pending.salvaged.take_if(|(at, _)| cx.is_due(Some(*at))) {
                salvaged.push((id, *reply));
            }
        }
        for (id, reply) in salvaged {
            self.on_reply(cx, id, reply);
        }
        let late = self.pending.iter().filter(|(_, pending)| cx.is_due(pending.deadline));
        for id in late.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.time_out(cx, id);
        }
        if cx.is_due(self.standing.listen_again_at) {
            self.listen_again(cx);
        }
        if cx.is_due(self.sleep_at()) {
            cx.log(Level::Debug, Some(&self.name), "idle, so stopped until its next call");
            self.stop(cx);
        }
    }

    fn sleep_at(&self) -> Option<Instant> {
        let Endpoint::Process(process) = self.endpoint() else { return None };
        let is_busy = self.pending.values().any(|pending| !matches!(pending.purpose, Purpose::Listen))
            || !self.standing.subscriptions.is_empty()
            || self.standing.holds > 0;
        self.supervisor.sleep_at(process).filter(|_| self.is_ready() && !is_busy)
    }

    pub(super) fn schedule_sleep(&self, cx: &mut Context) {
        if let Some(at) = self.sleep_at() {
            cx.wake_at(at);
        }
    }

    /// Opens the backend for the requests that wait.
    pub(super) fn connect(&mut self, cx: &mut Context) {
        self.phase = Phase::Closed;
        match self.supervisor.restart_at().filter(|&at| at > cx.now()) {
            Some(at) if at - cx.now() > MAX_BACKOFF_WAIT => {
                let (cause, seconds) = (self.last_error().unwrap_or_default(), (at - cx.now()).as_secs());
                let text = format!("{cause}. It keeps failing; the next start is in {seconds} s");
                self.fail_all(false, &Failure { reach: Reach::NotSent, text });
            }
            Some(at) => self.phase = Phase::Backoff(cx.wake_at(at)),
            None if self.opening == Some(Opening::Direct) => {
                self.session.revision = None;
                self.open_link(cx, false);
                self.become_ready(cx);
            }
            None => self.begin_handshake(cx),
        }
    }

    /// Starts a new session, in the revision that worked before or else in the client's own.
    pub(super) fn begin_handshake(&mut self, cx: &mut Context) {
        let (flavor, newest) = match self.endpoint() {
            Endpoint::Http(http) => (http.flavor, Revision::MODERN),
            // `server/discover` kills or silences some older children, and a silent child cannot be told
            // from one that waits for a person. A newer child refuses `initialize` and names its revision.
            _ => (Some(HttpFlavor::Streamable), Revision::LEGACY),
        };
        let (revision, sse) = match self.opening {
            Some(Opening::Handshake { revision, sse }) => (revision, sse),
            _ => (self.client.revision, flavor == Some(HttpFlavor::Sse)),
        };
        self.phase = Phase::Opening(Handshake::new(revision.min(newest), sse, flavor.is_none()));
        self.attempt_handshake(cx);
    }

    fn attempt_handshake(&mut self, cx: &mut Context) {
        let Phase::Opening(handshake) = &self.phase else { return };
        let (request, sse) = (handshake.request(&self.client), handshake.sse);
        self.session_number += 1;
        (self.session.revision, self.session.id) = (Some(handshake.revision), None);
        self.open_link(cx, sse);
        self.last_handshake = Some(self.submit(cx, request, Purpose::Handshake));
    }

    pub(super) fn on_handshake_reply(&mut self, cx: &mut Context, reply: &Message) {
        let Phase::Opening(handshake) = &self.phase else { return };
        let body = reply.body();
        let session = Handshake::accept(handshake.revision, &body).filter(|_| reply.kind() == Kind::Result);
        let Some(session) = session else {
            let text = match reply.kind() {
                Kind::Error => format!("it refused the handshake: {}", describe_error(&body)),
                _ => "it speaks no protocol version that the bridge knows; upgrade one of the two".into(),
            };
            return self.retry_handshake(cx, &Refusal::Said(body), text);
        };
        self.session = Session { id: self.session.id.take(), ..session };
        if self.session.is_modern() {
            self.become_ready(cx);
        } else if self.is_http() {
            // Separate HTTP requests can overtake each other, so the next one waits for this.
            self.submit(cx, Request::new(INITIALIZED, Object::new()), Purpose::Handshake);
        } else {
            self.notify(cx, INITIALIZED, "{}");
            self.become_ready(cx);
        }
    }

    /// A handshake request got no JSON-RPC reply.
    pub(super) fn on_handshake_failure(&mut self, cx: &mut Context, failure: Failure) {
        let is_http = self.is_http();
        let Phase::Opening(handshake) = &mut self.phase else { return };
        match failure.reach {
            Reach::Status { status: 401 | 403, .. } | Reach::NotSent | Reach::LoginNeeded => {
                self.go_down(cx, &failure)
            }
            Reach::Status { status: 404 | 405, .. } => {
                self.retry_handshake(cx, &Refusal::NoEndpoint, failure.text)
            }
            Reach::Status { status: 400, .. } => self.retry_handshake(cx, &Refusal::Unclear, failure.text),
            _ if is_http && handshake.revision.is_modern() => {
                // A server that is down for a moment must not be taken for an older one from then on.
                self.is_opening_doubtful = true;
                self.retry_handshake(cx, &Refusal::Unclear, failure.text);
            }
            Reach::Status { status: 422 | 500, .. } if handshake.simplify(&self.client) => {
                self.attempt_handshake(cx)
            }
            _ => self.go_down(cx, &failure),
        }
    }

    fn retry_handshake(&mut self, cx: &mut Context, refusal: &Refusal, text: String) {
        let Phase::Opening(handshake) = &mut self.phase else { return };
        // An older server's answer to `server/discover` says little about what is wrong with it.
        if !handshake.revision.is_modern() {
            handshake.first_refusal.get_or_insert_with(|| text.clone());
        }
        if refusal.may_be_about_offer(&text) && handshake.simplify(&self.client) || handshake.advance(refusal)
        {
            self.attempt_handshake(cx);
        } else {
            let text = handshake.first_refusal.take().unwrap_or(text);
            self.go_down(cx, &Failure { reach: Reach::NotSent, text });
        }
    }

    pub(super) fn become_ready(&mut self, cx: &mut Context) {
        if let (Phase::Opening(handshake), Some(revision)) = (&self.phase, self.session.revision) {
            self.opening = Some(Opening::Handshake { revision, sse: handshake.sse });
            cx.log(Level::Debug, Some(&self.name), &format!("opened with protocol {}", revision.name()));
        }
        self.phase = Phase::Ready;
        if self.statistics().starts > 0 {
            self.hand_back_waiting();
        }
        self.supervisor.on_ready();
        self.restore_standing_state(cx);
        let unsent = self.pending.iter().filter(|(_, pending)| pending.sent_in.is_none());
        for id in unsent.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.transmit(cx, id);
        }
    }

    fn open_link(&mut self, cx: &mut Context, sse: bool) {
        if self.link.is_sse != sse {
            self.close_link(cx, "it changed its transport");
        }
        if !self.link.is_open {
            (self.link.is_open, self.link.is_sse) = (true, sse);
            self.link.id.generation += 1;
            let endpoint = Box::new(self.endpoint().clone());
            self.command(cx, Command::Open { name: self.name.clone(), endpoint, sse });
        }
    }

    /// Whatever ended the link, nothing is known of the requests that were sent on it.
    fn close_link(&mut self, cx: &mut Context, cause: &str) {
        self.command(cx, Command::Close);
        self.link.is_open = false;
        self.standing.listen_again_at = None;
        self.supervisor.on_link_closed();
        self.fail_all(true, &Failure { reach: Reach::Unknown, text: cause.into() });
    }

    /// The link is lost or never came up. The next use opens it again.
    pub(super) fn go_down(&mut self, cx: &mut Context, failure: &Failure) {
        let text = match &self.phase {
            Phase::Opening(Handshake { first_refusal: Some(first), .. }) if *first != failure.text => {
                format!("{first}; then {}", failure.text)
            }
            _ => failure.text.clone(),
        };
        if self.is_child() {
            self.supervisor.on_death(cx.now());
        }
        self.note_failure(cx, &text, true);
        self.end_session(cx);
        // Over Streamable HTTP, calls in flight have connections of their own, and may still be answered.
        if !self.is_http() || self.link.is_sse {
            self.close_link(cx, &text);
        }
        self.fail_all(false, &Failure { reach: failure.reach.clone(), text });
        // A client that only waits for updates makes no request that would open it again.
        if self.is_http() && !self.standing.subscriptions.is_empty() && !is_key_refusal(failure) {
            self.listen_later(cx);
        }
    }

    /// Ends the link and whatever is open on it, without counting that as a fault.
    fn stop(&mut self, cx: &mut Context) {
        if !matches!(self.phase, Phase::Closed) {
            let failure = Failure { reach: Reach::NotSent, text: "it was stopped".into() };
            self.end_session(cx);
            self.close_link(cx, &failure.text);
            self.fail_all(false, &failure);
        }
    }

    pub(super) fn end_session(&mut self, cx: &mut Context) {
        (self.phase, self.session.id) = (Phase::Closed, None);
        let was_listening = matches!(mem::take(&mut self.standing.stream), Stream::Open(_));
        self.standing.has_gap |= was_listening && self.is_http();
        self.events.push_back(BackendEvent::SessionEnded);
        self.fail_accepted(cx);
    }
}
