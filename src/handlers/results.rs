//! A backend's answer on its way to the client.

use std::borrow::Cow;

use super::plan::{Effect, Finished, Purpose, Request};
use super::tool_result::{self, Sent};
use super::view::View;
use super::{tasks, uris};
use crate::audit::Outcome;
use crate::backend;
use crate::catalog::Source;
use crate::client::Responder;
use crate::ids::BackendId;
use crate::protocol::envelope;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INTERNAL_ERROR, Kind, Message, Reply};
use crate::secrets::{self, Secrets};
use crate::snapshot::RecordedCall;

/// How a 2025-11-25 server says that a person has to visit a URL first.
const URL_ELICITATION_REQUIRED: i64 = -32042;
const UNASKED_TASK: &str = "The backend has started a task, which this client did not ask for and cannot follow. It may still run; check before repeating the call.";

pub struct Answer {
    pub backend: BackendId,
    pub purpose: Purpose,
    pub sent: backend::Request,
    pub message: Message,
}

pub fn finish(view: View, request: &Request, Answer { backend, purpose, sent, message }: Answer) -> Finished {
    let task = match &purpose {
        Purpose::Task(id) => view.memory.tasks.iter(view.now).find(|task| task.id == *id),
        _ => None,
    };
    let notes = if let Purpose::Tool(notes) = &purpose { Some(notes) } else { task.map(|task| &task.notes) };
    let known = secrets::known();
    let own = sent_secrets(view, backend, notes.and_then(|notes| notes.token.as_deref()), &known);
    let creates_task = sent.method == "tools/call" && tasks::is_creation(request, &message);
    let (reply, outcome) = match consent_request(request, &message) {
        Some(result) => (Reply::Result(result.into()), Outcome::InputRequired),
        None => in_client_era(message, sent.method, request.is_modern()),
    };
    let reply = secrets::mask_reply(reply, &own, &known);
    let mut finished = Finished { reply, outcome, effects: Vec::new(), task: None };
    if view.is_recording && outcome != Outcome::InputRequired {
        let source = view.catalog.source(view.catalog.source_of(backend));
        let call = RecordedCall::of_item(&source.name, sent.method, &sent.params, &finished.reply, &known);
        finished.effects.extend(call.map(Effect::Record));
    }
    match (&purpose, &mut finished.reply) {
        (_, Reply::Result(raw)) if outcome == Outcome::InputRequired => {
            let mut result = Object::parse(raw).unwrap_or_default();
            secrets::mask_member(&mut result, "inputRequests");
            *raw = result.to_json().into();
        }
        (Purpose::Tool(notes), _) if creates_task => {
            tasks::on_created(view, backend, notes, sent.params, &mut finished)
        }
        (Purpose::Tool(notes), _) => {
            let sent = Sent { notes, params: &sent.params };
            (finished.reply, finished.outcome) =
                tool_result::finish(view, sent, finished.reply, outcome, &mut finished.effects);
        }
        (Purpose::Qualified(source), Reply::Result(raw)) => {
            *raw = qualify_contents(view.catalog.source(*source), raw).into()
        }
        _ if let Some(task) = task => {
            finished = tasks::on_answer(view, task, sent.method, finished, |reply| {
                secrets::mask_reply(reply, &own, &known)
            });
        }
        _ => {}
    }
    finished
}

fn in_client_era(message: Message, method: &str, is_modern: bool) -> (Reply<'static>, Outcome) {
    if message.kind() == Kind::Error {
        return (
            Reply::Error(envelope::relayed_error(&message, is_modern).into_owned().into()),
            Outcome::Error,
        );
    }
    let body = message.body();
    if !is_modern && body.get("resultType") == Some(r#""task""#) {
        return (Responder::refusal(method, false, INTERNAL_ERROR, UNASKED_TASK), Outcome::Failed);
    }
    let outcome = match body.is_true("isError") {
        _ if envelope::needs_input(&body) => Outcome::InputRequired,
        true => Outcome::ToolError,
        false => Outcome::Ok,
    };
    let raw = match envelope::relayed_result(&message, method, is_modern) {
        Cow::Owned(rewritten) => rewritten,
        Cow::Borrowed(_) => message.into_raw_body(),
    };
    (Reply::Result(raw.into()), outcome)
}

/// The credentials that went out with a call.
fn sent_secrets(view: View, backend: BackendId, token: Option<&str>, known: &Secrets) -> Secrets {
    let backend = &view.backends[backend];
    let mut sent = backend.url_secrets().clone();
    let headers = backend
        .sent_headers()
        .filter(|(name, value)| secrets::is_secret(name, value))
        .map(|(_, value)| value);
    for value in
        headers.chain(&view.catalog.policy().fixed_credentials).filter(|value| !known.is_only_suspect(value))
    {
        sent.add(value);
    }
    if let Some(token) = token {
        sent.add(token);
    }
    sent
}

/// That error as the `input_required` that a 2026-07-28 client knows, unless the person has just declined.
/// The call has not run, so the client's retry is a new one.
fn consent_request(request: &Request, message: &Message) -> Option<String> {
    let sender = request.sender.as_ref().filter(|_| message.is_error(URL_ELICITATION_REQUIRED))?;
    let params = request.message.body();
    let has_declined = params
        .object("inputResponses")
        .unwrap_or_default()
        .iter()
        .any(|(_, raw)| json::pointer(raw, "/action") != Some(r#""accept""#));
    let mut requests = Object::new();
    for (place, raw) in
        json::items(json::pointer(message.raw_body(), "/data/elicitations")?)?.into_iter().enumerate()
    {
        requests.push(&place.to_string(), envelope::input_request("elicitation/create", Object::parse(raw)?));
    }
    let can_ask = envelope::may_need_input(request.message.method()) && sender.answers("elicitation/create");
    (can_ask && !has_declined && !requests.is_empty()).then(|| envelope::input_required(&requests, None))
}

/// A `resources/read` result with each URI as the client asks for it.
fn qualify_contents(source: &Source, raw: &str) -> String {
    let result = Object::parse(raw).unwrap_or_default();
    let Some(contents) = result.get("contents").and_then(json::items) else { return raw.into() };
    let contents = json::array(contents.into_iter().map(|content| {
        let content = Object::parse(content).unwrap_or_default();
        let uri = uris::qualify(source, &content.string("uri").unwrap_or_default());
        content.with_string("uri", &uri).to_json()
    }));
    result.with("contents", contents).to_json()
}
