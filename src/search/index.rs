//! The groups of documents, and a search over all of them.
//!
//! Segments never change, so groups can share them and refreshing one group touches no other. All use one
//! vocabulary, so a word's rarity is counted over the whole catalog.

use std::collections::HashMap;
use std::sync::Arc;

use super::builder::Builder;
use super::group::Group;
use super::plan;
use super::rank::Scorer;
use super::segment::MAX_DOCUMENTS;
use super::top_hits::TopHits;
use super::types::{DocId, Document, Found, Query};
use super::vocabulary::Vocabulary;
use crate::hash::QuickHasher;

/// A new word costs over 100 bytes. A group that brings this many is not writing prose, and from then on only
/// as much of a description is indexed as of a name.
pub(super) const MAX_NEW_WORDS: usize = 200_000;

/// Its methods may be called in any order. A search sees the documents that were added before the last `finish`,
/// and perhaps some of those since.
#[derive(Default)]
pub struct Index {
    pub(super) groups: Vec<Group>,
    pub(super) vocabulary: Vocabulary,
    builder: Builder,
    /// The group whose documents are in the builder.
    building: usize,
}

impl Index {
    /// Empties a group and names its system. Its documents are then added, and `finish` is called.
    pub fn reset(&mut self, group: usize, system: &str) {
        self.finish(group);
        self.groups.resize_with(self.groups.len().max(group + 1), Group::default);
        std::mem::take(&mut self.groups[group]).release(&mut self.vocabulary);
        self.groups[group] = Group::new(system, &mut self.vocabulary);
    }

    /// Adds the next document of a group that has been `reset`.
    pub fn add(&mut self, group: usize, document: &Document) {
        if self.building != group || self.builder.len() == MAX_DOCUMENTS {
            self.finish(self.building);
            self.building = group;
        }
        let (known, new_words) = (self.vocabulary.len(), &mut self.groups[group].new_words);
        self.builder.add(&mut self.vocabulary, document, *new_words > MAX_NEW_WORDS);
        *new_words += self.vocabulary.len() - known;
    }

    /// Makes the group's added documents searchable.
    pub fn finish(&mut self, group: usize) {
        if self.building == group && self.builder.len() > 0 {
            self.groups[group].push(Arc::new(self.builder.build()), &mut self.vocabulary);
        }
    }

    /// Resets a group and gives it the documents that `like_group` has now, without indexing or storing them again.
    pub fn share(&mut self, group: usize, system: &str, like_group: usize) {
        self.finish(like_group);
        let segments = self.groups[like_group].segments.clone();
        self.reset(group, system);
        for segment in segments {
            self.groups[group].push(segment, &mut self.vocabulary);
        }
    }

    /// `entry` maps a document to the caller's number for it, or leaves it out. An entry has the best score of
    /// its documents, and ties go to the lower number.
    pub fn search(&self, query: &Query, entry: impl Fn(DocId) -> Option<usize>) -> Found {
        let plan = plan::plan(query, &self.vocabulary);
        let mut scorer = Scorer::new(&plan, query.text);
        let mut top = TopHits::new(query.limit);
        // A shared segment is scored once for all the groups whose names make no difference.
        let mut scored = HashMap::with_hasher(QuickHasher::default());
        for (group, Group { system, segments, .. }) in self.groups.iter().enumerate() {
            let mut start = 0;
            for segment in segments {
                let key = (Arc::as_ptr(segment), scorer.relevant_terms(system, segment));
                let scores =
                    scored.entry(key).or_insert_with_key(|(_, system)| scorer.score(segment, system, start));
                scores.retain(|&(at, score)| {
                    top.offer(score, DocId { group, position: start + usize::from(at) }, &entry)
                });
                start += segment.documents.len();
            }
        }
        Found { hits: top.into_hits(), corrections: plan.corrections }
    }
}
