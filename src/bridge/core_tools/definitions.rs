//! How the core tools are listed. Every byte here is in the model's context on every turn.

use super::Bridge;
use super::names::{Core, Name};
use crate::catalog::Source;
use crate::catalog::policy::Access;
use crate::protocol::json::{self, Object};
use crate::tenant::{ORG_KEY, Text};
use crate::{secrets, text};

const MOST_DIRECTORY_BYTES: usize = 1_500;
const MOST_WARNINGS_SHOWN: usize = 40;
const STRING: &str = r#"{"type":"string"}"#;
const INTEGER: &str = r#"{"type":"integer"}"#;

impl Bridge {
    pub(in crate::bridge) fn core_definitions(&self, needs_search: bool) -> Vec<String> {
        let is_funnel = self.settings.funnel;
        let is_listed = |known: &Name| match known.core {
            Core::Status => !is_funnel || self.has_something_to_report(),
            _ if self.settings.unusable.is_some() => false,
            Core::Search | Core::Describe | Core::Call => {
                known.is_funnels == is_funnel && (is_funnel || needs_search)
            }
            Core::CallRead => false,
            Core::LoadToolset => is_funnel || !self.settings.toolsets.is_empty(),
            Core::ReadResult => self.settings.max_result_chars.is_some(),
        };
        let listed = self
            .core
            .chosen
            .clone()
            .unwrap_or_else(|| self.core.names.iter().copied().filter(is_listed).collect());
        listed.into_iter().map(|known| self.core_definition(known)).collect()
    }

    pub(super) fn describe_core_tool(&self, name: &str) -> Option<String> {
        self.core.callable(name)?;
        self.core.names.iter().find(|known| known.name == name).map(|&known| self.core_definition(known))
    }

    fn has_something_to_report(&self) -> bool {
        !self.warnings().is_empty() || self.is_any_backend_down()
    }

