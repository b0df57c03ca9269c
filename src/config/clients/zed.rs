//! Zed's `settings.json`.

use super::rules::{self, Rule};
use super::{Translation, members};
use crate::pattern::matches;
use crate::protocol::json::Object;

pub fn translate(file: &mut Translation) -> Result<(), String> {
    let top = file.top.clone();
    file.entry_at = &["context_servers"];
    file.add_servers("context_servers", top.get("context_servers"))?;
    let agent = top.object("agent").or(top.object("assistant")).unwrap_or_default();
    file.edit(|name, server| {
        // Older releases have `path`, `args` and `env` inside `command`.
        if let Some(command) = server.get("command").and_then(members) {
            server.remove("command");
            for (key, raw) in command.iter() {
                server.push(if key == "path" { "command" } else { &key }, raw.to_owned());
            }
        }
        for (key, raw) in std::mem::take(server).iter() {
            if raw != "null" && !matches!(&*key, "settings" | "remote") {
                server.push(&key, raw.to_owned());
            }
        }
        rules::apply(server, ":", &tool_rules(&agent, name));
    });
    file.leave_out_stubs("it belongs to a Zed extension, which only Zed can start");
    if agent.get("profiles").or(agent.get("tool_permissions")).is_some() {
        file.notes.push(
            "Permissions: tools that the default profile or `tool_permissions` turn off stay off. Other \
             profiles and rules are not carried over, and a profile may need the bridge's tools turned on."
                .to_owned(),
        );
    }
    file.drop_settings(&["proxy"]);
    Ok(())
}

/// The rules for one server, with a colon before each tool's name.
fn tool_rules(agent: &Object, server: &str) -> Vec<Rule> {
    let mut rules = Vec::new();
    let name = agent.string("default_profile").unwrap_or("write".into());
    if let Some(profile) = agent.object("profiles").as_ref().and_then(|profiles| profiles.object(&name)) {
        let allows = profile.get("enable_all_context_servers").map_or(name == "write", |all| all == "true");
        rules.push(Rule { pattern: "*".to_owned(), allows });
        let servers = profile.object("context_servers").unwrap_or_default();
        for (tool, on) in
            servers.object(server).unwrap_or_default().object("tools").unwrap_or_default().iter()
        {
            rules.push(Rule { pattern: format!(":{tool}"), allows: on == "true" });
        }
    }
    let permissions = agent.object("tool_permissions").unwrap_or_default();
    let is_denied = |rule: &Object| rule.get("default").or(permissions.get("default")) == Some(r#""deny""#);
    let mut exceptions = vec![Rule::deny("*")];
    for (tool, raw) in permissions.object("tools").unwrap_or_default().iter() {
        let Some(tool) = tool.strip_prefix("mcp:").and_then(|rest| rest.strip_prefix(server)) else {
            continue;
        };
        if is_denied(&Object::parse(raw).unwrap_or_default()) {
            rules.push(Rule::deny(tool));
        } else if rules.iter().rfind(|rule| matches(&rule.pattern, tool)).is_none_or(|rule| rule.allows) {
            exceptions.push(Rule { pattern: tool.to_owned(), allows: true });
        }
    }
    if is_denied(&Object::new()) {
        return exceptions;
    }
    rules
}
