//! The types that clients demand of a listed item's fields. One wrong field fails the whole list.

use std::borrow::Cow;

use super::json::{self, Object};

pub type Fields = &'static [(&'static str, Shape)];

pub enum Shape {
    Text,
    Flag,
    Count,
    /// From 0 to 1.
    Fraction,
    Timestamp,
    Choice(&'static [&'static str]),
    Array(&'static Shape),
    /// An object whose fields are all optional.
    Record(Fields),
    /// An object that is nothing without this string.
    Keyed(&'static str, Fields),
}

use Shape::{Array, Choice, Count, Flag, Fraction, Keyed, Record, Text, Timestamp};

const ICON: Shape =
    Keyed("src", &[("mimeType", Text), ("sizes", Array(&Text)), ("theme", Choice(&["light", "dark"]))]);
const COMMON: Fields =
    &[("title", Text), ("description", Text), ("icons", Array(&ICON)), ("_meta", Record(&[]))];

const HINTS: Fields = &[
    ("title", Text),
    ("readOnlyHint", Flag),
    ("destructiveHint", Flag),
    ("idempotentHint", Flag),
    ("openWorldHint", Flag),
];
const EXECUTION: Fields = &[("taskSupport", Choice(&["forbidden", "optional", "required"]))];
pub const TOOL: Fields = &[("annotations", Record(HINTS)), ("execution", Record(EXECUTION))];

const ARGUMENT: Shape = Keyed("name", &[("title", Text), ("description", Text), ("required", Flag)]);
pub const PROMPT: Fields = &[("arguments", Array(&ARGUMENT))];

const ANNOTATIONS: Fields = &[
    ("audience", Array(&Choice(&["user", "assistant"]))),
    ("priority", Fraction),
    ("lastModified", Timestamp),
];
/// Also of a template.
pub const RESOURCE: Fields = &[("mimeType", Text), ("size", Count), ("annotations", Record(ANNOTATIONS))];

/// Removes what has the wrong type among these fields, and those that every item has.
pub fn conform_item(item: &mut Object, fields: Fields) {
    conform_fields(item, COMMON);
    conform_fields(item, fields);
}

fn conform_fields(object: &mut Object, fields: Fields) {
    for (key, shape) in fields {
        let Some(raw) = object.get(key) else { continue };
        match conform(raw, shape).map(Cow::into_owned) {
            Some(sound) => object.set(key, sound),
            None => drop(object.remove(key)),
        }
    }
}

/// As much of the value as fits the shape.
fn conform<'a>(raw: &'a str, shape: &Shape) -> Option<Cow<'a, str>> {
    let fits = match shape {
        Text => raw.starts_with('"'),
        Flag => matches!(raw, "true" | "false"),
        Count => raw.parse::<u64>().is_ok(),
        Fraction => raw.parse().is_ok_and(|number: f64| (0.0..=1.0).contains(&number)),
        Timestamp => is_timestamp(&json::string(raw)?),
        Choice(choices) => choices.contains(&&*json::string(raw)?),
        Array(shape) => {
            let items = json::items(raw)?.into_iter().filter_map(|item| conform(item, shape));
            return Some(json::array(items).into());
        }
        Record(fields) | Keyed(_, fields) => {
            let mut object = Object::parse(raw)?;
            if let Keyed(key, _) = shape {
                object.string(key)?;
            }
            conform_fields(&mut object, fields);
            return Some(object.to_json().into());
        }
    };
    fits.then_some(raw.into())
}

/// RFC 3339 as the TypeScript SDK takes it: a real date, with seconds and a zone.
fn is_timestamp(text: &str) -> bool {
    let form: String =
        text.chars().map(|letter| if letter.is_ascii_digit() { '0' } else { letter }).collect();
    let Some(mut zone) = form.strip_prefix("0000-00-00T00:00:00") else { return false };
    if let Some(fraction) = zone.strip_prefix(".0") {
        zone = fraction.trim_start_matches('0');
    }
    let number = |at: usize, length: usize| text[at..at + length].parse::<u32>().unwrap_or_default();
    let is_time = |at: usize| number(at, 2) < 24 && number(at + 3, 2) < 60;
    let year = number(0, 4);
    let days = match number(5, 2) {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    let has_zone = zone == "Z" || matches!(zone, "+00:00" | "-00:00") && is_time(text.len() - 5);
    has_zone && (1..=days).contains(&number(8, 2)) && is_time(11) && number(17, 2) < 60
}
