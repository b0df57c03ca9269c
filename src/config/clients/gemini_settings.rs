//! What Gemini CLI's other files turn off: the user's or the project's settings, its switches and its policies.

use std::fs;
use std::path::PathBuf;

use super::gemini::{apply_lists, server_id};
use super::translation::{is_missing, with_other_file};
use super::{Translation, rules};
use crate::config::file;
use crate::config::locate::real_path;
use crate::pattern;

const ADMIN_POLICIES: &str = match () {
    _ if cfg!(windows) => r"C:\ProgramData\gemini-cli\policies",
    _ if cfg!(target_os = "macos") => "/Library/Application Support/GeminiCli/policies",
    _ => "/etc/gemini-cli/policies",
};

pub fn apply(file: &mut Translation) -> Result<(), String> {
    let is_this = |path: &PathBuf| real_path(path) == real_path(file.path);
    let of_user = in_home(file, "settings.json");
    let is_users = of_user.as_ref().is_some_and(is_this);
    let other = if is_users { Some(file.environment.cwd.join(".gemini/settings.json")) } else { of_user };
    with_other_file(other.filter(|path| !is_this(path)), |settings| {
        // A project's entry takes the place of the user's, with its own filters.
        let entries = settings.object("mcpServers").filter(|_| is_users).unwrap_or_default();
        file.edit(|name, server| {
            let entry = entries.object(name).unwrap_or_default();
            rules::add_excluded(server, entry.get("excludeTools").unwrap_or("[]"));
            if let Some(include) = entry.get("includeTools") {
                rules::narrow_included(server, include);
            }
        });
        apply_lists(file, &settings)
    })?;
    // `gemini mcp disable` writes this one.
    with_other_file(in_home(file, "mcp-server-enablement.json"), |states| {
        file.disable(|name| {
            states.object(&server_id(name)).is_some_and(|it| it.get("enabled") == Some("false"))
        });
        Ok(())
    })?;
    for path in policy_files(file)? {
        let toml = file::read_text(&path, 16).map_err(|error| error.text)?;
        apply_policy(file, &path.to_string_lossy(), &toml.replace('\'', "\""));
    }
    Ok(())
}

fn in_home(file: &Translation, name: &str) -> Option<PathBuf> {
    Some(file.in_user_folder("GEMINI_CLI_HOME", "", ".gemini")?.join(name))
}

fn policy_files(file: &Translation) -> Result<Vec<PathBuf>, String> {
    let mut paths = Vec::new();
    for folder in in_home(file, "policies").into_iter().chain([ADMIN_POLICIES.into()]) {
        match fs::read_dir(&folder) {
            Ok(entries) => paths.extend(entries.flatten().map(|entry| entry.path())),
            Err(error) if is_missing(&error) => {}
            Err(error) => return Err(format!("cannot read {}: {error}; make it readable", folder.display())),
        }
    }
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    Ok(paths)
}

/// A search and no parser, so a server that a rule may restrict is turned off whole.
fn apply_policy(file: &mut Translation, path: &str, toml: &str) {
    let lines: Vec<_> = toml.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
    let rules: Vec<_> = lines.split(|line| line.starts_with("[[")).map(|lines| lines.join("\n")).collect();
    let is_denied = |name: &str| rules.iter().any(|rule| rule.contains("\"deny\"") && may_name(rule, name));
    for (name, _) in file.servers.iter().filter(|(name, _)| is_denied(name)) {
        file.warnings.push(format!(
            "server {name} is imported as `disabled`, because {path} may deny its tools. Put those in its \
             `excludeTools`, and then remove `disabled`."
        ));
    }
    file.disable(is_denied);
    file.notes
        .push(format!("Permissions: in {path}, the server is now `bridge`, and a tool is SERVER__TOOL."));
}

fn may_name(rule: &str, server: &str) -> bool {
    if let Some(line) = rule.lines().find(|line| line.starts_with("mcpName")) {
        return line.contains('*') || line.contains(&format!("\"{server}\""));
    }
    let names = [server, &pattern::sanitized(server)];
    ["\"*", "\"mcp_*", "toolAnnotations"].iter().any(|any| rule.contains(any))
        || names
            .iter()
            .any(|name| rule.contains(&format!("\"mcp_{name}_")) || rule.contains(&format!("\"{name}__")))
}
