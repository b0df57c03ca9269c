//! Claude Code: `~/.claude.json`, a project's `.mcp.json`, and a plugin's files.

use std::path::{Path, PathBuf};

use super::translation::names;
use super::{Members, Translation, is_server, literal, map_strings, members};
use crate::config::{file, keys};
use crate::protocol::json::{self, Object};
use crate::{pattern, text};

const PLUGIN_ROOT: &str = "${CLAUDE_PLUGIN_ROOT}";

pub fn is_file(path: &Path, top: &Object) -> bool {
    is_state(path, top)
        || path.ends_with(".mcp.json")
        || path.ends_with(".claude-plugin/plugin.json")
        || is_bare_map(top)
}

fn is_state(path: &Path, top: &Object) -> bool {
    path.ends_with(".claude.json")
        || ["projects", "numStartups", "userID"].iter().any(|key| top.get(key).is_some())
}

fn is_bare_map(top: &Object) -> bool {
    ["servers", "mcpServers"].iter().all(|key| top.get(key).is_none())
        && top.iter().any(|(key, raw)| is_bare_server(&key, raw))
}

fn is_bare_server(key: &str, raw: &str) -> bool {
    !keys::is_comment(key) && Object::parse(raw).is_some_and(|entry| is_server(&entry))
}

pub fn is_in_plugin(folder: &Path) -> bool {
    folder.ends_with(".claude-plugin") || folder.join(".claude-plugin").is_dir()
}

pub fn translate(file: &mut Translation) -> Result<(), String> {
    if is_state(file.path, &file.top) {
        return translate_state(file);
    }
    let folder = file.folder();
    let is_manifest = folder.ends_with(".claude-plugin");
    if is_manifest {
        if file.top.string("mcpServers").is_some() {
            return Err("`mcpServers` names another file; give that one".to_owned());
        }
        file.drop_settings(&["commands"]);
    } else if file.servers.is_empty() && is_bare_map(&file.top) {
        file.entry_at = &[];
        for (key, raw) in std::mem::take(&mut file.top).iter() {
            match is_bare_server(&key, raw) {
                true => file.servers.push((key.into(), raw.into())),
                false => file.top.push(&key, raw.to_owned()),
            }
        }
    }
    // In a copy under another name, the placeholder stays a variable.
    let is_plugin = is_in_plugin(folder);
    if is_plugin || file.path.ends_with(".mcp.json") {
        let root = literal(&folder.parent().filter(|_| is_manifest).unwrap_or(folder).to_string_lossy());
        for (_, raw) in file.servers.iter_mut().filter(|(_, raw)| raw.contains(PLUGIN_ROOT)) {
            *raw = map_strings(raw, &mut |text| text.replace(PLUGIN_ROOT, &root));
        }
        if is_plugin {
            file.edit(|_, server| export_root(server, &root));
        }
    }
    Ok(())
}

/// A plugin's programs may look for their files through the variable.
fn export_root(server: &mut Members, root: &str) {
    let env = members(server.get("env").unwrap_or("{}")).filter(|_| server.get("command").is_some());
    if let Some(env) = env.filter(|env| env.get("CLAUDE_PLUGIN_ROOT").is_none()) {
        server.set("env", env.with_string("CLAUDE_PLUGIN_ROOT", root).to_json());
    }
}

fn translate_state(file: &mut Translation) -> Result<(), String> {
    let folder = project_folder(&file.environment.cwd);
    let project = project(&file.top, &folder);
    let of_user = std::mem::take(&mut file.servers);
    file.add_servers("projects.….mcpServers", project.get("mcpServers"))?;
    if !file.servers.is_empty() {
        file.notes.push(format!(
            "The servers of the project {} are included. To keep them to that project, put the entry \
             in its `mcpServers`, under `projects`.",
            folder.display()
        ));
    }
    let of_project = std::mem::replace(&mut file.servers, of_user);
    file.servers.retain(|(name, _)| of_project.iter().all(|(other, _)| other != name));
    file.servers.extend(of_project);
    apply_switches(file, &project)?;

    let projects = file.top.object("projects").unwrap_or_default();
    let has_servers =
        |raw| Object::parse(raw).is_some_and(|it| it.object("mcpServers").is_some_and(|it| !it.is_empty()));
    let others: Vec<_> = projects
        .iter()
        .filter(|(key, raw)| Path::new(&**key) != folder && has_servers(raw))
        .map(|(key, _)| key)
        .collect();
    if !others.is_empty() {
        let others = text::list(others, 5);
        let note =
            format!("Other projects have servers too; to get theirs, run this in their folders: {others}");
        let list = if file.servers.is_empty() { &mut file.warnings } else { &mut file.notes };
        list.push(text::one_line(&note));
    }
    for (key, raw) in projects.iter().filter(|(key, _)| Path::new(&**key) != folder) {
        let settings = Object::parse(raw).unwrap_or_default();
        let mut off: Vec<_> =
            settings.items("disabledMcpServers").into_iter().filter_map(json::string).collect();
        off.retain(|off| file.servers.iter().any(|(name, _)| name == off));
        if !off.is_empty() {
            file.notes.push(format!(
                "The project {key} turns off {}. To keep that, import in its folder too, and put that entry \
                 in its `mcpServers`, under `projects`.",
                text::list(off, 10)
            ));
        }
    }
    file.drop_settings(&[]);
    Ok(())
}

/// Claude Code files a folder under the root of its Git repository, if it is in one.
pub fn project_folder(folder: &Path) -> PathBuf {
    let root = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
    // In a worktree, `.git` is a file that points into the main repository.
    let link = file::read_text(&root.join(".git"), 1).unwrap_or_default();
    let main = link.strip_prefix("gitdir: ").and_then(|target| target.rsplit_once("/.git/worktrees/"));
    main.map_or(root.to_owned(), |(main, _)| root.join(main))
}

pub fn project(state: &Object, folder: &Path) -> Members {
    let projects = state.object("projects").unwrap_or_default();
    let found = projects.iter().find(|(key, _)| Path::new(&**key) == folder);
    found.and_then(|(_, raw)| members(raw)).unwrap_or_default()
}

pub fn apply_switches(file: &mut Translation, settings: &Object) -> Result<(), String> {
    let is_plugin = is_in_plugin(file.folder());
    for key in ["disabledMcpServers", "disabledMcpjsonServers"] {
        let off = names(settings, key)?.unwrap_or_default();
        file.disable(|name| {
            let in_plugin = format!("plugin:*:{name}");
            off.iter().any(|off| off == name || is_plugin && pattern::matches(&in_plugin, off))
        });
    }
    Ok(())
}
