//! Scores a segment's documents against a plan, and keeps the best entries.

use std::cmp::Reverse;

use super::language::Action;
use super::plan::Plan;
use super::segment::{self, CAPACITY, Segment};
use super::{DocId, Hit};

/// Scores are summed as integers, in this many parts of one, so that the sums are exact and take few instructions.
const PARTS: f32 = 1_024.0;

/// What a score gains, as a fraction: when the query covers the whole title,
const TITLE: f32 = 0.6;
/// when it names no action and the tool lists or searches,
const LISTS: f32 = 0.55;
/// when it names the tool's action,
const NAMED: f32 = 0.25;
/// when the tool reads and the query asks for nothing else,
const READS: f32 = 0.18;
/// when both have a plural,
const PLURAL: f32 = 0.15;
/// and when the tool's action is unknown, so that it may be the right one.
const UNCLEAR: f32 = 0.1;

/// A query of this many words describes a task, and says as much about the right backend as about the tool.
/// Each hit then gains `CONTEXT` times the mean score of its neighbours.
const TASK_WORDS: usize = 10;
const CONTEXT: f32 = 1.5;

pub struct Scorer<'a> {
    plan: &'a Plan,
    name_hash: u64,
    /// By the tool's action: what its score is multiplied by.
    preferences: [f32; Action::COUNT],
    /// The same, for a tool whose own verb is in the query.
    named_verb: f32,
    plural: f32,
    /// How much a tool gains from how well the rest of its group matches.
    context: f32,
}

impl<'a> Scorer<'a> {
    pub fn new(plan: &'a Plan, text: &str) -> Self {
        // The longer the query, the less one verb, or the lack of one, says.
        let certainty = 1.0 / (1.0 + plan.length as f32 * 0.15);
        Self {
            plan,
            name_hash: segment::name_hash(text.trim()),
            preferences: std::array::from_fn(|row| {
                1.0 + certainty * preference(&plan.actions, Action(row as u8))
            }),
            named_verb: 1.0 + certainty * if plan.actions.is_empty() { LISTS } else { NAMED },
            plural: if plan.plural { certainty * PLURAL } else { 0.0 },
            context: if plan.length >= TASK_WORDS { CONTEXT } else { 0.0 },
        }
    }

    /// Calls `each` with the number and score of every hit. `before` documents of the group precede the segment.
    pub fn score(&self, segment: &Segment, before: usize, mut each: impl FnMut(usize, f32)) {
        let len = segment.profiles.len();
        let [mut scores, mut shares, mut held, mut best] = [[0_u32; CAPACITY]; 4];
        for wanted in &self.plan.wanted {
            let mut found = false;
            for choice in &wanted.choices {
                let (worth, closeness) =
                    (((choice.worth * PARTS) as u32).max(1), (choice.closeness * 256.0) as u32);
                for posting in segment.postings(choice.term) {
                    // The share rides in the low byte, so one comparison picks both.
                    let (score, share) =
                        (worth * u32::from(posting.strength), closeness * u32::from(posting.share));
                    let best = &mut best[usize::from(posting.document)];
                    *best = (score << 8 | share >> 8).max(*best);
                    found = true;
                }
            }
            if found {
                for document in 0..len.min(CAPACITY) {
                    let best = std::mem::take(&mut best[document]);
                    scores[document] += best >> 8;
                    shares[document] += best & 0xff;
                    held[document] += u32::from(wanted.counts & (best > 0));
                }
            }
        }
        let total = if self.context > 0.0 { scores.iter().map(|&score| u64::from(score)).sum() } else { 0 };
        let context = self.context * total as f32 / (before + len + 1) as f32;
        for (document, profile) in segment.profiles.iter().enumerate().take(CAPACITY) {
            if profile.name_hash == self.name_hash {
                each(document, f32::MAX);
            } else if held[document] >= self.plan.needed {
                let named = profile.verb.is_some_and(|verb| self.plan.verbs.contains(&verb));
                let preference =
                    if named { self.named_verb } else { self.preferences[usize::from(profile.action.0)] };
                let plural = if profile.plural { self.plural } else { 0.0 };
                let covered = shares[document].min(255) as f32 / 255.0;
                let title = 1.0 + TITLE * covered * (1.0 + covered) / 2.0;
                each(document, (scores[document] as f32 + context) * (preference + plural) * title);
            }
        }
    }
}

/// How well a tool's action suits the actions that a query names.
fn preference(named: &[Action], action: Action) -> f32 {
    match (named.first(), action) {
        (_, Action::UNKNOWN) => UNCLEAR,
        (None, Action::LIST | Action::SEARCH) => LISTS,
        (None, Action::GET | Action::DETAIL) => READS,
        _ if named.contains(&action) => NAMED,
        (Some(first), _) if first.reads() && action.reads() => READS,
        _ => 0.0,
    }
}

/// The best entries so far, each with its best score. It sorts only now and then, so the cost stays linear.
pub struct Best {
    /// A positive float's bits sort as it does.
    kept: Vec<(Reverse<u32>, usize, DocId)>,
    most: usize,
    /// Once there are enough entries, the last of them.
    last: (Reverse<u32>, usize),
}

impl Best {
    pub fn new(most: usize) -> Self {
        Self { kept: Vec::new(), most, last: (Reverse(0), usize::MAX) }
    }

    /// `entry` is asked only for a score that stands a chance.
    #[inline]
    pub fn offer(&mut self, score: f32, doc: DocId, entry: impl FnOnce() -> Option<usize>) {
        let score = Reverse(score.to_bits());
        if score <= self.last.0
            && let Some(entry) = entry()
            && (score, entry) < self.last
        {
            self.kept.push((score, entry, doc));
            if self.kept.len() / 2 > self.most {
                self.prune();
            }
        }
    }

    fn prune(&mut self) {
        self.kept.sort_unstable_by_key(|&(score, entry, doc)| (entry, score, doc));
        self.kept.dedup_by_key(|(_, entry, _)| *entry);
        self.kept.sort_unstable();
        self.kept.truncate(self.most);
        if self.kept.len() == self.most {
            self.last = self.kept.last().map_or(self.last, |&(score, entry, _)| (score, entry));
        }
    }

    pub fn into_hits(mut self) -> Vec<Hit> {
        self.prune();
        self.kept.into_iter().map(|(_, entry, doc)| Hit { entry, doc }).collect()
    }
}
