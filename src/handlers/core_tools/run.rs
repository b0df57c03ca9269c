//! Runs a core tool.

use super::arguments::Arguments;
use super::{describe, enable, search};
use crate::handlers::core_names::Core;
use crate::handlers::plan::{Done, Step};
use crate::handlers::planner::Planner;
use crate::handlers::shaping::{present, select_kept};
use crate::handlers::status::status_tool;
use crate::handlers::tool_call::{self, ToolCall, as_object};
use crate::memory::Content;
use crate::protocol::json::{self, Object};
use crate::protocol::result;
use crate::tenant::ORG_KEY;
use crate::text;

/// What `read_result` gives at a time, without `maxResultChars`.
const PAGE_CHARS: usize = 20_000;
const NOT_AN_OBJECT: &str = "The arguments must be a JSON object.";

pub fn run(planner: &mut Planner, core: Core, arguments: Option<&str>) -> Step {
    let arguments = as_object(arguments).ok_or(NOT_AN_OBJECT)?;
    let arguments = Arguments(Object::parse(&arguments).unwrap_or_default());
    Ok(Done::Result(match core {
        Core::Call | Core::CallRead => return call_indirectly(planner, core, &arguments),
        Core::Describe => describe::describe(planner, &arguments)?,
        Core::ReadResult => read_result(planner, &arguments)?,
        Core::Status => result::text(&status_tool(planner)?),
        Core::Search => result::text(&search::search(planner, &arguments)?),
        Core::LoadToolset => result::text(&enable::load_toolset(planner, &arguments)?),
    }))
}

fn call_indirectly(planner: &mut Planner, core: Core, arguments: &Arguments) -> Step {
    let name = arguments.tool_name()?;
    match planner.view.core.callable(&name) {
        Some(Core::ReadResult) => return read_indirectly(planner, arguments),
        Some(_) => return Err(format!("{name} is one of the bridge's own tools. Call it directly.").into()),
        None => {}
    }
    let mut call = ToolCall {
        name: &name,
        outer: Some(&arguments.0),
        must_be_read_only: core == Core::CallRead,
        shaping: arguments.shaping().map_err(|problem| problem + " Nothing was run.")?,
        ..ToolCall::default()
    };
    call.shaping.id = planner.request.result_id.clone();
    for (key, raw) in arguments.0.iter() {
        match &*key {
            "name" | "tool" if raw == "null" || json::string(raw).is_some_and(|given| given == name) => {}
            "select" | "keep" => {}
            "arguments" if call.arguments.is_none() => call.arguments = Some(raw),
            ORG_KEY => call.org_keys.push(raw),
            _ => call.strays.push(json::quote(&text::shorten(&key, 80))),
        }
    }
    tool_call::call(planner, call)
}

/// `select` and `keep` mean the same beside the arguments as among them.
fn read_indirectly(planner: &mut Planner, outer: &Arguments) -> Step {
    outer.allow_only(&["name", "tool", "arguments", "select", "keep"])?;
    let inner = as_object(outer.0.get("arguments")).ok_or(NOT_AN_OBJECT)?;
    let mut arguments = Object::parse(&inner).unwrap_or_default();
    for key in ["select", "keep"] {
        if let Some(raw) = outer.raw(&[key]) {
            arguments.set(key, raw);
        }
    }
    Ok(Done::Result(read_result(planner, &Arguments(arguments))?))
}

fn read_result(planner: &mut Planner, arguments: &Arguments) -> Result<String, String> {
    let view = planner.view;
    arguments.allow_only(&["id", "offset", "find", "select", "keep"])?;
    let id = arguments.text(&["id"])?.ok_or("Give the \"id\" of the kept result.")?;
    let offset = arguments.count("offset")?.unwrap_or(0);
    let find = arguments.text(&["find"])?.filter(|find| !find.is_empty());
    let (kept, shaping) = (view.memory.results.get(&id)?, arguments.shaping()?);
    let max_chars = view.settings.max_result_chars.unwrap_or(PAGE_CHARS);
    match &shaping.select {
        None if shaping.keep => Ok(result::text(&kept.content.outline())),
        None => kept.read(offset, find.as_deref(), max_chars),
        Some(_) if offset > 0 || find.is_some() => Err("select goes with neither offset nor find.".into()),
        Some(selection) => {
            let content = Content::from_json(select_kept(view, kept, selection)?);
            Ok(result::from_blocks(present(view, content, &shaping, max_chars, &mut planner.effects), false))
        }
    }
}
