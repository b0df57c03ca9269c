//! Backends' tools as the client is to call them.

use super::core_names::Core;
use super::view::View;
use crate::catalog::{Entry, Place, Target, policy};
use crate::protocol::json::Object;
use crate::protocol::schema::{self, Types};
use crate::tenant::ORG_KEY;

/// After a mistake, a signature may be several times as long as in a search hit.
const HINT_ROOM: usize = 2_000;

pub fn definition<'a>(view: View<'a>, name: &str, copies: &[Place]) -> Object<'a> {
    match view.tenants_of(copies[0]) {
        Some(tenants) => tenants.definition(view.catalog, name, copies),
        None => view.catalog.definition(name, copies),
    }
}

/// The same, mended so that no client refuses the list for it.
pub fn listed_definition<'a>(view: View<'a>, name: &str, entry: &Entry, is_modern: bool) -> Object<'a> {
    let mut definition = definition(view, name, &entry.copies);
    schema::repair_tool(&mut definition, is_modern);
    // A cut result has no structured content, which a client would demand of a tool with this.
    if view.settings.max_result_chars.is_some() {
        definition.remove("outputSchema");
    }
    definition
}

/// Every tool that a model can reach, as `tools/list` would give it, but under its full name.
pub fn reachable_definitions(view: View) -> Vec<String> {
    let entries = view.catalog.entries().iter().filter(|entry| view.catalog.is_for_model(&entry.copies));
    entries.map(|entry| listed_definition(view, &entry.name, entry, false).to_json()).collect()
}

/// The parameters that the bridge sets or drops, whatever the client gives.
pub fn withheld<'a>(view: View<'a>, place: Place) -> Vec<&'a str> {
    let mut names = policy::fixed_names(&view.catalog.overrides(place));
    let own = view.tenants_of(place).into_iter().flat_map(|tenants| tenants.own_arguments());
    names.extend(own.filter(|name| *name != ORG_KEY));
    names
}

/// The typed parameters that the client may give.
pub fn signature(view: View, copies: &[Place], room: usize) -> Vec<String> {
    let definition = definition(view, "", copies);
    Types::of(definition.get("inputSchema").unwrap_or("{}")).signature(&withheld(view, copies[0]), room)
}

pub fn signature_hint(view: View, target: &Target) -> String {
    let parameters = signature(view, &target.copies, HINT_ROOM).join(", ");
    let describe = view.core.name_of(Core::Describe).filter(|_| parameters.contains('…'));
    let rest = describe.map(|describe| format!(". {describe} has the rest.")).unwrap_or_default();
    format!("The signature is {}({parameters}){rest}", target.name)
}
