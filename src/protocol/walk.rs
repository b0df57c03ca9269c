//! Cuts JSON into its elements, validating each in one scan. `RawValue` would scan every value twice.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, IgnoredAny, Visitor};

// Bytes, not `char` patterns: built for size, those are encoded and compared anew at each use.
#[inline(always)]
fn skip_space(text: &str) -> &str {
    &text[text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count()..]
}

/// Takes one value off the front.
pub fn take_value<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let value;
    (value, *rest) = rest.split_at(values.byte_offset());
    Some(value.trim_ascii_start())
}

#[inline(always)]
fn take_mark(rest: &mut &str, mark: u8) -> Option<()> {
    let text = skip_space(rest);
    *rest = text.get(1..).filter(|_| text.as_bytes()[0] == mark)?;
    Some(())
}

/// Takes a whole object or array off the front, each element by `take`.
pub fn take_all<'a, T>(
    rest: &mut &'a str,
    [open, close]: [u8; 2],
    mut take: impl FnMut(&mut &'a str) -> Option<T>,
) -> Option<Vec<T>> {
    take_mark(rest, open)?;
    let mut elements = Vec::with_capacity(8);
    while take_mark(rest, close).is_none() {
        if !elements.is_empty() {
            take_mark(rest, b',')?;
        }
        elements.push(take(rest)?);
    }
    Some(elements)
}

/// Takes a member's raw key, and the colon after it.
pub fn take_key<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let key = take_value(rest).filter(|key| key.as_bytes()[0] == b'"')?;
    take_mark(rest, b':').map(|()| key)
}

/// Takes any value off the front. If it is an object, `take` takes each member's value, given its key,
/// and so can look inside it without a second scan.
pub fn take_members<'a>(
    rest: &mut &'a str,
    mut take: impl FnMut(Cow<'a, str>, &mut &'a str) -> Option<&'a str>,
) -> Option<&'a str> {
    let start = skip_space(rest);
    if start.as_bytes().first() != Some(&b'{') {
        return take_value(rest);
    }
    take_all(rest, *b"{}", |rest| take(string(take_key(rest)?)?, rest).map(drop))?;
    Some(&start[..start.len() - rest.len()])
}

/// What `take` takes, if nothing follows it.
pub fn whole<'a, T>(mut raw: &'a str, take: impl FnOnce(&mut &'a str) -> Option<T>) -> Option<T> {
    take(&mut raw).filter(|_| skip_space(raw).is_empty())
}

/// The text of a raw JSON string. Half a surrogate pair, which JavaScript leaves when it cuts text,
/// becomes replacement characters.
pub fn string(raw: &str) -> Option<Cow<'_, str>> {
    struct Lossy;
    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    let [b'"', inner @ .., b'"'] = raw.as_bytes() else { return None };
    if !inner.contains(&b'\\') {
        return Some(raw[1..=inner.len()].into());
    }
    serde_json::Deserializer::from_str(raw).deserialize_bytes(Lossy).ok().map(Cow::Owned)
}
