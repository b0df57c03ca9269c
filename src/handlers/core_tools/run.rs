//! Runs a core tool.

use super::arguments::Arguments;
use super::definitions::describe_core_tool;
use super::{enable, search};
use crate::handlers::core_names::Core;
use crate::handlers::definitions::definition;
use crate::handlers::plan::{Done, Step};
use crate::handlers::planner::Planner;
use crate::handlers::resolve::resolve;
use crate::handlers::status::status_tool;
use crate::handlers::tool_call::{self, ToolCall, as_object};
use crate::handlers::view::View;
use crate::protocol::json::{self, Object};
use crate::protocol::result;
use crate::tenant::ORG_KEY;
use crate::{secrets, text};

pub fn run(planner: &mut Planner, core: Core, arguments: Option<&str>) -> Step {
    let arguments = as_object(arguments).ok_or("The arguments must be a JSON object.")?;
    let arguments = Arguments(Object::parse(&arguments).unwrap_or_default());
    Ok(Done::Result(match core {
        Core::Call | Core::CallRead => return call_indirectly(planner, core, &arguments),
        Core::Describe => return describe(planner, &arguments),
        Core::ReadResult => read_result(planner.view, &arguments)?,
        Core::Status => result::text(&status_tool(planner)?),
        Core::Search => result::text(&search::search(planner, &arguments)?),
        Core::LoadToolset => result::text(&enable::load_toolset(planner, &arguments)?),
    }))
}

fn call_indirectly(planner: &mut Planner, core: Core, arguments: &Arguments) -> Step {
    let name = arguments.tool_name()?;
    if planner.view.core.callable(&name).is_some() {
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
    tool_call::call(planner, call)
}

fn describe(planner: &mut Planner, arguments: &Arguments) -> Step {
    let (view, name) = (planner.view, arguments.tool_name()?);
    if let Some(definition) = describe_core_tool(view, &name) {
        return Ok(Done::Result(result::text(&definition)));
    }
    let target = resolve(planner, &name, true)?;
    planner.wake(target.copies[0].source);
    let source = view.catalog.source(target.copies[0].source);
    let mut blocks =
        vec![result::text_block(&json::readable(&definition(view, &target.name, &target.copies).to_json()))];
    if let Some(instructions) = &source.instructions {
        blocks.push(result::text_block(
            &secrets::known().mask(&format!("Instructions of {}:\n{instructions}", source.name)),
        ));
    }
    Ok(Done::Result(result::from_blocks(blocks, false)))
}

fn read_result(view: View, arguments: &Arguments) -> Result<String, String> {
    arguments.allow_only(&["id", "offset", "find"])?;
    let id = arguments.text(&["id"])?.ok_or("Give the \"id\" that the cut result named.")?;
    let (offset, find) = (arguments.count("offset")?.unwrap_or(0), arguments.text(&["find"])?);
    view.memory.results.read(
        &id,
        offset,
        find.as_deref(),
        view.settings.max_result_chars.unwrap_or(usize::MAX),
    )
}
