//! Clients' own files, rewritten in the bridge's keys. The reader and `import` both start from the result.

mod claude;
mod claude_settings;
mod codex;
mod gemini;
mod gemini_settings;
mod opencode;
pub(super) mod rules;
mod translation;
mod zed;

use std::path::Path;

pub use translation::{Members, Translation, is_off, literal, map_strings, members};

use super::environment::Environment;
use super::keys;
use crate::protocol::json::Object;

#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cline,
    Codex,
    Cursor,
    Gemini,
    Kiro,
    Opencode,
    VsCode,
    Windsurf,
    Zed,
    /// The bridge's own file, or one that does not show whose it is.
    Unknown,
}

impl Client {
    /// By keys where possible, so that a copy is recognized too. A folder alone says nothing, since the
    /// bridge's config is often kept beside the client's.
    pub fn of(path: &Path, json: &str) -> Client {
        if codex::is_listing(json) {
            return Client::Codex;
        }
        let top = Object::parse(json).unwrap_or_default();
        let is_named = |name: &str| path.ends_with(name);
        let mcp = top.object("mcp").filter(|mcp| !is_server(mcp));
        let has_ours = top.get("mcpServers").or(top.get("servers")).is_some();
        match () {
            _ if top.get("orgs").is_some() => Client::Unknown,
            _ if top.get("context_servers").is_some() => Client::Zed,
            _ if gemini::is_settings(path, &top) => Client::Gemini,
            _ if mcp.as_ref().is_some_and(opencode::has_servers) => Client::Opencode,
            _ if mcp.is_some_and(|mcp| mcp.get("servers").is_some()) => Client::VsCode,
            _ if top.object("powers").is_some() || is_named(".kiro/settings/mcp.json") => Client::Kiro,
            _ if claude::is_file(path, &top) => Client::ClaudeCode,
            _ if !has_ours && (is_named("opencode.json") || is_named("opencode.jsonc")) => Client::Opencode,
            _ if !has_ours && (is_named("zed/settings.json") || is_named(".zed/settings.json")) => {
                Client::Zed
            }
            _ if is_named("claude_desktop_config.json") => Client::ClaudeDesktop,
            _ if is_named("cline_mcp_settings.json") => Client::Cline,
            _ if is_named("windsurf/mcp_config.json") => Client::Windsurf,
            _ if is_named(".cursor/mcp.json") => Client::Cursor,
            _ if top.get("servers").is_some() && (top.get("inputs").is_some() || is_named("mcp.json")) => {
                Client::VsCode
            }
            _ => Client::Unknown,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Client::ClaudeCode => "Claude Code",
            Client::ClaudeDesktop => "Claude Desktop",
            Client::Cline => "Cline",
            Client::Codex => "Codex",
            Client::Cursor => "Cursor",
            Client::Gemini => "Gemini CLI",
            Client::Kiro => "Kiro",
            Client::Opencode => "opencode",
            Client::VsCode => "VS Code",
            Client::Windsurf => "Windsurf",
            Client::Zed => "Zed",
            Client::Unknown => "the client",
        }
    }

    /// What stands for a variable in an entry, for a client that keeps it from a server whose entry does not
    /// name it.
    pub fn placeholder(self, variable: &str) -> Option<String> {
        match self {
            Client::Cline | Client::Cursor | Client::Windsurf => Some(format!("${{env:{variable}}}")),
            Client::Gemini => Some(format!("${variable}")),
            Client::Kiro => Some(format!("${{{variable}}}")),
            _ => None,
        }
    }

    /// Milliseconds in one unit of a server's `timeout`.
    fn timeout_unit(self) -> Option<f64> {
        match self {
            Client::ClaudeCode | Client::Gemini | Client::Kiro | Client::Opencode => Some(1.0),
            Client::Cline | Client::Zed => Some(1000.0),
            _ => None,
        }
    }
}

fn is_server(entry: &Object) -> bool {
    entry.string("command").is_some() || entry.string("url").is_some()
}

/// Which of a client's files count. Where the bridge reads a file in place, the switches in the others are how a
/// person stops the client from starting the same servers, so only `import` applies them.
#[derive(Clone, Copy, PartialEq)]
pub enum Files {
    ThisOne,
    All,
}

/// The error names what is wrong, without the file.
pub fn translate<'a>(
    client: Client,
    files: Files,
    path: &'a Path,
    json: &str,
    environment: &'a Environment,
) -> Result<Translation<'a>, String> {
    let mut file = Translation::new(client, path, environment);
    if client == Client::Codex {
        codex::translate(&mut file, json)?;
        return Ok(file);
    }
    file.top = members(json).unwrap_or_default();
    // A list replaces the user base's servers, so it has to stay one.
    file.take_servers(|raw| raw.starts_with("{\""));
    match client {
        Client::ClaudeCode => claude::translate(&mut file)?,
        Client::ClaudeDesktop => file.drop_settings(&[]),
        Client::Gemini => gemini::translate(&mut file)?,
        Client::Opencode => opencode::translate(&mut file, files)?,
        Client::Zed => zed::translate(&mut file)?,
        Client::Kiro => {
            let powers = file.top.remove("powers").and_then(|powers| members(&powers)).unwrap_or_default();
            file.add_servers("powers.mcpServers", powers.get("mcpServers"))?;
            file.leave_out_stubs("the Kiro power that provides it holds its command");
        }
        Client::VsCode => {
            if let Some(mcp) = file.top.remove("mcp").and_then(|mcp| members(&mcp)) {
                file.add_servers("mcp.servers", mcp.get("servers"))?;
                file.entry_at = &["mcp", "servers"];
                file.drop_settings(&[]);
            }
        }
        _ => {}
    }
    if let Some(unit) = client.timeout_unit() {
        file.edit(|_, server| translation::convert_timeout(server, "timeout", "callTimeoutMs", unit));
    }
    if files == Files::All {
        file.take_servers(|_| true);
        match client {
            Client::ClaudeCode => claude_settings::apply(&mut file)?,
            Client::Gemini => gemini_settings::apply(&mut file)?,
            _ => {}
        }
    }
    Ok(file)
}

impl Translation<'_> {
    /// Drops the client's other settings, and those `namesakes` of the bridge's keys that mean something else
    /// to it. The bridge's policy may have been added to a copy, so that stays, even if misspelt.
    fn drop_settings(&mut self, namesakes: &[&str]) {
        self.top.retain(|key| {
            key != "language"
                && !namesakes.contains(&key)
                && (keys::TOP.knows(key) || keys::TOP.resembles_policy(key))
        });
    }
}
