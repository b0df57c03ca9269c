//! The bridge's own tools.

mod arguments;
mod definitions;
mod names;
mod search;
mod status;

use arguments::{Arguments, texts};
use names::Core;
pub use names::CoreTools;
pub use status::Status;

use super::Bridge;
use super::dispatch::{Done, Halt, Request, Step};
use super::tool_call::{ToolCall, as_object};
use crate::catalog::Entry;
use crate::protocol::json::{self, Object};
use crate::protocol::result;
use crate::tenant::ORG_KEY;
use crate::{secrets, text};

impl Bridge {
    pub(super) fn run_core_tool(&mut self, request: &Request, core: Core, arguments: Option<&str>) -> Step {
        let arguments = as_object(arguments).ok_or("The arguments must be a JSON object.")?;
        let arguments = Arguments(Object::parse(&arguments).unwrap_or_default());
        let text = match core {
            Core::Call | Core::CallRead => return self.call_indirectly(request, core, &arguments),
            Core::Describe => return self.describe(request, &arguments),
            Core::ReadResult => return self.read_result(&arguments),
            Core::Status => self.status_tool(request)?,
            Core::Search => self.search(request, &arguments)?,
            Core::LoadToolset => self.load_toolset(request, &arguments)?,
        };
        Ok(Done::Result(result::text(&text)))
    }

    fn call_indirectly(&mut self, request: &Request, core: Core, arguments: &Arguments) -> Step {
        let name = arguments.tool_name()?;
        if self.core.callable(&name).is_some() {
            return Err(format!("{name} is one of the bridge's own tools. Call it directly.").into());
        }
        let mut call = ToolCall {
            name: &name,
            is_indirect: true,
            must_be_read_only: core == Core::CallRead,
            ..ToolCall::default()
        };
        for (key, raw) in arguments.0.iter() {
            match &*key {
                "name" | "tool" if raw == "null" || json::string(raw).is_some_and(|given| given == name) => {}
                "arguments" if call.arguments.is_none() => call.arguments = Some(raw),
                ORG_KEY => call.org_keys.push(raw),
                _ => call.strays.push(json::quote(&text::shorten(&key, 80))),
            }
        }
        self.call_tool(request, call)
    }

    fn describe(&mut self, request: &Request, arguments: &Arguments) -> Step {
        let name = arguments.tool_name()?;
        if let Some(definition) = self.describe_core_tool(&name) {
            return Ok(Done::Result(result::text(&definition)));
        }
        let target = self.resolve(request, &name)?;
        let source = &self.catalog.sources[target.copies[0].source];
        let instructions = source
            .instructions
            .as_ref()
            .map(|text| secrets::mask(&format!("Instructions of {}:\n{text}", source.name)).into_owned());
        let texts = [json::readable(&self.definition(&target.name, &target.copies).to_json())]
            .into_iter()
            .chain(instructions);
        Ok(Done::Result(result::from_blocks(texts.map(|text| result::text_block(&text)), false)))
    }

    fn read_result(&self, arguments: &Arguments) -> Step {
        arguments.allow_only(&["id", "offset", "find"])?;
        let id = arguments.text(&["id"])?.ok_or("Give the \"id\" that the cut result named.")?;
        let (offset, find) = (arguments.count("offset")?.unwrap_or(0), arguments.text(&["find"])?);
        Ok(Done::Result(self.overflow.read(
            &id,
            offset,
            find.as_deref(),
            self.settings.max_result_chars.unwrap_or(usize::MAX),
        )?))
    }

    fn load_toolset(&mut self, request: &Request, arguments: &Arguments) -> Result<String, Halt> {
        let toolsets = &self.settings.toolsets;
        let choices = || {
            if toolsets.is_empty() {
                "none".into()
            } else {
                text::list(toolsets.iter().map(|(name, _)| name), 50)
            }
        };
        let patterns = match (arguments.text(&["name"])?, arguments.raw(&["tools"]).map(texts)) {
            (None, Some(Some(patterns))) => patterns,
            (Some(name), None) => match toolsets.iter().find(|(known, _)| *known == name) {
                Some((_, patterns)) => patterns.clone(),
                None => {
                    return Err(format!(
                        "There is no toolset {:?}. Toolsets: {}.",
                        text::shorten(&name, 80),
                        choices()
                    )
                    .into());
                }
            },
            _ => {
                return Err(format!(
                    "Give either \"tools\", a list of names or patterns, or \"name\", a toolset ({}).",
                    choices()
                )
                .into());
            }
        };
        self.await_catalogs(request)?;
        let matching: Vec<_> =
            self.catalog.entries().iter().filter(|entry| self.catalog.matches(&patterns, entry)).collect();
        if matching.is_empty() {
            return Err("No tool matches. Patterns are matched against full names such as SERVER__tool, and know only *.".into());
        }
        let report = Object::new().with("loaded", json::strings(matching.iter().map(|entry| &entry.name)));
        let definitions = self.definitions_for(request, &matching);
        Ok(self.enable(report, patterns, definitions).to_json())
    }

    /// A 2026-07-28 client's list may not change as a side effect, so it gets the definitions instead.
    fn definitions_for(&self, request: &Request, entries: &[&Entry]) -> Option<String> {
        request.asker.is_modern.then(|| {
            json::array(entries.iter().map(|entry| self.definition(&entry.name, &entry.copies).to_json()))
        })
    }

    fn enable<'a>(
        &mut self,
        report: Object<'a>,
        patterns: Vec<String>,
        definitions: Option<String>,
    ) -> Object<'a> {
        if let Some(definitions) = definitions {
            return report.with("definitions", definitions);
        }
        let loaded = &mut self.tool_list.loaded;
        loaded.extend(patterns);
        loaded.sort_unstable();
        loaded.dedup();
        self.announce_tools_if_changed();
        report
    }
}
