//! What a result is like, in a few hundred bytes.

use crate::protocol::json::{self, Kind, Object};
use crate::text;

const MAX_BYTES: usize = 1_200;
const MAX_DEPTH: usize = 8;
const MAX_LINES: usize = 5;

/// Keys, types and the lengths of arrays. An array's first item stands for all.
pub fn of_json(raw: &str) -> String {
    outline(raw, MAX_BYTES, 0)
}

pub fn of_text(text: &str) -> String {
    let lines: Vec<_> = text.lines().take(MAX_LINES).map(|line| text::shorten(line, 120)).collect();
    lines.join("\n")
}

fn outline(raw: &str, room: usize, depth: usize) -> String {
    match Kind::of(raw) {
        Kind::Array | Kind::Object if depth == MAX_DEPTH => "…".into(),
        Kind::Array => match &json::items(raw).unwrap_or_default()[..] {
            [] => "[]".into(),
            items => format!("[{} × {}]", items.len(), outline(items[0], room, depth + 1)),
        },
        Kind::Object => of_object(&Object::parse(raw).unwrap_or_default(), room, depth),
        kind => kind.name().into(),
    }
}

/// The keys come first, and the values that nest share the room that is left.
fn of_object(object: &Object, mut room: usize, depth: usize) -> String {
    const TYPE_BYTES: usize = 10;
    let mut shown = Vec::new();
    for (key, value) in object.iter() {
        let key = text::shorten(&key, 80).into_owned();
        let Some(left) = room.checked_sub(key.len() + TYPE_BYTES) else { break };
        room = left;
        shown.push((key, value));
    }
    let mut nesting = shown.iter().filter(|(_, value)| value.starts_with(['{', '['])).count();
    let mut members = Vec::new();
    for (key, value) in &shown {
        let outline = outline(value, room / nesting.max(1), depth + 1);
        if value.starts_with(['{', '[']) {
            (room, nesting) = (room.saturating_sub(outline.len()), nesting - 1);
        }
        members.push(format!("{key}: {outline}"));
    }
    let left_out = object.iter().count() - shown.len();
    members.extend((left_out > 0).then(|| format!("… {left_out} more")));
    format!("{{{}}}", members.join(", "))
}
