//! The one table from names to tools. It depends only on what the sources hold, never on when they answered.

use std::collections::HashMap;

use super::source::{Source, is_legal, legal};
use crate::hash::short_hash;
use crate::ids::{IdVec, SourceId};

type Sources = IdVec<SourceId, Source>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub source: SourceId,
    pub position: usize,
}

pub struct Entry {
    /// The full name.
    pub name: Box<str>,
    /// The name in `tools/list`, where the full one is not legal there.
    pub alias: Option<Box<str>>,
    /// Never empty. More than one when routes offer the same tool.
    pub copies: Vec<Place>,
}

/// What a name stands for: an entry, or the one route's copy of it that `SYSTEM__tool` picks.
pub struct Target {
    pub name: String,
    pub entry: usize,
    pub copies: Vec<Place>,
}

pub enum Lookup {
    Found(Target),
    /// Routes have different tools of this name. Holds their full names.
    Ambiguous(Vec<String>),
    Unknown,
}

pub(super) struct Names {
    pub entries: Vec<Entry>,
    aliases: HashMap<Box<str>, usize>,
    /// By source and position.
    entry_at: IdVec<SourceId, Vec<Option<u32>>>,
    /// The reachable tools that have an MCP App.
    pub with_app: Vec<Place>,
}

impl Names {
    pub fn new(sources: &Sources, reserved: &[&str], max_length: usize) -> Names {
        let tool = |place: Place| &sources[place.source].tools[place.position];
        let qualified = |place: Place| Entry {
            name: sources[place.source].qualify(&tool(place).name).into(),
            alias: None,
            copies: vec![place],
        };
        let fixed = |place: Place| sources[place.source].verdicts[place.position].fixed;
        let (mut entries, mut on_routes, mut with_app) = (Vec::new(), Vec::new(), Vec::new());
        for (source, offering) in sources.enumerate() {
            let has_app = offering.reachable().filter(|(_, tool)| tool.marks.ui_uri.is_some());
            with_app.extend(has_app.map(|(position, _)| Place { source, position }));
            let places =
                offering.reachable().map(|(position, tool)| (&*tool.name, Place { source, position }));
            match offering.route() {
                Some(_) => on_routes.extend(places),
                None => entries.extend(places.map(|(_, place)| qualified(place))),
            }
        }
        on_routes.sort();
        for namesakes in on_routes.chunk_by(|a, b| a.0 == b.0) {
            let (name, first) = namesakes[0];
            let places = namesakes.iter().map(|&(_, place)| place);
            // A backend must not take a name that belongs to the bridge or to another backend.
            let is_foreign = reserved.contains(&name)
                || name.contains("__") && sources.iter().any(|source| source.unqualify(name).is_some());
            if !is_foreign
                && places
                    .clone()
                    .skip(1)
                    .all(|place| fixed(place) == fixed(first) && tool(place).has_same_schema(tool(first)))
            {
                entries.push(Entry { name: name.into(), alias: None, copies: places.collect() });
            } else {
                entries.extend(places.map(qualified));
            }
        }
        sort_and_separate_twins(&mut entries, sources);
        let mut names = Names {
            entries,
            with_app,
            aliases: HashMap::new(),
            entry_at: sources.iter().map(|source| vec![None; source.tools.len()]).collect(),
        };
        for number in 0..names.entries.len() {
            for place in &names.entries[number].copies {
                names.entry_at[place.source][place.position] = Some(number as u32);
            }
            names.give_alias(number, max_length);
        }
        names
    }

    fn give_alias(&mut self, number: usize, max_length: usize) {
        let name = &self.entries[number].name;
        if name.len() <= max_length && name.chars().all(is_legal) {
            return;
        }
        // The hash is always there, so that no other tool's coming or going changes this alias.
        let readable = legal(name);
        let readable = readable[..readable.len().min(max_length.saturating_sub(7))].trim_end_matches('_');
        let mut candidates = (0..).map(|salt| format!("{readable}_{}", short_hash(name, salt)));
        if let Some(alias) = candidates.find(|alias| self.find(alias).is_none()) {
            self.aliases.insert(alias.as_str().into(), number);
            self.entries[number].alias = Some(alias.into());
        }
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.entries
            .binary_search_by(|entry| (*entry.name).cmp(name))
            .ok()
            .or_else(|| self.aliases.get(name).copied())
    }

    pub fn entry_at(&self, place: Place) -> Option<usize> {
        Some(self.entry_at[place.source].get(place.position).copied()?? as usize)
    }

    pub fn lookup(&self, sources: &Sources, name: &str) -> Lookup {
        if let Some(entry) = self.find(name) {
            let Entry { name, copies, .. } = &self.entries[entry];
            return Lookup::Found(Target { name: name.to_string(), entry, copies: copies.clone() });
        }
        let routes = || sources.enumerate().filter(|(_, source)| source.route().is_some());
        let on_route = |source: SourceId, bare: &str| {
            let place = Place { source, position: sources[source].position(bare)? };
            Some((place, self.entry_at(place)?))
        };
        if let Some((place, entry)) =
            routes().find_map(|(number, source)| on_route(number, source.unqualify(name)?))
        {
            return Lookup::Found(Target { name: name.into(), entry, copies: vec![place] });
        }
        let choices: Vec<_> = routes()
            .filter_map(|(number, _)| on_route(number, name))
            .map(|(_, entry)| self.entries[entry].name.to_string())
            .collect();
        if choices.is_empty() { Lookup::Unknown } else { Lookup::Ambiguous(choices) }
    }
}

/// Server `a` with `b__c` and server `a__b` with `c` come to one name. All but the first get a suffix.
fn sort_and_separate_twins(entries: &mut [Entry], sources: &Sources) {
    loop {
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        let Some(first) = entries.windows(2).position(|pair| pair[0].name == pair[1].name) else { return };
        for twins in entries[first..].chunk_by_mut(|a, b| a.name == b.name) {
            for twin in &mut twins[1..] {
                twin.name =
                    format!("{}_{}", twin.name, short_hash(&sources[twin.copies[0].source].name, 0)).into();
            }
        }
    }
}
