//! Backends' questions to the client, from when they are asked until they are answered or withdrawn.

use std::time::Duration;

use super::question::{Delivery, MAX_OPEN_PER_BACKEND, Origin, Question, ROOTS};
use super::table::Calls;
use crate::ids::{BackendId, CallId, RequestId};
use crate::memory::tasks::{id_prefix, rename_related};
use crate::peers::Peers;
use crate::protocol::envelope;
use crate::protocol::json::{self, Object};
use crate::protocol::keys::RELATED_TASK;
use crate::protocol::message::{
    self, INTERNAL_ERROR, INVALID_PARAMS, Kind, METHOD_NOT_FOUND, Malformed, Message, Reply,
};
use crate::{secrets, text};

const CLIENT_ENDED: &str = "the client's input has ended, so it cannot answer";
/// Calls wait this long for an older client to give a backend its roots.
const ROOTS_PATIENCE: Duration = Duration::from_secs(10);
const MAX_CLIENT_TASKS: usize = 1_024;

impl Calls {
    /// Why the client cannot be asked this, if it cannot.
    pub(super) fn cannot_ask(&self, peers: &Peers, method: &str) -> Option<(i64, String)> {
        if !peers.client.identity().answers(method) {
            return Some((
                METHOD_NOT_FOUND,
                format!("the client does not take {}", text::shorten(method, 100)),
            ));
        }
        peers.client.has_ended().then(|| (INTERNAL_ERROR, CLIENT_ENDED.into()))
    }

    /// Far from the client's own ids, so that a malformed answer can be told from a malformed request.
    pub(super) fn question_id(peers: &mut Peers) -> u64 {
        1_000_000_000 + peers.cx.next_number()
    }

    pub(super) fn send_question(peers: &mut Peers, id: u64, method: &str, params: &Object) {
        let params = secrets::known().mask_json(params.to_json().into());
        peers.client.send(&mut peers.cx, message::request(id, method, &[&params]));
    }

    pub fn on_question(
        &mut self,
        peers: &mut Peers,
        backend: BackendId,
        request: &Message,
        during: Option<RequestId>,
    ) {
        let (method, mut params) = (request.method(), request.body());
        if let Some((code, text)) =
            self.cannot_ask(peers, method).or_else(|| self.obstacle(backend, method, &params))
        {
            return peers.backends[backend].respond(&mut peers.cx, request.id(), &Reply::error(code, &text));
        }
        let meta = params.object("_meta").unwrap_or_default();
        let (progress_token, is_of_task) =
            (meta.get("progressToken").map(String::from), meta.get(RELATED_TASK).is_some());
        let mut calls = self.sent_to(backend, during);
        self.renew_each(peers, &calls);
        // A task's question lasts as long as the task, whatever becomes of the request that waits for it.
        calls.retain(|_| !is_of_task);
        if method == ROOTS && calls.is_empty() {
            self.roots.on_asked(backend);
        }
        let id = Calls::question_id(peers);
        let delivery = if peers.client.is_modern() {
            let entry = secrets::known().mask_json(envelope::input_request(method, params).into());
            Delivery::Carried { entry: entry.into_owned(), by: Vec::new() }
        } else {
            // Two backends may pick the same token, so the client gets the question's id as one.
            envelope::set_meta(
                &mut params,
                "progressToken",
                progress_token.as_ref().map(|_| id.to_string()).as_deref(),
            );
            rename_related(&mut params, |task| {
                (!self.runs_task_for(backend, task)).then(|| id_prefix(&peers.backends, backend) + task)
            });
            Calls::send_question(peers, id, method, &params);
            Delivery::Sent
        };
        let origin = Origin::Request { id: request.id().into(), progress_token, delivery };
        self.questions
            .insert(id, Question { backend, method: method.into(), asked: peers.cx.now(), calls, origin });
        self.find_carrier(peers, backend);
    }

