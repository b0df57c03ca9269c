//! The inverted index of a few documents of one group. Once built it never changes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};

use super::hash::QuickHasher;
use super::language::Action;
use super::vocabulary::{FormId, TermId, Vocabulary};

/// With this many documents at most, one byte numbers them and their scores stay in the nearest cache.
pub const MAX_DOCUMENTS: usize = 256;

/// One term in one document.
#[derive(Clone, Copy, Default)]
pub struct Posting {
    pub document: u8,
    /// How strongly the document is about the term, of 255.
    pub strength: u8,
    /// How much of the document's title the term is, of 255.
    pub share: u8,
}

/// What ranking knows of a document besides its terms.
#[derive(Clone, Copy)]
pub struct Features {
    pub name_hash: u64,
    /// The first word of the description, where that may be a verb that is not a known action.
    pub verb: Option<TermId>,
    pub action: Action,
    /// Whether the name has a plural.
    pub plural: bool,
}

pub fn name_hash(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(name.as_bytes());
    hasher.finish()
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

    /// Takes the segment's documents and words out of the vocabulary's counts.
    pub fn release(self, vocabulary: &mut Vocabulary) {
        for (term, span) in self.spans {
            *vocabulary.documents_mut(term) -= span.range().len() as u32;
        }
        for form in self.forms {
            vocabulary.release(form);
        }
    }
}
