//! Reads a query: which terms to look up, what each is worth, and what kind of tool is meant.

use std::cmp::Reverse;

use super::language::{self, Action, Role, Token};
use super::types::Query;
use super::vocabulary::{TermId, Vocabulary};
use super::words::{self, Shape, prefix};

/// Only this much of a query is read, and of its words only the most telling are looked up.
const MAX_QUERY_BYTES: usize = 1_024;
const MAX_WORDS: usize = 40;
/// In longer text a word with no hit is nearly always spelt right, and "correcting" it is noise.
const MAX_WORDS_TO_CORRECT: usize = 12;
const MAX_CORRECTIONS_TRIED: usize = 5;
/// A query of this many words describes a task, not a tool.
const TASK_WORDS: usize = 10;
const MAX_RELATIVES: usize = 3;
const MAX_PREFIX_MATCHES: usize = 256;

/// What each kind of word weighs, beside an ordinary one.
const PARTICIPLE: f32 = 0.75;
const VERB: f32 = 0.7;
const CORRECTED: f32 = 0.6;
const NUMBER: f32 = 0.4;
const PART_OF_WORD: f32 = 0.3;
const WEAK: f32 = 0.2;
const STOP: f32 = 0.05;
/// How close another term is to the word as typed.
const CLOSE: f32 = 0.7;
const RELATED: f32 = 0.5;

/// One way for a document to hold a word of the query.
pub struct Alternative {
    pub term: TermId,
    /// What the term scores at full strength.
    pub worth: f32,
    /// How much of the term's share in a title counts, up to one.
    pub closeness: f32,
    /// Whether a mention in a tool's details is enough.
    pub in_details: bool,
}

/// A word of the query. It scores once in a document, through its best alternative.
pub struct QueryWord {
    pub alternatives: Vec<Alternative>,
    /// Whether holding it counts towards `Plan::min_matches`. Filler only reorders hits.
    pub counts: bool,
    /// One character of a longer query. Too many words share it for it to make a hit.
    fragment: bool,
    /// Its number among the query's words that have a position.
    pub position: Option<usize>,
}

pub struct Plan {
    pub words: Vec<QueryWord>,
    /// How many of the words that count a hit must hold.
    pub min_matches: u32,
    /// The actions named, in order.
    pub actions: Vec<Action>,
    /// The terms of the words that could be verbs outside the known actions.
    pub verbs: Vec<TermId>,
    pub plural: bool,
    /// In words, or characters where there are no spaces.
    pub length: usize,
    pub corrections: Vec<(String, String)>,
}

impl Plan {
    pub fn is_task(&self) -> bool {
        self.length >= TASK_WORDS
    }
}

struct Planner<'a> {
    vocabulary: &'a Vocabulary,
    all_words: bool,
    plan: Plan,
}

pub fn plan(query: &Query, vocabulary: &Vocabulary) -> Plan {
    let text = query.text.trim_start();
    let mut words = Vec::with_capacity(16);
    words::split(prefix(text, MAX_QUERY_BYTES), |word, shape| {
        words.push(Token { word: word.to_owned(), shape, role: language::role(word) });
    });
    let length = words.iter().filter(|token| matches!(token.shape, Shape::Spaced | Shape::Pair)).count();
    let plan = Plan {
        words: Vec::new(),
        min_matches: 1,
        actions: Vec::new(),
        verbs: Vec::new(),
        plural: false,
        length,
        corrections: Vec::new(),
    };
    let mut planner = Planner { vocabulary, all_words: query.all_words, plan };
    let mut tries = if length <= MAX_WORDS_TO_CORRECT { MAX_CORRECTIONS_TRIED } else { 0 };
    let mut stems = Vec::with_capacity(words.len());
    let mut position = 0;
    for (at, token) in words.iter().enumerate() {
        let (stem, has_position) =
            (language::stem(&token.word), language::has_position(token.shape, token.role));
        position += usize::from(has_position);
        if token.shape != Shape::Joined && !stems.contains(&stem) {
            stems.push(stem);
            match token.shape {
                Shape::Spaced => planner.add_spaced(&words, at, &mut tries),
                _ => planner.add_unspaced(&words, at),
            }
            if let Some(word) = planner.plan.words.last_mut() {
                word.position = has_position.then_some(position);
            }
        }
    }
    planner.finish()
}

