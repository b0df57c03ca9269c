//! Backends' questions to the client: roots, elicitation and sampling. An older backend asks with a
//! request, a 2026-07-28 one with an `input_required` result.

use std::time::Instant;

use super::Bridge;
use super::answers::Forwarded;
use crate::backend::Request as Call;
use crate::ids::{BackendId, RequestId};
use crate::protocol::json::{self, Object};
use crate::protocol::message::{self, INTERNAL_ERROR, Kind, METHOD_NOT_FOUND, Malformed, Message, Reply};
use crate::protocol::{envelope, result};
use crate::secrets;

const MOST_OPEN_PER_BACKEND: usize = 256;
const MOST_ROUNDS: u32 = 100;
const CLIENT_ENDED: &str = "the client's input has ended, so it cannot answer";

pub enum Question {
    /// `id` and `progress_token` are the backend's own, as raw JSON.
    Asked { backend: BackendId, id: String, progress_token: Option<String>, during: Option<RequestId> },
    /// One entry of `inputRequests`, for the call with this ticket.
    Input { ticket: RequestId, key: String },
}

impl Question {
    pub fn is_asked_by(&self, asker: BackendId) -> bool {
        matches!(self, Question::Asked { backend, .. } if *backend == asker)
    }

    pub fn is_input_for(&self, call: RequestId) -> bool {
        matches!(self, Question::Input { ticket, .. } if *ticket == call)
    }
}

pub struct InputRound {
    call: Call,
    state: Option<String>,
    responses: Object<'static>,
    deadline: Instant,
}

impl Bridge {
    /// Why the client cannot be asked this, if it cannot.
    fn cannot_ask(&self, method: &str) -> Option<(i64, String)> {
        let client = &self.identity;
        if client.revision.is_modern() || !client.answers(method) {
            return Some((
                METHOD_NOT_FOUND,
                format!("the client does not take {}", crate::text::shorten(method, 100)),
            ));
        }
        self.client.has_ended.then(|| (INTERNAL_ERROR, CLIENT_ENDED.into()))
    }

    /// Far from the client's own ids, so that a malformed answer can be told from a malformed request.
    fn question_id(&mut self) -> u64 {
        1_000_000_000 + self.cx.next_number()
    }

    /// Fails the question that this malformed message seems to answer. False if there is none.
    pub(super) fn on_malformed_reply(&mut self, malformed: &Malformed) -> bool {
        let question =
            malformed.id.as_deref().and_then(message::own_id).and_then(|id| self.questions.remove(&id));
        question
            .map(|question| {
                self.fail_question(
                    question,
                    &format!("the client's answer was not read: {}", malformed.reason),
                )
            })
            .is_some()
    }

    fn ask(&mut self, id: u64, question: Question, method: &str, params: &Object) {
        self.questions.insert(id, question);
        let params = secrets::known().mask_json(params.to_json().into());
        self.client.say(message::request(id, method, &[&params]));
    }

    pub(super) fn relay_question(
        &mut self,
        backend: BackendId,
        request: &Message,
        during: Option<RequestId>,
    ) {
        let open = self.questions.values().filter(|question| question.is_asked_by(backend)).count();
        let too_many =
            (open >= MOST_OPEN_PER_BACKEND).then(|| (INTERNAL_ERROR, "too many questions are open".into()));
        if let Some((code, text)) = self.cannot_ask(request.method()).or(too_many) {
            return self.backends[backend].respond(&mut self.cx, request.id(), &Reply::error(code, &text));
        }
        let (id, mut params) = (self.question_id(), request.body());
        // Two backends may pick the same token, so the client gets the question's id as one.
        let progress_token =
            params.object("_meta").and_then(|meta| meta.get("progressToken").map(String::from));
        envelope::set_meta(
            &mut params,
            "progressToken",
            progress_token.as_ref().map(|_| id.to_string()).as_deref(),
        );
        self.renew(backend, during);
        self.ask(
            id,
            Question::Asked { backend, id: request.id().into(), progress_token, during },
            request.method(),
            &params,
        );
    }

    /// Turns `input_required` into requests to an older client.
    pub(super) fn ask_for_input(
        &mut self,
        ticket: RequestId,
        mut forwarded: Forwarded,
        call: Call,
        result: &Object,
    ) {
        let wanted = result.object("inputRequests").unwrap_or_default();
        let wanted: Vec<_> =
            wanted.iter().map(|(key, raw)| (key, Object::parse(raw).unwrap_or_default())).collect();
        let obstacle = wanted
            .iter()
            .find_map(|(_, request)| self.cannot_ask(&request.string("method").unwrap_or_default()));
        let excessive = (forwarded.rounds >= MOST_ROUNDS || wanted.len() > MOST_OPEN_PER_BACKEND)
            .then(|| "it asks without end".into());
        let deadline = self.cx.wake_at(Instant::now() + forwarded.timeout);
        let state = result.get("requestState").map(String::from);
        (forwarded.round, forwarded.rounds) =
            (Some(InputRound { call, state, responses: Object::new(), deadline }), forwarded.rounds + 1);
        self.forwarded.insert(ticket, forwarded);
        if let Some(cause) = obstacle.map(|(_, text)| text).or(excessive) {
            return self.abandon_round(ticket, &cause);
        }
        for (key, request) in &wanted {
            let (id, mut params) = (self.question_id(), request.object("params").unwrap_or_default());
            // 2025-11-25 demands this of a URL elicitation, and 2026-07-28 has dropped it.
            if params.get("url").is_some() && params.get("elicitationId").is_none() {
                params = params.with_string("elicitationId", &id.to_string());
            }
            self.ask(
                id,
                Question::Input { ticket, key: key.to_string() },
                &request.string("method").unwrap_or_default(),
                &params,
            );
        }
        self.continue_when_answered(ticket);
    }

