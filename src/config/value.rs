//! One value as written, read as the type that its key asks for. A problem names the key, never the value.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::context::{Source, SourceKind};
use super::environment::Variables;
use super::expand::Expander;
use super::{JsonFile, demo};
use crate::protocol::json;

/// Ten years: enough to mean "never", and safe to multiply and add to a clock.
const MAX_MS: u64 = 315_360_000_000;

#[derive(Clone)]
pub struct Value<'a> {
    pub source: &'a Source<'a>,
    /// Such as `servers.notes.args`.
    pub label: String,
    /// Compact JSON.
    pub raw: String,
}

impl<'a> Value<'a> {
    pub fn problem(&self, predicate: &str) -> String {
        let file = if self.source.kind == SourceKind::UserBase { " in the user base" } else { "" };
        format!("`{}`{file} {predicate}", self.label)
    }

    pub fn must_be(&self, what: &str) -> String {
        self.problem(&format!("must be {what}"))
    }

    pub fn items(&self) -> Option<Vec<Value<'a>>> {
        let item = |(place, raw): (usize, &str)| Value {
            source: self.source,
            label: format!("{}[{place}]", self.label),
            raw: raw.to_owned(),
        };
        Some(json::items(&self.raw)?.into_iter().enumerate().map(item).collect())
    }

    pub fn flag(&self) -> Result<bool, String> {
        self.raw.parse().map_err(|_| self.must_be("true or false"))
    }

    /// Text for people or for a model, which no variable's value may get into.
    pub fn prose(&self) -> Result<String, String> {
        json::string(&self.raw).map(String::from).ok_or_else(|| self.must_be("a string"))
    }

    pub fn expand(&self, text: &str, own: Option<&Variables>) -> Result<String, String> {
        Expander { source: self.source, own }.expand(text).map_err(|problem| self.problem(&problem))
    }

    /// A string that is not blank, expanded.
    pub fn text(&self) -> Result<String, String> {
        self.text_with(None)
    }

    pub fn text_with(&self, own: Option<&Variables>) -> Result<String, String> {
        match self.expand(&self.prose()?, own)?.trim() {
            "" => Err(self.problem("must not be empty")),
            text => Ok(text.to_owned()),
        }
    }

    /// An argument, variable or header value, where people leave the quotes off numbers and flags.
    pub fn scalar(&self, own: Option<&Variables>) -> Result<String, String> {
        let is_bare = !self.raw.starts_with(['"', '[', '{', 'n']);
        let text = if is_bare { self.raw.clone() } else { self.expand(&self.prose()?, own)? };
        if text.contains('\0') { Err(self.problem("must not hold a NUL character")) } else { Ok(text) }
    }

    pub fn list<T>(&self, read: impl Fn(&Value<'a>) -> Result<T, String>) -> Result<Vec<T>, String> {
        self.items().ok_or_else(|| self.must_be("a list, in square brackets"))?.iter().map(read).collect()
    }

    pub fn texts(&self) -> Result<Vec<String>, String> {
        self.list(Value::text)
    }

    pub fn path(&self) -> Result<PathBuf, String> {
        Ok(self.source.context.environment.resolve(&self.source.folder, Path::new(&self.text()?)))
    }

    pub fn json_file(&self) -> Result<JsonFile, String> {
        match self.source.kind {
            SourceKind::Demo => demo::file(&self.text()?).ok_or_else(|| self.must_be("a file of the demo")),
            _ => self.path().map(JsonFile::Path),
        }
    }

    /// Also in quotes, which is how a variable's value arrives.
    fn whole_number(&self, range: RangeInclusive<u64>) -> Result<u64, String> {
        let number = self.scalar(None).map(|text| text.trim().parse::<f64>().ok());
        let number = if self.raw.starts_with('"') { number? } else { number.unwrap_or_default() };
        let whole =
            number.filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|number| number as u64);
        whole
            .filter(|number| range.contains(number))
            .ok_or_else(|| self.must_be(&format!("a whole number from {} to {}", range.start(), range.end())))
    }

    /// The digits of a whole number. A spreadsheet's `7.0` counts while a float can hold it exactly.
    pub fn digits(&self) -> Option<&str> {
        let whole = self.raw.strip_suffix(".0").filter(|whole| whole.len() <= 15).unwrap_or(&self.raw);
        whole.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()).then_some(whole)
    }

    pub fn count(&self, least: u32, most: u32) -> Result<usize, String> {
        Ok(self.whole_number(least.into()..=most.into())? as usize)
    }

    pub fn delay(&self) -> Result<Duration, String> {
        self.whole_number(0..=MAX_MS).map(Duration::from_millis)
    }

    pub fn timeout(&self) -> Result<Duration, String> {
        self.whole_number(1..=MAX_MS).map(Duration::from_millis)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, String> {
        let text = self.text().unwrap_or_default();
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text));
        chosen.map(|(_, choice)| *choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.must_be(&format!("one of {}", names.join(", ")))
        })
    }
}
