//! Gemini CLI's `settings.json`.

use std::collections::BTreeSet;
use std::path::Path;

use super::rules::{self, Rule};
use super::translation::names;
use super::{Translation, literal};
use crate::config::environment::Variables;
use crate::config::expand::leading_name;
use crate::config::keys;
use crate::pattern;
use crate::protocol::json::Object;

/// Top-level keys that no other client's file has.
const OWN_KEYS: &str =
    "selectedAuthType general ui ide security coreTools contextFileName allowMCPServers excludeMCPServers";

pub fn is_settings(path: &Path, top: &Object) -> bool {
    let has_own_server_key = || {
        let servers = top.object("mcpServers").unwrap_or_default();
        let mut entries = servers.iter().filter_map(|(_, raw)| Object::parse(raw));
        entries.any(|server| server.get("httpUrl").or(server.get("trust")).is_some())
    };
    path.ends_with(".gemini/settings.json")
        || top.object("mcp").is_some_and(|mcp| mcp.get("allowed").or(mcp.get("excluded")).is_some())
        || top.get("mcpServers").is_some() && OWN_KEYS.split(' ').any(|key| top.get(key).is_some())
        || path.to_string_lossy().ends_with("settings.json")
            && !top.iter().any(|(key, _)| key != "mcpServers" && keys::TOP.knows(&key))
            && (top.get("excludeTools").is_some() || has_own_server_key())
}

pub fn translate(file: &mut Translation) -> Result<(), String> {
    apply_lists(file, &file.top.clone())?;
    let variables = &file.environment.variables;
    file.map_values(|key, text| brace_variables(text, key == "args", variables));
    let folder = file.folder();
    if folder.ends_with(".gemini") {
        file.anchor_cwd(folder.parent().filter(|above| Some(*above) != file.environment.home.as_deref()));
    }
    file.drop_settings(&["excludeTools"]);
    Ok(())
}

/// Turns off the servers and tools that these settings leave out.
pub fn apply_lists(file: &mut Translation, top: &Object) -> Result<(), String> {
    let mcp = top.object("mcp").unwrap_or_default();
    for allowed in [names(&mcp, "allowed")?, names(top, "allowMCPServers")?].into_iter().flatten() {
        file.disable(|name| !allowed.iter().any(|allowed| allowed == name));
        // Its sessions take an empty list for no limit, and `gemini mcp list` for a ban.
        if allowed.is_empty() {
            file.warnings
                .push("`mcp.allowed` is empty, so every server is off; remove it to allow all".to_owned());
        }
        file.notes.push("Add \"bridge\" to `mcp.allowed`, or Gemini CLI will not start it.".to_owned());
    }
    for excluded in [names(&mcp, "excluded")?, names(top, "excludeMCPServers")?].into_iter().flatten() {
        file.disable(|name| excluded.iter().any(|excluded| server_id(excluded) == server_id(name)));
    }

    // These lists are mostly of Gemini's own tools. Only a name that includes a server's is surely not.
    let tools = top.object("tools").unwrap_or_default();
    let excluded = [names(&tools, "exclude")?, names(top, "excludeTools")?];
    let denied: Vec<_> = excluded.iter().flatten().flatten().map(|name| Rule::deny(name)).collect();
    if !denied.is_empty() || tools.get("allowed").is_some() {
        file.notes.push(
            "Permissions: Gemini CLI's own lists of tools no longer see the servers' tools. Exclusions that \
             name a server are carried over; add any other to that server's `excludeTools`."
                .to_owned(),
        );
    }
    file.edit(|name, server| {
        for name in BTreeSet::from([name.to_owned(), pattern::sanitized(name)]) {
            rules::apply(server, &format!("mcp_{name}_"), &denied);
            rules::apply(server, &format!("{name}__"), &denied);
        }
    });
    Ok(())
}

pub fn server_id(name: &str) -> String {
    name.trim().to_lowercase()
}

/// `$NAME` as a placeholder. Gemini leaves one that is not set as it is, which a script in `args` relies on.
fn brace_variables(text: &str, is_argument: bool, variables: &Variables) -> String {
    let (mut braced, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        braced += before;
        let name = leading_name(after);
        rest = &after[name.len()..];
        let is_set = variables.get(name).is_some();
        // It may be part of a password, which a message must not name.
        let is_doubtful = name.contains(char::is_lowercase) || before.ends_with(char::is_alphanumeric);
        if name.is_empty() || !is_set && is_doubtful {
            braced.extend(["$", name]);
            continue;
        }
        // A dollar sign just before a placeholder would escape it.
        let dollars = braced.split_off(braced.trim_end_matches('$').len());
        braced += &literal(&dollars);
        let default = if is_argument && !is_set { format!(":-${name}") } else { String::new() };
        braced += &format!("${{env:{name}{default}}}");
    }
    braced + rest
}
