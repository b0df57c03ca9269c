//! Turns documents into a segment: counts their words by field, and weighs them (BM25F).

use std::collections::HashMap;

use super::field::{FIELDS, Field, field_weights};
use super::language::{self, Action, Role, Token};
use super::segment::{self, Features, Posting, Segment, Span};
use super::summary;
use super::types::Document;
use super::vocabulary::{FormId, TermId, Vocabulary};
use super::words::{self, MAX_NAME_BYTES, Shape, prefix};
use crate::hash::hash;

/// How much of each text is indexed. These also keep a segment's postings within what a `Span` can address.
const MAX_DESCRIPTION_BYTES: usize = 16_384;
const MAX_LISTED_BYTES: usize = 8_192;

/// How much of a whole title it is worth to match a Chinese first clause.
const CLAUSE_SHARE: f32 = 0.6;

/// A term of the segment that is being built.
#[derive(Default)]
struct Term {
    id: TermId,
    documents: u32,
    /// The rest is about the current document.
    seen: bool,
    counts: [u16; FIELDS],
    share: f32,
    positions: u16,
}

#[derive(Default)]
pub struct Builder {
    documents: Vec<Features>,
    forms: Vec<FormId>,
    terms: Vec<Term>,
    /// By form and by term: the slot in `terms`, counted from one. Zero for none.
    slot_of_form: Vec<u32>,
    slot_of_term: Vec<u32>,
    postings: Vec<(u32, Posting)>,
    /// The slots of the current document's terms.
    seen: Vec<u32>,
    lengths: [f32; FIELDS],
    /// The bit of `Posting::positions` for the next word. Zero once they are used up.
    position: u16,
    /// The slots of the words that make up the title at hand: the name, or the first clause.
    title: Vec<usize>,
}

impl Builder {
    pub fn len(&self) -> usize {
        self.documents.len()
    }

    /// `flooded` says that the group has brought too many new words.
    pub fn add(&mut self, vocabulary: &mut Vocabulary, document: &Document, flooded: bool) {
        let description =
            prefix(document.description, if flooded { MAX_NAME_BYTES } else { MAX_DESCRIPTION_BYTES });
        let opening = summary::opening(description);
        let sentence = &description[opening.clone()];
        // Chinese runs on with commas where English would start a new sentence.
        let clause = if sentence.is_ascii() { None } else { sentence.find(['，', '；', '：']) };
        let (clause, rest) = description[opening.start..].split_at(clause.unwrap_or(sentence.len()));

        self.position = 1;
        let mut features = self.add_name(vocabulary, document.name);
        // The name's last word is not next to the sentence's first.
        self.position <<= 1;
        self.add_opening(vocabulary, clause, &mut features);
        self.add_text(vocabulary, Field::Body, &description[..opening.start]);
        self.add_text(vocabulary, Field::Body, rest);
        self.add_list(vocabulary, Field::Param, &[document.params]);
        self.add_list(vocabulary, Field::Keyword, document.keywords);
        if !flooded {
            self.add_details(vocabulary, document.details);
        }
        features.has_words = !self.seen.is_empty();
        self.emit_postings();
        self.documents.push(features);
    }

    fn add_name(&mut self, vocabulary: &mut Vocabulary, name: &str) -> Features {
        let mut features = Features {
            name_hash: hash(name),
            verb: None,
            action: Action::UNKNOWN,
            plural: None,
            has_words: false,
        };
        self.title.clear();
        words::split(prefix(name, MAX_NAME_BYTES), |word, shape| {
            // Joined parts of names would be a new word for nearly every tool.
            if shape == Shape::Joined {
                return;
            }
            let (slot, role) = self.count(vocabulary, Field::Name, word, shape);
            features.action = features.action.then(role, shape);
            if !role.is_filler() {
                self.title.push(slot);
                if language::is_plural(word) {
                    features.plural = Some(self.terms[slot].id);
                }
            }
        });
        let share = self.share_title(1.0);
        self.add_action(vocabulary, features.action, share);
        features
    }

    fn add_opening(&mut self, vocabulary: &mut Vocabulary, clause: &str, features: &mut Features) {
        let mut unspaced = Vec::new();
        let (mut first, mut stated) = (None, None);
        words::split(clause, |word, shape| {
            let (slot, role) = self.count(vocabulary, Field::Opening, word, shape);
            if matches!(shape, Shape::Single | Shape::Pair) {
                unspaced.push(Token { word: slot, shape, role });
            }
            // English puts the verb first, as `Create` or `Creates`; Chinese may put it anywhere.
            if shape == Shape::Pair || shape == Shape::Spaced && first.is_none() {
                let plain =
                    if language::is_plural(word) { language::role(&word[..word.len() - 1]) } else { role };
                if let (None, Role::Verb(action)) = (stated, plain) {
                    stated = Some(action);
                }
                first = first.or(Some((self.terms[slot].id, role)));
            }
        });
        // Under an English name, the first clause is what a Chinese query knows the tool by.
        self.title.clear();
        for (at, &Token { word: slot, shape, role }) in unspaced.iter().enumerate() {
            let known = |at| language::is_known_pair(&unspaced, at);
            let in_known_pair = known(at + 1) || known(at.wrapping_sub(1));
            if shape == Shape::Single && role != Role::Stop && !in_known_pair && !self.title.contains(&slot) {
                self.title.push(slot);
            }
        }
        self.share_title(CLAUSE_SHARE);
        if let (Action::UNKNOWN, Some(action)) = (features.action, stated) {
            features.action = action;
            self.add_action(vocabulary, action, 0.0);
        }
        if let Some((term, Role::Content)) = first
            && features.action == Action::UNKNOWN
        {
            features.verb = Some(term);
        }
    }

