//! Scores a segment's documents against a plan.

use std::borrow::Cow;

use super::language::Action;
use super::plan::Plan;
use super::segment::{self, MAX_DOCUMENTS, Segment};
use super::vocabulary::TermId;

/// Scores are summed as integers, in this many parts of one, so that the sums are exact and take few instructions.
const FIXED_POINT: f32 = 1_024.0;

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

    /// Those terms of a system's name that can change a score: the ones in the query or in a title.
    pub fn relevant_terms(&self, system: &[TermId], segment: &Segment) -> Vec<TermId> {
        let asked =
            |term| self.plan.words.iter().flat_map(|word| &word.alternatives).any(|other| other.term == term);
        let in_title = |term| segment.postings(term).iter().any(|posting| posting.share > 0);
        system.iter().copied().filter(|&term| asked(term) || in_title(term)).collect()
    }

    /// The number and score of every hit. `before` documents of the group precede the segment.
    pub fn score(&self, segment: &Segment, system: &[TermId], before: usize) -> Vec<(u8, f32)> {
        let (len, titles) = (segment.documents.len(), title_sizes(segment, system));
        let [mut scores, mut shares, mut matches, mut best] = [[0_u32; MAX_DOCUMENTS]; 4];
        for word in &self.plan.words {
            let mut found = false;
            for alternative in &word.alternatives {
                let (worth, closeness) = (
                    ((alternative.worth * FIXED_POINT) as u32).max(1),
                    (alternative.closeness * 256.0) as u32,
                );
                let postings: Cow<[_]> = if system.contains(&alternative.term) {
                    segment.system_postings(alternative.term, &titles).into()
                } else {
                    segment.postings(alternative.term).into()
                };
                for posting in postings.iter() {
                    // The share rides in the low byte, so one comparison picks both.
                    let (score, share) =
                        (worth * u32::from(posting.strength), closeness * u32::from(posting.share));
                    let best = &mut best[usize::from(posting.document)];
                    *best = (score << 8 | share >> 8).max(*best);
                    found = true;
                }
            }
            if found {
                for document in 0..len.min(MAX_DOCUMENTS) {
                    let best = std::mem::take(&mut best[document]);
                    scores[document] += best >> 8;
                    shares[document] += best & 0xff;
                    matches[document] += u32::from(word.counts & (best > 0));
                }
            }
        }
        let total = if self.context > 0.0 { scores.iter().map(|&score| u64::from(score)).sum() } else { 0 };
        let context = self.context * total as f32 / (before + len + 1) as f32;
        let mut hits = Vec::new();
        for (document, features) in segment.documents.iter().enumerate().take(MAX_DOCUMENTS) {
            if features.name_hash == self.name_hash {
                hits.push((document as u8, f32::MAX));
            } else if matches[document] >= self.plan.min_matches {
                let named = features.verb.is_some_and(|verb| self.plan.verbs.contains(&verb));
                let preference =
                    if named { self.named_verb } else { self.preferences[usize::from(features.action.0)] };
                let has_plural = features.plural.is_some_and(|term| !system.contains(&term));
                let plural = if has_plural { self.plural } else { 0.0 };
                let covered = (shares[document] as f32 / f32::from(titles[document])).min(1.0);
                let title = 1.0 + TITLE * covered * (1.0 + covered) / 2.0;
                let score = (scores[document] as f32 + context) * (preference + plural) * title;
                hits.push((document as u8, score));
            }
        }
        hits
    }
}

/// By document: the shares that cover its title. Nobody should have to repeat `slack` to match all of
/// `slack_post_message`, so the system's words are left out, unless they are the whole title.
fn title_sizes(segment: &Segment, system: &[TermId]) -> [u8; MAX_DOCUMENTS] {
    /// Less than this is what rounding left over.
    const MIN_SIZE: u8 = 16;
    let mut sizes = [u8::MAX; MAX_DOCUMENTS];
    for posting in system.iter().flat_map(|&term| segment.postings(term)) {
        let size = &mut sizes[usize::from(posting.document)];
        if size.saturating_sub(posting.share) >= MIN_SIZE {
            *size -= posting.share;
        }
    }
    sizes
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
