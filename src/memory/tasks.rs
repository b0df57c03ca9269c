//! The backends' tasks, under ids that cannot collide.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

use super::notes::ToolNotes;
use crate::backend::Backends;
use crate::ids::{BackendId, CallId, Id};
use crate::protocol::envelope;
use crate::protocol::json::Object;
use crate::protocol::keys::RELATED_TASK;

/// Past this, the oldest task whose call has ended is forgotten.
const MAX_TASKS: usize = 2_048;

pub struct Task {
    /// As the client knows it, and as the backend does.
    pub id: String,
    pub own_id: String,
    pub backend: BackendId,
    /// The call that made it, which stays open until the result has been fetched.
    pub call: Option<CallId>,
    pub notes: Rc<ToolNotes>,
    /// The params of that call, as the backend got them.
    pub params: String,
    /// The backend's last word on it, as the client may see it.
    pub status: String,
    pub expires: Instant,
}

/// Oldest first.
#[derive(Default)]
pub struct Tasks(VecDeque<Task>);

impl Tasks {
    pub fn add(&mut self, task: Task, now: Instant) {
        self.0.retain(|other| other.expires > now && other.id != task.id);
        if self.0.len() >= MAX_TASKS
            && let Some(oldest) = self.0.iter().position(|task| task.call.is_none())
        {
            self.0.remove(oldest);
        }
        self.0.push_back(task);
    }

    pub fn iter(&self, now: Instant) -> impl Iterator<Item = &Task> {
        self.0.iter().filter(move |task| task.expires > now)
    }

    /// Returns the task's call, if that is still open.
    pub fn update(&mut self, id: &str, status: String, expires: Instant) -> Option<CallId> {
        let task = self.0.iter_mut().find(|task| task.id == id)?;
        (task.status, task.expires) = (status, expires);
        task.call
    }

    pub fn take_call(&mut self, id: &str) -> Option<CallId> {
        self.0.iter_mut().find(|task| task.id == id)?.call.take()
    }

    /// For a child that has ended. Returns the calls that were open.
    pub fn forget(&mut self, backend: BackendId) -> Vec<CallId> {
        let calls =
            self.0.iter().filter(|task| task.backend == backend).filter_map(|task| task.call).collect();
        self.0.retain(|task| task.backend != backend);
        calls
    }
}

/// What the client's ids for a backend's tasks start with. It needs no table, because a backend may speak of
/// a task before the reply that creates it. A restarted child may use its old ids again.
pub fn id_prefix(backends: &Backends, id: BackendId) -> String {
    let backend = &backends[id];
    format!("{}-{}-", id.index(), if backend.is_child() { backend.statistics().starts } else { 0 })
}

/// Changes the id of the task that a message says it belongs to, if it says so.
pub fn rename_related(body: &mut Object, rename: impl FnOnce(&str) -> Option<String>) {
    let meta = body.object("_meta").unwrap_or_default();
    let Some(related) = meta.object(RELATED_TASK) else { return };
    if let Some(id) = related.string("taskId").and_then(|id| rename(&id)) {
        let related = related.with_string("taskId", &id).to_json();
        envelope::set_meta(body, RELATED_TASK, Some(&related));
    }
}