    fn continue_when_answered(&mut self, ticket: RequestId) {
        if self.questions.values().any(|question| question.is_input_for(ticket)) {
            return;
        }
        let Some(mut forwarded) = self.forwarded.remove(&ticket) else { return };
        let Some(InputRound { call, state, responses, .. }) = forwarded.round.take() else { return };
        let mut params = Object::parse(&call.params).unwrap_or_default();
        params.retain(|key| !matches!(key, "inputResponses" | "requestState"));
        if !responses.is_empty() {
            params.push("inputResponses", responses.to_json());
        }
        state.into_iter().for_each(|state| params.push("requestState", state));
        let params = params.to_json();
        (forwarded.made, forwarded.deadline) = (self.cx.now(), self.cx.wake_after(forwarded.timeout));
        let ticket = self.backends[forwarded.backend].call(&mut self.cx, Call { params, ..call });
        self.forwarded.insert(ticket, forwarded);
    }

    pub(super) fn on_client_reply(&mut self, reply: &Message) {
        match reply.answers().and_then(|id| self.questions.remove(&id)) {
            Some(Question::Asked { backend, id, during, .. }) => {
                self.renew(backend, during);
                self.backends[backend].respond(&mut self.cx, &id, &Reply::of(reply));
            }
            Some(Question::Input { ticket, key }) if reply.kind() == Kind::Result => {
                if let Some(round) =
                    self.forwarded.get_mut(&ticket).and_then(|forwarded| forwarded.round.as_mut())
                {
                    round.responses.push(&key, reply.raw_body().to_owned());
                }
                self.continue_when_answered(ticket);
            }
            Some(Question::Input { ticket, .. }) => {
                self.abandon_round(
                    ticket,
                    &format!("the client refused: {}", result::describe_error(&reply.body())),
                );
            }
            None => {}
        }
    }

    fn abandon_round(&mut self, ticket: RequestId, cause: &str) {
        self.withdraw_questions(|question| question.is_input_for(ticket));
        if let Some(forwarded) = self.forwarded.remove(&ticket) {
            let text =
                format!("{} needs input to go on, but {cause}.", self.backends[forwarded.backend].name());
            self.give_up(forwarded, &text);
        }
    }

    pub(super) fn expire_input_rounds(&mut self) {
        let late = self
            .forwarded
            .iter()
            .filter(|(_, call)| self.cx.is_due(call.round.as_ref().map(|round| round.deadline)));
        for ticket in late.map(|(ticket, _)| *ticket).collect::<Vec<_>>() {
            self.abandon_round(ticket, "the client did not answer within callTimeoutMs");
        }
    }

    pub(super) fn relay_client_progress(&mut self, params: Object) {
        let question =
            params.get("progressToken").and_then(message::own_id).and_then(|id| self.questions.get(&id));
        if let Some(Question::Asked { backend, progress_token: Some(token), during, .. }) = question {
            let (backend, during, params) =
                (*backend, *during, params.with("progressToken", token.clone()).to_json());
            self.renew(backend, during);
            self.backends[backend].notify(&mut self.cx, "notifications/progress", &params);
        }
    }

    pub(super) fn on_question_cancelled(&mut self, asker: BackendId, params: &Object) {
        let cancelled = params.get("requestId").unwrap_or_default();
        self.withdraw_questions(|question| matches!(question, Question::Asked { backend, id, .. } if *backend == asker && json::same_id(id, cancelled)));
    }

    pub(super) fn withdraw_questions(&mut self, is_moot: impl Fn(&Question) -> bool) {
        for (id, _) in self.questions.extract_if(.., |_, question| is_moot(question)) {
            self.client.notify(
                "notifications/cancelled",
                &Object::new().with("requestId", id.to_string()).to_json(),
            );
        }
    }

    pub(super) fn fail_questions(&mut self) {
        std::mem::take(&mut self.questions)
            .into_values()
            .for_each(|question| self.fail_question(question, CLIENT_ENDED));
    }

    fn fail_question(&mut self, question: Question, cause: &str) {
        match question {
            Question::Asked { backend, id, .. } => {
                self.backends[backend].respond(&mut self.cx, &id, &Reply::error(INTERNAL_ERROR, cause))
            }
            Question::Input { ticket, .. } => self.abandon_round(ticket, cause),
        }
    }
}
