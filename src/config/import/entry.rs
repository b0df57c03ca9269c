//! The one entry that takes the servers' place in the client's file.

use std::collections::BTreeSet;
use std::path::Path;

use crate::config::clients::{Client, Translation};
use crate::protocol::json::{self, Object};

/// How the client is to start the bridge.
pub struct Launch<'a> {
    pub binary: &'a Path,
    pub target: &'a Path,
    /// The variables that the config uses.
    pub needed: &'a [String],
    /// Those of them that the client fills in, each with its placeholder.
    pub passed: &'a [(String, String)],
}

pub fn of(file: &Translation, launch: &Launch) -> String {
    let (binary, target) = (launch.binary.to_string_lossy(), launch.target.to_string_lossy());
    let args = ["--config", &target];
    if file.client == Client::Codex {
        return codex(file, &binary, &args, launch.needed);
    }
    let mut entry = Object::new();
    match file.client {
        Client::Opencode => {
            entry = entry.with_string("type", "local");
            entry.push("command", json::strings([&binary, args[0], args[1]]));
            if file.entry_at == ["mcp"] {
                entry.push("timeout", "120000");
            }
        }
        client => {
            if client == Client::VsCode {
                entry = entry.with_string("type", "stdio");
            }
            entry = entry.with_string("command", &binary).with("args", json::strings(args));
        }
    }
    let mut env = Object::new();
    for name in launch.needed {
        if let Some(placeholder) = file.client.placeholder(name) {
            env = env.with_string(name, &placeholder);
        }
    }
    for (name, placeholder) in launch.passed {
        env = env.with_string(name, placeholder);
    }
    if !env.is_empty() {
        entry.push(if file.client == Client::Opencode { "environment" } else { "env" }, env.to_json());
    }
    let mut whole = Object::new().with("bridge", entry.to_json());
    for key in file.entry_at.iter().rev() {
        whole = Object::new().with(key, whole.to_json());
    }
    if file.asks && file.entry_at == ["mcp"] {
        whole.push("permission", r#"{"bridge_*":"ask"}"#);
    } else if file.asks {
        whole.push("permissions", r#"[{"action":"bridge_*","resource":"*","effect":"ask"}]"#);
    }
    json::pretty(&whole.to_json())
}

/// JSON's strings and lists are TOML's too.
fn codex(file: &Translation, binary: &str, args: &[&str], needed: &[String]) -> String {
    let mut variables: BTreeSet<String> = needed.iter().cloned().collect();
    let mut longest_call_ms = 0;
    for server in file.servers.iter().filter_map(|(_, raw)| Object::parse(raw)) {
        if !server.is_true("disabled") {
            variables.extend(server.items("passEnv").into_iter().filter_map(json::string).map(String::from));
            let timeout = server.get("callTimeoutMs").and_then(|raw| raw.parse::<u64>().ok());
            longest_call_ms = longest_call_ms.max(timeout.unwrap_or(0));
        }
    }
    let mut toml = format!(
        "[mcp_servers.bridge]\ncommand = {}\nargs = {}\nrequired = true\nstartup_timeout_sec = 120",
        json::quote(binary),
        json::strings(args)
    );
    // Codex gives a server only the variables that its entry names.
    if !variables.is_empty() {
        toml += &format!("\nenv_vars = {}", json::strings(variables));
    }
    if longest_call_ms > 60_000 {
        toml += &format!("\ntool_timeout_sec = {}", longest_call_ms.div_ceil(1000));
    }
    toml
}
