//! Keeps the best entries of a search, each with its best document.

use std::cmp::Reverse;

use super::types::{DocId, Hit};

/// Sorts best first. A positive float's bits sort as it does.
type Ranked = (Reverse<u32>, Hit);

/// It sorts only now and then, so the cost stays linear.
pub struct TopHits {
    kept: Vec<Ranked>,
    limit: usize,
    /// Once there are enough entries, the last of them.
    last: Option<Ranked>,
}

impl TopHits {
    pub fn new(limit: usize) -> Self {
        Self { kept: Vec::new(), limit, last: None }
    }

    /// Returns false, without asking `entry`, if the score is too low. It then stays too low.
    #[inline]
    pub fn offer(&mut self, score: f32, doc: DocId, entry: impl FnOnce(DocId) -> Option<usize>) -> bool {
        let score = Reverse(score.to_bits());
        if self.last.is_some_and(|(last, _)| score > last) {
            return false;
        }
        if let Some(ranked) = entry(doc).map(|entry| (score, Hit { entry, doc }))
            && self.last.is_none_or(|last| ranked < last)
        {
            self.kept.push(ranked);
            if self.kept.len() / 2 > self.limit {
                self.prune();
            }
        }
        true
    }

    fn prune(&mut self) {
        self.kept.sort_unstable_by_key(|&(score, hit)| (hit.entry, score, hit.doc));
        self.kept.dedup_by_key(|(_, hit)| hit.entry);
        self.kept.sort_unstable();
        self.kept.truncate(self.limit);
        if self.kept.len() == self.limit {
            self.last = self.kept.last().copied();
        }
    }

    pub fn into_hits(mut self) -> Vec<Hit> {
        self.prune();
        self.kept.into_iter().map(|(_, hit)| hit).collect()
    }
}
