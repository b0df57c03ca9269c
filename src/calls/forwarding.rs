//! A call on its way to a backend and back.

use std::time::Instant;

use super::call::{Call, Forwarding, Logging, Stage, State, meta};
use super::table::{CallEvent, Calls};
use crate::action::Action;
use crate::audit::Outcome;
use crate::backend::{self, CallFailure};
use crate::handlers::plan::Forward;
use crate::handlers::results::Answer;
use crate::ids::{BackendId, CallId, RequestId};
use crate::peers::Peers;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INTERNAL_ERROR, Kind, Message, Reply};
use crate::protocol::{Severity, envelope};

/// Signs of life put a call's deadline off, but only to this many timeouts in all.
const MAX_TIMEOUTS: u32 = 12;
const MAX_REPLANS: u32 = 2;

impl Calls {
    pub fn forward(&mut self, peers: &mut Peers, id: CallId, Forward { backend, request, purpose }: Forward) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let (now, timeout) = (peers.cx.now(), peers.backends[backend].call_timeout(&request));
        peers.backends[backend].hold();
        call.state = State::Forwarding(Box::new(Forwarding {
            backend,
            purpose,
            stage: Stage::Unsent(request),
            detached: None,
            is_outdated: false,
            rounds: 0,
            began: now,
            timeout,
            deadline: peers.cx.wake_after(timeout),
            last_deadline: now + timeout * MAX_TIMEOUTS,
        }));
        if call.can_carry(super::question::ROOTS) {
            self.check_roots(peers, backend);
        }
        self.advance(peers, id);
    }

    /// Takes a call as far as it can go now.
    pub(super) fn advance(&mut self, peers: &mut Peers, id: CallId) {
        let Some(call) = self.calls.get_mut(&id).filter(|call| call.is_awaited()) else { return };
        let State::Forwarding(forwarding) = &mut call.state else { return };
        let backend = forwarding.backend;
        match &mut forwarding.stage {
            Stage::Unsent(_) => {
                if !self.carry_questions(peers, id) && !self.awaits_roots(peers, id, backend) {
                    self.log_and_send(peers, id);
                }
            }
            Stage::Sent(_) => _ = self.carry_questions(peers, id),
            Stage::Answered(answer) => match answer.take() {
                Some((sent, Ok(message)))
                    if !call.request.is_modern()
                        && message.kind() == Kind::Result
                        && envelope::needs_input(&message.body()) =>
                {
                    self.begin_round(peers, id, sent, &message.body());
                }
                Some((sent, Ok(message))) => {
                    let answer = Answer { backend, purpose: forwarding.purpose.clone(), sent, message };
                    self.events.push_back(CallEvent::Finish(id, Box::new(answer)));
                }
                Some((_, Err(text))) => self.fail(peers, id, Outcome::Failed, INTERNAL_ERROR, &text),
                None => {}
            },
            Stage::Outdated => self.replan(peers, id),
            Stage::Asking(_) | Stage::Task => {}
        }
    }

    /// The same for all of one backend's calls.
    pub(super) fn advance_all(&mut self, peers: &mut Peers, backend: BackendId) {
        for id in self.of_backend(backend).map(|(id, _)| id).collect::<Vec<_>>() {
            self.advance(peers, id);
        }
    }

    pub(super) fn of_backend(
        &self,
        backend: BackendId,
    ) -> impl DoubleEndedIterator<Item = (CallId, &Forwarding)> {
        let all = self.calls.iter().filter_map(|(&id, call)| Some((id, call.forwarding()?)));
        all.filter(move |(_, forwarding)| forwarding.backend == backend)
    }

    fn of_backend_mut(&mut self, backend: BackendId) -> impl Iterator<Item = &mut Forwarding> {
        let all = self.calls.values_mut().filter_map(Call::forwarding_mut);
        all.filter(move |forwarding| forwarding.backend == backend)
    }

    pub(super) fn forwarding_mut(&mut self, id: CallId) -> Option<&mut Forwarding> {
        self.calls.get_mut(&id)?.forwarding_mut()
    }

    fn log_and_send(&mut self, peers: &mut Peers, id: CallId) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        match (&call.audit, call.logging) {
            (Some(record), Logging::NotBegun) => {
                peers.cx.act(Action::Audit(Box::new(record.clone()), Some(id)));
                call.logging = Logging::Begun;
            }
            (Some(_), Logging::Begun) => {}
            _ => {
                if let Some(forwarding) = call.forwarding_mut()
                    && let Stage::Unsent(request) =
                        std::mem::replace(&mut forwarding.stage, Stage::Answered(None))
                {
                    self.send(peers, id, request);
                }
            }
        }
    }

    pub(super) fn send(&mut self, peers: &mut Peers, id: CallId, request: backend::Request) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let request = call.with_input(request);
        let Some(forwarding) = call.forwarding_mut() else { return };
        let request = peers.backends[forwarding.backend].call(&mut peers.cx, request);
        forwarding.stage = Stage::Sent(request);
        forwarding.last_deadline = peers.cx.now() + forwarding.timeout * MAX_TIMEOUTS;
        forwarding.renew(peers.cx.now());
        peers.cx.wake_at(forwarding.deadline);
        self.sent.insert(request, id);
    }

    pub fn on_audited(&mut self, peers: &mut Peers, id: CallId, written: Result<(), String>) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        match written {
            Ok(()) => {
                call.logging = Logging::Done;
                self.advance(peers, id);
            }
            Err(cause) => self.fail(
                peers,
                id,
                Outcome::Refused,
                INTERNAL_ERROR,
                &format!("{cause}. The call was not sent."),
            ),
        }
    }

    /// Returns false if the request is none of a call's.
    pub fn on_answered(
        &mut self,
        peers: &mut Peers,
        backend: BackendId,
        request_id: RequestId,
        request: backend::Request,
        answer: Result<Message, CallFailure>,
    ) -> bool {
        if self.roots.on_answered(&mut peers.cx, backend, request_id) {
            self.advance_all(peers, backend);
            return true;
        }
        let Some(id) = self.sent.remove(&request_id) else { return false };
        let Some(Call { state: State::Forwarding(forwarding), replans, .. }) = self.calls.get_mut(&id) else {
            return true;
        };
        forwarding.stage = match answer {
            Err(failure) if failure.is_outdated && *replans < MAX_REPLANS => Stage::Outdated,
            answer => Stage::Answered(Some((request, answer.map_err(|failure| failure.text)))),
        };
        self.advance(peers, id);
        true
    }

    /// The next session may list other tools, so what this one's list allowed is judged again.
    pub fn on_session_ended(&mut self, peers: &mut Peers, backend: BackendId) {
        self.drop_questions(peers, backend);
        self.judge_again(peers, backend);
    }

    /// For when the list no longer holds by which the backend's unsent calls were allowed.
    pub fn judge_again(&mut self, peers: &mut Peers, backend: BackendId) {
        for forwarding in self.of_backend_mut(backend) {
            match &mut forwarding.stage {
                Stage::Unsent(request) if request.is_bound_to_session => forwarding.stage = Stage::Outdated,
                _ => forwarding.is_outdated = true,
            }
        }
        self.advance_all(peers, backend);
    }

    pub(super) fn replan(&mut self, peers: &mut Peers, id: CallId) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let Some(backend) = call.forwarding().map(|forwarding| &mut peers.backends[forwarding.backend])
        else {
            return;
        };
        if call.replans == MAX_REPLANS {
            let text = format!(
                "{}: its session keeps ending, or its tools changing. The call was not sent.",
                backend.name()
            );
            return self.fail(peers, id, Outcome::Refused, INTERNAL_ERROR, &text);
        }
        backend.release(&mut peers.cx);
        (call.state, call.request.waited, call.request.files) = (State::Planning, Vec::new(), None);
        call.replans += 1;
        self.events.push_back(CallEvent::Plan(id));
    }

    /// Replies that the call has become a task. It stays open, and its child awake, until `expires`.
    pub fn continue_as_task(&mut self, peers: &mut Peers, id: CallId, reply: Reply, expires: Instant) {
        if let Some(responder) = self.calls.get_mut(&id).and_then(|call| call.responder.take()) {
            responder.reply(&mut peers.cx, reply);
        }
        self.on_call_ended(peers, id, false);
        self.extend_task(peers, id, expires);
    }

    pub fn extend_task(&mut self, peers: &mut Peers, id: CallId, expires: Instant) {
        if let Some(forwarding) = self.forwarding_mut(id) {
            (forwarding.stage, forwarding.deadline) = (Stage::Task, peers.cx.wake_at(expires));
        }
    }

    /// Gives each of a backend's calls a new timeout.
    pub fn renew_all(&mut self, now: Instant, backend: BackendId) {
        for forwarding in self.of_backend_mut(backend) {
            forwarding.renew(now);
        }
    }

    /// Takes a backend's progress as a sign of life. Returns the raw token under which the client wants it.
    pub fn on_progress(&mut self, now: Instant, backend: BackendId, token: &str) -> Option<String> {
        let is_meant = |call: &&mut Call| {
            call.forwarding().is_some_and(|forwarding| forwarding.backend == backend)
                && meta(&call.request.message, "progressToken").is_some_and(|own| json::same_id(own, token))
        };
        let call = self.calls.values_mut().find(is_meant)?;
        let forwarding = call.forwarding_mut()?;
        forwarding.renew(now);
        forwarding.detached.is_none().then(|| meta(call.latest(), "progressToken").map(String::from))?
    }

    /// A 2026-07-28 client asks for log messages with each request.
    pub fn wants_log(&self, backend: BackendId, level: Severity, during: Option<RequestId>) -> bool {
        self.sent_to(backend, during).iter().filter_map(|id| self.calls.get(id)).any(|call| {
            let meta = call.latest().body().into_value("_meta").and_then(Object::parse).unwrap_or_default();
            call.is_awaited() && Severity::of(&meta, envelope::LOG_LEVEL).is_some_and(|least| least <= level)
        })
    }

    /// The calls that a backend's message may be about.
    pub(super) fn sent_to(&self, backend: BackendId, during: Option<RequestId>) -> Vec<CallId> {
        let is_meant = |forwarding: &Forwarding| matches!(forwarding.stage, Stage::Sent(request) if during.is_none_or(|during| during == request));
        self.of_backend(backend).filter(|(_, forwarding)| is_meant(forwarding)).map(|(id, _)| id).collect()
    }

    pub fn on_timeout(&mut self, peers: &mut Peers) {
        self.unblock_lists(peers);
        self.roots.on_timeout(peers);
        let forwarded = self.calls.iter().filter_map(|(&id, call)| Some((id, call.forwarding()?.deadline)));
        for (id, deadline) in forwarded.collect::<Vec<_>>() {
            if peers.cx.is_due(Some(deadline)) {
                self.time_out(peers, id);
            } else if self
                .forwarding_mut(id)
                .is_some_and(|forwarding| matches!(forwarding.stage, Stage::Unsent(_)))
            {
                self.advance(peers, id);
            }
        }
    }

    fn time_out(&mut self, peers: &mut Peers, id: CallId) {
        let Some(forwarding) = self.forwarding_mut(id) else { return };
        let backend = &mut peers.backends[forwarding.backend];
        let (outcome, cause) = match forwarding.stage {
            // The failure follows as the answer, once the link has said how far the request got.
            Stage::Sent(request) if forwarding.detached.is_none() => {
                forwarding.deadline = peers.cx.wake_after(forwarding.timeout);
                return backend.time_out(&mut peers.cx, request);
            }
            Stage::Unsent(_) => (
                Outcome::Refused,
                "could not be sent the call within callTimeoutMs: its roots or the audit log are late",
            ),
            _ => {
                (Outcome::Failed, "needs input to go on, but the client did not answer within callTimeoutMs")
            }
        };
        let text = format!("{} {cause}.", backend.name());
        self.fail(peers, id, outcome, INTERNAL_ERROR, &text);
    }
}
