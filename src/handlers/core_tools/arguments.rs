//! A core tool's arguments. A wrong one is refused with what to write; null counts as absent.

use crate::memory::Shaping;
use crate::protocol::json::{self, Object};
use crate::protocol::selection::Paths;
use crate::text;

pub struct Arguments<'a>(pub Object<'a>);

impl Arguments<'_> {
    /// The value under the first of these names that is there.
    pub fn raw(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.0.get(key).filter(|raw| *raw != "null"))
    }

    pub fn text(&self, keys: &[&str]) -> Result<Option<String>, String> {
        self.raw(keys)
            .map(|raw| {
                json::string(raw).map(String::from).ok_or_else(|| format!("{:?} must be a string.", keys[0]))
            })
            .transpose()
    }

    pub fn tool_name(&self) -> Result<String, String> {
        self.text(&["name", "tool"])?.ok_or_else(|| "Give the tool's full name as \"name\".".into())
    }

    /// Models also write numbers as strings.
    pub fn count(&self, key: &str) -> Result<Option<usize>, String> {
        let parse = |raw: &str| {
            raw.trim_matches('"')
                .parse::<f64>()
                .ok()
                .filter(|number| *number >= 0.0)
                .map(|number| number as usize)
        };
        self.raw(&[key])
            .map(|raw| parse(raw).ok_or_else(|| format!("{key:?} must be a whole number, 0 or more.")))
            .transpose()
    }

    /// An empty `select` is none, since some models fill in every parameter.
    pub fn shaping(&self) -> Result<Shaping, String> {
        let select =
            self.raw(&["select"]).filter(|raw| json::items(raw).is_none_or(|paths| !paths.is_empty()));
        let select = select.map(Paths::from_json).transpose().map_err(|problem| problem + ".")?;
        match self.raw(&["keep"]).map_or("false", |raw| raw.trim_matches('"')) {
            keep @ ("true" | "false") => Ok(Shaping { select, keep: keep == "true", id: None }),
            _ => Err("\"keep\" must be true or false.".into()),
        }
    }

    pub fn allow_only(&self, keys: &[&str]) -> Result<(), String> {
        match self.0.iter().find(|(key, _)| !keys.contains(&&**key)) {
            Some((key, _)) => Err(format!(
                "There is no argument {:?}. The arguments are: {}.",
                text::shorten(&key, 80),
                keys.join(", ")
            )),
            None => Ok(()),
        }
    }
}

/// A raw string, or a raw array of them, as texts.
pub fn texts(raw: &str) -> Option<Vec<String>> {
    json::one_or_many(raw).into_iter().map(|item| json::string(item).map(String::from)).collect()
}
