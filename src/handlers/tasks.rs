//! Tasks: in 2025-11-25 the client asks for one and fetches its result; with the 2026-07-28 extension the
//! server decides on one, and the result comes with its status.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::plan::{Done, Effect, Finished, Forward, Halt, Purpose, Request, Step};
use super::planner::{Planner, required};
use super::tool_result::{self, Sent};
use super::view::View;
use crate::audit::Outcome;
use crate::backend;
use crate::ids::BackendId;
use crate::memory::ToolNotes;
use crate::memory::tasks::{Task, id_prefix, rename_related};
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INVALID_PARAMS, Kind, Message, Reply};
use crate::{secrets, text};

/// A task that nobody asks about for this long is forgotten, whatever its TTL.
const MAX_TTL: Duration = Duration::from_secs(86_400);

pub(super) fn list(view: View) -> Done {
    let tasks = json::array(view.memory.tasks.iter(view.now).map(|task| &task.status));
    Done::Result(Object::new().with("tasks", tasks).to_json())
}

pub(super) fn forward(planner: &mut Planner, method: &'static str, params: Object) -> Step {
    let (view, id) = (planner.view, required(&params, "taskId")?);
    let Some(task) = view.memory.tasks.iter(view.now).find(|task| task.id == id) else {
        let text = format!(
            "There is no task {:?}. It has expired, or its server or the bridge has restarted.",
            text::shorten(&id, 200)
        );
        return Err(Halt::Error(Reply::error(INVALID_PARAMS, &text)));
    };
    let mut params = params.with_string("taskId", &task.own_id);
    rename_related(&mut params, |related| (related == id).then(|| task.own_id.clone()));
    let request =
        backend::Request { subject: Some(task.own_id.clone()), ..backend::Request::new(method, params) };
    Ok(Done::Forward(Box::new(Forward { backend: task.backend, request, purpose: Purpose::Task(id) })))
}

/// Whether the reply to a tool call says that the call goes on as a task.
pub(super) fn is_creation(request: &Request, reply: &Message) -> bool {
    let body = reply.body();
    reply.kind() == Kind::Result
        && match request.is_modern() {
            true => body.get("resultType") == Some(r#""task""#) && body.string("taskId").is_some(),
            false => {
                body.object("task").is_some_and(|task| task.string("taskId").is_some())
                    && request.message.body().get("task").is_some()
            }
        }
}

pub(super) fn on_created(
    view: View,
    backend: BackendId,
    notes: &Rc<ToolNotes>,
    params: String,
    finished: &mut Finished,
) {
    let Reply::Result(raw) = &mut finished.reply else { return };
    let mut result = Object::parse(raw).unwrap_or_default();
    secrets::mask_member(&mut result, "statusMessage");
    secrets::mask_member(&mut result, "task");
    let nested = result.object("task").filter(|_| result.get("taskId").is_none());
    let own = nested.as_ref().unwrap_or(&result);
    let own_id = own.string("taskId").unwrap_or_default().into_owned();
    let id = id_prefix(view.backends, backend) + &own_id;
    let (status, expires) = (own.clone().with_string("taskId", &id).to_json(), expiry(view.now, own));
    let mut shown = if nested.is_some() {
        result.clone().with("task", &status)
    } else {
        result.clone().with_string("taskId", &id)
    };
    rename_related(&mut shown, |_| Some(id.clone()));
    *raw = shown.to_json().into();
    finished.task =
        Some(Task { id, own_id, backend, call: None, notes: notes.clone(), params, status, expires });
}

/// The answer to a request about a task. `mask` is for a result or error that lies within it.
pub(super) fn on_answer(
    view: View,
    task: &Task,
    method: &str,
    finished: Finished,
    mask: impl Fn(Reply<'static>) -> Reply<'static>,
) -> Finished {
    let Finished { mut reply, outcome, mut effects, .. } = finished;
    if method == "tasks/result" {
        reply = deliver(view, task, reply, outcome, &mut effects);
    }
    if let Reply::Result(raw) = &mut reply {
        let mut result = Object::parse(raw).unwrap_or_default();
        rename_related(&mut result, |_| Some(task.id.clone()));
        if method != "tasks/result" && result.get("taskId").is_some() {
            result = result.with_string("taskId", &task.id);
            let (final_result, error) = (result.remove("result"), result.remove("error"));
            effects.extend(on_status(view, &mut result));
            if let Some(raw) = final_result {
                let outcome = if json::pointer(&raw, "/isError") == Some("true") {
                    Outcome::ToolError
                } else {
                    Outcome::Ok
                };
                result.push(
                    "result",
                    deliver(view, task, mask(Reply::Result(raw.into_owned().into())), outcome, &mut effects)
                        .into_body(),
                );
            } else if let Some(raw) = error {
                result.push(
                    "error",
                    deliver(
                        view,
                        task,
                        mask(Reply::Error(raw.into_owned().into())),
                        Outcome::Error,
                        &mut effects,
                    )
                    .into_body(),
                );
            }
        }
        *raw = result.to_json().into();
    }
    Finished { reply, outcome, effects, task: None }
}

/// A task's final result, which ends the call that made it.
fn deliver(
    view: View,
    task: &Task,
    reply: Reply<'static>,
    outcome: Outcome,
    effects: &mut Vec<Effect>,
) -> Reply<'static> {
    let (response_bytes, sent) = (reply.body().len(), Sent { notes: &task.notes, params: &task.params });
    let (reply, outcome) = tool_result::finish(view, sent, reply, outcome, effects);
    effects.push(Effect::EndTask { id: task.id.clone(), outcome, response_bytes });
    reply
}

/// Takes note of a task's status, which has the id that the client knows, and masks its message.
pub fn on_status(view: View, status: &mut Object) -> Vec<Effect> {
    if let Some(message) = status.get("statusMessage") {
        status.set("statusMessage", secrets::mask_json(message.into()).into_owned());
    }
    let id = status.string("taskId").unwrap_or_default().into_owned();
    let mut listed = status.clone();
    listed.remove("_meta");
    let mut effects = vec![Effect::UpdateTask {
        id: id.clone(),
        status: listed.to_json(),
        expires: expiry(view.now, status),
    }];
    if status.get("status") == Some(r#""cancelled""#) {
        effects.push(Effect::EndTask { id, outcome: Outcome::Cancelled, response_bytes: 0 });
    }
    effects
}

/// The TTL counts from the task's creation, so this is never too early.
fn expiry(now: Instant, status: &Object) -> Instant {
    let milliseconds = status.get("ttl").or(status.get("ttlMs")).and_then(|raw| raw.parse().ok());
    now + milliseconds.map_or(MAX_TTL, Duration::from_millis).min(MAX_TTL)
}
