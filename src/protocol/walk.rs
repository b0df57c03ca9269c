//! Cuts JSON into its elements, validating each in one scan. `RawValue` would scan every value twice.

use serde::de::IgnoredAny;

const SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

/// Takes one value off the front.
pub fn take_value<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let value;
    (value, *rest) = rest.split_at(values.byte_offset());
    Some(value.trim_ascii_start())
}

fn take_mark(rest: &mut &str, mark: char) -> Option<()> {
    *rest = rest.trim_start_matches(SPACE).strip_prefix(mark)?;
    Some(())
}

/// Takes a whole object or array off the front, each element by `take`.
pub fn take_all<'a, T>(
    rest: &mut &'a str,
    [open, close]: [char; 2],
    mut take: impl FnMut(&mut &'a str) -> Option<T>,
) -> Option<Vec<T>> {
    take_mark(rest, open)?;
    let mut elements = Vec::with_capacity(8);
    while take_mark(rest, close).is_none() {
        if !elements.is_empty() {
            take_mark(rest, ',')?;
        }
        elements.push(take(rest)?);
    }
    Some(elements)
}

/// Takes a member's raw key, and the colon after it.
pub fn take_key<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let key = take_value(rest).filter(|key| key.starts_with('"'))?;
    take_mark(rest, ':').map(|()| key)
}

/// What `take` takes, if nothing follows it.
pub fn whole<'a, T>(mut raw: &'a str, take: impl FnOnce(&mut &'a str) -> Option<T>) -> Option<T> {
    take(&mut raw).filter(|_| raw.trim_start_matches(SPACE).is_empty())
}
