//! Text to words: case, camelCase, digits, and scripts that are written without spaces.

/// How much of a tool's or system's name is indexed.
pub const MAX_NAME_BYTES: usize = 256;

pub fn prefix(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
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

/// Calls `each` with every word of the text, in order and in lower case.
#[inline]
pub fn split(text: &str, mut each: impl FnMut(&str, Shape)) {
    // The current word begins at `start`. What precedes it is the word before, if the two touch.
    let (mut buffer, mut start) = (String::with_capacity(64), 0);
    let mut previous = Class::Other;
    let mut rest = text.chars();
    loop {
        // Most of any text is runs of small ASCII letters. Taking them whole saves much of the time.
        let text = rest.as_str();
        let len = text.bytes().take_while(u8::is_ascii_lowercase).count();
        let is_separator = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
        if len > 0 && previous == Class::Other && text.as_bytes().get(len).is_some_and(is_separator) {
            each(&text[..len], Shape::Spaced);
            rest = text[len + 1..].chars();
            continue;
        } else if len > 0 && matches!(previous, Class::Other | Class::Upper | Class::Lower) {
            buffer.push_str(&text[..len]);
            (rest, previous) = (text[len..].chars(), Class::Lower);
        }
        let next = rest.next();
        let Some(letter) = fold(next.unwrap_or(' ')) else { continue };
        let current = class(letter);
        let in_word = matches!(previous, Class::Lower | Class::Upper | Class::Digit);
        let continues = match (previous, current) {
            (Class::Upper | Class::Lower, Class::Lower) | (Class::Digit, Class::Digit) => true,
            (Class::Upper, Class::Upper) => !follows_initial(rest.as_str()),
            _ => false,
        };
        if in_word && !continues {
            each(&buffer[start..], Shape::Spaced);
            if start > 0 {
                each(&buffer, Shape::Joined);
                buffer.drain(..start);
            }
            start = buffer.len();
        }
        if current == Class::Other || (current == Class::Unspaced) != (previous == Class::Unspaced) {
            buffer.clear();
            start = 0;
        }
        match current {
            Class::Other if next.is_none() => return,
            Class::Other => {}
            Class::Upper if letter.is_ascii() => buffer.push(letter.to_ascii_lowercase()),
            Class::Upper => buffer.extend(letter.to_lowercase()),
            Class::Lower | Class::Digit => buffer.push(letter),
            Class::Unspaced => {
                let before = buffer.len();
                buffer.push(letter);
                if before > 0 {
                    each(&buffer, Shape::Pair);
                    buffer.drain(..before);
                }
                each(&buffer, Shape::Single);
            }
        }
        previous = current;
    }
}

/// Whether the capital before this text begins a word: `HTTPServer` is two words, but `URLs` is one.
fn follows_initial(text: &str) -> bool {
    let mut lower_case = text.chars().filter_map(fold).take_while(|&letter| class(letter) == Class::Lower);
    lower_case.next().is_some_and(|first| first != 's' || lower_case.next().is_some())
}

/// Full-width and accented Latin letters as plain ones; nothing for an accent that stands alone.
#[inline(always)]
fn fold(letter: char) -> Option<char> {
    const LATIN_1: &[u8; 64] = b"AAAAAAACEEEEIIIIDNOOOOO OUUUUYTsaaaaaaaceeeeiiiidnooooo ouuuuyty";
    match letter {
        ..'\u{c0}' => Some(letter),
        '\u{c0}'..='\u{ff}' => Some(LATIN_1[letter as usize - 0xc0].into()),
        '\u{300}'..='\u{36f}' => None,
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(letter as u32 - 0xfee0),
        _ => Some(letter),
    }
}

#[inline(always)]
fn class(letter: char) -> Class {
    match letter {
        'a'..='z' => Class::Lower,
        'A'..='Z' => Class::Upper,
        '0'..='9' => Class::Digit,
        _ if letter.is_ascii() => Class::Other,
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
            ("abcdefghijklmnopqrstuvwxyz end", "abcdefghijklmnopqrstuvwxyz end"),
        ] {
            assert_eq!(shown(text, |shape| shape != Shape::Joined), words);
        }
    }

    #[test]
    fn joins_only_parts_that_touch() {
        assert_eq!(shown("GitHub git_lab 用OAuth登录 S3", |shape| shape == Shape::Joined), "github oauth s3");
    }

    #[test]
    fn every_letter_is_in_exactly_one_word() {
        let pieces =
            ["a", "s", "A", "Z", "0", "é", "Ж", "ж", "查", "Ｂ", "\u{301}", "🙂", " ", "abcdefg", "ABC"];
        let mut random = Random(7);
        for _ in 0..5_000 {
            let text = random.text(&pieces, 12);
            let letters: String = text.chars().filter_map(fold).filter(|c| c.is_alphanumeric()).collect();
            let words = shown(&text, |shape| matches!(shape, Shape::Spaced | Shape::Single));
            assert_eq!(words.replace(' ', ""), letters.to_lowercase(), "{text}");
        }
    }
}