    fn core_definition(&self, Name { name, core, is_funnels }: Name) -> String {
        let tool_key = if is_funnels { "tool" } else { "name" };
        let (description, mut properties, required): (String, Vec<(&str, &str)>, Option<&str>) = match core {
            Core::Status => (self.status_description(), vec![], None),
            Core::Search if is_funnels => {
                let words = r#"{"description":"Keywords, or {\"and\":[…]} or {\"or\":[…]}","anyOf":[{"type":"string"},{"type":"object","additionalProperties":true}]}"#;
                let enable = r#"{"type":"boolean","description":"Also list the tools found"}"#;
                (
                    self.search_description(),
                    vec![("words", words), ("enable", enable), ("system", STRING), ("offset", INTEGER)],
                    None,
                )
            }
            Core::Search => {
                let limit = r#"{"type":"integer","default":5,"maximum":10}"#;
                (
                    self.search_description(),
                    vec![("query", STRING), ("system", STRING), ("limit", limit), ("offset", INTEGER)],
                    None,
                )
            }
            Core::Describe => (
                "Get a tool's full definition and input schema.".into(),
                vec![(tool_key, STRING)],
                Some(tool_key),
            ),
            Core::Call | Core::CallRead => {
                let which = if core == Core::Call { "any" } else { "a read-only" };
                let properties = vec![
                    (tool_key, STRING),
                    ("arguments", r#"{"type":"object","additionalProperties":true}"#),
                ];
                (
                    format!("Call {which} tool by its full name, with arguments as its schema says."),
                    properties,
                    Some(tool_key),
                )
            }
            Core::LoadToolset => {
                let names = text::list(self.settings.toolsets.iter().map(|(name, _)| name), 50);
                let toolsets = if names.is_empty() {
                    names
                } else {
                    format!(", or those of the toolset `name`: {names}")
                };
                let properties =
                    vec![("name", STRING), ("tools", r#"{"type":"array","items":{"type":"string"}}"#)];
                (
                    format!("Add to your tool list the `tools` given by name or * pattern{toolsets}."),
                    properties,
                    None,
                )
            }
            Core::ReadResult => {
                let description = "Read more of a result that was cut, from `offset`, or `find` text in it. Runs nothing again.";
                (description.into(), vec![("id", STRING), ("offset", INTEGER), ("find", STRING)], Some("id"))
            }
        };
        if matches!(core, Core::Call | Core::CallRead) && self.tenants.is_some() {
            properties.push((ORG_KEY, STRING));
        }
        let properties =
            properties.into_iter().fold(Object::new(), |all, (key, schema)| all.with(key, schema));
        let mut schema = Object::new().with_string("type", "object").with("properties", properties.to_json());
        if required.is_some() {
            schema.set("required", json::strings(required));
        }
        let mut definition = Object::new()
            .with_string("name", name)
            .with_string("description", &description)
            .with("inputSchema", schema.to_json());
        if core != Core::Call {
            definition.set("annotations", r#"{"readOnlyHint":true}"#);
        }
        definition.to_json()
    }

    /// Most clients hide stderr, so this is where a user sees what is wrong with the config.
    fn status_description(&self) -> String {
        let mut description = match &self.tenants {
            Some(tenants) => tenants.say(Text::StatusDescription),
            None => "Show each backend's state and last error.".into(),
        };
        let warnings = self.warnings();
        warnings
            .iter()
            .take(MOST_WARNINGS_SHOWN)
            .for_each(|warning| description += &format!("\nWarning: {warning}"));
        if warnings.len() > MOST_WARNINGS_SHOWN {
            description +=
                &format!("\nCall this tool for {} more warnings.", warnings.len() - MOST_WARNINGS_SHOWN);
        }
        secrets::mask(&description).into_owned()
    }

    fn search_description(&self) -> String {
        let next = match (self.core.name_of(Core::Describe), self.core.name_of(Core::Call)) {
            (Some(describe), Some(call)) => format!(", then use {describe} and {call}"),
            _ => String::new(),
        };
        format!(
            "Find tools by keywords{next}. `system` alone browses one backend. Backends: {}",
            self.directory(0)
        )
    }

    /// The backends from `offset` on, with as much about each as there is room for.
    pub(super) fn directory(&self, offset: usize) -> String {
        let is_worth_naming = |source: &&Source| {
            !source.has_catalog || source.tools.iter().any(|tool| tool.access != Access::Unreachable)
        };
        let sources: Vec<_> = self.catalog.sources.iter().filter(is_worth_naming).skip(offset).collect();
        let fitting = |lines: &mut dyn Iterator<Item = String>| {
            let mut bytes = 0;
            lines
                .take_while(|line| {
                    bytes += line.len() + 2;
                    bytes <= MOST_DIRECTORY_BYTES
                })
                .collect::<Vec<_>>()
        };
        for most_chars in [160, 70, 30] {
            let lines = fitting(&mut sources.iter().map(|source| match self.purpose(source) {
                purpose if purpose.is_empty() => source.name.clone(),
                purpose => {
                    format!("{} ({})", source.name, text::one_line(&text::shorten(&purpose, most_chars)))
                }
            }));
            if lines.len() == sources.len() {
                return lines.join("; ");
            }
        }
        let shown = fitting(&mut sources.iter().map(|source| source.name.clone())).len();
        let names = text::list(sources.iter().map(|source| &source.name), shown);
        if shown == sources.len() {
            names
        } else {
            format!("{names}; for those, search with only offset {}", offset + shown)
        }
    }

    /// What the config says a backend is for, or else some of its tools.
    fn purpose(&self, source: &Source) -> String {
        const EXAMPLES: usize = 3;
        if let Some(description) = &source.description {
            return description.clone();
        }
        let reachable = source.tools.iter().filter(|tool| tool.access != Access::Unreachable);
        let examples =
            reachable.step_by(source.reachable_count().div_ceil(EXAMPLES).max(1)).map(|tool| &*tool.name);
        let parts = [
            text::list(self.orgs_of(source).filter_map(|org| org.name.as_ref()), EXAMPLES),
            text::list(examples, EXAMPLES),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}
