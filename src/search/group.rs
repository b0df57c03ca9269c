//! One system's documents. Its segments say nothing of the system's name, so groups can share them.

use std::sync::Arc;

use super::language::Role;
use super::segment::Segment;
use super::vocabulary::{FormId, TermId, Vocabulary};
use super::words::{self, MAX_NAME_BYTES, Shape, prefix};

#[derive(Default)]
pub struct Group {
    /// The terms of the system's name, each once. Every document that has words counts as holding them.
    pub system: Vec<TermId>,
    system_forms: Vec<FormId>,
    pub segments: Vec<Arc<Segment>>,
    /// How many words its documents brought into the vocabulary.
    pub new_words: usize,
}

impl Group {
    pub fn new(system: &str, vocabulary: &mut Vocabulary) -> Self {
        let mut group = Self::default();
        words::split(prefix(system, MAX_NAME_BYTES), |word, shape| {
            if shape != Shape::Joined {
                let form = vocabulary.learn(word);
                vocabulary.hold(form.id);
                group.system_forms.push(form.id);
                if form.role != Role::Stop && !group.system.contains(&form.term) {
                    group.system.push(form.term);
                }
            }
        });
        group
    }

    /// Appends a segment, and adds its documents to the vocabulary's counts.
    pub fn push(&mut self, segment: Arc<Segment>, vocabulary: &mut Vocabulary) {
        vocabulary.total_documents += segment.documents.len();
        for (term, documents) in frequencies(&segment, &self.system) {
            *vocabulary.documents_mut(term) += documents;
        }
        self.segments.push(segment);
    }

    /// Takes the group's documents and words out of the vocabulary's counts.
    pub fn release(self, vocabulary: &mut Vocabulary) {
        let mut forms = self.system_forms;
        for segment in self.segments {
            vocabulary.total_documents -= segment.documents.len();
            for (term, documents) in frequencies(&segment, &self.system) {
                *vocabulary.documents_mut(term) -= documents;
            }
            if let Some(unshared) = Arc::into_inner(segment) {
                forms.extend(unshared.forms);
            }
        }
        for form in forms {
            vocabulary.release(form);
        }
    }
}

/// How many of the segment's documents hold each term, when it belongs to this system.
fn frequencies(segment: &Segment, system: &[TermId]) -> impl Iterator<Item = (TermId, u32)> {
    let with_words = segment.documents.iter().filter(|features| features.has_words).count() as u32;
    let own = segment.frequencies().filter(|(term, _)| !system.contains(term));
    own.chain(system.iter().map(move |&term| (term, with_words)))
}
