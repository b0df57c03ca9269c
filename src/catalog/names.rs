//! The one table from names to tools. It depends only on what the sources hold, never on when they answered.

use std::collections::HashMap;

use super::Source;
use super::policy::Access;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub source: usize,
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
    entry_at: Vec<Vec<Option<u32>>>,
}

impl Names {
    pub fn new(sources: &[Source], reserved: &[&str], max_length: usize) -> Names {
        let tool = |place: Place| &sources[place.source].tools[place.position];
        let qualified = |place: Place| Entry {
            name: sources[place.source].qualify(&tool(place).name).into(),
            alias: None,
            copies: vec![place],
        };
        let (mut entries, mut on_routes) = (Vec::new(), Vec::new());
        for (source, offering) in sources.iter().enumerate() {
            let reachable =
                offering.tools.iter().enumerate().filter(|(_, tool)| tool.access != Access::Unreachable);
            let places = reachable.map(|(position, tool)| (&*tool.name, Place { source, position }));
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
                && places.clone().skip(1).all(|place| tool(place).takes_same_arguments(tool(first)))
            {
                entries.push(Entry { name: name.into(), alias: None, copies: places.collect() });
            } else {
                entries.extend(places.map(qualified));
            }
        }
        sort_and_separate_twins(&mut entries, sources);
        let mut names = Names {
            entries,
            aliases: HashMap::new(),
            entry_at: sources.iter().map(|source| vec![None; source.tools.len()]).collect(),
        };
        for number in 0..names.entries.len() {
            names.entries[number]
                .copies
                .iter()
                .for_each(|place| names.entry_at[place.source][place.position] = Some(number as u32));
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
        Some(self.entry_at.get(place.source)?.get(place.position).copied()?? as usize)
    }

    pub fn lookup(&self, sources: &[Source], name: &str) -> Lookup {
        if let Some(entry) = self.find(name) {
            let Entry { name, copies, .. } = &self.entries[entry];
            return Lookup::Found(Target { name: name.to_string(), entry, copies: copies.clone() });
        }
        let routes = || sources.iter().enumerate().filter(|(_, source)| source.route().is_some());
        let on_route = |source: usize, bare: &str| {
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
fn sort_and_separate_twins(entries: &mut [Entry], sources: &[Source]) {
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

fn is_legal(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// The text with each run of characters that clients refuse in a name as one `_`.
pub fn legal(name: &str) -> String {
    let mut legal = String::new();
    for character in name.chars() {
        match is_legal(character) {
            true => legal.push(character),
            false if legal.ends_with('_') => {}
            false => legal.push('_'),
        }
    }
    legal
}

/// Six hex digits of FNV-1a, which, unlike the standard hasher, is the same in every release.
pub fn short_hash(text: &str, salt: u32) -> String {
    let hash = text
        .bytes()
        .fold(0x811c_9dc5 ^ salt, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{:06x}", (hash >> 24) ^ (hash & 0xff_ffff))
}
