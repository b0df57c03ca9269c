//! Tokens, index and ranking. Knows nothing of MCP.
//!
//! Each group has its own segments, so refreshing one touches no other. All share one vocabulary, so a word's
//! rarity is counted over the whole catalog.

mod builder;
mod language;
mod plan;
mod rank;
mod segment;
mod summary;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

use builder::Builder;
use language::Action;
use rank::{Best, Scorer};
use segment::{CAPACITY, Segment};
pub use summary::summary;
use vocabulary::Vocabulary;
use words::Word;

pub struct Document<'a> {
    /// The bare tool name.
    pub name: &'a str,
    pub description: &'a str,
    /// Parameter names, with spaces between them.
    pub params: &'a str,
    pub keywords: &'a [&'a str],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

pub struct Hit {
    pub entry: usize,
    /// The entry's best-scoring document.
    pub doc: DocId,
}

pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    /// Whether there are hits beyond the limit.
    pub more: bool,
    /// Each word as typed, and the word that was searched in its place.
    pub corrections: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Index {
    groups: Vec<Group>,
    vocabulary: Vocabulary,
    builder: Builder,
    documents: usize,
}

#[derive(Default)]
struct Group {
    system: Vec<Word>,
    /// All but the last are full.
    segments: Vec<Segment>,
}

impl Index {
    /// Empties a group and names its system. Its documents are then added in a row, and `finish` is called.
    pub fn reset(&mut self, group: usize, system: &str) {
        self.groups.resize_with(self.groups.len().max(group + 1), Group::default);
        let emptied = Group { system: builder::system_words(system), segments: Vec::new() };
        for segment in std::mem::replace(&mut self.groups[group], emptied).segments {
            self.documents -= segment.profiles.len();
            segment.release(&mut self.vocabulary);
        }
        self.builder.begin_group(&self.vocabulary);
    }

    /// Adds the group's next document.
    pub fn add(&mut self, group: usize, document: &Document) {
        self.builder.add(&mut self.vocabulary, &self.groups[group].system, document);
        if self.builder.len() == CAPACITY {
            self.finish(group);
        }
    }

    /// Makes the added documents searchable.
    pub fn finish(&mut self, group: usize) {
        if self.builder.len() > 0 {
            self.documents += self.builder.len();
            self.groups[group].segments.push(self.builder.build(&mut self.vocabulary));
        }
    }

    /// `entry` maps a document to the caller's number for it, or leaves it out. An entry has the best score of
    /// its documents, and ties go to the lower number.
    pub fn search(&self, query: &Query, entry: impl Fn(DocId) -> Option<usize>) -> Found {
        let plan = plan::plan(query, &self.vocabulary, self.documents);
        let scorer = Scorer::new(&plan, query.text);
        let mut best = Best::new(query.limit.saturating_add(1));
        for (group, Group { segments, .. }) in self.groups.iter().enumerate() {
            for (segment, before) in segments.iter().zip((0..).step_by(CAPACITY)) {
                scorer.score(segment, before, |document, score| {
                    let doc = DocId { group, position: before + document };
                    best.offer(score, doc, || entry(doc));
                });
            }
        }
        let mut hits = best.into_hits();
        let more = hits.len() > query.limit;
        hits.truncate(query.limit);
        Found { hits, more, corrections: plan.corrections }
    }
}

/// Whether the name's verb is one that reads or lists. A hint for ordering, never for permission.
pub fn reads(name: &str) -> bool {
    let mut action = Action::UNKNOWN;
    words::split(name, |word, shape| action = action.then(language::role(word), shape));
    action.reads()
}
