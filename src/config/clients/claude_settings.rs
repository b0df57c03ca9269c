//! What Claude Code's settings turn off: servers by name, command or address, and tools by `deny` rules.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Translation;
use super::claude::{apply_switches, is_in_plugin, project, project_folder};
use super::rules::{self, Rule};
use super::translation::{names, with_other_file};
use crate::protocol::json::{self, Object};
use crate::{pattern, text};

/// Where an administrator keeps settings for all users.
const MANAGED: &str = match () {
    _ if cfg!(windows) => r"C:\Program Files\ClaudeCode",
    _ if cfg!(target_os = "macos") => "/Library/Application Support/ClaudeCode",
    _ => "/etc/claude-code",
};

pub fn apply(file: &mut Translation) -> Result<(), String> {
    let is_plugin = is_in_plugin(file.folder());
    let is_shared = file.path.ends_with(".mcp.json");
    let cwd = &file.environment.cwd;
    let mut folders = Vec::from_iter(is_shared.then(|| file.folder()));
    // A plugin's servers and the user's run in whichever project is open.
    if !is_shared || is_plugin || cwd.starts_with(file.folder()) {
        folders.push(cwd);
    }
    let has_switches = is_shared || is_plugin;
    if has_switches {
        with_other_file(file.in_user_folder("CLAUDE_CONFIG_DIR", "", ".claude.json"), |state| {
            for folder in &folders {
                apply_switches(file, &project(&state, &project_folder(folder)))?;
            }
            Ok(())
        })?;
    }
    let (mut denied, mut asked, mut allowed) = (Vec::new(), Vec::new(), None);
    for path in paths(file, &folders) {
        with_other_file(Some(path), |settings| {
            if has_switches {
                apply_switches(file, &settings)?;
            }
            let blocked = server_rules(&settings, "deniedMcpServers")?.unwrap_or_default();
            file.disable_if(|name, server| {
                blocked.iter().any(|rule| names_server(rule, name, server) || may_be_url(rule, server))
            });
            if let Some(more) = server_rules(&settings, "allowedMcpServers")? {
                allowed.get_or_insert_with(Vec::new).extend(more.into_iter().map(String::from));
            }
            let permissions = settings.object("permissions").unwrap_or_default();
            denied.extend(names(&permissions, "deny")?.unwrap_or_default());
            asked.extend(names(&permissions, "ask")?.unwrap_or_default());
            Ok(())
        })?;
    }
    if is_shared && !is_plugin {
        file.notes
            .push("The bridge starts a server whether or not you approved it in Claude Code.".to_owned());
    }
    if let Some(allowed) = allowed {
        file.disable_if(|name, server| !allowed.iter().any(|rule| names_server(rule, name, server)));
        file.notes.push("Claude Code starts the bridge only if `allowedMcpServers` has it.".to_owned());
    }

    // A bare map is a plugin's file, wherever it lies.
    let is_plugin = is_plugin || file.entry_at.is_empty();
    let mut still_asked = BTreeSet::new();
    file.edit(|name, server| {
        let name = pattern::sanitized(name);
        let prefix = format!("mcp__{name}__");
        let rules: Vec<_> = denied.iter().map(|rule| Rule::deny(&in_full(rule, &name, is_plugin))).collect();
        rules::apply(server, &prefix, &rules);
        for rule in asked.iter().map(|rule| in_full(rule, &name, is_plugin)) {
            still_asked.extend(rule.strip_prefix(&prefix).map(|tool| format!("mcp__bridge__{name}__{tool}")));
        }
    });
    file.notes.push(
        "Permissions: mcp__SERVER__TOOL becomes mcp__bridge__SERVER__TOOL, so rename the rules and hooks \
         that name one. The `deny` rules in your and the project's settings are carried over."
            .to_owned(),
    );
    if !still_asked.is_empty() {
        file.notes.push(format!("To be asked as before, add to `ask`: {}", text::list(still_asked, 50)));
    }
    Ok(())
}

fn paths(file: &Translation, folders: &[&Path]) -> Vec<PathBuf> {
    let mut paths = vec![Path::new(MANAGED).join("managed-settings.json")];
    paths.extend(file.in_user_folder("CLAUDE_CONFIG_DIR", ".claude", "settings.json"));
    for folder in folders.iter().flat_map(|folder| [folder.to_path_buf(), project_folder(folder)]) {
        for path in ["settings.json", "settings.local.json"].map(|name| folder.join(".claude").join(name)) {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths
}

fn server_rules<'a>(settings: &'a Object, key: &str) -> Result<Option<Vec<&'a str>>, String> {
    let Some(raw) = settings.get(key).filter(|raw| *raw != "null") else { return Ok(None) };
    let rules = json::items(raw).filter(|rules| rules.iter().all(|rule| rule.starts_with('{')));
    rules.map(Some).ok_or_else(|| format!(r#"`{key}` must be a list such as [{{"serverName": "NAME"}}]"#))
}

/// Whether an item of `allowedMcpServers` or `deniedMcpServers` is about this server.
fn names_server(raw: &str, name: &str, server: &Object) -> bool {
    let rule = Object::parse(raw).unwrap_or_default();
    let words =
        |raws: Vec<&str>| raws.into_iter().filter_map(json::string).map(String::from).collect::<Vec<_>>();
    if let (Some(pattern), Some(url)) = (rule.string("serverUrl"), server.string("url")) {
        let (pattern, url) = (pattern.to_lowercase(), url.to_lowercase());
        // A query or a last slash does not make it another address.
        let bare = url.split('?').next().unwrap_or_default().trim_end_matches('/');
        return [&*url, bare, &format!("{bare}/")].iter().any(|url| pattern::matches(&pattern, url));
    }
    if let (Some(_), Some(command)) = (rule.get("serverCommand"), server.get("command")) {
        return words(rule.items("serverCommand")) == words([vec![command], server.items("args")].concat());
    }
    rule.string("serverName").as_deref() == Some(name)
}

/// Whether the rule could match once the variables in the server's address are filled in.
fn may_be_url(raw: &str, server: &Object) -> bool {
    let rule = Object::parse(raw).unwrap_or_default();
    let (Some(pattern), Some(url)) = (rule.string("serverUrl"), server.string("url")) else { return false };
    let Some((known, _)) = url.split_once("${").filter(|(known, _)| !known.contains('?')) else {
        return false;
    };
    let start = pattern.split('*').next().unwrap_or_default();
    start.starts_with(known) || known.starts_with(start)
}

/// `mcp__NAME` stands for all of that server's tools, and a plugin's server is `plugin_PLUGIN_NAME`.
fn in_full(rule: &str, server: &str, is_plugin: bool) -> String {
    let rule = rule.trim_end_matches("(*)");
    let of_plugin = rule.strip_prefix("mcp__plugin_").filter(|_| is_plugin).unwrap_or_default();
    let mut tails =
        of_plugin.match_indices('_').filter_map(|(at, _)| of_plugin[at + 1..].strip_prefix(server));
    let own = format!("mcp__{server}");
    match tails.find(|tail| tail.is_empty() || tail.starts_with("__")).or(rule.strip_prefix(&own)) {
        Some("") => own + "__*",
        Some(tail) => own + tail,
        None => rule.to_owned(),
    }
}