impl Planner<'_> {
    fn add_spaced(&mut self, words: &[Token<String>], at: usize, tries: &mut usize) {
        let typed = words[at].word.as_str();
        let (mut word, mut role) = (typed, words[at].role);
        let mut relatives = self.relatives(word, role);
        // `github` holds both parts of `GitHub`. It follows the second.
        let joined = words[at + 1..].iter().take(2).filter(|token| token.shape == Shape::Joined);
        let joined = joined.filter_map(|joined| self.term(&joined.word)).next();
        relatives.extend(joined.map(|term| (term, CLOSE)));
        // A short word is one edit from many others, and one that begins a longer word is an abbreviation.
        let shortest = if self.plan.length <= 3 { 4 } else { 5 };
        let long_enough = word.len() >= if relatives.is_empty() { shortest } else { 6 };
        if role == Role::Content
            && long_enough
            && *tries > 0
            && joined.or(self.mentioned_term(word)).is_none()
        {
            *tries -= 1;
            if let Some(corrected) = self.vocabulary.correct(typed) {
                self.plan.corrections.push((typed.to_string(), corrected.to_string()));
                (word, role) = (corrected, language::role(corrected));
                relatives.extend(self.relatives(word, role));
            }
        }
        self.plan.plural |= role == Role::Content && language::is_plural(word);
        // `running` and `failed` describe the thing that is wanted; they do not name it.
        let participle = word.len() > 5 && (word.ends_with("ing") || word.ends_with("ed"));
        let weight = if word != typed {
            CORRECTED
        } else if participle {
            PARTICIPLE
        } else if is_number(word) {
            NUMBER
        } else {
            1.0
        };
        self.add(word, role, weight, relatives, true);
    }

    fn add_unspaced(&mut self, words: &[Token<String>], at: usize) {
        let Token { ref word, shape, mut role } = words[at];
        let is_pair = |at: usize| words.get(at).is_some_and(|token| token.shape == Shape::Pair);
        let (weight, whole) = if shape == Shape::Pair {
            // In 查询物料, 询物 is no word.
            let known = |at| language::is_known_pair(words, at);
            let straddles = role == Role::Content && (known(at + 2) || known(at.wrapping_sub(2)));
            (if straddles { PART_OF_WORD } else { 1.0 }, !straddles)
        } else {
            let mut pairs = [at.wrapping_sub(1), at + 1].into_iter().filter(|&at| is_pair(at));
            let alone = pairs.clone().next().is_none();
            // 加 is a verb, but not in 加工.
            if matches!(role, Role::Verb(_))
                && pairs.any(|at| language::is_known_pair(words, at) || self.term(&words[at].word).is_some())
            {
                role = Role::Content;
            }
            (if alone { 1.0 } else { PART_OF_WORD }, alone)
        };
        self.add(word, role, weight, Vec::new(), whole);
        if shape == Shape::Single
            && words.len() > 1
            && let Some(word) = self.plan.words.last_mut()
        {
            word.fragment = true;
            // Where every word is needed, one that counts can only rule hits out.
            word.counts &= self.all_words;
        }
    }

    /// `others` may stand in for the word. It is not `whole` if it is only a guess at a word of unspaced text.
    fn add(&mut self, word: &str, role: Role, weight: f32, mut others: Vec<(TermId, f32)>, whole: bool) {
        let counts = if self.all_words { whole && role != Role::Stop } else { !role.is_filler() };
        // A task has many incidental words, and some tool's details mention each of them.
        let in_details = !self.plan.is_task();
        let own = if in_details { self.mentioned_term(word) } else { self.term(word) };
        // A word is no rarer than its commonest meaning: `erase` says as little as `delete`.
        let mut documents = own.map_or(0, |term| self.vocabulary.documents(term));
        let (weight, closeness) = match role {
            Role::Content => {
                // A verb comes early, and has an object.
                if self.plan.length > 1 && self.plan.words.len() < 2 {
                    self.plan.verbs.extend(own.filter(|_| !language::is_plural(word)));
                }
                (weight, 1.0)
            }
            Role::Stop => (weight * STOP, 0.0),
            Role::Weak => (weight * WEAK, WEAK),
            Role::Verb(action) => {
                self.plan.actions.push(action);
                let term = |action: Action| self.vocabulary.term(&action.word());
                documents = documents.max(term(action).map_or(0, |term| self.vocabulary.documents(term)));
                if !self.all_words {
                    others.extend(term(action).map(|term| (term, CLOSE)));
                    others.extend(action.neighbour().and_then(term).map(|term| (term, RELATED)));
                }
                (weight * VERB, 1.0)
            }
        };
        let alternative = |(term, closeness): (TermId, f32), worth: f32| {
            let idf = self.idf(documents.max(self.vocabulary.documents(term)));
            Alternative {
                term,
                worth: weight * worth * idf,
                closeness,
                in_details: in_details && own == Some(term),
            }
        };
        let own = own.map(|term| alternative((term, closeness), 1.0));
        let alternatives =
            own.into_iter().chain(others.into_iter().map(|other| alternative(other, other.1))).collect();
        self.plan.words.push(QueryWord { alternatives, counts, fragment: false, position: None });
    }

    /// Terms that are probably the same word in another form, abbreviated or in a compound, and how probably.
    fn relatives(&self, word: &str, role: Role) -> Vec<(TermId, f32)> {
        let stem = language::stem(word);
        // About four letters, which take two bytes each in other alphabets.
        let (len, min_len) = (stem.len(), if word.is_ascii() { 4 } else { 8 });
        if len < min_len || role.is_filler() || is_number(word) {
            return Vec::new();
        }
        let start = prefix(&stem, min_len);
        let alike =
            self.vocabulary.starting_with(start).take(MAX_PREFIX_MATCHES).filter_map(|(other, term)| {
                let shared = other.bytes().zip(stem.bytes()).take_while(|(a, b)| a == b).count();
                let closeness = match (len - shared, other.len() - shared) {
                    (0, 0) => return None,
                    (0, _) if shared >= min_len + 2 => CLOSE,
                    (0, _) => RELATED,
                    _ if self.all_words => return None,
                    (_, 0) => CLOSE,
                    (..=3, ..=3) if shared > min_len => RELATED,
                    _ => return None,
                };
                Some((term, closeness))
            });
        // The last part of `webpage` or `email`.
        let begins_with_word =
            |cut| cut == 1 && stem.starts_with('e') || cut >= 3 && self.term(&stem[..cut]).is_some();
        let tails = (1..=len - min_len)
            .filter(|_| !self.all_words)
            .filter_map(|cut| self.vocabulary.term(stem.get(cut..)?).filter(|_| begins_with_word(cut)));
        let mut relatives: Vec<_> = alike.chain(tails.map(|term| (term, RELATED))).collect();
        relatives.sort_by_key(|&(term, closeness)| {
            Reverse((closeness.to_bits(), self.vocabulary.documents(term)))
        });
        relatives.truncate(MAX_RELATIVES);
        relatives
    }

    fn term(&self, word: &str) -> Option<TermId> {
        self.vocabulary.term(&language::stem(word))
    }

    fn mentioned_term(&self, word: &str) -> Option<TermId> {
        self.vocabulary.mentioned_term(&language::stem(word))
    }

    /// BM25's inverse document frequency.
    fn idf(&self, documents: u32) -> f32 {
        ((self.vocabulary.total_documents as f32 + 1.0) / (documents as f32 + 0.5)).ln()
    }

    fn finish(self) -> Plan {
        let mut plan = self.plan;
        if !plan.words.iter().any(|word| word.counts) {
            for word in &mut plan.words {
                word.counts = !word.fragment;
            }
        }
        if self.all_words {
            plan.min_matches = plan.words.iter().filter(|word| word.counts).count().max(1) as u32;
        }
        plan.words.retain(|word| !word.alternatives.is_empty());
        if !self.all_words && plan.words.len() > MAX_WORDS {
            plan.words.sort_by(|a, b| b.alternatives[0].worth.total_cmp(&a.alternatives[0].worth));
            plan.words.truncate(MAX_WORDS);
        }
        plan
    }
}

fn is_number(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
}
