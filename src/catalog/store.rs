//! The sources, and every change to them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::cache::{About, Saved, Unsaved};
use super::freshness::Freshness;
use super::indexer::Indexer;
use super::names::{Entry, Lookup, Names, Place};
use super::policy;
use super::source::{Item, MAX_AGE, Source, Stage};
use super::tool::Tool;
use super::verdict::{Access, Verdict};
use crate::config::{Policy, Scope, ToolOverride};
use crate::ids::{BackendId, Id, IdVec, SourceId};
use crate::protocol::{List, item};
use crate::search::{DocId, Found, Query};
use crate::{invisible, pattern, text};

pub struct Catalog {
    sources: IdVec<SourceId, Source>,
    owners: IdVec<BackendId, SourceId>,
    policy: Policy,
    max_name_length: usize,
    /// The core tools' names, which no backend's tool can have.
    reserved: Vec<&'static str>,
    /// Built when first needed after a change, so a fleet that arrives one by one is named once.
    names: OnceCell<Names>,
    /// Counts changes to any source's tools.
    version: u64,
    indexer: Indexer,
    /// Patterns that have matched no tool so far, each with its config key.
    unmatched: Vec<(String, String)>,
}

/// A source's tools as its backend has just listed them.
pub struct Fetched {
    pub tools: Vec<Tool>,
    /// How many definitions had no name.
    pub nameless: usize,
    pub ttl: Duration,
    /// Whether `x-mcp-header` counts for this backend.
    pub checks_headers: bool,
    /// `Source::ended_sessions` when the list came.
    pub ended_sessions: u32,
    pub instructions: Option<String>,
    pub description: Option<String>,
}

impl Catalog {
    /// `patterns` are those outside the policy that should match something, each with its config key.
    pub fn new(
        sources: IdVec<SourceId, Source>,
        policy: Policy,
        max_name_length: usize,
        reserved: Vec<&'static str>,
        patterns: Vec<(String, String)>,
    ) -> Self {
        let unmatched = policy::patterns(&policy).chain(patterns).collect();
        let (names, indexer) = (OnceCell::new(), Indexer::default());
        let owners = sources.enumerate().flat_map(|(id, source)| source.backends.iter().map(move |_| id));
        Catalog {
            owners: owners.collect(),
            sources,
            policy,
            max_name_length,
            reserved,
            names,
            version: 0,
            indexer,
            unmatched,
        }
    }

    pub fn sources(&self) -> &IdVec<SourceId, Source> {
        &self.sources
    }

