//! Text to words: case, camelCase, digits, and scripts that are written without spaces.

use std::fmt;
use std::hash::{BuildHasher, Hasher, RandomState};

/// A word's first 16 bytes in lower case, packed so that it needs no allocation and sorts like its text.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed(4))]
pub struct Word(u128);

impl Word {
    pub const MOST_BYTES: usize = 16;

    pub fn new(text: &str) -> Self {
        text.chars().fold(Self(0), Self::with)
    }

    pub fn len(self) -> usize {
        Self::MOST_BYTES - self.0.trailing_zeros() as usize / 8
    }

    pub fn bytes(self) -> [u8; Self::MOST_BYTES] {
        self.0.to_be_bytes()
    }

    pub fn is_ascii(self) -> bool {
        self.bytes().is_ascii()
    }

    pub fn is_number(self) -> bool {
        self.bytes()[0].is_ascii_digit()
    }

    pub fn ends_with(self, ending: &str) -> bool {
        self.bytes()[..self.len()].ends_with(ending.as_bytes())
    }

    /// The first `len` bytes.
    pub fn start(self, len: usize) -> Self {
        Self(self.0 & !u128::MAX.unbounded_shr(8 * len as u32))
    }

    /// All but the first `len` bytes.
    pub fn after(self, len: usize) -> Self {
        Self(self.0.unbounded_shl(8 * len as u32))
    }

    /// How many bytes at the start are the same in both.
    pub fn shared(self, other: Self) -> usize {
        ((self.0 ^ other.0).leading_zeros() as usize / 8).min(self.len())
    }

    fn join(self, other: Self) -> Self {
        Self(self.0 | other.0.unbounded_shr(8 * self.len() as u32))
    }

    pub fn with(self, letter: char) -> Self {
        let mut bytes = [0; 4];
        letter.encode_utf8(&mut bytes);
        self.join(Self(u128::from(u32::from_be_bytes(bytes)) << 96))
    }

    /// From a run of ASCII letters or digits at the start of `text`.
    fn from_ascii(text: &[u8], len: usize) -> Self {
        let bytes = text.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; Self::MOST_BYTES];
            padded[..text.len()].copy_from_slice(text);
            padded
        });
        // This bit makes a letter lower case, and digits have it already.
        Self(u128::from_be_bytes(bytes) | u128::from_be_bytes([0x20; _])).start(len.min(Self::MOST_BYTES))
    }
}

impl fmt::Display for Word {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.bytes()[..self.len()].utf8_chunks().next().map_or("", |chunk| chunk.valid()))
    }
}

/// Hashes a word or a number with one multiplication. The keys are random, so a backend cannot prepare collisions.
#[derive(Clone, Copy)]
pub struct QuickHasher(u64, u64);

impl Default for QuickHasher {
    fn default() -> Self {
        let random = RandomState::new();
        Self(random.hash_one(0), random.hash_one(1))
    }
}

impl BuildHasher for QuickHasher {
    type Hasher = Self;

    fn build_hasher(&self) -> Self {
        *self
    }
}

impl Hasher for QuickHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u128(byte.into()));
    }

    fn write_u32(&mut self, number: u32) {
        self.write_u128(u128::from(number) << 96);
    }

    fn write_u128(&mut self, word: u128) {
        let word = word.swap_bytes();
        let product = u128::from(word as u64 ^ self.0) * u128::from((word >> 64) as u64 ^ self.1);
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Shape {
    /// A word or number of a script that has spaces.
    Spaced,
    /// One character of a script that has none.
    Single,
    /// Two such characters in a row. It comes between its two singles.
    Pair,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Lower,
    Upper,
    Digit,
    Unspaced,
    Other,
}

/// Calls `each` with every word of the text, in order.
#[inline]
pub fn split(text: &str, mut each: impl FnMut(Word, Shape)) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(&first) = bytes.get(at) {
        if first.is_ascii() && !first.is_ascii_alphanumeric() {
            at += 1;
            continue;
        }
        let len = ascii_word(&bytes[at..]);
        if bytes.get(at + len).is_none_or(u8::is_ascii) {
            each(Word::from_ascii(&bytes[at..], len), Shape::Spaced);
            at += len;
        } else {
            at += split_unicode(&text[at..], &mut each);
        }
    }
}

