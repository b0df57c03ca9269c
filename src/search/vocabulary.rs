//! Every word that some document holds, shared by all groups and counted so that it can be forgotten.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use super::language::{self, Role};
use crate::hash::QuickHasher;
use crate::text;

/// The bits of a `signature` that stand for letters.
const LETTERS: u32 = (1 << 26) - 1;
/// Longer words are neither corrected nor offered as corrections.
const MAX_TYPO_LEN: usize = 32;
/// Real text leaves far fewer words to compare letter by letter; a catalog of anagrams could leave them all.
const MAX_CANDIDATES: usize = 1_000;

/// Numbers a word as it is written.
pub type FormId = u32;
/// Numbers a stem, which all its forms are indexed under.
pub type TermId = u32;

#[derive(Clone, Copy)]
pub struct Form {
    pub id: FormId,
    pub term: TermId,
    pub role: Role,
}

#[derive(Default)]
pub struct Vocabulary {
    pub total_documents: usize,
    forms: HashMap<Arc<str>, Form, QuickHasher>,
    /// By form: the word, and how many segments hold it.
    spellings: Slots<(Arc<str>, u32)>,
    /// By form: its `signature`, apart from the rest so that looking for a typo reads little memory.
    signatures: Vec<u32>,
    stems: BTreeMap<Arc<str>, TermId>,
    terms: Slots<Term>,
}

#[derive(Default)]
struct Term {
    forms: u32,
    documents: u32,
}

/// A list whose freed places are used again.
#[derive(Default)]
struct Slots<T> {
    items: Vec<T>,
    free: Vec<u32>,
}

impl<T: Default> Slots<T> {
    fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.items.push(T::default());
            self.items.len() as u32 - 1
        })
    }
}

impl Vocabulary {
    pub fn len(&self) -> usize {
        self.forms.len()
    }

    /// The word's form, made if it is new. The caller must `hold` it.
    #[inline]
    pub fn learn(&mut self, word: &str) -> Form {
        self.forms.get(word).copied().unwrap_or_else(|| self.insert(word))
    }

    #[cold]
    fn insert(&mut self, word: &str) -> Form {
        let (spelling, stem) = (Arc::<str>::from(word), language::stem(word));
        let stem = if stem == word { spelling.clone() } else { stem.into() };
        let term = *self.stems.entry(stem).or_insert_with(|| self.terms.take());
        self.terms.items[term as usize].forms += 1;
        let id = self.spellings.take();
        self.spellings.items[id as usize] = (spelling.clone(), 0);
        self.signatures.resize(self.spellings.items.len(), 0);
        self.signatures[id as usize] = signature(word);
        let form = Form { id, term, role: language::role(word) };
        self.forms.insert(spelling, form);
        form
    }

    pub fn hold(&mut self, form: FormId) {
        self.spellings.items[form as usize].1 += 1;
    }

    pub fn release(&mut self, id: FormId) {
        let (word, holders) = &mut self.spellings.items[id as usize];
        *holders -= 1;
        if *holders == 0
            && let Some(form) = self.forms.remove(word)
        {
            let term = &mut self.terms.items[form.term as usize];
            term.forms -= 1;
            if term.forms == 0 {
                self.stems.remove(&*language::stem(word));
                self.terms.free.push(form.term);
            }
            *word = Arc::default();
            self.signatures[id as usize] = 0;
            self.spellings.free.push(id);
        }
    }

    /// How many documents hold the term. Details do not count, so they make no word less telling.
    pub fn documents(&self, term: TermId) -> u32 {
        self.terms.items[term as usize].documents
    }

    pub fn documents_mut(&mut self, term: TermId) -> &mut u32 {
        &mut self.terms.items[term as usize].documents
    }

    /// The stem's term, even if documents only mention it in their details.
    pub fn mentioned_term(&self, stem: &str) -> Option<TermId> {
        self.stems.get(stem).copied()
    }

    /// The stem's term, if some document holds it.
    pub fn term(&self, stem: &str) -> Option<TermId> {
        self.mentioned_term(stem).filter(|&term| self.documents(term) > 0)
    }

    /// The stems that begin with `start`, in order.
    pub fn starting_with(&self, start: &str) -> impl Iterator<Item = (&str, TermId)> {
        self.stems
            .range::<str, _>((Bound::Included(start), Bound::Unbounded))
            .map(|(stem, &term)| (&**stem, term))
            .take_while(move |(stem, _)| stem.starts_with(start))
            .filter(|&(_, term)| self.documents(term) > 0)
    }

    /// The known word that `typed` is most likely a misspelling of: the nearest, then the most used.
    pub fn correct(&self, typed: &str) -> Option<&str> {
        let (len, wanted) = (typed.len(), signature(typed));
        if wanted == 0 {
            return None;
        }
        let max_edits = if len >= 8 { 2 } else { 1 };
        // One edit brings in at most one letter, takes out at most one, and changes the length by at most one.
        let few = |letters: u32| (letters & LETTERS).count_ones() <= max_edits;
        let near = |signature: u32| {
            (signature >> 26).abs_diff(len as u32) <= max_edits
                && few(signature & !wanted)
                && few(wanted & !signature)
        };
        let candidates =
            self.signatures.iter().zip(&self.spellings.items).filter(|&(&signature, _)| near(signature));
        let ranked = candidates.take(MAX_CANDIDATES).filter_map(|(_, (word, _))| {
            // The first letter is seldom the wrong one: only in a longer word, and as its one slip.
            let first = usize::from(word.bytes().next() != typed.bytes().next());
            let max_edits = if first == 0 { max_edits as usize } else { (len >= 6).then_some(1)? };
            let edits = text::edit_distance(typed.as_bytes(), word.as_bytes(), max_edits)?;
            let documents = self.documents(self.forms.get(word)?.term);
            (documents > 0).then_some((edits + first, Reverse(documents), &**word))
        });
        ranked.min().map(|(.., word)| word)
    }

    #[cfg(test)]
    pub fn size(&self) -> (usize, usize) {
        (self.forms.len() + self.stems.len(), self.spellings.items.len() + self.terms.items.len())
    }
}

/// The word's length above one bit for each of its letters. Zero unless it is short and all ASCII letters.
fn signature(word: &str) -> u32 {
    if word.len() > MAX_TYPO_LEN || !word.bytes().all(|letter| letter.is_ascii_lowercase()) {
        return 0;
    }
    word.bytes().fold((word.len() as u32) << 26, |signature, letter| signature | 1 << (letter - b'a'))
}
