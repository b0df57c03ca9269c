//! Tokens, index and ranking. Knows nothing of MCP.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::text;

pub struct Document<'a> {
    /// The bare tool name.
    pub name: &'a str,
    pub description: &'a str,
    /// Parameter names.
    pub params: &'a [Cow<'a, str>],
    pub keywords: &'a [&'a str],
}

#[derive(Clone, Copy)]
pub struct DocId {
    pub group: usize,
    pub position: usize,
}

pub struct Query<'a> {
    pub text: &'a str,
    /// Only documents that hold every word.
    pub all_words: bool,
    pub limit: usize,
}

pub struct Found {
    /// Entry numbers, best first.
    pub hits: Vec<usize>,
    /// Whether there are hits beyond the limit.
    pub more: bool,
    /// Each word as typed, and the word that was searched in its place.
    pub corrections: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Index {
    groups: Vec<Group>,
}

#[derive(Default)]
struct Group {
    system: String,
    names: Vec<String>,
    postings: HashMap<String, Vec<(usize, f32)>>,
}

impl Index {
    /// Empties a group and names its system.
    pub fn reset(&mut self, group: usize, system: &str) {
        self.groups.resize_with(self.groups.len().max(group + 1), Group::default);
        self.groups[group] = Group { system: system.into(), ..Group::default() };
    }

    /// Adds the group's next document.
    pub fn add(&mut self, group: usize, document: &Document) {
        let group = &mut self.groups[group];
        let mut weights = HashMap::<String, f32>::new();
        let fields = [(document.name, 4.0), (document.description, 1.0), (&group.system, 1.0)];
        let params = document.params.iter().map(|param| (&**param, 1.5));
        let keywords = document.keywords.iter().map(|keyword| (*keyword, 4.0));
        for (text, weight) in fields.into_iter().chain(params).chain(keywords) {
            words(text).into_iter().for_each(|word| *weights.entry(word).or_default() += weight);
        }
        for (word, weight) in weights {
            group.postings.entry(word).or_default().push((group.names.len(), weight / (weight + 2.0)));
        }
        group.names.push(document.name.into());
    }

    /// Ends a run of `add` calls.
    pub fn finish(&mut self, group: usize) {
        self.groups[group].postings.shrink_to_fit();
    }

    /// `entry` maps a document to the caller's number for it, or leaves it out. Ties go to the lower number.
    pub fn search(&mut self, query: &Query, entry: impl Fn(DocId) -> Option<usize>) -> Found {
        let total: usize = self.groups.iter().map(|group| group.names.len()).sum();
        let words = words(&text::shorten(query.text, 1_000));
        let mut scores = HashMap::<(usize, usize), (f32, usize)>::new();
        for word in &words {
            let lists = self.groups.iter().map(|group| group.postings.get(word).map_or(&[][..], |list| list));
            let rarity = (1.0 + total as f32 / lists.clone().map(<[_]>::len).sum::<usize>() as f32).ln();
            for (group, list) in lists.enumerate() {
                for &(position, weight) in list {
                    let (score, held) = scores.entry((group, position)).or_default();
                    *score += rarity * weight;
                    *held += 1;
                }
            }
        }
        let mut ranked: Vec<_> = scores
            .into_iter()
            .filter(|(_, (_, held))| !query.all_words || *held == words.len())
            .filter_map(|((group, position), (score, _))| {
                let exact = self.groups[group].names[position] == query.text.trim();
                Some((if exact { f32::MAX } else { score }, entry(DocId { group, position })?))
            })
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let mut seen = HashSet::new();
        let mut hits: Vec<_> = ranked.into_iter().map(|hit| hit.1).filter(|&hit| seen.insert(hit)).collect();
        let more = hits.len() > query.limit;
        hits.truncate(query.limit);
        Found { hits, more, corrections: Vec::new() }
    }
}

fn words(text: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    let mut before = ' ';
    for letter in text.chars() {
        match words.last_mut() {
            _ if !letter.is_alphanumeric() => {}
            Some(word) if before.is_ascii_alphanumeric() && letter.is_ascii_lowercase() => word.push(letter),
            _ => words.push(letter.to_lowercase().collect()),
        }
        before = letter;
    }
    words
}

/// One line that says what the tool does.
pub fn summary(name: &str, description: &str) -> String {
    let line = description.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or(name);
    text::one_line(&text::shorten(line, 120))
}
