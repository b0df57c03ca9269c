//! Replaces given values in text and in JSON.

use std::borrow::Cow;
use std::ops::Range;

use crate::protocol::json;

pub const MASK: &str = "***";

/// Masking anything shorter would garble ordinary text, and hide nothing that cannot be guessed.
pub const MIN_BYTES: usize = 4;

/// How often JSON may lie in a string of other JSON. Deeper text is masked as plain text.
const MAX_NESTING: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Anywhere,
    WholeWord,
}

pub struct Masker<'a>(Vec<(&'a str, Extent)>);

impl<'a> Masker<'a> {
    /// Keeps only the values that stand in `text`, so that its parts are not searched for the others.
    pub fn for_text(text: &str, values: impl Iterator<Item = (&'a str, Extent)>) -> Self {
        Masker(values.filter(|(value, _)| occurrences(text, value).next().is_some()).collect())
    }

    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut found = Vec::new();
        for &(value, extent) in &self.0 {
            let counts = |span: &Range<usize>| extent == Extent::Anywhere || is_whole_word(text, span);
            found.extend(occurrences(text, value).filter(counts));
        }
        found.sort_unstable_by_key(|span| span.start);
        replace(text, found.into_iter().map(|span| (span, MASK))).map_or(text.into(), Cow::Owned)
    }

    /// Changes only strings, also where a string holds JSON in turn, so that valid JSON stays valid.
    pub fn json<'t>(&self, raw: Cow<'t, str>) -> Cow<'t, str> {
        if self.0.is_empty() { raw } else { self.strings(&raw, MAX_NESTING).map_or(raw, Cow::Owned) }
    }

    /// `None` if nothing changes.
    fn strings(&self, raw: &str, nesting_left: usize) -> Option<String> {
        let holds_value = |token: &&str| {
            token.len() > MIN_BYTES
                && self.0.iter().any(|(value, _)| occurrences(token, value).next().is_some())
        };
        let changes = json::tokens(raw).filter(holds_value).filter_map(|token| {
            let text = json::string(token)?;
            let masked = if nesting_left > 0 && is_json(&text) {
                self.strings(&text, nesting_left - 1)?.into()
            } else {
                self.text(&text)
            };
            (masked != text).then(|| (json::span(raw, token), json::quote(&masked)))
        });
        replace(raw, changes)
    }
}

fn is_json(text: &str) -> bool {
    text.trim_ascii_start().starts_with(['{', '[', '"']) && json::is_valid(text)
}

/// The spans come in the order of their starts; those that overlap are replaced once. `None` without any.
fn replace(text: &str, changes: impl Iterator<Item = (Range<usize>, impl AsRef<str>)>) -> Option<String> {
    let (mut changed, mut done) = (String::new(), 0);
    for (span, replacement) in changes {
        if span.start >= done {
            changed.extend([&text[done..span.start], replacement.as_ref()]);
        }
        done = done.max(span.end);
    }
    (done > 0).then(|| changed + &text[done..])
}

/// Only ASCII letters and digits continue a word, since Chinese puts no space around one.
fn is_whole_word(text: &str, span: &Range<usize>) -> bool {
    let is_plain = |character: char| character.is_ascii_alphanumeric();
    let (before, word, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
    let follows_escape = matches!(
        before.as_bytes(),
        [.., b'\\', b'n' | b'r' | b't' | b'b' | b'f']
            | [.., b'\\', b'u', _, _, _, _]
            | [.., b'%', b'0'..=b'9' | b'A'..=b'F' | b'a'..=b'f', _]
    );
    let joins_before = word.starts_with(is_plain) && before.ends_with(is_plain) && !follows_escape;
    let joins_after = word.ends_with(is_plain) && after.starts_with(is_plain);
    !joins_before && !joins_after
}

/// Where the secret stands in the text, however its punctuation was escaped on the way. Encoders leave
/// letters and digits alone, so the search starts from the first run of those.
fn occurrences<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_plain = |character: char| character.is_ascii_alphanumeric();
    let (lead, rest) = secret.split_at(secret.find(is_plain).unwrap_or(0));
    // `contains` is vectorised for needles of up to 32 bytes.
    let plain = rest.bytes().take(32).take_while(u8::is_ascii_alphanumeric).count();
    let anchor = if plain == 0 { rest } else { &rest[..plain] };
    let searched = if text.contains(anchor) { text } else { "" };
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + searched.get(from..)?.find(anchor)?;
            from = start + 1;
            let Some(after) = rest.chars().try_fold(&text[start..], skip_character) else { continue };
            let has_lead = text[..start].ends_with(lead);
            if has_lead || rest.len() >= MIN_BYTES {
                from = text.len() - after.len();
                return Some(if has_lead { start - lead.len() } else { start }..from);
            }
        }
    })
}

/// The text after one character, written plainly, percent-encoded, or escaped for JSON any number of times.
fn skip_character(text: &str, character: char) -> Option<&str> {
    fn skip_hex(text: &str, digits: usize, value: u32) -> Option<&str> {
        let (hex, rest) = text.split_at_checked(digits)?;
        (u32::from_str_radix(hex, 16) == Ok(value)).then_some(rest)
    }
    if character.is_ascii_alphanumeric() {
        return text.strip_prefix(character);
    }
    let unescaped = text.trim_start_matches('\\');
    let by_units = || {
        character.encode_utf16(&mut [0; 2]).iter().try_fold(text, |text, &unit| {
            skip_hex(text.strip_prefix('\\')?.trim_start_matches('\\').strip_prefix('u')?, 4, unit.into())
        })
    };
    let by_bytes = || {
        let skip_byte = |text, byte: u8| skip_hex(str::strip_prefix(text, '%')?, 2, byte.into());
        character.encode_utf8(&mut [0; 4]).bytes().try_fold(text, skip_byte)
    };
    by_units().or_else(by_bytes).or_else(|| match character {
        '\\' => (unescaped.len() < text.len()).then_some(unescaped),
        _ => unescaped.strip_prefix(character),
    })
}
