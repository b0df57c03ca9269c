//! Gemini CLI's `settings.json`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::rules::{self, Rule};
use super::translation::{names, other_file};
use super::{Translation, literal, members};
use crate::config::environment::Variables;
use crate::config::expand::leading_name;
use crate::config::locate::real_path;
use crate::config::{file, keys};
use crate::pattern;
use crate::protocol::json::Object;

/// Top-level keys that no other client's file has.
const OWN_KEYS: &str =
    "selectedAuthType general ui ide security coreTools contextFileName allowMCPServers excludeMCPServers";

const ADMIN_POLICIES: &str = match () {
    _ if cfg!(windows) => r"C:\ProgramData\gemini-cli\policies",
    _ if cfg!(target_os = "macos") => "/Library/Application Support/GeminiCli/policies",
    _ => "/etc/gemini-cli/policies",
};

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
fn apply_lists(file: &mut Translation, top: &Object) -> Result<(), String> {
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

fn server_id(name: &str) -> String {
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
        // One in lower case may be part of a password, which a message must not name.
        if name.is_empty() || !is_set && name.contains(char::is_lowercase) {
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

/// The user's lists and the project's both hold, and `gemini mcp disable` writes a file of its own.
pub fn apply_other_files(file: &mut Translation) -> Result<(), String> {
    let of_user = in_home(file, "settings.json");
    let is_users = of_user.as_ref().is_some_and(|path| real_path(path) == real_path(file.path));
    let other = if is_users { Some(file.environment.cwd.join(".gemini/settings.json")) } else { of_user };
    apply_lists(file, &other_file(other)?)?;
    apply_policies(file)?;
    let states = other_file(in_home(file, "mcp-server-enablement.json"))?;
    file.disable(|name| {
        states
            .get(&server_id(name))
            .and_then(members)
            .is_some_and(|state| state.get("enabled") == Some("false"))
    });
    Ok(())
}

fn in_home(file: &Translation, name: &str) -> Option<PathBuf> {
    Some(file.in_user_folder("GEMINI_CLI_HOME", "", ".gemini")?.join(name))
}

/// Policies are TOML, so a server that one may restrict is turned off whole.
fn apply_policies(file: &mut Translation) -> Result<(), String> {
    let folders = in_home(file, "policies").into_iter().chain([ADMIN_POLICIES.into()]);
    let mut paths: Vec<_> = folders.flat_map(fs::read_dir).flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|it| it == "toml")) {
        let toml = file::read_text(path, 16).map_err(|error| error.text)?.replace('\'', "\"");
        let rules: Vec<_> = toml.split("[[").filter(|rule| rule.contains("\"deny\"")).collect();
        let is_denied = |name: &str| rules.iter().any(|rule| may_name(rule, name));
        for (name, _) in file.servers.iter().filter(|(name, _)| is_denied(name)) {
            file.warnings.push(format!(
                "server {name} is imported as `disabled`, because {} may deny its tools. Put those in its \
                 `excludeTools`, and then remove `disabled`.",
                path.display()
            ));
        }
        file.disable(is_denied);
    }
    Ok(())
}

fn may_name(rule: &str, server: &str) -> bool {
    let starts =
        [format!("\"{server}\""), format!("\"mcp_{server}_"), format!("\"{server}__"), "\"mcp_*".into()];
    starts.iter().any(|start| rule.contains(start))
        || rule.lines().any(|line| line.trim_start().starts_with("mcpName") && line.contains('*'))
}
