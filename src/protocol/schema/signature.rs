//! A tool's parameters in the manner of TypeScript, short enough for a search hit. `…` marks what is left out.

use super::types::{ANY, Field, Fields, TypeId, Types, Variant};
use crate::protocol::json::{self, Kind, Object};
use crate::text;

const MAX_NESTING: usize = 5;
const MAX_HINT_CHARS: usize = 44;
/// Words in a description that name a value's form, in lower case,
const FORMATS: [&str; 12] = [
    "iso 8601",
    "iso8601",
    "rfc 3339",
    "comma-separated",
    "comma separated",
    "absolute path",
    "json string",
    "json array",
    "json object",
    "base64",
    "in milliseconds",
    "in seconds",
];
/// and words that lead up to one.
const LEAD_INS: [&str; 6] = ["yyyy", "format:", "in the format", "e.g.", "格式", "例如"];

impl Types<'_> {
    /// One line for each parameter, the required first. The optional ones get about `room` bytes in all,
    /// and each required one as many.
    pub fn signature(&self, hidden: &[&str], room: usize) -> Vec<String> {
        let choices: Vec<_> = self.variants(self.root, Kind::Object).collect();
        let mut fields = Fields::default();
        for field in choices.iter().flat_map(|choice| &choice.fields.list) {
            let is_required =
                |choice: &&Variant| choice.fields.get(&field.name).is_some_and(|own| own.is_required);
            if !hidden.contains(&&*field.name) {
                fields.add(Field { is_required: choices.iter().all(is_required), ..field.clone() });
            }
        }
        fields.list.sort_by_key(|field| !field.is_required);

        let (mut lines, mut left) = (Vec::new(), 8 * room);
        for (place, field) in fields.list.iter().enumerate() {
            left = if field.is_required { left } else { left.min(room) };
            if left == 0 {
                lines.push(format!("… {} more", fields.list.len() - place));
                return lines;
            }
            let line = self.parameter(field, if field.is_required { room } else { room / 3 });
            left = left.saturating_sub(line.len());
            lines.push(line);
        }
        if choices.len() > 1 || self.all[self.root].is_partial {
            lines.push("…".into());
        }
        lines
    }

    fn parameter(&self, field: &Field, room: usize) -> String {
        let written = (0..=MAX_NESTING).rev().find_map(|nesting| {
            let mut writer = Writer { types: self, text: String::new(), room, steps_left: 4 * room };
            writer.write_type(field.id, nesting, field.is_required).map(|()| writer.text)
        });
        let mut line = label(field) + written.as_deref().unwrap_or("…");
        let schema = Object::parse(field.schema).unwrap_or_default();
        if let Some(default) = schema.get("default").filter(|raw| *raw != "null") {
            line += &format!(" = {}", literal(default));
        }
        let is_plain = |variant: &&Variant| {
            matches!(variant.kind, Kind::String | Kind::Number) && variant.values.is_empty()
        };
        if let Some(variant) = self.all[field.id].variants.iter().find(is_plain) {
            let format = variant.format.filter(|_| variant.kind == Kind::String).and_then(json::string);
            let description = schema.string("description").unwrap_or_default();
            if let Some(hint) = format_in(&description).or(format.as_deref()) {
                line += &format!(" ({})", text::shorten(hint, MAX_HINT_CHARS));
            }
        }
        line
    }
}

/// Its methods give up, with `None`, once the text is longer than `room`.
struct Writer<'a> {
    types: &'a Types<'a>,
    text: String,
    room: usize,
    /// Repeats are written and then taken back, so the text's length alone does not bound the work.
    steps_left: usize,
}

