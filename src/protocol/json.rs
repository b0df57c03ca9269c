//! JSON kept as text. `serde_json::Value` sorts keys and rounds big integers, so payloads never become one.

use std::borrow::Cow;

pub use super::walk::string;
use super::walk::{take_all, take_key, take_value, whole};

/// Walks stop here. Each level scans its text again, and a peer may nest without end.
pub const MAX_DEPTH: usize = 32;

/// An object's members in their order, keys and values both as raw JSON.
#[derive(Clone, Default)]
pub struct Object<'a> {
    pub(super) members: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

impl<'a> Object<'a> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn parse(raw: &'a str) -> Option<Self> {
        whole(raw, Object::take)
    }

    /// Takes an object off the front.
    pub(super) fn take(rest: &mut &'a str) -> Option<Self> {
        let member = |rest: &mut &'a str| Some((take_key(rest)?.into(), take_value(rest)?.into()));
        Some(Object { members: take_all(rest, *b"{}", member)? })
    }

    /// The last of repeated keys wins, as in JavaScript, Python and Go.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.members.iter().rev().find(|(name, _)| is_key(name, key)).map(|(_, value)| &**value)
    }

    pub fn string(&self, key: &str) -> Option<Cow<'_, str>> {
        string(self.get(key)?)
    }

    pub fn object(&self, key: &str) -> Option<Object<'_>> {
        Object::parse(self.get(key)?)
    }

    /// The items of an array member; none if it is missing or something else.
    pub fn items(&self, key: &str) -> Vec<&str> {
        self.get(key).and_then(items).unwrap_or_default()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key) == Some("true")
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Decoded keys with raw values, repeats included.
    pub fn iter(&self) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
        self.members.iter().map(|(key, value)| (string(key).unwrap_or_default(), &**value))
    }

    /// The members as parsed, borrowed from the text and not from the object. Values set since are left out.
    pub fn into_members(self) -> impl Iterator<Item = (Cow<'a, str>, &'a str)> {
        self.members.into_iter().filter_map(|member| match member {
            (Cow::Borrowed(key), Cow::Borrowed(value)) => Some((string(key)?, value)),
            _ => None,
        })
    }

    /// `get`, in the manner of `into_members`.
    pub fn into_value(self, key: &str) -> Option<&'a str> {
        self.into_members().filter(|(name, _)| name == key).last().map(|(_, value)| value)
    }

    /// Replaces the value in place, or appends it. No repeat of the key is left.
    pub fn set(&mut self, key: &str, raw: impl Into<Cow<'a, str>>) {
        let place = self.members.iter().position(|(name, _)| is_key(name, key));
        self.remove(key);
        self.members.insert(place.unwrap_or(self.members.len()), (quote(key).into(), raw.into()));
    }

    /// Appends without looking for the key, for keys known to be new.
    pub fn push(&mut self, key: &str, raw: impl Into<Cow<'a, str>>) {
        self.members.push((quote(key).into(), raw.into()));
    }

    pub fn with(mut self, key: &str, raw: impl Into<Cow<'a, str>>) -> Self {
        self.set(key, raw);
        self
    }

    pub fn with_string(self, key: &str, text: &str) -> Self {
        self.with(key, quote(text))
    }

    /// Removes every repeat of the key, and returns the value that counted.
    pub fn remove(&mut self, key: &str) -> Option<Cow<'a, str>> {
        self.members.extract_if(.., |(name, _)| is_key(name, key)).last().map(|(_, value)| value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.members.retain(|(key, _)| keep(&string(key).unwrap_or_default()));
    }

    pub fn to_json(&self) -> String {
        let size: usize = self.members.iter().map(|(key, value)| key.len() + value.len() + 2).sum();
        let mut json = String::with_capacity(size + 2);
        json.push('{');
        for (place, (key, value)) in self.members.iter().enumerate() {
            json.extend([if place == 0 { "" } else { "," }, key, ":", value]);
        }
        json.push('}');
        json
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    String,
    Number,
    Boolean,
    Object,
    Array,
    Null,
}

impl Kind {
    pub const ALL: [Kind; 6] =
        [Kind::String, Kind::Number, Kind::Boolean, Kind::Object, Kind::Array, Kind::Null];

    /// Of a valid raw value.
    pub fn of(raw: &str) -> Kind {
        match raw.as_bytes().first() {
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'n') => Kind::Null,
            _ => Kind::Number,
        }
    }

    pub fn name(self) -> &'static str {
        ["string", "number", "boolean", "object", "array", "null"][self as usize]
    }
}

pub fn is_valid(text: &str) -> bool {
    whole(text, take_value).is_some()
}

pub(super) fn is_key(raw: &str, key: &str) -> bool {
    if raw.len() == key.len() + 2 {
        return raw.get(1..=key.len()) == Some(key) && !key.contains('\\');
    }
    raw.len() > key.len() && raw.as_bytes().contains(&b'\\') && string(raw).is_some_and(|name| name == key)
}

