//! The table of calls, and the one place where a call ends.

use std::collections::{BTreeMap, VecDeque};

use super::call::{Call, Stage, State};
use super::question::Question;
use super::roots::Roots;
use crate::action::Action;
use crate::audit::{Outcome, Record};
use crate::client::Responder;
use crate::handlers::plan::{Purpose, Request};
use crate::handlers::results::Answer;
use crate::ids::{BackendId, CallId, RequestId};
use crate::peers::Peers;
use crate::protocol::json;
use crate::protocol::message::Reply;

pub struct Calls {
    /// In the order they came.
    pub(super) calls: BTreeMap<CallId, Call>,
    /// The requests that backends have.
    pub(super) sent: BTreeMap<RequestId, CallId>,
    /// By the id that the client knows them by.
    pub(super) questions: BTreeMap<u64, Question>,
    pub(super) roots: Roots,
    /// The tasks that an older client runs for backends, oldest first.
    pub(super) client_tasks: VecDeque<(BackendId, String)>,
    /// Tells this run's audit lines and `requestState`s from those of other runs.
    pub(super) run: u64,
    pub(super) events: VecDeque<CallEvent>,
}

/// What a call needs a handler for.
pub enum CallEvent {
    Plan(CallId),
    Finish(CallId, Box<Answer>),
}

impl Calls {
    pub fn new(run: u64) -> Calls {
        Calls {
            calls: BTreeMap::new(),
            sent: BTreeMap::new(),
            questions: BTreeMap::new(),
            roots: Roots::default(),
            client_tasks: VecDeque::new(),
            run,
            events: VecDeque::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.calls.len()
    }

    pub fn owes_reply(&self) -> bool {
        self.calls.values().any(|call| call.responder.is_some())
    }

    pub fn owes_reply_to(&self, method: &str) -> bool {
        self.calls.values().any(|call| call.request.message.method() == method)
    }

    pub fn next_event(&mut self) -> Option<CallEvent> {
        self.events.pop_front()
    }

    pub fn open(&mut self, peers: &mut Peers, responder: Responder, request: Request) {
        self.insert(peers, Call { responder: Some(responder), ..Call::new(request) });
    }

    pub(super) fn insert(&mut self, peers: &mut Peers, call: Call) -> CallId {
        let id = CallId(peers.cx.next_number());
        self.calls.insert(id, call);
        self.events.push_back(CallEvent::Plan(id));
        id
    }

    pub fn request(&self, id: CallId) -> Option<&Request> {
        Some(&self.calls.get(&id)?.request)
    }

    /// The call whose reply would go to the request with this raw id.
    pub fn find(&self, request_id: &str) -> Option<CallId> {
        let is_meant = |call: &Call| {
            call.responder.as_ref().is_some_and(|responder| json::same_id(&responder.id, request_id))
        };
        self.calls.iter().find(|(_, call)| is_meant(call)).map(|(&id, _)| id)
    }

    pub fn set_audit(&mut self, id: CallId, record: Record) {
        if let Some(call) = self.calls.get_mut(&id) {
            call.audit = Some(Record { id: format!("{:016x}-{}", self.run, id.0), ..record });
        }
    }

    pub fn listen(&mut self, id: CallId) {
        self.set_state(id, State::Listening);
    }

    pub(super) fn set_state(&mut self, id: CallId, state: State) {
        if let Some(call) = self.calls.get_mut(&id) {
            call.state = state;
        }
    }

    /// Ends a call with a result that the bridge made itself.
    pub fn answer(&mut self, peers: &mut Peers, id: CallId, result: String) {
        let reply = self
            .request(id)
            .map(|request| Responder::own_result(request.message.method(), request.is_modern(), result));
        self.end(peers, id, Outcome::Ok, reply, 0);
    }

    /// Ends a call that could not be carried out. `text` is the cause and the remedy.
    pub fn fail(&mut self, peers: &mut Peers, id: CallId, outcome: Outcome, code: i64, text: &str) {
        let text = &peers.cx.language.translate(text);
        let reply = self
            .request(id)
            .map(|request| Responder::refusal(request.message.method(), request.is_modern(), code, text));
        self.end(peers, id, outcome, reply, 0);
    }

    /// `reason` is a raw string, for the backend.
    pub fn cancel(&mut self, peers: &mut Peers, id: CallId, reason: Option<&str>) {
        for part in self.parts_of(id) {
            self.cancel(peers, part, reason);
        }
        self.recall(peers, id, reason);
        self.end(peers, id, Outcome::Cancelled, None, 0);
    }

    pub fn interrupt_all(&mut self, peers: &mut Peers) {
        self.questions.clear();
        // The backends are about to be closed, and need not be told of each.
        self.sent.clear();
        while let Some((&id, _)) = self.calls.first_key_value() {
            self.end(peers, id, Outcome::Interrupted, None, 0);
        }
        self.events.clear();
    }

    /// Stops the backend's work on a call, if it has any.
    fn recall(&mut self, peers: &mut Peers, id: CallId, reason: Option<&str>) {
        if let Some(forwarding) = self.calls.get(&id).and_then(Call::forwarding)
            && let Stage::Sent(request) = forwarding.stage
            && self.sent.remove(&request).is_some()
        {
            peers.backends[forwarding.backend].cancel(&mut peers.cx, request, reason);
        }
    }

    /// Every call ends here, once. Without a reply, the client gets none.
    pub fn end(
        &mut self,
        peers: &mut Peers,
        id: CallId,
        outcome: Outcome,
        reply: Option<Reply>,
        response_bytes: usize,
    ) {
        self.recall(peers, id, None);
        let Some(mut call) = self.calls.remove(&id) else { return };
        self.on_call_ended(peers, id, matches!(outcome, Outcome::Cancelled | Outcome::Failed));
        let took = call.forwarding().map(|forwarding| peers.cx.now() - forwarding.began).unwrap_or_default();
        if let Some(record) = call.audit.take() {
            let record =
                Record { outcome, duration_ms: took.as_micros() as f64 / 1e3, response_bytes, ..record };
            peers.cx.act(Action::Audit(Box::new(record), None));
        }
        match (call.responder.take(), reply) {
            (Some(responder), Some(reply)) => responder.reply(&mut peers.cx, reply),
            (Some(responder), None) => responder.discard(&mut peers.cx),
            (None, Some(reply)) if let Some(parent) = call.parent => {
                self.join(peers, parent, id, outcome, reply)
            }
            (None, _) => {}
        }
        if let Some(forwarding) = call.forwarding() {
            let backend = &mut peers.backends[forwarding.backend];
            if matches!(forwarding.purpose, Purpose::Tool(_))
                && !matches!(outcome, Outcome::InputRequired | Outcome::Refused)
            {
                backend.count_tool_call(took, outcome.is_error());
            }
            backend.release(&mut peers.cx);
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.sent.is_empty() && self.questions.is_empty()
    }
}
