//! What the backends offer: merged, named, filtered and indexed.

pub mod cache;
mod freshness;
mod names;
pub mod policy;
mod source;
mod tool;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;

pub use freshness::Freshness;
pub use names::{Entry, Lookup, Place, Target, legal, short_hash};
pub use source::{Item, Role, Source};
pub use tool::Tool;

use crate::config::{Policy, ToolOverride};
use crate::protocol::List;
use crate::protocol::json::{self, Object};
use crate::protocol::schema;
use crate::search::{DocId, Document, Found, Index, Query};
use crate::{pattern, text};
use names::Names;
use policy::Access;

pub struct Catalog {
    pub sources: Vec<Source>,
    policy: Policy,
    max_name_length: usize,
    /// The core tools' names, which no backend's tool can have.
    reserved: Vec<&'static str>,
    /// Built when first needed after a change, so a fleet that arrives one by one is named once.
    names: OnceCell<Names>,
    index: Index,
    /// Sources whose tools changed since they were indexed.
    unindexed: Vec<usize>,
    /// Patterns that have matched no tool so far, each with its config key.
    unmatched: Vec<(String, String)>,
}

impl Catalog {
    /// `patterns` are those outside the policy that should match something, each with its config key.
    pub fn new(
        sources: Vec<Source>,
        policy: Policy,
        max_name_length: usize,
        reserved: Vec<&'static str>,
        patterns: Vec<(String, String)>,
    ) -> Self {
        let unmatched = policy::patterns(&policy).chain(patterns).collect();
        Catalog {
            sources,
            policy,
            max_name_length,
            reserved,
            names: OnceCell::new(),
            index: Index::default(),
            unindexed: Vec::new(),
            unmatched,
        }
    }

    /// Takes a source's newly fetched list. Returns whether it differs from the one before.
    pub fn store(&mut self, number: usize, list: List, items: Vec<Box<str>>, checks_headers: bool) -> bool {
        if list != List::Tools {
            return self.sources[number].store_items(list, items);
        }
        let offered = items.len();
        let tools: Vec<Tool> = items.into_iter().filter_map(Tool::parse).collect();
        let nameless = offered - tools.len();
        let changed = self.store_tools(number, tools, checks_headers);
        let source = &mut self.sources[number];
        source.warnings.extend(
            (nameless > 0)
                .then(|| format!("{}: skipped {nameless} tool definitions that have no name", source.name)),
        );
        changed
    }

