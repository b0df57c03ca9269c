//! What `initialize` and `server/discover` say. It waits for no backend.

use super::core_names::Core;
use super::directory::{self, directory};
use super::view::View;
use crate::catalog::{Role, Source};
use crate::config::ToolMode;
use crate::protocol::json::Object;
use crate::protocol::keys::TASKS_EXTENSION;
use crate::protocol::revision::Revision;
use crate::secrets;

/// Claude Code drops the rest.
const MAX_INSTRUCTION_BYTES: usize = 2_048;
/// Less of a server's instructions than this says nothing.
const MIN_EXCERPT_BYTES: usize = 200;

pub fn greeting(view: View, revision: Revision) -> Object<'static> {
    let mut capabilities = Object::new().with("tools", r#"{"listChanged":true}"#);
    if view.catalog.sources().iter().any(|source| matches!(source.role, Role::Server)) {
        capabilities = capabilities
            .with("resources", r#"{"subscribe":true,"listChanged":true}"#)
            .with("prompts", r#"{"listChanged":true}"#)
            .with("completions", "{}")
            .with("logging", "{}");
        if revision == Revision::LEGACY {
            capabilities.push("tasks", r#"{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}"#);
        } else if revision.is_modern() {
            capabilities.push("extensions", Object::new().with(TASKS_EXTENSION, "{}").to_json());
        }
    }
    let greeting = Object::new().with("capabilities", capabilities.to_json());
    match instructions(view) {
        Some(text) => greeting.with_string("instructions", &text),
        None => greeting,
    }
}

fn instructions(view: View) -> Option<String> {
    let backends = Some(directory(view, 0)).filter(|backends| !backends.is_empty())?;
    let mut text = format!("This server gives you the tools of these backends: {backends}.");
    if view.catalog.sources().iter().any(|source| source.route().is_none()) {
        text += " A server's tools are named SERVER__tool.";
    }
    let (core, policy) = (view.core, view.catalog.policy());
    let lists_all =
        view.settings.tool_mode == ToolMode::Flat && !view.settings.funnel && policy.expose.is_none();
    if let (false, Some(search), Some(call)) =
        (lists_all, core.name_of(Core::Search), core.name_of(Core::Call))
    {
        text += &format!(
            " If {search} is among your tools, it finds those that are not listed, and {call} runs them"
        );
        if let Some(read) = core.name_of(Core::CallRead).filter(|_| !view.settings.funnel) {
            text += &format!("; for a hit marked readOnly, use {read}");
        }
        text += ".";
    }
    add_own_instructions(view, &mut text);
    Some(text)
}

/// The servers' own instructions that are known already. The short ones go first, and leave their room to
/// the others. Describing a tool gives its server's whole.
fn add_own_instructions(view: View, text: &mut String) {
    let servers = view
        .catalog
        .sources()
        .iter()
        .filter(|source| source.route().is_none() && directory::is_worth_naming(view, source));
    let section = |source: &Source| {
        let own = secrets::known().mask(source.instructions.as_ref()?.trim()).into_owned();
        (!own.is_empty()).then(|| format!("\n\n# {}\n{own}", source.name))
    };
    let mut sections: Vec<String> = servers.filter_map(section).collect();
    sections.sort_by_key(String::len);
    for (place, section) in sections.iter().enumerate() {
        let room = MAX_INSTRUCTION_BYTES.saturating_sub(text.len());
        let share = (room / (sections.len() - place)).max(MIN_EXCERPT_BYTES).min(room);
        if section.len() <= share {
            *text += section;
        } else if share >= MIN_EXCERPT_BYTES {
            text.extend([&section[..section.floor_char_boundary(share - '…'.len_utf8())], "…"]);
        }
    }
}
