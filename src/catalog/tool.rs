//! One tool's definition, with what the bridge needs from it found in one scan.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use super::policy::Access;
use crate::protocol::json;
use crate::protocol::schema::{self, Parameters};
use crate::protocol::walk::{take_members, take_value, whole};

pub struct Tool {
    pub raw: Box<str>,
    /// As its backend names it.
    pub name: Box<str>,
    pub read_only: bool,
    pub access: Access,
    /// With spaces between them, for the index.
    pub(super) parameter_names: Box<str>,
    /// The arguments that `toolOverrides` forces on it, in a form for comparing.
    pub(super) fixed: Box<str>,
    schema: Option<Range<usize>>,
    description: Option<Range<usize>>,
    structure: OnceLock<Box<str>>,
}

impl Tool {
    /// `None` without a name.
    pub(super) fn parse(raw: Box<str>) -> Option<Tool> {
        let (mut name, mut description, mut schema) = (None, None, None);
        let (mut parameter_names, mut read_only) = (String::new(), false);
        whole(&raw, |rest| {
            take_members(rest, |key, rest| match &*key {
                "name" => Some(*name.insert(take_value(rest)?)),
                "description" => Some(*description.insert(take_value(rest)?)),
                "inputSchema" => {
                    let (whole, parameters) = Parameters::take(rest)?;
                    parameter_names = parameters.declared.join(" ");
                    Some(*schema.insert(whole))
                }
                "annotations" => take_value(rest)
                    .inspect(|hints| read_only = json::pointer(hints, "/readOnlyHint") == Some("true")),
                _ => take_value(rest),
            })
        })?;
        let [schema, description] = [schema, description].map(|part| part.map(|part| json::span(&raw, part)));
        Some(Tool {
            name: json::string(name?).filter(|name| !name.is_empty())?.into(),
            raw,
            read_only,
            access: Access::Unreachable,
            parameter_names: parameter_names.into(),
            fixed: Box::default(),
            schema,
            description,
            structure: OnceLock::new(),
        })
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

    pub fn takes_same_arguments(&self, other: &Tool) -> bool {
        self.fixed == other.fixed
            && (self.schema() == other.schema() || self.structure() == other.structure())
    }

    fn structure(&self) -> &str {
        self.structure.get_or_init(|| schema::structure(self.schema()).into())
    }
}
