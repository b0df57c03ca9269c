//! The inverted index of a few documents of one group. Once built it never changes.

use std::collections::HashMap;

use super::language::Action;
use super::vocabulary::{FormId, TermId};
use crate::hash::QuickHasher;

/// With this many documents at most, one byte numbers them and their scores stay in the nearest cache.
pub const MAX_DOCUMENTS: usize = 256;

/// BM25's k1: the weighted count at which a term has half of its full strength.
const SATURATION: f32 = 2.0;
/// What a word of the system's name is worth: as a weighted count, and as a share of a title.
const SYSTEM_WEIGHT: f32 = 2.0;
const SYSTEM_SHARE: f32 = 0.4;

/// A posting's strength for a weighted count.
pub fn strength(frequency: f32) -> u8 {
    (1.0 + 254.0 * frequency / (frequency + SATURATION)) as u8
}

/// The inverse of `strength`.
fn frequency(strength: u8) -> f32 {
    SATURATION * (f32::from(strength) - 0.5) / (255.5 - f32::from(strength))
}

/// One term in one document.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed)]
pub struct Posting {
    pub document: u8,
    /// How strongly the document is about the term, of 255. Zero if only its details mention the term.
    pub strength: u8,
    /// How much of the document's title the term is, of 255.
    pub share: u8,
    /// One bit for each of the first words of the name and first sentence: whether it is this term.
    pub positions: u16,
}

/// What ranking knows of a document besides its terms.
#[derive(Clone, Copy)]
pub struct Features {
    pub name_hash: u64,
    /// The first word of the description, where that may be a verb that is not a known action.
    pub verb: Option<TermId>,
    pub action: Action,
    /// The last plural in the name.
    pub plural: Option<TermId>,
    /// A document with none only holds a position, and must not make its system a known word.
    pub has_words: bool,
}

/// Where a term's postings lie: the start, above one byte for the length less one.
#[derive(Clone, Copy)]
pub struct Span(u32);

impl Span {
    pub fn new(start: usize, len: usize) -> Self {
        Self(((start << 8) | (len - 1)) as u32)
    }

    fn range(self) -> std::ops::Range<usize> {
        let start = self.0 as usize >> 8;
        start..start + (self.0 as usize & 0xff) + 1
    }
}

pub struct Segment {
    pub documents: Box<[Features]>,
    pub spans: HashMap<TermId, Span, QuickHasher>,
    pub postings: Box<[Posting]>,
    /// The words that this segment keeps in the vocabulary.
    pub forms: Box<[FormId]>,
}

impl Segment {
    pub fn postings(&self, term: TermId) -> &[Posting] {
        self.spans.get(&term).map_or(&[], |span| &self.postings[span.range()])
    }

    /// The postings of a term of the system's name, which every document holds once more than its text says.
    pub fn system_postings(&self, term: TermId, title_sizes: &[u8]) -> Vec<Posting> {
        let share = |at: usize| (SYSTEM_SHARE * f32::from(title_sizes[at])) as u8;
        let mut postings: Vec<_> = (0..self.documents.len())
            .map(|at| Posting {
                document: at as u8,
                strength: strength(SYSTEM_WEIGHT),
                share: share(at),
                positions: 0,
            })
            .collect();
        for own in self.postings(term) {
            let posting = &mut postings[usize::from(own.document)];
            posting.strength = strength(frequency(own.strength) + SYSTEM_WEIGHT);
            posting.positions = own.positions;
        }
        postings.retain(|posting| self.documents[usize::from(posting.document)].has_words);
        postings
    }

    /// Each term, and how many documents hold it outside their details.
    pub fn frequencies(&self) -> impl Iterator<Item = (TermId, u32)> {
        self.spans.iter().map(|(&term, span)| {
            (term, self.postings[span.range()].iter().filter(|posting| posting.strength > 0).count() as u32)
        })
    }
}
