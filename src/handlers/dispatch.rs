//! Each request to its handler.

use super::plan::{Done, Effect, Halt, Plan, Request, Step};
use super::planner::{Planner, required};
use super::tool_call::{self, ToolCall};
use super::view::View;
use super::{core_tools, prompts, resources, tasks, tool_list};
use crate::protocol::message::{METHOD_NOT_FOUND, Reply};
use crate::protocol::{List, Severity};
use crate::text;

pub fn plan(view: View, request: &Request) -> Plan {
    let mut planner = Planner { view, request, effects: Vec::new(), audit: None };
    Plan { step: step(&mut planner), effects: planner.effects, audit: planner.audit }
}

fn step(planner: &mut Planner) -> Step {
    let message = &planner.request.message;
    let params = message.body();
    match message.method() {
        "tools/list" => tool_list::list(planner),
        "tools/call" => {
            let (name, arguments) = (required(&params, "name")?, params.get("arguments"));
            match planner.view.core.callable(&name) {
                Some(core) => core_tools::run(planner, core, arguments),
                None => tool_call::call(planner, ToolCall { name: &name, arguments, ..ToolCall::default() }),
            }
        }
        "prompts/list" => resources::list(planner, List::Prompts),
        "resources/list" => resources::list(planner, List::Resources),
        "resources/templates/list" => resources::list(planner, List::Templates),
        "prompts/get" => prompts::get(planner, params),
        "completion/complete" => prompts::complete(planner, params),
        "resources/read" => resources::read(planner, params),
        "resources/subscribe" => resources::subscribe(planner, params),
        "resources/unsubscribe" => resources::unsubscribe(planner, params),
        "subscriptions/listen" => resources::listen(planner, &params),
        "tasks/list" if !planner.request.is_modern() => Ok(tasks::list(planner.view)),
        "tasks/result" if !planner.request.is_modern() => tasks::forward(planner, "tasks/result", params),
        "tasks/update" if planner.request.is_modern() => tasks::forward(planner, "tasks/update", params),
        "tasks/get" => tasks::forward(planner, "tasks/get", params),
        "tasks/cancel" => tasks::forward(planner, "tasks/cancel", params),
        "logging/setLevel" => {
            let level = Severity::of(&params, "level")
                .ok_or(format!("level must be one of {}", Severity::NAMES.join(", ")))?;
            planner.effects.push(Effect::SetLogLevel(level));
            Ok(Done::Result("{}".into()))
        }
        method => {
            let text = format!("Method not found: {}", text::shorten(method, 100));
            Err(Halt::Error(Reply::error(METHOD_NOT_FOUND, &text)))
        }
    }
}
