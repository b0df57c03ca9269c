//! How the core tools are listed. Every byte here is in the model's context on every turn.

use crate::handlers::core_names::{Core, Name};
use crate::handlers::directory::directory;
use crate::handlers::view::View;
use crate::handlers::{apps, warnings};
use crate::protocol::envelope;
use crate::protocol::json::{self, Object};
use crate::protocol::keys::ALWAYS_LOAD;
use crate::tenant::{ORG_KEY, Text};
use crate::{secrets, text};

const MAX_WARNINGS_SHOWN: usize = 40;
const STRING: &str = r#"{"type":"string"}"#;
const STRINGS: &str = r#"{"anyOf":[{"type":"string"},{"type":"array","items":{"type":"string"}}]}"#;
const SELECT: &str = r#"{"type":"array","items":{"type":"string"},"description":"Return only these paths of a JSON result, like data.list[].id"}"#;
const KEEP: &str = r#"{"type":"boolean","description":"Return only an id and an outline"}"#;
const INTEGER: &str = r#"{"type":"integer"}"#;

pub fn listed_definitions(view: View, has_search: bool, has_read_call: bool) -> Vec<String> {
    let (settings, is_funnel) = (view.settings, view.settings.funnel);
    let is_listed = |known: &&Name| match known.core {
        Core::Status => !is_funnel || !warnings::all(view).is_empty() || warnings::is_any_backend_down(view),
        _ if settings.unusable.is_some() => false,
        Core::Search | Core::Describe | Core::Call => {
            known.is_funnels == is_funnel && (is_funnel || has_search)
        }
        Core::CallRead => !is_funnel && has_read_call,
        Core::LoadToolset => is_funnel || !settings.toolsets.is_empty(),
        Core::ReadResult => settings.max_result_chars.is_some(),
    };
    let listed = view
        .core
        .chosen
        .clone()
        .unwrap_or_else(|| view.core.names.iter().filter(is_listed).copied().collect());
    let marked = |known| {
        let mut definition = definition(view, known);
        envelope::set_meta(&mut definition, ALWAYS_LOAD, Some("true"));
        apps::keep_from_apps(view, &mut definition);
        definition.to_json()
    };
    listed.into_iter().map(marked).collect()
}

pub fn describe_core_tool(view: View, name: &str) -> Option<String> {
    view.core.callable(name)?;
    view.core.names.iter().find(|known| known.name == name).map(|&known| definition(view, known).to_json())
}

fn definition(view: View, Name { name, core, is_funnels }: Name) -> Object<'static> {
    let tool_key = if is_funnels { "tool" } else { "name" };
    let (description, properties, required): (String, Vec<(&str, &str)>, Option<&str>) = match core {
        Core::Status => (status_description(view), vec![], None),
        Core::Search if is_funnels => {
            let words = r#"{"description":"Keywords, or {\"and\":[…]} or {\"or\":[…]}","anyOf":[{"type":"string"},{"type":"object","additionalProperties":true}]}"#;
            let enable = r#"{"type":"boolean","description":"Also list the tools found"}"#;
            (
                search_description(view),
                vec![("words", words), ("enable", enable), ("system", STRING), ("offset", INTEGER)],
                None,
            )
        }
        Core::Search => {
            let limit = r#"{"type":"integer","default":5,"maximum":10}"#;
            (
                search_description(view),
                vec![("query", STRING), ("system", STRING), ("limit", limit), ("offset", INTEGER)],
                None,
            )
        }
        Core::Describe => (
            "Get the full definition of a tool, or of a list of tools.".into(),
            vec![(tool_key, STRINGS)],
            Some(tool_key),
        ),
        Core::Call | Core::CallRead => {
            let arguments = r#"{"type":"object","additionalProperties":true}"#;
            let mut properties =
                vec![(tool_key, STRING), ("arguments", arguments), ("select", SELECT), ("keep", KEEP)];
            properties.extend(view.tenants.map(|_| (ORG_KEY, STRINGS)));
            (call_description(view, core), properties, Some(tool_key))
        }
        Core::LoadToolset => {
            let names = text::list(view.settings.toolsets.iter().map(|(name, _)| name), 50);
            let toolsets =
                if names.is_empty() { names } else { format!(", or those of the toolset `name`: {names}") };
            let properties =
                vec![("name", STRING), ("tools", r#"{"type":"array","items":{"type":"string"}}"#)];
            (
                format!("Add to your tool list the `tools` given by name or * pattern{toolsets}."),
                properties,
                None,
            )
        }
        Core::ReadResult => {
            let description = "Read a cut or kept result from `offset`, `find` text in it, or `select` from it. Runs nothing again.";
            let properties = vec![
                ("id", STRING),
                ("offset", INTEGER),
                ("find", STRING),
                ("select", SELECT),
                ("keep", KEEP),
            ];
            (description.into(), properties, Some("id"))
        }
    };
    let properties = properties.into_iter().fold(Object::new(), |all, (key, schema)| all.with(key, schema));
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
    definition
}

/// Most clients hide stderr, so this is where a user sees what is wrong with the config.
fn status_description(view: View) -> String {
    let mut description = match view.tenants {
        Some(tenants) => tenants.say(Text::StatusDescription),
        None => "Show each backend's state and last error.".into(),
    };
    let warnings = warnings::all(view);
    let mut add_line = |line: String| description.extend(["\n", &view.language().translate(&line)]);
    for warning in warnings.iter().take(MAX_WARNINGS_SHOWN) {
        add_line(format!("Warning: {warning}"));
    }
    if warnings.len() > MAX_WARNINGS_SHOWN {
        add_line(format!("Call this tool for {} more warnings.", warnings.len() - MAX_WARNINGS_SHOWN));
    }
    secrets::mask(&description).into_owned()
}

fn call_description(view: View, core: Core) -> String {
    if let Some(call) =
        view.core.name_of(Core::Call).filter(|_| core == Core::CallRead && view.core.chosen.is_none())
    {
        return format!("The same as {call}, for tools marked readOnly. Prefer it for those.");
    }
    let which = if core == Core::Call { "any" } else { "a read-only" };
    let mut description = format!(
        r#"Call {which} tool by its full name. To hand a result unchanged to another tool, call with `keep`, then give {{"$result":"r1"}} (optionally with "select") as an argument's value."#
    );
    if let Some(read) = view.core.name_of(Core::ReadResult) {
        description += &format!(" This also runs {read}(id, offset?, find?, select?) on a kept result.");
    }
    if view.tenants.is_some() {
        description += " A list as orgKey calls each of them.";
    }
    description
}

fn search_description(view: View) -> String {
    let describe = view.core.name_of(Core::Describe).map(|name| format!("; {name} has what … leaves out"));
    let call = view.core.name_of(Core::Call).map(|name| format!(", enough for {name}"));
    format!(
        "Find tools by keywords. Hits have typed params{}{}. `more` names further tools. `system` alone names all of one backend's. Backends: {}",
        call.unwrap_or_default(),
        describe.unwrap_or_default(),
        directory(view, 0)
    )
}