    fn obstacle(&self, backend: BackendId, method: &str, params: &Object) -> Option<(i64, String)> {
        if self.questions.values().filter(|question| question.backend == backend).count()
            >= MAX_OPEN_PER_BACKEND
        {
            return Some((INTERNAL_ERROR, "too many questions are open".into()));
        }
        let is_foreign = method.starts_with("tasks/")
            && !self.runs_task_for(backend, &params.string("taskId").unwrap_or_default());
        is_foreign.then(|| (INVALID_PARAMS, "the client runs no such task for this server".into()))
    }

    fn runs_task_for(&self, backend: BackendId, task: &str) -> bool {
        self.client_tasks.iter().any(|(asker, id)| *asker == backend && id == task)
    }

    pub fn on_client_task_status(&self, peers: &mut Peers, notification: &Message) {
        let task = notification.body().string("taskId").unwrap_or_default().into_owned();
        if let Some(&(backend, _)) = self.client_tasks.iter().find(|(_, id)| *id == task) {
            peers.backends[backend].notify(&mut peers.cx, notification.method(), notification.raw_body());
        }
    }

    fn renew_each(&mut self, peers: &Peers, calls: &[CallId]) {
        for &id in calls {
            if let Some(forwarding) = self.forwarding_mut(id) {
                forwarding.renew(peers.cx.now());
            }
        }
    }

    fn roots_question(&self, backend: BackendId) -> Option<&Question> {
        self.questions.values().find(|question| {
            question.backend == backend && question.method == ROOTS && question.calls.is_empty()
        })
    }

    pub(super) fn check_roots(&mut self, peers: &mut Peers, backend: BackendId) {
        if self.roots_question(backend).is_none() {
            self.roots.check(peers, backend);
        }
    }

    /// Whether a call has to wait, because its backend has asked for roots and not applied them yet.
    pub(super) fn awaits_roots(&self, peers: &mut Peers, id: CallId, backend: BackendId) -> bool {
        let sent = self.roots_question(backend).filter(|question| question.carriers().is_none());
        let is_pending = self.roots.is_closed(backend)
            || sent.is_some_and(|question| !peers.cx.is_due(Some(question.asked + ROOTS_PATIENCE)));
        is_pending
            && self.request(id).is_some_and(|request| envelope::may_need_input(request.message.method()))
    }

    pub fn on_client_reply(&mut self, peers: &mut Peers, reply: &Message) {
        let was_sent =
            |id: &u64| self.questions.get(id).is_some_and(|question| question.carriers().is_none());
        let Some(question) = reply.answers().filter(was_sent).and_then(|id| self.questions.remove(&id))
        else {
            return;
        };
        let (backend, mut body) = (question.backend, reply.body());
        if let Origin::Input(key) = &question.origin {
            return self.on_input(peers, question.calls[0], key, reply);
        }
        if reply.kind() == Kind::Error {
            self.respond(peers, question, &Reply::of(reply));
        } else {
            if let Some(task) = body.object("task").and_then(|task| task.string("taskId").map(String::from)) {
                self.client_tasks.push_back((backend, task));
                self.client_tasks.drain(..self.client_tasks.len().saturating_sub(MAX_CLIENT_TASKS));
            }
            rename_related(&mut body, |task| {
                task.strip_prefix(&id_prefix(&peers.backends, backend)).map(String::from)
            });
            self.respond(peers, question, &Reply::Result(body.to_json().into()));
        }
        self.advance_all(peers, backend);
    }

    /// Gives an older backend the answer to its request.
    pub(super) fn respond(&mut self, peers: &mut Peers, question: Question, reply: &Reply) {
        let Origin::Request { id, .. } = &question.origin else { return };
        self.renew_each(peers, &question.calls);
        peers.backends[question.backend].respond(&mut peers.cx, id, reply);
        if let (ROOTS, Reply::Result(answer)) = (&*question.method, reply) {
            self.roots.on_given(peers, question.backend, answer);
        }
    }

