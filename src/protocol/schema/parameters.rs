//! The parameters that an input schema declares.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;

use super::references::References;
use crate::protocol::json::{self, Object};
use crate::protocol::walk::{take_members, take_value};

/// How many root `$ref`s and branches are read. Each may be as long as the whole schema.
pub const MAX_PARTS: usize = 32;

/// The top-level parameters of a tool, also those that stand in a root `$ref` or combinator.
#[derive(Default)]
pub struct Parameters<'a> {
    pub declared: Vec<Cow<'a, str>>,
    pub required: Vec<Cow<'a, str>>,
    /// Whether undeclared ones are forbidden.
    pub closed: bool,
    /// `declared`, for looking up each of a call's arguments.
    index: OnceCell<HashSet<String>>,
}

impl<'a> Parameters<'a> {
    pub fn of(mut schema: &'a str) -> Self {
        Self::take(&mut schema).map(|(_, parameters)| parameters).unwrap_or_default()
    }

    /// Takes a schema off the front. A plain one is scanned once.
    pub fn take(rest: &mut &'a str) -> Option<(&'a str, Self)> {
        let (mut parameters, mut parts) = (Parameters::default(), Vec::new());
        let root = parameters.take_part(rest, true, &mut parts)?;
        let mut references = References::new(root);
        for visited in 0..MAX_PARTS {
            let Some(&(part, certain)) = parts.get(visited) else { break };
            if let Some(mut part) = json::string(part).map_or(Some(part), |text| references.target(&text)) {
                parameters.take_part(&mut part, certain, &mut parts);
            }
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
        self.index.get_or_init(|| self.declared.iter().map(|name| name.to_string()).collect()).contains(name)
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