    /// Divides `whole` among the words of the title, and returns one word's share.
    fn share_title(&mut self, whole: f32) -> f32 {
        let share = whole / self.title.len().max(1) as f32;
        for &slot in &self.title {
            self.terms[slot].share += share;
        }
        share
    }

    fn add_action(&mut self, vocabulary: &mut Vocabulary, action: Action, share: f32) {
        if action != Action::UNKNOWN {
            // As a single character, which adds nothing to the name's length.
            let (slot, _) = self.count(vocabulary, Field::Name, &action.word(), Shape::Single);
            self.terms[slot].share = share;
        }
    }

    fn add_list(&mut self, vocabulary: &mut Vocabulary, field: Field, texts: &[&str]) {
        let mut room = MAX_LISTED_BYTES;
        for text in texts {
            let text = prefix(text, room);
            room -= text.len();
            self.add_text(vocabulary, field, text);
        }
    }

    fn add_text(&mut self, vocabulary: &mut Vocabulary, field: Field, text: &str) {
        words::split(text, |word, shape| {
            if shape != Shape::Joined || field != Field::Param {
                self.count(vocabulary, field, word, shape);
            }
        });
    }

    /// Notes the words without counting them, so that they add nothing to a word that another field has.
    fn add_details(&mut self, vocabulary: &mut Vocabulary, details: &str) {
        words::split(prefix(details, MAX_LISTED_BYTES), |word, shape| {
            if matches!(shape, Shape::Spaced | Shape::Pair) {
                let (slot, role) = self.slot(vocabulary, word);
                if role == Role::Content {
                    self.mark_seen(slot);
                }
            }
        });
    }

    /// Counts one occurrence, and returns the slot of the word's term.
    #[inline(always)]
    fn count(
        &mut self,
        vocabulary: &mut Vocabulary,
        field: Field,
        word: &str,
        shape: Shape,
    ) -> (usize, Role) {
        let (slot, role) = self.slot(vocabulary, word);
        if role != Role::Stop || field == Field::Name {
            self.mark_seen(slot);
            let term = &mut self.terms[slot];
            term.counts[field as usize] += 1;
            if matches!(field, Field::Name | Field::Opening) && language::has_position(shape, role) {
                term.positions |= self.position;
                self.position <<= 1;
            }
            self.lengths[field as usize] += match shape {
                Shape::Spaced => 1.0,
                Shape::Pair => 0.5,
                Shape::Single | Shape::Joined => 0.0,
            };
        }
        (slot, role)
    }

    #[inline(always)]
    fn slot(&mut self, vocabulary: &mut Vocabulary, word: &str) -> (usize, Role) {
        let form = vocabulary.learn(word);
        let slot = match self.slot_of_form.get(form.id as usize) {
            Some(&slot) if slot > 0 => slot - 1,
            _ => self.register(vocabulary, form.id, form.term),
        };
        (slot as usize, form.role)
    }

    #[inline(always)]
    fn mark_seen(&mut self, slot: usize) {
        if !std::mem::replace(&mut self.terms[slot].seen, true) {
            self.seen.push(slot as u32);
        }
    }

    /// Gives a form that is new to this segment its slot.
    #[inline(never)]
    fn register(&mut self, vocabulary: &mut Vocabulary, form: FormId, term: TermId) -> u32 {
        vocabulary.hold(form);
        self.forms.push(form);
        let slot = entry(&mut self.slot_of_term, term);
        if *slot == 0 {
            self.terms.push(Term { id: term, ..Term::default() });
            *slot = self.terms.len() as u32;
        }
        *entry(&mut self.slot_of_form, form) = *slot;
        *slot - 1
    }

    /// Turns the current document's counts into postings.
    fn emit_postings(&mut self) {
        let weights = field_weights(std::mem::take(&mut self.lengths));
        let document = self.documents.len() as u8;
        for slot in self.seen.drain(..) {
            let term = &mut self.terms[slot as usize];
            let strength = if term.counts == [0; FIELDS] {
                0
            } else {
                segment::strength(
                    term.counts.iter().zip(weights).map(|(&count, weight)| f32::from(count) * weight).sum(),
                )
            };
            self.postings.push((
                slot,
                Posting { document, strength, share: (255.0 * term.share) as u8, positions: term.positions },
            ));
            *term = Term { id: term.id, documents: term.documents + 1, ..Term::default() };
        }
    }

    /// The documents added since the last call, with their postings sorted by term.
    pub fn build(&mut self) -> Segment {
        let mut spans = HashMap::with_capacity_and_hasher(self.terms.len(), Default::default());
        let mut next = Vec::with_capacity(self.terms.len());
        let mut start = 0;
        for Term { id, documents, .. } in self.terms.drain(..) {
            self.slot_of_term[id as usize] = 0;
            if documents > 0 {
                spans.insert(id, Span::new(start, documents as usize));
            }
            next.push(start);
            start += documents as usize;
        }
        let mut postings = vec![Posting::default(); start].into_boxed_slice();
        for (slot, posting) in self.postings.drain(..) {
            postings[next[slot as usize]] = posting;
            next[slot as usize] += 1;
        }
        for &form in &self.forms {
            self.slot_of_form[form as usize] = 0;
        }
        Segment {
            documents: self.documents.drain(..).collect(),
            spans,
            postings,
            forms: self.forms.drain(..).collect(),
        }
    }
}

fn entry(slots: &mut Vec<u32>, id: u32) -> &mut u32 {
    if slots.len() <= id as usize {
        slots.resize(2 * id as usize + 1, 0);
    }
    &mut slots[id as usize]
}
