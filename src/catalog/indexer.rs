//! Keeps the search index in step with the sources, a little at a time.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use super::policy;
use super::source::Source;
use crate::config::Policy;
use crate::ids::{Id, IdVec, SourceId};
use crate::protocol::schema;
use crate::search::{Document, Index};

/// About a millisecond's worth.
const TOOLS_PER_STEP: usize = 200;

#[derive(Default)]
pub struct Indexer {
    pub index: Index,
    /// Sources whose tools changed since they were indexed.
    queue: VecDeque<SourceId>,
    /// How many tools of the first of them are in the index.
    done: usize,
}

impl Indexer {
    pub fn invalidate(&mut self, id: SourceId) {
        match self.queue.iter().position(|&queued| queued == id) {
            Some(0) => self.done = 0,
            Some(_) => {}
            None => self.queue.push_back(id),
        }
    }

    pub fn is_up_to_date(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn step(&mut self, sources: &IdVec<SourceId, Source>, policy: &Policy) {
        let Some(&id) = self.queue.front() else { return };
        let (source, group) = (&sources[id], id.index());
        if self.done == 0 {
            let is_twin = |&(other, twin): &(SourceId, &Source)| {
                // One without a catalog has the same empty list as one without tools, but no index.
                twin.has_catalog()
                    && Arc::ptr_eq(&source.tools, &twin.tools)
                    && !self.queue.contains(&other)
                    && reads_alike(policy, source, twin)
            };
            if let Some((twin, _)) = sources.enumerate().find(is_twin) {
                self.index.share(group, &source.name, twin.index());
                self.queue.pop_front();
                return;
            }
            self.index.reset(group, &source.name);
        }
        for (tool, verdict) in source.tools.iter().zip(&source.verdicts).skip(self.done).take(TOOLS_PER_STEP)
        {
            self.done += 1;
            // It keeps its place, but none of its words: they would show in spelling corrections.
            if !verdict.is_for_model() {
                self.index.add(group, &Document::default());
                continue;
            }
            let overrides = policy::overrides(policy, source, &tool.name);
            let keywords: Vec<&str> =
                overrides.iter().flat_map(|rule| &rule.keywords).map(String::as_str).collect();
            let document = Document {
                name: &tool.name,
                description: &policy::description(&overrides)
                    .map_or_else(|| tool.description(), Cow::Borrowed),
                params: &tool.parameter_names,
                keywords: &keywords,
                details: &schema::details(tool.schema()),
            };
            self.index.add(group, &document);
        }
        if self.done == source.tools.len() {
            self.index.finish(group);
            self.queue.pop_front();
            self.done = 0;
        }
    }
}

/// Whether policy gives two sources with the same tools the same words to index.
fn reads_alike(policy: &Policy, a: &Source, b: &Source) -> bool {
    let rules = |source, name| policy::overrides(policy, source, name).into_iter().map(std::ptr::from_ref);
    a.verdicts == b.verdicts && a.tools.iter().all(|tool| rules(a, &tool.name).eq(rules(b, &tool.name)))
}
