//! A 2026-07-28 backend's `input_required`, put to an older client as requests.

use super::call::{Round, Stage};
use super::question::{MAX_OPEN_PER_BACKEND, MAX_ROUNDS, Origin, Question};
use super::table::Calls;
use crate::audit::Outcome;
use crate::backend::{Request, describe_error};
use crate::ids::CallId;
use crate::peers::Peers;
use crate::protocol::json::Object;
use crate::protocol::message::{INTERNAL_ERROR, Kind, Message};

impl Calls {
    pub(super) fn begin_round(&mut self, peers: &mut Peers, call: CallId, request: Request, result: &Object) {
        let wanted = result.object("inputRequests").unwrap_or_default();
        let wanted: Vec<_> =
            wanted.iter().map(|(key, raw)| (key, Object::parse(raw).unwrap_or_default())).collect();
        let obstacle = wanted
            .iter()
            .find_map(|(_, request)| self.cannot_ask(peers, &request.string("method").unwrap_or_default()));
        let Some(forwarding) = self.forwarding_mut(call) else { return };
        let is_endless = forwarding.rounds >= MAX_ROUNDS || wanted.len() > MAX_OPEN_PER_BACKEND;
        if let Some(cause) =
            obstacle.map(|(_, text)| text).or(is_endless.then(|| "it asks without end".into()))
        {
            return self.abandon_round(peers, call, &cause);
        }
        let (backend, state) = (forwarding.backend, result.get("requestState").map(String::from));
        forwarding.stage = Stage::Asking(Round { request, state, responses: Object::new() });
        (forwarding.rounds, forwarding.deadline) =
            (forwarding.rounds + 1, peers.cx.wake_after(forwarding.timeout));
        for (key, request) in &wanted {
            let (id, method) =
                (Calls::question_id(peers), request.string("method").unwrap_or_default().into_owned());
            let mut params = request.object("params").unwrap_or_default();
            // 2025-11-25 demands this of a URL elicitation, and 2026-07-28 has dropped it.
            if params.get("url").is_some() && params.get("elicitationId").is_none() {
                params = params.with_string("elicitationId", &id.to_string());
            }
            Calls::send_question(peers, id, &method, &params);
            let origin = Origin::Input(key.to_string());
            self.questions
                .insert(id, Question { backend, method, asked: peers.cx.now(), calls: vec![call], origin });
        }
        self.end_round_if_answered(peers, call);
    }

    pub(super) fn on_input(&mut self, peers: &mut Peers, call: CallId, key: &str, reply: &Message) {
        if reply.kind() == Kind::Error {
            return self.abandon_round(
                peers,
                call,
                &format!("the client refused: {}", describe_error(&reply.body())),
            );
        }
        if let Some(Stage::Asking(round)) = self.forwarding_mut(call).map(|forwarding| &mut forwarding.stage)
        {
            round.responses.push(key, reply.raw_body().to_owned());
            self.end_round_if_answered(peers, call);
        }
    }

    fn end_round_if_answered(&mut self, peers: &mut Peers, call: CallId) {
        if self
            .questions
            .values()
            .any(|question| matches!(question.origin, Origin::Input(_)) && question.calls == [call])
        {
            return;
        }
        let Some(forwarding) = self.forwarding_mut(call) else { return };
        let stage = std::mem::replace(&mut forwarding.stage, Stage::Answered(None));
        let Stage::Asking(Round { request, state, responses }) = stage else { return };
        let is_outdated = forwarding.is_outdated && request.is_bound_to_session;
        let Some(input) = self.calls.get_mut(&call).map(|call| call.input.insert(Object::new())) else {
            return;
        };
        if !responses.is_empty() {
            input.push("inputResponses", responses.to_json());
        }
        if let Some(state) = state {
            input.push("requestState", state);
        }
        if is_outdated { self.replan(peers, call) } else { self.send(peers, call, request) }
    }

    pub(super) fn abandon_round(&mut self, peers: &mut Peers, call: CallId, cause: &str) {
        let Some(forwarding) = self.forwarding_mut(call) else { return };
        let text =
            format!("{} needs input to go on, but {cause}.", peers.backends[forwarding.backend].name());
        self.fail(peers, call, Outcome::Failed, INTERNAL_ERROR, &text);
    }
}