    pub fn on_client_progress(&mut self, peers: &mut Peers, params: Object) {
        let question =
            params.get("progressToken").and_then(message::own_id).and_then(|id| self.questions.get(&id));
        if let Some(Question {
            backend,
            calls,
            origin: Origin::Request { progress_token: Some(token), .. },
            ..
        }) = question
        {
            peers.backends[*backend].notify(
                &mut peers.cx,
                "notifications/progress",
                &params.with("progressToken", token.clone()).to_json(),
            );
            self.renew_each(peers, &calls.clone());
        }
    }

    /// Fails the question that this malformed message seems to answer. False if there is none.
    pub fn on_malformed_reply(&mut self, peers: &mut Peers, malformed: &Malformed) -> bool {
        let Some(question) =
            malformed.id.as_deref().and_then(message::own_id).and_then(|id| self.questions.remove(&id))
        else {
            return false;
        };
        self.fail_question(
            peers,
            question,
            &format!("the client's answer was not read: {}", malformed.reason),
        );
        true
    }

    pub fn on_input_ended(&mut self, peers: &mut Peers) {
        for question in std::mem::take(&mut self.questions).into_values() {
            self.fail_question(peers, question, CLIENT_ENDED);
        }
    }

    pub(super) fn fail_question(&mut self, peers: &mut Peers, question: Question, cause: &str) {
        let backend = question.backend;
        match question.origin {
            Origin::Input(_) => self.abandon_round(peers, question.calls[0], cause),
            Origin::Request { .. } => {
                self.respond(peers, question, &Reply::error(INTERNAL_ERROR, cause));
                self.advance_all(peers, backend);
            }
        }
    }

    /// For a backend that no longer wants the answer. `id` is raw.
    pub fn on_question_cancelled(&mut self, peers: &mut Peers, backend: BackendId, cancelled: &str) {
        self.withdraw(peers, |question| {
            question.backend == backend
                && matches!(&question.origin, Origin::Request { id, .. } if json::same_id(id, cancelled))
        });
        self.advance_all(peers, backend);
    }

    /// For a backend whose session has ended. An `input_required` belongs to no session.
    pub(super) fn drop_questions(&mut self, peers: &mut Peers, backend: BackendId) {
        self.withdraw(peers, |question| {
            question.backend == backend && matches!(question.origin, Origin::Request { .. })
        });
        self.client_tasks.retain(|(asker, _)| *asker != backend);
        self.roots.forget(peers, backend);
    }

    /// A question goes with the last of its calls if that is given up, and else is the backend's own from now on.
    pub(super) fn on_call_ended(&mut self, peers: &mut Peers, call: CallId, is_abandoned: bool) {
        if self.questions.is_empty() {
            return;
        }
        let is_moot = |question: &Question| match question.origin {
            Origin::Input(_) => question.calls == [call],
            // If a client will not answer, it just does not retry. The next call must not ask the same again.
            Origin::Request { .. } => {
                is_abandoned && question.calls == [call]
                    || question.method != ROOTS && question.carriers() == Some(&[call])
            }
        };
        for question in self.withdraw(peers, is_moot) {
            self.respond(
                peers,
                question,
                &Reply::error(INTERNAL_ERROR, "the call has ended, so the question was withdrawn"),
            );
        }
        for question in self.questions.values_mut() {
            question.calls.retain(|&other| other != call);
            if let Origin::Request { delivery: Delivery::Carried { by, .. }, .. } = &mut question.origin {
                by.retain(|&other| other != call);
            }
        }
    }

    fn withdraw(&mut self, peers: &mut Peers, is_moot: impl Fn(&Question) -> bool) -> Vec<Question> {
        let mut withdrawn = Vec::new();
        for (id, question) in self.questions.extract_if(.., |_, question| is_moot(question)) {
            if question.carriers().is_none() {
                peers.client.notify(
                    &mut peers.cx,
                    "notifications/cancelled",
                    &Object::new().with("requestId", id.to_string()).to_json(),
                );
            }
            withdrawn.push(question);
        }
        withdrawn
    }
}
