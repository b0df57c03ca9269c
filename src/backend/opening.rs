//! Carries a handshake out: sends each attempt, and starts a child again when one has harmed it.

use std::time::Instant;

use super::handshake::{Handshake, Probe, Refusal};
use super::send::INITIALIZED;
use super::transport::{Failure, Reach};
use super::{Backend, Call, Opening, Outcome, Phase, Purpose, Session, Shared};
use crate::config::{Endpoint, HttpFlavor};
use crate::protocol::json::Object;
use crate::protocol::message::{Kind, Message};
use crate::protocol::result::describe_error;
use crate::protocol::revision::Revision;

const REOPENED: &str = "it had to be opened anew";

impl Backend {
    /// Starts a new session, in the revision that worked before or else in the client's own.
    pub(super) fn shake_hands(&mut self, shared: &mut Shared) {
        let flavor = match &self.connection.endpoint {
            Endpoint::Http(http) => http.flavor,
            _ => Some(HttpFlavor::Streamable),
        };
        let mut handshake =
            Handshake::new(shared.client.revision, flavor == Some(HttpFlavor::Sse), flavor.is_none());
        if let Some(Opening::Handshake { revision, sse }) = self.opening {
            handshake = Handshake::new(revision, sse, flavor.is_none());
            handshake.probe = if revision.is_modern() { Probe::Answered } else { Probe::NotSent };
        }
        shared.outcomes.push_back((self.number, Outcome::SessionEnded));
        self.phase = Phase::Opening(handshake);
        self.attempt(shared);
    }

    fn attempt(&mut self, shared: &mut Shared) {
        let is_child = self.is_child();
        let Phase::Opening(handshake) = &mut self.phase else { return };
        if is_child && handshake.revision.is_modern() && handshake.probe != Probe::Answered {
            handshake.probe = Probe::Sent;
        }
        let (call, sse) = (handshake.request(&shared.client), handshake.sse);
        self.epoch += 1;
        (self.session.revision, self.session.id) = (Some(handshake.revision), None);
        if self.open_link(shared, sse) {
            self.submit(shared, call, Purpose::Handshake);
        }
    }

    /// Follows a silent probe with `initialize`, on the same child. False if the ticket is no such probe.
    pub(super) fn overtake_probe(&mut self, shared: &mut Shared, ticket: u64) -> bool {
        let (Phase::Opening(handshake), Some(request)) = (&mut self.phase, self.requests.get_mut(&ticket))
        else {
            return false;
        };
        if !(matches!(request.purpose, Purpose::Handshake)
            && handshake.probe == Probe::Sent
            && handshake.is_first_attempt())
        {
            return false;
        }
        (request.purpose, request.deadline, handshake.probe) = (Purpose::LateProbe, None, Probe::Overtaken);
        handshake.advance(&Refusal::Unclear);
        self.attempt(shared);
        true
    }

    pub(super) fn on_late_probe_reply(&mut self, reply: &Message) {
        if let (Phase::Opening(handshake), Some(_)) =
            (&mut self.phase, Handshake::accept(Revision::MODERN, &reply.body()))
        {
            handshake.probe = Probe::Answered;
        }
    }

    pub(super) fn on_handshake_reply(&mut self, shared: &mut Shared, reply: &Message) {
        let Phase::Opening(handshake) = &mut self.phase else { return };
        // The child was only slow. If it has taken `initialize` as well, it may now be bound to that era.
        if handshake.probe == Probe::Answered && !handshake.revision.is_modern() {
            handshake.revision = Revision::MODERN;
            if reply.kind() == Kind::Result {
                self.drop_link(shared, REOPENED);
            }
            return self.attempt(shared);
        }
        let body = reply.body();
        let Some(session) =
            Handshake::accept(handshake.revision, &body).filter(|_| reply.kind() == Kind::Result)
        else {
            let text = match reply.kind() {
                Kind::Error => format!("it refused the handshake: {}", describe_error(&body)),
                _ => "it speaks no protocol version that the bridge knows; upgrade one of the two".into(),
            };
            return self.retry_handshake(shared, &Refusal::Said(body), text, false);
        };
        self.session = Session { id: self.session.id.take(), ..session };
        match (self.session.is_modern(), self.is_http()) {
            (true, _) => self.become_ready(shared),
            // Separate HTTP requests can overtake each other, so the next one waits for this.
            (false, true) => {
                _ = self.submit(shared, Call::new(INITIALIZED, Object::new()), Purpose::Handshake)
            }
            (false, false) => {
                self.notify(INITIALIZED, "{}");
                self.become_ready(shared);
            }
        }
    }

    /// A handshake request got no JSON-RPC reply.
    pub(super) fn on_handshake_failure(&mut self, shared: &mut Shared, failure: Failure) {
        let Phase::Opening(handshake) = &mut self.phase else { return };
        let is_probe = handshake.revision.is_modern();
        match failure.reach {
            Reach::Unknown if handshake.probe.may_have_harmed() && !is_probe => {
                handshake.probe = Probe::Abandoned(Instant::now());
                self.drop_link(shared, REOPENED);
                self.attempt(shared);
            }
            Reach::Status { status: 401 | 403, .. } | Reach::NotSent => self.go_down(shared, &failure),
            Reach::Status { status: 404 | 405, .. } => {
                self.retry_handshake(shared, &Refusal::NoEndpoint, failure.text, false)
            }
            Reach::Status { status: 400, .. } => {
                self.retry_handshake(shared, &Refusal::Unclear, failure.text, false)
            }
            // A server that is down for a moment must not be taken for an older one from then on.
            _ if is_probe => {
                self.is_opening_doubtful |= self.is_http();
                self.retry_handshake(shared, &Refusal::Unclear, failure.text, true);
            }
            _ => self.go_down(shared, &failure),
        }
    }

    fn retry_handshake(&mut self, shared: &mut Shared, refusal: &Refusal, text: String, restart: bool) {
        let Phase::Opening(handshake) = &mut self.phase else { return };
        // An older server's answer to the probe says little about what is wrong with it.
        let telling = (!handshake.revision.is_modern()).then(|| text.clone());
        handshake.complaint = handshake.complaint.take().or(telling);

        if !handshake.advance(refusal) {
            let text = handshake.complaint.take().unwrap_or(text);
            return self.go_down(shared, &Failure { reach: Reach::NotSent, text });
        }
        if restart || handshake.probe == Probe::Answered {
            handshake.probe = Probe::NotSent;
        }
        if restart {
            self.drop_link(shared, REOPENED);
        }
        self.attempt(shared);
    }
}