    pub fn store_tools(&mut self, number: usize, tools: Vec<Tool>, checks_headers: bool) -> bool {
        let source = &mut self.sources[number];
        if !source.store_tools(tools, &self.policy, checks_headers) {
            return false;
        }
        if !self.unmatched.is_empty() {
            let names: Vec<_> = source.tools.iter().flat_map(|tool| source.names_of(&tool.name)).collect();
            self.unmatched.retain(|(_, pattern)| !names.iter().any(|name| pattern::matches(pattern, name)));
        }
        self.names.take();
        if !self.unindexed.contains(&number) {
            self.unindexed.push(number);
        }
        true
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(&self.sources, &self.reserved, self.max_name_length))
    }

    /// Every reachable tool, sorted by name.
    pub fn entries(&self) -> &[Entry] {
        &self.names().entries
    }

    pub fn entry_at(&self, place: Place) -> Option<usize> {
        self.names().entry_at(place)
    }

    pub fn lookup(&self, name: &str) -> Lookup {
        self.names().lookup(&self.sources, name)
    }

    pub fn tool(&self, place: Place) -> &Tool {
        &self.sources[place.source].tools[place.position]
    }

    pub fn is_read_only(&self, copies: &[Place]) -> bool {
        copies.iter().all(|&place| self.tool(place).read_only)
    }

    /// Whether the copies have one definition, to the letter.
    pub fn are_identical(&self, copies: &[Place]) -> bool {
        let words = |place| (&self.tool(place).raw, policy::description(&self.overrides(place)));
        copies.windows(2).all(|pair| words(pair[0]) == words(pair[1]))
    }

    /// The most visible that policy makes any of these copies.
    pub fn access(&self, copies: &[Place]) -> Access {
        copies.iter().map(|&place| self.tool(place).access).max().unwrap_or(Access::Unreachable)
    }

    /// Whether a pattern matches this entry under any of its names.
    pub fn matches(&self, patterns: &[String], entry: &Entry) -> bool {
        let names = entry
            .copies
            .iter()
            .flat_map(|&place| self.sources[place.source].names_of(&self.tool(place).name));
        !patterns.is_empty()
            && names.chain([Cow::Borrowed(&*entry.name)]).any(|name| pattern::any_matches(patterns, &name))
    }

    pub fn overrides(&self, place: Place) -> Vec<&ToolOverride> {
        policy::overrides(&self.policy, &self.sources[place.source], &self.tool(place).name)
    }

    /// The reachable tools that an unknown name may have meant.
    pub fn suggestions(&self, name: &str) -> Vec<&str> {
        const MOST: usize = 5;
        let entries = self.entries();
        let bare = name.rsplit("__").next().unwrap_or(name);
        let elsewhere =
            entries.iter().filter(|entry| self.tool(entry.copies[0]).name.eq_ignore_ascii_case(bare));
        let misspelt = text::nearest(name, entries.iter().map(|entry| &*entry.name));
        let mut seen = HashSet::new();
        misspelt
            .into_iter()
            .take(MOST - 2)
            .chain(elsewhere.map(|entry| &*entry.name))
            .filter(|name| seen.insert(*name))
            .take(MOST)
            .collect()
    }

    /// A warning for each pattern that matches no tool, unless a source without a catalog might hold one.
    pub fn pattern_warnings(&self) -> Vec<String> {
        let unknown: Vec<_> = self.sources.iter().filter(|source| !source.has_catalog).collect();
        let certain = self
            .unmatched
            .iter()
            .filter(|(_, pattern)| !unknown.iter().any(|source| source.might_match(pattern)));
        let general = certain.map(|(key, pattern)| {
            format!("{key}: {pattern:?} matches no tool; patterns are matched against full names such as SERVER__tool")
        });
        general.chain(self.sources.iter().flat_map(|source| source.warnings.iter().cloned())).collect()
    }

    pub fn unindexed_tools(&self) -> usize {
        self.unindexed.iter().map(|&source| self.sources[source].tools.len()).sum()
    }

    /// Indexes one source that needs it. False when there was none.
    pub fn index_next(&mut self) -> bool {
        let Some(number) = self.unindexed.pop() else { return false };
        let source = &self.sources[number];
        self.index.reset(number, &source.name);
        for tool in source.tools.iter() {
            // It keeps its place, but none of its words: they would show in spelling corrections.
            if tool.access == Access::Unreachable {
                self.index.add(number, &Document { name: "", description: "", params: "", keywords: &[] });
                continue;
            }
            let overrides = policy::overrides(&self.policy, source, &tool.name);
            let keywords: Vec<&str> =
                overrides.iter().flat_map(|rule| &rule.keywords).map(String::as_str).collect();
            let description =
                policy::description(&overrides).map_or_else(|| tool.description(), Cow::Borrowed);
            self.index.add(
                number,
                &Document {
                    name: &tool.name,
                    description: &description,
                    params: &tool.parameter_names,
                    keywords: &keywords,
                },
            );
        }
        self.index.finish(number);
        true
    }

    /// Hits are places in `entries`.
    pub fn search(&mut self, query: &Query, source: Option<usize>) -> Found {
        while self.index_next() {}
        let names = self.names();
        self.index.search(query, |DocId { group, position }| {
            names
                .entry_at(Place { source: group, position })
                .filter(|_| source.is_none_or(|source| source == group))
        })
    }

    /// A tool's definition under its full name, with `toolOverrides` applied.
    pub fn definition<'a>(&'a self, name: &str, copies: &[Place]) -> Object<'a> {
        let (tool, overrides) = (self.tool(copies[0]), self.overrides(copies[0]));
        let mut definition = Object::parse(&tool.raw).unwrap_or_default().with_string("name", name);
        if let Some(description) = policy::description(&overrides) {
            definition = definition.with_string("description", description);
        }
        let fixed = policy::fixed_names(&overrides);
        if !fixed.is_empty() {
            definition.set("inputSchema", schema::without(tool.schema(), &fixed));
        }
        // What only some copies promise would mislead a client about the others.
        for other in copies[1..].iter().map(|&place| self.tool(place)).filter(|other| other.raw != tool.raw) {
            keep_shared_claims(&mut definition, &Object::parse(&other.raw).unwrap_or_default());
        }
        let (annotations, read_only) =
            (definition.object("annotations").unwrap_or_default(), self.is_read_only(copies));
        if annotations.is_true("readOnlyHint") != read_only {
            let annotations = annotations.with("readOnlyHint", read_only.to_string()).to_json();
            definition.set("annotations", annotations);
        }
        definition
    }
}

/// Removes the title, output schema and annotations that another copy does not have too.
fn keep_shared_claims(definition: &mut Object, other: &Object) {
    if definition.string("title") != other.string("title") {
        definition.remove("title");
    }
    if definition.get("outputSchema").map(schema::structure)
        != other.get("outputSchema").map(schema::structure)
    {
        definition.remove("outputSchema");
    }
    if let Some(own) = definition.object("annotations") {
        let (mut shared, others) = (Object::new(), other.object("annotations").unwrap_or_default());
        for (key, raw) in own.iter() {
            if others.get(&key).is_some_and(|other| json::equal(raw, other)) {
                shared.push(&key, raw);
            }
        }
        definition.set("annotations", shared.to_json());
    }
}
