//! Servers that are down until a person has logged in.

use super::plan::{Effect, Halt, Reason};
use super::planner::Planner;
use crate::protocol::List;

/// Lists them again and waits for that, so that the first request after a login sees their tools.
pub fn await_logins(planner: &mut Planner) -> Result<(), Halt> {
    let view = planner.view;
    let mut lists = Vec::new();
    for (id, source) in view.catalog.sources().enumerate() {
        if source.failure.is_some() && view.lister(id).awaits_login() && !planner.has_waited(Reason::Confirm)
        {
            planner.effects.push(Effect::Fetch(id));
            lists.push((id, List::Tools));
        }
    }
    planner.wait_once(Reason::Confirm, lists, Some(view.now + view.settings.startup_wait))
}