pub fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// The raw items of a raw array.
pub fn items(raw: &str) -> Option<Vec<&str>> {
    whole(raw, |rest| take_all(rest, *b"[]", take_value))
}

/// The items of an array, or else the value alone.
pub fn one_or_many(raw: &str) -> Vec<&str> {
    raw.starts_with('[').then(|| items(raw)).flatten().unwrap_or_else(|| vec![raw])
}

/// Where a value that was parsed from `whole` lies in it.
pub fn span(whole: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The raw value at a JSON Pointer (RFC 6901).
pub fn pointer<'a>(mut raw: &'a str, pointer: &str) -> Option<&'a str> {
    for step in pointer_steps(pointer)? {
        raw = match Object::parse(raw) {
            Some(object) => object.into_value(&step)?,
            None => items(raw)?.get(step.parse::<usize>().ok()?)?,
        };
    }
    Some(raw)
}

/// The keys in a JSON Pointer, unless it is malformed or has more than `MAX_DEPTH`.
pub(super) fn pointer_steps(pointer: &str) -> Option<impl Iterator<Item = String>> {
    let mut steps = pointer.split('/');
    let is_valid = steps.next() == Some("") && steps.clone().count() <= MAX_DEPTH;
    is_valid.then(|| steps.map(|step| step.replace("~1", "/").replace("~0", "~")))
}

/// A key as one step of a JSON Pointer.
pub fn pointer_step(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// Whether two raw ids or progress tokens are the same, whatever their escapes.
pub fn same_id(a: &str, b: &str) -> bool {
    a == b || string(a).is_some_and(|a| Some(a) == string(b))
}

/// One spelling for all raw values that differ only in escapes, white space and key order. For comparing.
pub fn canonical(raw: &str) -> String {
    fn spell(raw: &str, depth_left: usize) -> String {
        let Some(deeper) = depth_left.checked_sub(1) else { return compact(raw) };
        match raw.as_bytes().first() {
            Some(b'{') => {
                let sorted: std::collections::BTreeMap<_, _> =
                    Object::parse(raw).unwrap_or_default().into_members().collect();
                let members =
                    sorted.into_iter().map(|(key, value)| (quote(&key).into(), spell(value, deeper).into()));
                Object { members: members.collect() }.to_json()
            }
            Some(b'[') => array(items(raw).into_iter().flatten().map(|item| spell(item, deeper))),
            Some(b'"') => quote(&string(raw).unwrap_or_default()),
            // Numbers keep their digits, however many.
            _ => raw.strip_suffix(".0").unwrap_or(raw).into(),
        }
    }
    spell(raw.trim_ascii(), MAX_DEPTH)
}

pub fn equal(a: &str, b: &str) -> bool {
    a == b || canonical(a) == canonical(b)
}

/// A raw array of raw items.
pub fn array(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut json = String::from("[");
    for (place, item) in items.into_iter().enumerate() {
        json.extend([if place == 0 { "" } else { "," }, item.as_ref()]);
    }
    json.push(']');
    json
}

/// A raw array of strings.
pub fn strings(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    array(texts.into_iter().map(|text| quote(text.as_ref())))
}

/// Cuts JSON into whole strings and single other characters, without the white space between them.
pub fn tokens(raw: &str) -> impl Iterator<Item = &str> {
    let mut rest = raw;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let first = rest.chars().next()?;
        let (token, after) = rest.split_at(if first == '"' { string_len(rest) } else { first.len_utf8() });
        rest = after;
        Some(token)
    })
}

/// The length of the string literal that `raw` starts with, or of all of `raw` if it never closes.
pub fn string_len(raw: &str) -> usize {
    let closes = |&at: &usize| raw[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0;
    raw.match_indices('"').skip(1).map(|(at, _)| at).find(closes).map_or(raw.len(), |at| at + 1)
}

/// Valid JSON without its white space.
pub fn compact(raw: &str) -> String {
    tokens(raw).collect()
}

/// Valid JSON for a person or a model to read: compact, and with `查` where Python writes `\u67e5`.
pub fn readable(raw: &str) -> String {
    let spell = |token| match str::contains(token, "\\u").then(|| string(token)).flatten() {
        Some(text) => Cow::Owned(quote(&text)),
        None => Cow::Borrowed(token),
    };
    tokens(raw).map(spell).collect()
}

/// Valid JSON indented by two spaces, with its keys and digits as they were.
pub fn pretty(raw: &str) -> String {
    // Deeper levels share one indent, so that the output stays in proportion to the input.
    const MAX_INDENT: usize = 40;
    let mut json = String::with_capacity(raw.len() * 2);
    let (mut depth, mut previous) = (0usize, "");
    for token in tokens(raw) {
        let (opened, closing) = (matches!(previous, "{" | "["), matches!(token, "}" | "]"));
        depth = (depth + usize::from(opened)).saturating_sub(usize::from(closing));
        if previous == "," || opened != closing {
            json.push('\n');
            json.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENT)));
        }
        json.push_str(if token == ":" { ": " } else { token });
        previous = token;
    }
    json
}