impl Writer<'_> {
    fn write(&mut self, text: &str) -> Option<()> {
        self.text += text;
        self.steps_left = self.steps_left.checked_sub(1)?;
        (self.text.len() <= self.room).then_some(())
    }

    /// Null is not worth its bytes where the value can be left out.
    fn write_type(&mut self, id: TypeId, nesting: usize, shows_null: bool) -> Option<()> {
        let whole = &self.types.all[id];
        let is_shown =
            |variant: &&Variant| shows_null || variant.kind != Kind::Null || whole.variants.len() == 1;
        let mut written = Vec::new();
        for variant in whole.variants.iter().filter(is_shown) {
            let before = self.text.len();
            self.write(if written.is_empty() { "" } else { "|" })?;
            let start = self.text.len();
            self.write_variant(variant, nesting)?;
            match written.iter().any(|earlier| *earlier == self.text[start..]) {
                true => self.text.truncate(before),
                false => written.push(self.text[start..].to_owned()),
            }
        }
        self.write(match whole.is_partial {
            true => "…",
            false if whole.variants.is_empty() => "any",
            false => "",
        })
    }

    fn write_variant(&mut self, variant: &Variant, nesting: usize) -> Option<()> {
        match variant.kind {
            _ if !variant.values.is_empty() => self.write_values(&variant.values),
            Kind::Array => {
                let items = &self.types.all[variant.rest].variants;
                let is_choice = items.len() > 1 || items.iter().any(|item| item.values.len() > 1);
                let nests = items.iter().any(|item| item.kind == Kind::Array);
                let Some(nesting) = nesting.checked_sub(nests.into()) else { return self.write("…[]") };
                self.write(if is_choice { "(" } else { "" })?;
                self.write_type(variant.rest, nesting, true)?;
                self.write(if is_choice { ")[]" } else { "[]" })
            }
            Kind::Object
                if variant.fields.list.is_empty() && self.types.all[variant.rest].variants.is_empty() =>
            {
                self.write("object")
            }
            Kind::Object if nesting == 0 => self.write("{…}"),
            Kind::Object => {
                self.write("{")?;
                for (place, field) in variant.fields.list.iter().enumerate() {
                    self.write(if place == 0 { "" } else { ", " })?;
                    self.write(&label(field))?;
                    self.write_type(field.id, nesting - 1, field.is_required)?;
                }
                if variant.rest != ANY && !self.types.all[variant.rest].variants.is_empty() {
                    self.write(if variant.fields.list.is_empty() { "[key]: " } else { ", [key]: " })?;
                    self.write_type(variant.rest, nesting - 1, true)?;
                }
                self.write("}")
            }
            _ => self.write(if variant.is_integer { "integer" } else { variant.kind.name() }),
        }
    }

    fn write_values(&mut self, values: &[&str]) -> Option<()> {
        let end = self.text.len() + self.room / 2;
        for (place, value) in values.iter().enumerate() {
            self.write(if place == 0 { "" } else { "|" })?;
            if self.text.len() > end {
                return self.write("…");
            }
            self.write(&literal(value))?;
        }
        Some(())
    }
}

fn label(field: &Field) -> String {
    format!("{}{}: ", text::shorten(&field.name, 100), if field.is_required { "" } else { "?" })
}

/// Strings get single quotes, which need no escape in the JSON of a reply.
fn literal(raw: &str) -> String {
    let spelt = match json::string(raw)
        .filter(|text| !text.contains(['\'', '\\']) && !text.contains(text::is_control))
    {
        Some(text) => format!("'{text}'"),
        None => json::readable(raw),
    };
    text::shorten(&spelt, 60).into_owned()
}

/// The words that say how to write the value. Lines after the first tend to be about parts of it.
fn format_in(description: &str) -> Option<&str> {
    let line = description.trim_start().lines().next()?;
    let lower = line.to_ascii_lowercase();
    // `contains` needs no set-up, and `find` does.
    let present = FORMATS.iter().chain(&LEAD_INS).filter(|words| lower.contains(*words));
    let (start, words) = present.filter_map(|words| Some((lower.find(words)?, words))).min()?;
    let mut end = start + words.len();
    if LEAD_INS.contains(words) {
        let stops =
            [". ", " (", ")", ";", "。", "（", "）", "；"].iter().filter_map(|stop| line[end..].find(stop));
        end = stops.min().map_or(line.len(), |stop| end + stop);
    }
    Some(line[start..end].trim_end_matches(['.', '`']))
}
