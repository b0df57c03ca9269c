//! What `tools/list` holds, and telling the client when that changes.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use super::Bridge;
use super::dispatch::{Done, Request, Step};
use crate::catalog::policy::Access;
use crate::catalog::{Entry, Lookup, Place, Source};
use crate::config::{Endpoint, ToolMode};
use crate::log::{self, Level};
use crate::protocol::json::{self, Object};
use crate::protocol::{List, schema};

const MOST_TOOLS_FLAT: usize = 40;
pub const DEFAULT_RESIDENTS: usize = 20;
/// Changes that come close together make one notification.
const SETTLING_TIME: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct ToolList {
    /// Patterns from `load_toolset`.
    pub loaded: Vec<String>,
    /// Once search, describe and call are listed they stay, for clients that ignore `list_changed`.
    pub has_listed_search: bool,
    /// A hash of the list that the client has, or has been told to fetch.
    known: Option<u64>,
    hasher: RandomState,
    pub check_at: Option<Instant>,
    logged_warnings: HashSet<String>,
}

impl Bridge {
    pub(super) fn list_tools(&mut self, request: &Request) -> Step {
        self.await_catalogs(request)?;
        let (tools, needs_search) = self.compose_list(request.asker.is_modern);
        self.tool_list.has_listed_search |= needs_search;
        self.tool_list.known = Some(self.tool_list.hasher.hash_one(&tools));
        let new = self
            .catalog_warnings()
            .into_iter()
            .filter(|warning| self.tool_list.logged_warnings.insert(warning.clone()));
        new.for_each(|warning| log::write(Level::Warn, None, &warning));
        Ok(Done::Result([r#"{"tools":"#, &tools, "}"].concat()))
    }

    /// The raw array, and whether the model needs search to reach everything.
    fn compose_list(&self, is_modern: bool) -> (String, bool) {
        let listed = self.listed_entries();
        let may_join = |source: &Source| {
            !source.has_catalog
                && !matches!(self.backends[source.lister].connection.endpoint, Endpoint::Broken(_))
        };
        let needs_search = self.tool_list.has_listed_search
            || listed.len() < self.catalog.entries().len()
            || self.catalog.sources.iter().any(may_join);
        let definitions = listed.into_iter().map(|entry| {
            self.listed_definition(entry.alias.as_ref().unwrap_or(&entry.name), entry, is_modern)
        });
        (json::array(self.core_definitions(needs_search).into_iter().chain(definitions)), needs_search)
    }

    /// Every reachable backend tool, as `tools/list` would give it, but under its full name.
    pub fn reachable_definitions(&self) -> Vec<String> {
        self.catalog.entries().iter().map(|entry| self.listed_definition(&entry.name, entry, false)).collect()
    }

    fn is_layered(&self) -> bool {
        match self.settings.tool_mode {
            ToolMode::Auto => self.catalog.entries().len() > MOST_TOOLS_FLAT,
            mode => mode == ToolMode::Layered,
        }
    }

    fn listed_entries(&self) -> Vec<&Entry> {
        let residents = self.is_layered().then(|| self.residents());
        let is_listed = |(number, entry): &(usize, &Entry)| match self.catalog.access(&entry.copies) {
            Access::Listed => true,
            Access::ByMode if residents.as_ref().is_none_or(|residents| residents.contains(number)) => true,
            _ => self.catalog.matches(&self.tool_list.loaded, entry),
        };
        self.catalog.entries().iter().enumerate().filter(is_listed).map(|(_, entry)| entry).collect()
    }

    fn residents(&self) -> HashSet<usize> {
        if let Some(names) = &self.settings.resident {
            return names.iter().flat_map(|name| self.entries_named(name)).collect();
        }
        let rank = |(number, entry): (usize, &Entry)| {
            let tenants = self
                .tenants_of(entry.copies[0])
                .filter(|_| self.catalog.access(&entry.copies) == Access::ByMode)?;
            let orgs: usize = entry.copies.iter().map(|place| tenants.on_route(place.source).count()).sum();
            let reads = self.catalog.is_read_only(&entry.copies)
                || crate::search::reads(&self.catalog.tool(entry.copies[0]).name);
            Some((Reverse(orgs), !reads, number))
        };
        let mut ranked: Vec<_> = self.catalog.entries().iter().enumerate().filter_map(rank).collect();
        ranked.sort_unstable();
        ranked
            .into_iter()
            .take(self.settings.resident_count.unwrap_or(DEFAULT_RESIDENTS))
            .map(|(.., number)| number)
            .collect()
    }

    /// One entry, or each system's when routes have different tools of that name.
    fn entries_named(&self, name: &str) -> Vec<usize> {
        match self.catalog.lookup(name) {
            Lookup::Found(target) => vec![target.entry],
            Lookup::Ambiguous(choices) => {
                choices.iter().flat_map(|choice| self.entries_named(choice)).collect()
            }
            Lookup::Unknown => Vec::new(),
        }
    }

    /// What is wrong with the config that shows only once the tools are known.
    pub(super) fn catalog_warnings(&self) -> Vec<String> {
        let mut warnings = self.catalog.pattern_warnings();
        if let Some(tenants) = &self.tenants {
            warnings.extend(tenants.problems(&self.catalog).into_iter().map(|problem| problem.text));
        }
        let (resident, sources) = (self.settings.resident.as_deref(), &self.catalog.sources);
        if self.startup_ends.is_none() || self.loading().next().is_some() {
            return warnings;
        }
        if !self.is_layered() && (resident.is_some() || self.settings.resident_count.is_some()) {
            warnings.push(format!(
                "resident and residentCount apply only in layered mode (above {MOST_TOOLS_FLAT} tools, or with toolMode \"layered\"); the mode is flat, so they are ignored"
            ));
        } else if sources.iter().all(|source| source.has_catalog) {
            let unknown = resident.into_iter().flatten().filter(|name| self.entries_named(name).is_empty());
            warnings.extend(unknown.map(|name| {
                format!("resident: {name:?} matches no tool; write a full name, as `list --all` shows it")
            }));
        }
        warnings
    }

    /// A tool's whole definition, as the client is to call it.
    pub(super) fn definition(&self, name: &str, copies: &[Place]) -> Object<'_> {
        match self.tenants_of(copies[0]) {
            Some(tenants) => tenants.definition(&self.catalog, name, copies),
            None => self.catalog.definition(name, copies),
        }
    }

    fn listed_definition(&self, name: &str, entry: &Entry, is_modern: bool) -> String {
        let mut definition = self.definition(name, &entry.copies);
        schema::repair_tool(&mut definition, is_modern);
        // A cut result has no structured content, which a client would demand of a tool with this.
        if self.settings.max_result_chars.is_some() {
            definition.remove("outputSchema");
        }
        definition.to_json()
    }

    pub(super) fn check_tool_list_soon(&mut self) {
        if self.tool_list.known.is_some() && self.tool_list.check_at.is_none() {
            self.tool_list.check_at = Some(self.shared.alarm.set(Instant::now() + SETTLING_TIME));
        }
    }

    pub(super) fn announce_tools_if_changed(&mut self) {
        self.tool_list.check_at = None;
        let list =
            self.tool_list.hasher.hash_one(self.compose_list(self.shared.client.revision.is_modern()).0);
        if self.tool_list.known.replace(list) != Some(list) {
            self.announce(List::Tools);
        }
    }
}
