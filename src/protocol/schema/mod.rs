//! What the bridge needs to know of a tool's JSON Schema.

mod details;
mod repair;
mod structure;

use std::borrow::Cow;

pub use details::details;
pub use repair::repair_tool;
pub use structure::structure;

use super::json::{self, Object};
use super::walk::{take_members, take_value};

/// Walks stop here: a backend's schema may nest without end.
const DEEPEST: usize = 32;
const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// How a keyword holds schemas.
#[derive(PartialEq)]
enum Holds {
    ByName,
    /// One schema, or an array of them.
    Directly,
    Nothing,
}

fn holds(keyword: &str) -> Holds {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => Holds::ByName,
        "items"
        | "prefixItems"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => Holds::Directly,
        _ => Holds::Nothing,
    }
}

/// The schemas that a keyword's value holds, with their names where they have any.
pub fn children<'a>(keyword: &str, value: &'a str) -> Vec<(Option<String>, &'a str)> {
    match holds(keyword) {
        Holds::ByName => {
            let named = Object::parse(value).unwrap_or_default().into_members();
            named.map(|(name, child)| (Some(name.into_owned()), child)).collect()
        }
        Holds::Directly => json::one_or_many(value).into_iter().map(|child| (None, child)).collect(),
        Holds::Nothing => Vec::new(),
    }
}

/// The schema that a local `$ref` points at.
fn referred<'a>(reference: &str, root: &'a str) -> Option<&'a str> {
    json::pointer(root, reference.strip_prefix('#')?)
}

/// The top-level parameters of a tool, also those that stand in a root `$ref` or combinator.
#[derive(Default)]
pub struct Parameters<'a> {
    pub declared: Vec<Cow<'a, str>>,
    pub required: Vec<Cow<'a, str>>,
    /// Whether undeclared ones are forbidden.
    pub closed: bool,
}

impl<'a> Parameters<'a> {
    pub fn of(mut schema: &'a str) -> Self {
        Self::take(&mut schema).map(|(_, parameters)| parameters).unwrap_or_default()
    }

    /// Takes a schema off the front. A plain one is scanned once.
    pub fn take(rest: &mut &'a str) -> Option<(&'a str, Self)> {
        let (mut parameters, mut parts) = (Parameters::default(), Vec::new());
        let root = parameters.take_part(rest, true, &mut parts)?;
        for visited in 0..DEEPEST {
            let Some(&(part, certain)) = parts.get(visited) else { break };
            let target = json::string(part).map_or(Some(part), |reference| referred(&reference, root));
            target.and_then(|mut part| parameters.take_part(&mut part, certain, &mut parts));
        }
        Some((root, parameters))
    }

    /// `certain` says that this part applies to every call. Its own parts, each a schema or the string of a
    /// `$ref`, are added to `parts`.
    fn take_part(
        &mut self,
        rest: &mut &'a str,
        certain: bool,
        parts: &mut Vec<(&'a str, bool)>,
    ) -> Option<&'a str> {
        take_members(rest, |keyword, rest| {
            if keyword == "properties" {
                return take_members(rest, |name, rest| {
                    self.declared.push(name);
                    take_value(rest)
                });
            }
            let value = take_value(rest)?;
            let items = || json::items(value).into_iter().flatten();
            match &*keyword {
                "required" if certain => self.required.extend(items().filter_map(json::string)),
                "additionalProperties" | "unevaluatedProperties" => {
                    self.closed |= certain && value == "false"
                }
                "$ref" => parts.push((value, certain)),
                "allOf" => parts.extend(items().map(|branch| (branch, certain))),
                "anyOf" | "oneOf" => parts.extend(items().map(|branch| (branch, false))),
                _ => {}
            }
            Some(value)
        })
    }

    pub fn declares(&self, name: &str) -> bool {
        self.declared.iter().any(|declared| declared == name)
    }

    /// Removes whatever the client sent that a server could take for one of these names.
    pub fn strip(&self, arguments: &mut Object, names: &[&str]) {
        arguments.retain(|key| !self.resembles(key, names));
    }

    /// Many servers read keys without regard to case, so other spellings count too, unless they are
    /// parameters of their own.
    pub fn resembles(&self, key: &str, names: &[&str]) -> bool {
        // Through upper case, because Go and Java also take `ſ` for `s` and `ı` for `i`.
        let fold = |letter: char| letter.to_uppercase().next().and_then(|upper| upper.to_lowercase().next());
        let alike = |a: &str, b: &str| a.chars().map(fold).eq(b.chars().map(fold));
        names.iter().any(|name| *name == key || alike(name, key) && !self.declares(key))
    }
}

/// The schema without these top-level parameters.
pub fn without(schema: &str, names: &[&str]) -> String {
    fn remove(raw: &str, names: &[&str], depth: usize) -> String {
        let Some(schema) = Object::parse(raw).filter(|_| depth < DEEPEST) else { return raw.into() };
        let mut kept = schema.clone();
        if let Some(mut properties) = schema.object("properties") {
            properties.retain(|name| !names.contains(&name));
            kept.set("properties", properties.to_json());
        }
        if let Some(required) = schema.get("required").and_then(json::items) {
            let stays = |name: &&str| !json::string(name).is_some_and(|name| names.contains(&&*name));
            kept.set("required", json::array(required.into_iter().filter(stays)));
        }
        for keyword in COMBINATORS {
            if let Some(branches) = schema.get(keyword).and_then(json::items) {
                kept.set(
                    keyword,
                    json::array(branches.iter().map(|branch| remove(branch, names, depth + 1))),
                );
            }
        }
        kept.to_json()
    }
    remove(&repair::inline_root(schema), names, 0)
}
