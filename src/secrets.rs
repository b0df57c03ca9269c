//! The values that must appear in no error, log, status, cache or snapshot.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use crate::protocol::json;

pub const MASK: &str = "***";

/// Masking anything shorter would garble ordinary text, and hide nothing that cannot be guessed.
const SHORTEST: usize = 4;

// Shared, because reader threads log a child's stderr without passing through the loop.
static KNOWN: RwLock<Secrets> = RwLock::new(Secrets(BTreeSet::new()));

/// Whether a header or variable of this name and value is a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    value.chars().count() >= 8
        && ["auth", "key", "token", "secret", "password", "cookie"].iter().any(|word| name.contains(word))
}

/// Masks this value from now on.
pub fn register(secret: &str) {
    if !known().0.contains(secret) {
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).add(secret);
    }
}

pub fn known() -> RwLockReadGuard<'static, Secrets> {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner)
}

/// Plain text without any registered secret.
pub fn mask(text: &str) -> Cow<'_, str> {
    known().mask(text)
}

#[derive(Default, Clone)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        // A backend may echo `Bearer x` without its scheme, and a key in PEM form line by line.
        let credential = secret.split_once(' ').map(|(_, rest)| rest.trim());
        let parts = credential.into_iter().chain(secret.lines()).filter(|part| part.len() >= 8);
        self.0.extend(parts.chain([secret]).filter(|part| part.len() >= SHORTEST).map(String::from));
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| occurrences(text, secret).next().is_some())
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut found: Vec<_> = self.0.iter().flat_map(|secret| occurrences(text, secret)).collect();
        if found.is_empty() {
            return text.into();
        }
        found.sort_unstable_by_key(|span| span.start);
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for span in found {
            if span.start >= done {
                masked.extend([&text[done..span.start], MASK]);
            }
            done = done.max(span.end);
        }
        (masked + &text[done..]).into()
    }

    /// Masks inside strings only, so the JSON stays valid.
    pub fn mask_json<'a>(&self, raw: Cow<'a, str>) -> Cow<'a, str> {
        if !self.occur_in(&raw) {
            return raw;
        }
        let mask_token = |token| {
            let suspect =
                (str::len(token) > SHORTEST && self.occur_in(token)).then(|| json::string(token)).flatten();
            match suspect.as_deref().map(|text| self.mask(text)) {
                Some(Cow::Owned(masked)) => Cow::Owned(json::quote(&masked)),
                _ => Cow::Borrowed(token),
            }
        };
        json::tokens(&raw).map(mask_token).collect::<String>().into()
    }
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
            if has_lead || rest.len() >= SHORTEST {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(values: &[&str]) -> Secrets {
        let mut secrets = Secrets::default();
        values.iter().for_each(|value| secrets.add(value));
        secrets
    }

    #[test]
    fn masks_a_secret_in_every_encoding() {
        let secrets = secrets(&["Bearer ab/cd+ef=密"]);
        for echo in [
            "Bearer ab/cd+ef=密",
            r"ab\/cd\u002Bef\u003d\u5bc6",
            r"ab\\\/cd+ef=密",
            "ab%2Fcd%2bef%3D%E5%AF%86",
        ] {
            assert_eq!(secrets.mask(&format!("<{echo}>")), "<***>", "{echo}");
        }
        assert_eq!(secrets.mask("ab/cd+ef"), "ab/cd+ef");
    }

    #[test]
    fn overlapping_secrets_leave_nothing() {
        assert_eq!(secrets(&["abcdef", "defghi", "aa-b"]).mask("xabcdefghix aaa-b"), "x***x a***");
    }

    #[test]
    fn masked_json_stays_valid() {
        let masked = secrets(&["nabc", "1234"]).mask_json(r#"{"a":"\nabc nabc","b":12345}"#.into());
        assert_eq!(masked, r#"{"a":"\nabc ***","b":12345}"#);
    }
}
