//! Calls that wait for a list, the disk or the bridge's own work.

use super::call::State;
use super::table::{CallEvent, Calls};
use crate::action::{Action, Files};
use crate::catalog::{Catalog, Stage};
use crate::context::Context;
use crate::handlers::plan::{Reason, ToolList, Wait};
use crate::ids::CallId;

impl Calls {
    pub fn wait(&mut self, cx: &mut Context, catalog: &Catalog, id: CallId, mut wait: Wait) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        if let Reason::Files { checks_config } = wait.reason {
            cx.act(Action::ReadFiles { call: id, checks_config });
        } else {
            // Someone may log in meanwhile.
            call.request.files = None;
            call.request.waited.retain(|reason| !matches!(reason, Reason::Files { .. }));
        }
        call.request.waited.push(wait.reason);
        match is_over(cx, catalog, &mut wait) {
            true => self.events.push_back(CallEvent::Plan(id)),
            false => call.state = State::Waiting(wait),
        }
    }

    /// Hands the calls whose wait is over back to their handlers, in the order they came.
    pub fn end_waits(&mut self, cx: &mut Context, catalog: &Catalog) {
        for (&id, call) in &mut self.calls {
            if let State::Waiting(wait) = &mut call.state
                && is_over(cx, catalog, wait)
            {
                call.state = State::Planning;
                self.events.push_back(CallEvent::Plan(id));
            }
        }
    }

    pub fn on_files(&mut self, id: CallId, files: Files) {
        if let Some(call) = self.calls.get_mut(&id)
            && matches!(call.state, State::Waiting(Wait { reason: Reason::Files { .. }, .. }))
        {
            (call.request.files, call.state) = (Some(files), State::Planning);
            self.events.push_back(CallEvent::Plan(id));
        }
    }

    pub fn waits_for_index(&self) -> bool {
        self.calls
            .values()
            .any(|call| matches!(call.state, State::Waiting(Wait { reason: Reason::Index, .. })))
    }

    pub fn keep_list(&mut self, id: CallId, list: ToolList) {
        self.set_state(id, State::Listing(list));
    }

    pub fn has_unwritten_list(&self) -> bool {
        self.calls.values().any(|call| matches!(call.state, State::Listing(_)))
    }

    pub fn take_unwritten_list(&mut self) -> Option<(CallId, ToolList)> {
        let (&id, call) = self.calls.iter_mut().find(|(_, call)| matches!(call.state, State::Listing(_)))?;
        match std::mem::replace(&mut call.state, State::Planning) {
            State::Listing(list) => Some((id, list)),
            _ => None,
        }
    }
}

fn is_over(cx: &mut Context, catalog: &Catalog, wait: &mut Wait) -> bool {
    let reason = wait.reason;
    wait.lists.retain(|&(source, list)| match reason {
        Reason::Cache => catalog.source(source).stage != Stage::Started,
        _ => catalog.source(source).is_fetching(list),
    });
    let has_come = match reason {
        Reason::Files { .. } => false,
        Reason::Index => catalog.is_indexed(),
        Reason::NextCatalog(version) if version != catalog.version() => true,
        _ => wait.lists.is_empty(),
    };
    has_come || cx.is_due(wait.until)
}