    pub fn source(&self, id: SourceId) -> &Source {
        &self.sources[id]
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Places and entry numbers hold for as long as this stays the same.
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn set_stage(&mut self, id: SourceId, stage: Stage) {
        self.sources[id].stage = stage;
    }

    pub fn set_lister(&mut self, id: SourceId, lister: BackendId) {
        self.sources[id].lister = lister;
    }

    pub fn freshness(&mut self, id: SourceId, list: List) -> &mut Freshness {
        &mut self.sources[id].freshness[list as usize]
    }

    /// Returns whether it had failed before.
    pub fn set_failure(&mut self, id: SourceId, cause: Option<String>) -> bool {
        std::mem::replace(&mut self.sources[id].failure, cause).is_some()
    }

    pub fn on_session_ended(&mut self, id: SourceId) {
        self.sources[id].ended_sessions += 1;
    }

    /// For when the backend has shown that its tools are no longer those that are stored.
    pub fn outdate(&mut self, id: SourceId, now: Instant) {
        self.on_session_ended(id);
        self.sources[id].outdated_at = Some(now);
    }

    /// Returns whether the tools differ from those before.
    pub fn store_tools(&mut self, id: SourceId, fetched: Fetched, now: Instant) -> bool {
        let changed = self.replace_tools(id, fetched.tools, fetched.checks_headers);
        let source = &mut self.sources[id];
        if fetched.nameless > 0 {
            source.warnings.push(format!(
                "{}: skipped {} tool definitions that have no name",
                source.name, fetched.nameless
            ));
        }
        source.freshness[List::Tools as usize].succeed(now, fetched.ttl, changed);
        (source.outdated_at, source.ttl) = (Some(now + MAX_AGE), fetched.ttl);
        (source.listed_after, source.is_borrowed, source.is_unsaved) =
            (Some(fetched.ended_sessions), false, true);
        source.set_texts(&self.policy, fetched.instructions, fetched.description);
        changed
    }

    fn replace_tools(&mut self, id: SourceId, mut tools: Vec<Tool>, checks_headers: bool) -> bool {
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        let is_equal = |other: &&Source| {
            other.tools.len() == tools.len()
                && other.tools.iter().zip(&tools).all(|(a, b)| a.as_given() == b.as_given())
        };
        let equal = [&self.sources[id]].into_iter().chain(self.sources.iter()).find(is_equal);
        let tools = equal.map(|equal| equal.tools.clone()).unwrap_or_else(|| tools.into());
        let source = &mut self.sources[id];
        let verdicts;
        (verdicts, source.warnings) = policy::judge(&self.policy, source, &tools, checks_headers);
        if source.has_catalog() && Arc::ptr_eq(&tools, &source.tools) && verdicts == source.verdicts {
            return false;
        }
        (source.tools, source.verdicts, source.samples) = (tools, verdicts, Vec::new());
        source.has_list[List::Tools as usize] = true;
        if !self.unmatched.is_empty() {
            let names: Vec<_> = source.tools.iter().flat_map(|tool| source.names_of(&tool.name)).collect();
            self.unmatched.retain(|(_, pattern)| !names.iter().any(|name| pattern::matches(pattern, name)));
        }
        self.names.take();
        self.version += 1;
        self.indexer.invalidate(id);
        true
    }

    /// Takes prompts, resources or templates. Returns whether they differ from those before, and a warning
    /// that has not been given yet.
    pub fn store_items(&mut self, id: SourceId, list: List, items: &[Box<str>]) -> (bool, Option<String>) {
        let (mut seen, mut kept, mut invalid) = (HashSet::new(), Vec::new(), Vec::new());
        for (place, raw) in items.iter().enumerate() {
            match item::repair(list, raw) {
                Ok((key, raw)) if seen.insert(key.clone()) => {
                    kept.push(Item { key: key.into(), raw: raw.into() })
                }
                Ok(_) => {}
                Err(reason) => invalid.push(format!("item {} ({reason})", place + 1)),
            }
        }
        let source = &mut self.sources[id];
        let is_first = !std::mem::replace(&mut source.has_list[list as usize], true);
        let changed = *source.given.items[list as usize] != kept;
        source.given.items[list as usize] = kept.into();
        source.show_items(&self.policy, list);
        source.is_unsaved |= changed;
        let is_news = !invalid.is_empty() && (is_first || changed);
        (changed, is_news.then(|| format!("left out invalid {}: {}", list.member(), text::list(invalid, 10))))
    }

    /// Takes what is known of a source before its saved lists have been read.
    pub fn preview(&mut self, id: SourceId, about: About) {
        let source = &mut self.sources[id];
        let is_allowed = |(name, is_read_only): &(String, bool)| {
            policy::access(&self.policy, source, name, *is_read_only).0 != Access::Unreachable
        };
        let allowed: Vec<_> = about.samples.into_iter().filter(is_allowed).map(|(name, _)| name).collect();
        // Its instructions may be all about tools that are hidden.
        if !allowed.is_empty() {
            source.set_texts(&self.policy, about.instructions, about.description);
        }
        // A name alone cannot be held against the pin.
        let is_shown = |name: &String| self.policy.pin.is_none() && invisible::strip(name) == **name;
        source.samples = allowed.into_iter().filter(is_shown).collect();
    }

    /// Takes a source's lists from the disk.
    pub fn restore(
        &mut self,
        id: SourceId,
        saved: Saved,
        max_ttl: Duration,
        checks_headers: bool,
        now: Instant,
    ) {
        let Saved { about, age, is_exact, tools, items } = saved;
        // Another folder's resources are not this one's.
        for list in List::ALL
            .into_iter()
            .filter(|&list| list != List::Tools && is_exact && about.has_list[list as usize])
        {
            self.store_items(id, list, &items[list as usize]);
        }
        self.replace_tools(id, tools, checks_headers);
        let source = &mut self.sources[id];
        let fresh_for = if is_exact { about.ttl.min(max_ttl).saturating_sub(age) } else { Duration::ZERO };
        for freshness in &mut source.freshness {
            freshness.keep_until(now + fresh_for);
        }
        (source.outdated_at, source.ttl) = (Some(now + MAX_AGE.saturating_sub(age)), about.ttl);
        (source.is_borrowed, source.is_unsaved) = (!is_exact, false);
        source.set_texts(&self.policy, about.instructions, about.description);
    }

    /// What to write to the disk, if the source has changed since it last was.
    pub fn take_unsaved(
        &mut self,
        id: SourceId,
        opening: Option<String>,
        capabilities: &str,
        now: Instant,
    ) -> Option<Unsaved> {
        let source = &mut self.sources[id];
        let is_unsaved = std::mem::take(&mut source.is_unsaved) && !source.is_borrowed;
        let age = MAX_AGE - source.outdated_at.filter(|_| is_unsaved)?.saturating_duration_since(now);
        let about = About {
            ttl: source.ttl,
            has_list: source.has_list,
            opening,
            capabilities: capabilities.into(),
            instructions: source.given.instructions.clone(),
            description: source.given.description.clone(),
            samples: About::samples_of(&source.tools),
        };
        Some(Unsaved { about, age, tools: source.tools.clone(), items: source.given.items.clone() })
    }

    pub fn is_indexed(&self) -> bool {
        self.indexer.is_up_to_date()
    }

    pub fn index_some(&mut self) {
        self.indexer.step(&self.sources, &self.policy);
    }

    /// Only while `is_indexed`.
    pub fn search(&self, query: &Query, source: Option<SourceId>) -> Found {
        let names = self.names();
        self.indexer.index.search(query, |DocId { group, position }| {
            let place = Place { source: SourceId::new(group), position };
            names.entry_at(place).filter(|_| source.is_none_or(|source| source == place.source))
        })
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

    /// The reachable tools that have an MCP App, in the order of their sources.
    pub fn with_app(&self) -> &[Place] {
        &self.names().with_app
    }

    pub fn lookup(&self, name: &str) -> Lookup {
        self.names().lookup(&self.sources, name)
    }

    /// Whether a core tool or any backend's tool goes by this name.
    pub fn is_taken(&self, name: &str) -> bool {
        self.reserved.contains(&name) || !matches!(self.lookup(name), Lookup::Unknown)
    }

    pub fn tool(&self, place: Place) -> &Tool {
        &self.sources[place.source].tools[place.position]
    }

    pub fn verdict(&self, place: Place) -> Verdict {
        self.sources[place.source].verdicts[place.position]
    }

    pub fn is_read_only(&self, copies: &[Place]) -> bool {
        copies.iter().all(|&place| self.verdict(place).is_read_only)
    }

    pub fn source_of(&self, backend: BackendId) -> SourceId {
        self.owners[backend]
    }

    /// The rule that keeps one organization from a tool that others on its route may use.
    pub fn refusal(&self, place: Place, scope: &Scope) -> Option<&'static str> {
        policy::refusal(scope, &self.tool(place).name, self.verdict(place).is_read_only)
    }

    pub fn is_direct(&self, copies: &[Place]) -> bool {
        copies.iter().any(|&place| self.verdict(place).is_direct)
    }

    /// The most visible that policy makes any of these copies.
    pub fn access(&self, copies: &[Place]) -> Access {
        copies.iter().map(|&place| self.verdict(place).access).max().unwrap_or(Access::Unreachable)
    }

    pub fn is_for_model(&self, copies: &[Place]) -> bool {
        self.access(copies) > Access::AppOnly
    }

    pub fn may_be_listed(&self, copies: &[Place]) -> bool {
        self.access(copies) > Access::HeldBack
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

    /// The tools that an unknown name may have meant.
    pub fn suggestions(&self, name: &str) -> Vec<&str> {
        const MAX_SUGGESTIONS: usize = 5;
        let entries = self.entries().iter().filter(|entry| self.is_for_model(&entry.copies));
        let bare = name.rsplit("__").next().unwrap_or(name);
        let misspelt = text::nearest(name, entries.clone().map(|entry| &*entry.name));
        let elsewhere = entries.filter(|entry| self.tool(entry.copies[0]).name.eq_ignore_ascii_case(bare));
        let all = misspelt.into_iter().take(MAX_SUGGESTIONS - 2).chain(elsewhere.map(|entry| &*entry.name));
        let mut seen = HashSet::new();
        all.filter(|name| seen.insert(*name)).take(MAX_SUGGESTIONS).collect()
    }

    /// Those about each source's tools, and one for each pattern that matches no tool, unless a source
    /// without a catalog might hold one.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (key, pattern) in &self.unmatched {
            if !self.sources.iter().any(|source| !source.has_catalog() && source.might_match(pattern)) {
                warnings.push(format!(
                    "{key}: {pattern:?} matches no tool; patterns are matched against full names such as SERVER__tool"
                ));
            }
        }
        warnings.extend(self.sources.iter().flat_map(|source| source.warnings.iter().cloned()));
        warnings.extend(self.sources.iter().filter_map(Source::invisible_text_warning));
        warnings
    }
}
