//! The describe tool.

use super::arguments::{Arguments, texts};
use super::definitions::describe_core_tool;
use crate::catalog::Target;
use crate::handlers::definitions::definition;
use crate::handlers::plan::{Effect, Halt};
use crate::handlers::planner::Planner;
use crate::handlers::resolve::resolve;
use crate::handlers::view::View;
use crate::hash::hash;
use crate::protocol::{json, result, schema};
use crate::secrets;

const MAX_NAMES: usize = 20;

/// One block for each name, then the instructions of their servers that have not been given yet.
pub fn describe(planner: &mut Planner, arguments: &Arguments) -> Result<String, Halt> {
    let view = planner.view;
    let names = arguments.raw(&["name", "tool"]).and_then(texts);
    let names = names
        .filter(|names| (1..=MAX_NAMES).contains(&names.len()))
        .ok_or(format!("Give the tool's full name as \"name\", or a list of up to {MAX_NAMES}."))?;
    // A request waits only once for backends that are loading.
    if names.len() > 1 {
        planner.await_catalogs(view.startup_ends())?;
    }
    let (mut texts, mut sources, mut unknown) = (Vec::new(), Vec::new(), 0);
    for name in &names {
        if let Some(definition) = describe_core_tool(view, name) {
            texts.push(definition);
            continue;
        }
        match resolve(planner, name, true) {
            Ok(target) => {
                texts.push(lean_definition(view, &target));
                let source = target.copies[0].source;
                sources.extend((!sources.contains(&source)).then_some(source));
            }
            Err(Halt::Refuse(text)) => {
                texts.push(secrets::mask(&text).into_owned());
                unknown += 1;
            }
            Err(halt) => return Err(halt),
        }
    }
    for id in sources {
        planner.wake(id);
        let source = view.catalog.source(id);
        let Some(instructions) = &source.instructions else { continue };
        let text = format!("Instructions of {}:\n{instructions}", source.name);
        if !view.memory.instructions.contains(&hash(&text)) {
            planner.effects.push(Effect::GaveInstructions(hash(&text)));
            texts.push(secrets::known().mask(&text).into_owned());
        }
    }
    Ok(result::from_blocks(texts.iter().map(|text| result::text_block(text)), unknown == names.len()))
}

fn lean_definition(view: View, target: &Target) -> String {
    let mut definition = definition(view, &target.name, &target.copies);
    for key in ["inputSchema", "outputSchema"] {
        if let Some(lean) = definition.get(key).and_then(schema::without_unused_definitions) {
            definition.set(key, lean);
        }
    }
    json::readable(&definition.to_json())
}
