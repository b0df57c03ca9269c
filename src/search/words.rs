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
        self.len().checked_sub(ending.len()).is_some_and(|len| self.after(len) == Self::new(ending))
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
    /// The two words before, where they touch: `GitHub` is `git`, `hub` and then `github`.
    Joined,
    /// One character of a script that has no spaces.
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
    let (mut at, mut touching) = (0, None::<Word>);
    while let Some(&first) = bytes.get(at) {
        if is_separator(first) {
            (at, touching) = (at + 1, None);
            continue;
        }
        let (word, len) = ascii_word(&bytes[at..]);
        if bytes[at + len..].iter().take(LOOKAHEAD).take_while(|&&byte| !is_separator(byte)).all(u8::is_ascii)
        {
            each(word, Shape::Spaced);
            if let Some(before) = touching.replace(word) {
                each(before.join(word), Shape::Joined);
            }
            at += len;
        } else {
            at += split_unicode(&text[at..], touching, &mut each);
        }
    }
}

/// Where a word ends can depend on this many of the letters after it, as in `URLsé`.
const LOOKAHEAD: usize = 3;

fn is_separator(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric()
}

/// The ASCII word at the start, and its length. The same rules as `split_unicode`, several times as fast.
#[inline(always)]
fn ascii_word(bytes: &[u8]) -> (Word, usize) {
    const EACH: u128 = u128::MAX / 0xff;
    let window = match bytes.first_chunk() {
        Some(&chunk) => u128::from_be_bytes(chunk),
        None => {
            bytes.iter().fold(0, |window, &byte| window << 8 | u128::from(byte)) << (128 - 8 * bytes.len())
        }
    };
    // Most words are a letter and then lower case. Testing 16 bytes at once saves a wrong branch for each word.
    let low = window & (0x7f * EACH);
    let lower_case =
        (low + (0x80 - u128::from(b'a')) * EACH) & !(low + (0x7f - u128::from(b'z')) * EACH) & !window;
    let mut len = 1 + ((!lower_case & (0x80 * EACH)) << 8).leading_zeros() as usize / 8;
    if !bytes[0].is_ascii_alphabetic() || len == 1 || len >= Word::MOST_BYTES {
        len = ascii_len(bytes);
    }
    // This bit makes a letter lower case, and digits have it already.
    (Word(window | (0x20 * EACH)).start(len.min(Word::MOST_BYTES)), len)
}

fn ascii_len(bytes: &[u8]) -> usize {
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
fn split_unicode(text: &str, mut touching: Option<Word>, each: &mut impl FnMut(Word, Shape)) -> usize {
    let end = text.bytes().position(is_separator).unwrap_or(text.len());
    let mut letters = text[..end].chars().filter_map(fold).chain([' ']).map(|letter| (letter, class(letter)));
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
                _ => {
                    each(word, Shape::Spaced);
                    if let Some(before) = touching.replace(word) {
                        each(before.join(word), Shape::Joined);
                    }
                }
            }
            word = Word(0);
        }
        match now {
            Class::Other => touching = None,
            Class::Unspaced => {
                (word, touching) = (word.with(letter), None);
                each(word, Shape::Single);
            }
            _ => word = letter.to_lowercase().fold(word, Word::with),
        }
        before = now;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn shown(text: &str, wanted: impl Fn(Shape) -> bool) -> String {
        let mut words = Vec::new();
        split(text, |word, shape| words.extend(wanted(shape).then(|| word.to_string())));
        words.join(" ")
    }

    #[test]
    fn splits_at_case_digits_and_punctuation() {
        for (text, words) in [
            ("getHTTPServer_v2-URLs", "get http server v 2 urls"),
            ("ACCOUNT_INFO.x", "account info x"),
            ("ＢＯＭ１ Café cafe\u{301} СписокЗадач", "bom 1 cafe cafe список задач"),
            ("查询BOM表，天气", "查 查询 询 bom 表 天 天气 气"),
            ("メール 날씨", "メ メー ー ール ル 날 날씨 씨"),
            ("🙂a🙂 \0", "a"),
            ("abcdefghijklmnopqrstuvwxyz end", "abcdefghijklmnop end"),
        ] {
            assert_eq!(shown(text, |shape| shape != Shape::Joined), words);
        }
    }

    #[test]
    fn joins_only_parts_that_touch() {
        assert_eq!(shown("GitHub git_lab 用OAuth登录 S3", |shape| shape == Shape::Joined), "github oauth s3");
    }

    #[test]
    fn the_ascii_shortcut_changes_nothing() {
        let pieces =
            ["a", "z", "s", "A", "Z", "0", "9", "é", "É", "查", "Ｂ", "\u{301}", "🙂", "abcdefg", "ABC"];
        let mut random = Random(7);
        for _ in 0..20_000 {
            let text = random.text(&pieces, 8);
            let mut slow = Vec::new();
            split_unicode(&text, None, &mut |word: Word, _| slow.push(word.to_string()));
            let after = random.pick(&["", "`", "{", "@                ", "[", "/", ":"]);
            assert_eq!(shown(&format!("{text}{after}"), |_| true), slow.join(" "), "{text}");
        }
    }
}