/// The length of the ASCII word at the start. The same rules as `split_unicode`, several times as fast.
#[inline]
fn ascii_word(bytes: &[u8]) -> usize {
    let run = |from: usize, belongs: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|b| belongs(b)).count()
    };
    if bytes[0].is_ascii_digit() {
        return run(1, u8::is_ascii_digit);
    }
    let capitals = run(0, u8::is_ascii_uppercase);
    let end = run(capitals, u8::is_ascii_lowercase);
    let plural = end == capitals + 1 && bytes[capitals] == b's';
    // `HTTPServer` is two words, `URLs` is one.
    if capitals > 1 && end > capitals && !plural { capitals - 1 } else { end }
}

/// Splits up to the next ASCII space or punctuation, and returns how many bytes that was.
fn split_unicode(text: &str, each: &mut impl FnMut(Word, Shape)) -> usize {
    let end =
        text.bytes().position(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).unwrap_or(text.len());
    let mut letters = text[..end].chars().filter_map(fold).map(|letter| (letter, class(letter)));
    let (mut word, mut before) = (Word(0), Class::Other);
    while let Some((letter, now)) = letters.next() {
        let goes_on = match (before, now) {
            (Class::Upper, Class::Upper) => {
                let mut ahead = letters.clone();
                match ahead.next() {
                    Some(('s', _)) => !matches!(ahead.next(), Some((_, Class::Lower))),
                    next => !matches!(next, Some((_, Class::Lower))),
                }
            }
            (Class::Upper | Class::Lower, Class::Lower) | (Class::Digit, Class::Digit) => true,
            _ => false,
        };
        if !goes_on {
            match (before, now) {
                (Class::Unspaced, Class::Unspaced) => each(word.with(letter), Shape::Pair),
                (Class::Unspaced | Class::Other, _) => {}
                _ => each(word, Shape::Spaced),
            }
            word = Word(0);
        }
        match now {
            Class::Other => {}
            Class::Unspaced => {
                word = word.with(letter);
                each(word, Shape::Single);
            }
            _ => word = letter.to_lowercase().fold(word, Word::with),
        }
        before = now;
    }
    if !matches!(before, Class::Unspaced | Class::Other) {
        each(word, Shape::Spaced);
    }
    end
}

/// Full-width and accented Latin letters as plain ones; nothing for an accent that stands alone.
fn fold(letter: char) -> Option<char> {
    const LATIN_1: &[u8; 64] = b"AAAAAAACEEEEIIIIDNOOOOO OUUUUYTsaaaaaaaceeeeiiiidnooooo ouuuuyty";
    match letter {
        '\u{c0}'..='\u{ff}' => Some(LATIN_1[letter as usize - 0xc0].into()),
        '\u{300}'..='\u{36f}' => None,
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(letter as u32 - 0xfee0),
        _ => Some(letter),
    }
}

fn class(letter: char) -> Class {
    match letter {
        _ if is_unspaced(letter) => Class::Unspaced,
        _ if letter.is_uppercase() => Class::Upper,
        _ if letter.is_numeric() => Class::Digit,
        _ if letter.is_alphabetic() => Class::Lower,
        _ => Class::Other,
    }
}

/// Han, kana, Thai and Lao; also Hangul, whose particles attach to the word.
fn is_unspaced(letter: char) -> bool {
    matches!(letter,
        '\u{4e00}'..='\u{9fff}' | '\u{3400}'..='\u{4dbf}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}'
        | '\u{3005}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}'
        | '\u{ac00}'..='\u{d7a3}' | '\u{e01}'..='\u{eff}')
}
