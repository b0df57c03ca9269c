//! An older backend's questions, put to a 2026-07-28 client. They ride on the reply to a call, as
//! `input_required`. The call stays open meanwhile, and the client's retry takes it up where it is.

use std::time::Duration;

use super::call::{Call, Stage};
use super::question::{Delivery, MAX_ROUNDS, Origin, ROOTS};
use super::table::Calls;
use crate::client::Responder;
use crate::ids::{BackendId, CallId};
use crate::peers::Peers;
use crate::protocol::envelope;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INVALID_PARAMS, Message, Reply};

const STATE_PREFIX: &str = "mcp-multi-bridge:";
/// How long a backend may seem to hold up its own list for an answer that no list can bring it.
const LIST_PATIENCE: Duration = Duration::from_secs(2);

impl Calls {
    /// Whether a request is the retry after one of the bridge's own `input_required`s.
    pub fn is_retry(request: &Message) -> bool {
        request.body().string("requestState").is_some_and(|state| state.starts_with(STATE_PREFIX))
    }

    /// Gives a backend's questions to its latest call that can take them.
    pub(super) fn find_carrier(&mut self, peers: &mut Peers, backend: BackendId) {
        if peers.client.is_modern() {
            peers.cx.wake_after(LIST_PATIENCE);
            for id in self.of_backend(backend).rev().map(|(id, _)| id).collect::<Vec<_>>() {
                self.carry_questions(peers, id);
            }
        }
    }

    /// Replies with `input_required`, if there is something that this call can ask. Returns whether it did.
    pub(super) fn carry_questions(&mut self, peers: &mut Peers, id: CallId) -> bool {
        if self.fail_asking_part(peers, id) {
            return true;
        }
        let Some(call) = self.calls.get_mut(&id).filter(|_| !self.questions.is_empty()) else { return false };
        let Some(forwarding) = call
            .forwarding()
            .filter(|forwarding| matches!(forwarding.stage, Stage::Unsent(_) | Stage::Sent(_)))
        else {
            return false;
        };
        let (is_unsent, mut requests) = (matches!(forwarding.stage, Stage::Unsent(_)), Object::new());
        for (number, question) in
            self.questions.iter_mut().filter(|(_, question)| question.backend == forwarding.backend)
        {
            let Origin::Request { delivery: Delivery::Carried { entry, by }, .. } = &mut question.origin
            else {
                continue;
            };
            let is_of_call = question.calls.is_empty() || question.calls.contains(&id);
            // No call may pass the roots, and the retry that would bring them may never come. They ask
            // nothing of a person, so several calls can carry them.
            if is_of_call
                && (by.is_empty() || is_unsent && question.method == ROOTS)
                && call.can_carry(&question.method)
            {
                requests.push(&number.to_string(), entry.clone());
                by.push(id);
            }
        }
        if requests.is_empty() {
            return false;
        }
        if forwarding.rounds >= MAX_ROUNDS {
            self.abandon_round(peers, id, "it asks without end");
            return true;
        }
        let state = format!("{STATE_PREFIX}{:016x}:{}", self.run, peers.cx.next_number());
        if let Some(responder) = call.responder.take() {
            responder.reply(
                &mut peers.cx,
                Reply::Result(envelope::input_required(&requests, Some(&state)).into()),
            );
        }
        if let Some(forwarding) = call.forwarding_mut() {
            (forwarding.detached, forwarding.rounds) = (Some(state), forwarding.rounds + 1);
            forwarding.renew(peers.cx.now());
        }
        true
    }

    pub fn resume(&mut self, peers: &mut Peers, responder: Responder, retry: Message) {
        let params = retry.body();
        let is_meant = |call: &Call| {
            call.forwarding().is_some_and(|forwarding| {
                forwarding.detached.as_deref() == params.string("requestState").as_deref()
            }) && is_same_request(&call.request.message, &retry)
        };
        let Some((&id, _)) = self.calls.iter().find(|(_, call)| is_meant(call)) else {
            let text = "This requestState has expired, has been used, or is that of another request, so nothing was done. The call that it came from may have run in part; check before repeating it.";
            return responder.refuse(&mut peers.cx, INVALID_PARAMS, text);
        };
        for (key, raw) in
            params.object("inputResponses").unwrap_or_default().iter().filter(|(_, raw)| raw.starts_with('{'))
        {
            let is_own = |number: &u64| {
                self.questions
                    .get(number)
                    .and_then(|question| question.carriers())
                    .is_some_and(|by| by.contains(&id))
            };
            if let Some(question) =
                key.parse().ok().filter(is_own).and_then(|number| self.questions.remove(&number))
            {
                self.respond(peers, question, &Reply::Result(raw.into()));
            }
        }
        // What the retry has left out is asked again.
        for question in self.questions.values_mut() {
            if let Origin::Request { delivery: Delivery::Carried { by, .. }, .. } = &mut question.origin {
                by.retain(|&other| other != id);
            }
        }
        let Some(call) = self.calls.get_mut(&id) else { return };
        (call.responder, call.retry) = (Some(responder), Some(retry));
        if let Some(forwarding) = call.forwarding_mut() {
            forwarding.detached = None;
            forwarding.renew(peers.cx.now());
        }
        self.advance(peers, id);
    }

    /// Fails the questions of backends that seem to wait for the answer before they list.
    pub(super) fn unblock_lists(&mut self, peers: &mut Peers) {
        let blocking = self.questions.extract_if(.., |_, question| {
            question.carriers() == Some(&[])
                && peers.backends[question.backend].is_listing()
                && peers.cx.is_due(Some(question.asked + LIST_PATIENCE))
        });
        for (_, question) in blocking.collect::<Vec<_>>() {
            self.fail_question(peers, question, "this client can be asked only during a call");
        }
    }
}

/// `_meta` is left out, because clients put new ids in it each time.
fn is_same_request(first: &Message, retry: &Message) -> bool {
    let (a, b) = (first.body(), retry.body());
    let is_same = |key: &&str| json::equal(a.get(key).unwrap_or("{}"), b.get(key).unwrap_or("{}"));
    first.method() == retry.method() && ["name", "uri", "arguments"].iter().all(is_same)
}
