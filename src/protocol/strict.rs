//! JSON that the grammar allows, and for which a strict parser refuses the whole message.

use std::borrow::Cow;

use super::json::{self, Object};

/// serde_json reads 128 levels and pydantic about 200, the message's own among them.
const MAX_NESTING: usize = 100;

/// Whether no value nests too deeply, and every number fits a 64-bit float.
pub fn is_within_limits(raw: &str) -> bool {
    let (bytes, mut at, mut depth) = (raw.as_bytes(), 0, 0usize);
    while let Some(byte) = bytes.get(at) {
        let mut length = 1;
        match byte {
            b'"' => length = json::string_len(&raw[at..]),
            b'{' | b'[' if depth == MAX_NESTING => return false,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'0'..=b'9' => {
                length = bytes[at..].iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
                if !raw[at..at + length].parse().is_ok_and(f64::is_finite) {
                    return false;
                }
            }
            _ => {}
        }
        at += length;
    }
    true
}

/// The JSON with replacement characters for each half of a surrogate pair that stands alone.
pub fn valid_unicode(raw: &str) -> Cow<'_, str> {
    let is_broken = |token: &str| {
        (token.contains("\\ud") || token.contains("\\uD")) && serde_json::from_str::<String>(token).is_err()
    };
    if !raw.contains("\\u") || !json::tokens(raw).any(is_broken) {
        return raw.into();
    }
    let mut mended = String::with_capacity(raw.len());
    for token in json::tokens(raw) {
        match is_broken(token) {
            true => mended.push_str(&json::quote(&json::string(token).unwrap_or_default())),
            false => mended.push_str(token),
        }
    }
    mended.into()
}

/// Mends the text of each member, and removes those that are past a parser's limits.
pub fn repair_members(object: &mut Object) {
    object.members.retain(|(_, value)| is_within_limits(value));
    for (key, value) in &mut object.members {
        for raw in [key, value] {
            if let Cow::Owned(mended) = valid_unicode(raw) {
                *raw = mended.into();
            }
        }
    }
}
