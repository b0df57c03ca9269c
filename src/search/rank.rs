//! Scores a segment's documents against a plan.

use std::borrow::Cow;

use super::language::Action;
use super::plan::{Alternative, Plan, QueryWord};
use super::segment::{MAX_DOCUMENTS, Posting, Segment};
use super::vocabulary::TermId;
use crate::hash::hash;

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

/// What two words gain, as a fraction of the lower of their scores, for being adjacent in the query and the tool.
const ADJACENT: f32 = 0.25;

/// The strength of a word that only a tool's details mention: a little below one mention in a short description.
const DETAIL_STRENGTH: u8 = 64;

/// A task says as much about the right backend as about the tool. Each hit gains this many times the mean score of
/// its neighbours.
const CONTEXT: f32 = 1.5;

/// How one document holds one word of the query.
#[derive(Clone, Copy, Default)]
struct Match {
    score: f32,
    share: f32,
    positions: u16,
}

impl Match {
    fn new(alternative: &Alternative, posting: &Posting) -> Self {
        Self {
            score: alternative.worth
                * f32::from(if posting.strength > 0 { posting.strength } else { DETAIL_STRENGTH }),
            share: alternative.closeness * f32::from(posting.share),
            positions: posting.positions,
        }
    }
}

/// One document's matches so far.
#[derive(Clone, Default)]
struct Sum {
    score: f32,
    share: f32,
    matches: u32,
    /// The last match, and the position of its word in the query.
    last: Option<(Match, usize)>,
}

impl Sum {
    fn add(&mut self, word: &QueryWord, next: Match) {
        self.score += next.score;
        self.share += next.share;
        self.matches += u32::from(word.counts);
        if let Some(position) = word.position
            && let Some((last, last_position)) = self.last.replace((next, position))
            && last_position + 1 == position
            && last.positions << 1 & next.positions != 0
        {
            self.score += ADJACENT * last.score.min(next.score);
        }
    }
}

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
    /// By document, and blank between segments: clearing them for each would cost more than the scoring.
    sums: Vec<Sum>,
    best: Vec<Match>,
}

impl<'a> Scorer<'a> {
    pub fn new(plan: &'a Plan, text: &str) -> Self {
        // The longer the query, the less one verb, or the lack of one, says.
        let certainty = 1.0 / (1.0 + plan.length as f32 * 0.15);
        Self {
            plan,
            name_hash: hash(text.trim()),
            preferences: std::array::from_fn(|row| {
                1.0 + certainty * preference(&plan.actions, Action(row as u8))
            }),
            named_verb: 1.0 + certainty * if plan.actions.is_empty() { LISTS } else { NAMED },
            plural: if plan.plural { certainty * PLURAL } else { 0.0 },
            context: if plan.is_task() { CONTEXT } else { 0.0 },
            sums: vec![Sum::default(); MAX_DOCUMENTS],
            best: vec![Match::default(); MAX_DOCUMENTS],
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
    pub fn score(&mut self, segment: &Segment, system: &[TermId], before: usize) -> Vec<(u8, f32)> {
        let (len, titles) = (segment.documents.len(), title_sizes(segment, system));
        let (mut found, mut matched) = (Vec::with_capacity(len), Vec::with_capacity(len));
        for word in &self.plan.words {
            for alternative in &word.alternatives {
                let postings: Cow<[_]> = if system.contains(&alternative.term) {
                    segment.system_postings(alternative.term, &titles).into()
                } else {
                    segment.postings(alternative.term).into()
                };
                for posting in
                    postings.iter().filter(|posting| posting.strength > 0 || alternative.in_details)
                {
                    let (best, next) =
                        (&mut self.best[usize::from(posting.document)], Match::new(alternative, posting));
                    if best.score == 0.0 {
                        found.push(usize::from(posting.document));
                    }
                    if (next.score, next.share) > (best.score, best.share) {
                        *best = next;
                    }
                }
            }
            for document in found.drain(..) {
                if self.sums[document].score == 0.0 {
                    matched.push(document);
                }
                self.sums[document].add(word, std::mem::take(&mut self.best[document]));
            }
        }
        // A name without words can still be asked for whole.
        if self.plan.words.is_empty() {
            matched.extend(0..len);
        }
        let total: f32 = matched.iter().map(|&document| self.sums[document].score).sum();
        let context = self.context * total / (before + len + 1) as f32;
        let mut hits = Vec::with_capacity(matched.len());
        for document in matched {
            let (features, sum) = (&segment.documents[document], std::mem::take(&mut self.sums[document]));
            if features.name_hash == self.name_hash {
                hits.push((document as u8, f32::MAX));
            } else if sum.matches >= self.plan.min_matches {
                let named = features.verb.is_some_and(|verb| self.plan.verbs.contains(&verb));
                let preference =
                    if named { self.named_verb } else { self.preferences[usize::from(features.action.0)] };
                let has_plural = features.plural.is_some_and(|term| !system.contains(&term));
                let plural = if has_plural { self.plural } else { 0.0 };
                let covered = (sum.share / f32::from(titles[document])).min(1.0);
                let title = 1.0 + TITLE * covered * (1.0 + covered) / 2.0;
                let score = (sum.score + context) * (preference + plural) * title;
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
