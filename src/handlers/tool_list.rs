//! `tools/list`.

use super::definitions::listed_definition;
use super::plan::{Done, Effect, Reason, Row, Step, ToolList};
use super::planner::Planner;
use super::view::View;
use super::{apps, core_tools, listed};
use crate::client::ShownTools;
use crate::hash::hash;
use crate::protocol::envelope;
use crate::protocol::json::Object;
use crate::protocol::keys::ALWAYS_LOAD;
use crate::protocol::message::Reply;

/// A millisecond or two of work.
const ROWS_PER_STEP: usize = 200;

pub enum Progress {
    Unfinished,
    /// The catalog has changed, so the list has to be planned again.
    Outdated,
    Finished(Reply<'static>),
}

pub(super) fn list(planner: &mut Planner) -> Step {
    let view = planner.view;
    // Claude Code starts without any server whose list takes over 2 s. A layered list can go early,
    // because search finds what joins later.
    planner.await_catalogs(view.started + view.settings.startup_wait * 3 / 10)?;
    if !listed::is_layered(view) || !view.catalog.policy().direct.is_empty() {
        planner.wait_once(
            Reason::NextCatalog(view.catalog.version()),
            view.loading(),
            Some(view.startup_ends()),
        )?;
    }
    let (core, rows, shown) = compose(view);
    planner.effects.push(Effect::ShowTools(shown));
    let (version, is_modern) = (view.catalog.version(), planner.request.is_modern());
    Ok(Done::ToolList(ToolList {
        version,
        rows: rows.into_iter(),
        is_modern,
        json: format!(r#"{{"tools":[{}"#, core.join(",")),
    }))
}

/// What the client would be shown if it asked now.
pub fn shown(view: View) -> ShownTools {
    compose(view).2
}

/// The core tools' definitions, and the backends' tools.
fn compose(view: View) -> (Vec<String>, Vec<Row>, ShownTools) {
    let (selection, before) = (listed::select(view), view.client.shown_tools());
    let has_search = selection.needs_search || before.is_some_and(|shown| shown.has_search);
    let has_read_call = selection.needs_read_call || before.is_some_and(|shown| shown.has_read_call);
    let core = core_tools::listed_definitions(view, has_search, has_read_call);
    let mut fingerprint = hash(&core);
    for row in &selection.rows {
        let entry = &view.catalog.entries()[row.entry];
        fingerprint = hash((fingerprint, &entry.name, row.is_resident, row.is_app_copy));
        for &place in &entry.copies {
            fingerprint = hash((fingerprint, place.source, view.catalog.tool(place).digest()));
        }
    }
    (core, selection.rows, ShownTools { fingerprint, has_search, has_read_call })
}

pub fn write_some(view: View, list: &mut ToolList) -> Progress {
    if list.version != view.catalog.version() {
        return Progress::Outdated;
    }
    for row in list.rows.by_ref().take(ROWS_PER_STEP) {
        let entry = &view.catalog.entries()[row.entry];
        let name = match row.is_app_copy {
            true => &view.catalog.tool(entry.copies[0]).name,
            false => entry.alias.as_ref().unwrap_or(&entry.name),
        };
        let mut definition = listed_definition(view, name, entry, list.is_modern);
        if row.is_resident {
            envelope::set_meta(&mut definition, ALWAYS_LOAD, Some("true"));
        }
        apps::adapt(view, &mut definition, entry.copies[0], row.is_app_copy);
        list.json.extend([if list.json.ends_with('[') { "" } else { "," }, &definition.to_json()]);
    }
    if list.rows.len() > 0 {
        return Progress::Unfinished;
    }
    // The list may be many megabytes, so what the era adds is appended, and nothing is copied.
    let mut result = std::mem::take(&mut list.json) + "]";
    match list.is_modern {
        true => result.extend([",", &envelope::modern_result(Object::new(), "tools/list")[1..]]),
        false => result.push('}'),
    }
    Progress::Finished(Reply::Result(result.into()))
}
