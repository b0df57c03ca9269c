//! Backends' tools as the client is to call them.

use super::view::View;
use crate::catalog::{Entry, Place, Target};
use crate::protocol::json::{self, Object};
use crate::protocol::schema;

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

pub fn schema_hint(view: View, target: &Target) -> String {
    let definition = definition(view, &target.name, &target.copies);
    format!(
        "The input schema of {} is: {}",
        target.name,
        json::readable(definition.get("inputSchema").unwrap_or("{}"))
    )
}
