//! One tool's definition, with what the bridge needs from it found in one scan. Sources may share it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use super::marks::Marks;
use crate::hash::hash;
use crate::invisible;
use crate::protocol::schema::{self, Parameters};
use crate::protocol::walk::{take_members, take_value, whole};
use crate::protocol::{item, json};

pub struct Tool {
    /// Without invisible text.
    pub raw: Box<str>,
    /// As the backend gave it, if that differs.
    original: Option<Box<str>>,
    /// As its backend names it.
    pub name: Box<str>,
    /// Its own `readOnlyHint`. Policy has the last word.
    pub claims_read_only: bool,
    /// Whether it runs only as a task.
    pub needs_task: bool,
    pub marks: Marks,
    /// With spaces between them, for the index.
    pub(super) parameter_names: Box<str>,
    /// Whether a model API would refuse the name of some parameter.
    pub(super) has_illegal_parameter: bool,
    schema: Option<Range<usize>>,
    description: Option<Range<usize>>,
    structure: OnceLock<Box<str>>,
    digest: OnceLock<u64>,
}

impl Tool {
    /// `None` without a name.
    pub fn parse(given: Box<str>) -> Option<Tool> {
        let Some(visible) = invisible::strip_json(&given) else { return Tool::scan(given) };
        let Tool { name, raw, .. } = Tool::scan(given)?;
        Some(Tool { name, original: Some(raw), ..Tool::scan(visible.into())? })
    }

    fn scan(raw: Box<str>) -> Option<Tool> {
        let [mut name, mut description, mut schema, mut annotations, mut execution, mut meta] = [None; 6];
        let (mut parameter_names, mut has_illegal_parameter) = (String::new(), false);
        whole(&raw, |rest| {
            take_members(rest, |key, rest| {
                let member = match &*key {
                    "name" => &mut name,
                    "description" => &mut description,
                    "annotations" => &mut annotations,
                    "execution" => &mut execution,
                    "_meta" => &mut meta,
                    "inputSchema" => {
                        let (whole, Parameters { declared, .. }) = Parameters::take(rest)?;
                        parameter_names = declared.join(" ");
                        has_illegal_parameter = !declared.iter().all(|name| item::is_legal_parameter(name));
                        return Some(*schema.insert(whole));
                    }
                    _ => return take_value(rest),
                };
                Some(*member.insert(take_value(rest)?))
            })
        })?;
        let [schema, description] = [schema, description].map(|part| part.map(|part| json::span(&raw, part)));
        Some(Tool {
            name: json::string(name?).filter(|name| !name.is_empty())?.into(),
            claims_read_only: annotations.and_then(|raw| json::pointer(raw, "/readOnlyHint")) == Some("true"),
            needs_task: execution.and_then(|raw| json::pointer(raw, "/taskSupport")) == Some(r#""required""#),
            marks: meta.map(Marks::of).unwrap_or_default(),
            raw,
            original: None,
            parameter_names: parameter_names.into(),
            has_illegal_parameter,
            schema,
            description,
            structure: OnceLock::new(),
            digest: OnceLock::new(),
        })
    }

    /// For the cache, snapshots and the pin, and never for a client.
    pub fn as_given(&self) -> &str {
        self.original.as_ref().unwrap_or(&self.raw)
    }

    pub(super) fn had_invisible_text(&self) -> bool {
        self.original.is_some()
    }

    pub fn schema(&self) -> &str {
        self.schema.clone().map_or("{}", |span| &self.raw[span])
    }

    pub fn description(&self) -> Cow<'_, str> {
        self.description.clone().and_then(|span| json::string(&self.raw[span])).unwrap_or_default()
    }

    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.parameter_names.split(' ')
    }

    /// Changes when the definition does.
    pub fn digest(&self) -> u64 {
        *self.digest.get_or_init(|| hash(&self.raw))
    }

    pub(super) fn has_same_schema(&self, other: &Tool) -> bool {
        std::ptr::eq(self, other) || self.schema() == other.schema() || self.structure() == other.structure()
    }

    fn structure(&self) -> &str {
        self.structure.get_or_init(|| schema::structure(self.schema()).into())
    }
}
