//! Which of the backends' tools are in `tools/list`.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::apps;
use super::plan::Row;
use super::view::View;
use crate::catalog::{Access, Entry, Lookup, Source};
use crate::config::{Endpoint, ToolMode};
use crate::protocol::revision::Revision;
use crate::search;

pub const MAX_TOOLS_FLAT: usize = 40;
pub const DEFAULT_RESIDENTS: usize = 20;

pub struct Selection {
    pub rows: Vec<Row>,
    /// Whether the model needs search and the call tools to reach everything,
    pub needs_search: bool,
    /// and whether some of that is read-only.
    pub needs_read_call: bool,
}

pub fn is_layered(view: View) -> bool {
    match view.settings.tool_mode {
        ToolMode::Auto => {
            let for_model = |entry: &&Entry| view.catalog.is_for_model(&entry.copies);
            view.catalog.entries().iter().filter(for_model).nth(MAX_TOOLS_FLAT).is_some()
        }
        mode => mode == ToolMode::Layered,
    }
}

pub fn select(view: View) -> Selection {
    let (catalog, client) = (view.catalog, view.client.identity());
    let (is_layered, shows_apps) = (is_layered(view), client.shows_apps());
    // `exposeTools` takes the place of `resident`.
    let named = view.settings.resident.iter().flatten().filter(|_| catalog.policy().expose.is_none());
    let named: HashSet<usize> = named.flat_map(|name| entries_named(view, name)).collect();
    let chosen =
        if is_layered && view.settings.resident.is_none() { most_shared(view) } else { HashSet::new() };

    let may_join = |source: &Source| {
        !source.has_catalog() && !matches!(view.backends[source.lister].endpoint(), Endpoint::Broken(_))
    };
    let mut selection = Selection {
        rows: Vec::new(),
        needs_search: catalog.sources().iter().any(may_join),
        needs_read_call: catalog
            .sources()
            .iter()
            .any(|source| source.is_loading() && source.route().is_none()),
    };
    for (number, entry) in catalog.entries().iter().enumerate() {
        let (tool, access) = (catalog.tool(entry.copies[0]), catalog.access(&entry.copies));
        let is_resident =
            is_layered && (named.contains(&number) || chosen.contains(&number) || tool.marks.always_load);
        // Through a call tool, a client would show no app and make no task.
        let needs_own_entry = shows_apps && tool.marks.ui_uri.is_some()
            || tool.needs_task && client.revision == Revision::LEGACY;
        let is_listed = match access {
            Access::Listed => true,
            Access::AppOnly => shows_apps,
            Access::HeldBack => named.contains(&number),
            Access::ByMode if !is_layered || is_resident || needs_own_entry => true,
            _ => catalog.matches(view.client.loaded_patterns(), entry),
        };
        if is_listed {
            selection.rows.push(Row { entry: number, is_resident, is_app_copy: false });
        } else if access != Access::AppOnly {
            selection.needs_search = true;
            selection.needs_read_call |= catalog.is_read_only(&entry.copies);
        }
    }
    selection.rows.extend(apps::copied_entries(view).into_iter().map(|entry| Row {
        entry,
        is_resident: false,
        is_app_copy: true,
    }));
    selection
}

/// The gateway tools that most organizations offer, those that read before the others.
fn most_shared(view: View) -> HashSet<usize> {
    let rank = |(number, entry): (usize, &Entry)| {
        let tenants = view
            .tenants_of(entry.copies[0])
            .filter(|_| view.catalog.access(&entry.copies) == Access::ByMode)?;
        let reads = view.catalog.is_read_only(&entry.copies)
            || search::reads(&view.catalog.tool(entry.copies[0]).name);
        Some((Reverse(tenants.count_offering(&entry.copies)), !reads, number))
    };
    let mut ranked: Vec<_> = view.catalog.entries().iter().enumerate().filter_map(rank).collect();
    ranked.sort_unstable();
    ranked.truncate(view.settings.resident_count.unwrap_or(DEFAULT_RESIDENTS));
    ranked.into_iter().map(|(.., number)| number).collect()
}

/// One entry, or each system's when routes have different tools of that name.
pub fn entries_named(view: View, name: &str) -> Vec<usize> {
    match view.catalog.lookup(name) {
        Lookup::Found(target) => vec![target.entry],
        Lookup::Ambiguous(choices) => choices.iter().flat_map(|choice| entries_named(view, choice)).collect(),
        Lookup::Unknown => Vec::new(),
    }
}
