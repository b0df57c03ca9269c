//! Gives each entry the bridge's own spellings, and nothing that is only the client's business.

use crate::config::clients::{Members, Translation, is_off, members, rules};
use crate::config::{keys, recursion};
use crate::protocol::json::{self, Object};
use crate::text;

pub fn tidy(file: &mut Translation) {
    let (mut notes, mut approved) = (Vec::new(), Vec::new());
    file.edit(|name, server| {
        if !is_off(server) {
            let mut tools = [server.items("autoApprove"), server.items("alwaysAllow")].concat();
            tools.extend(server.is_true("trust").then_some(r#""*""#));
            approved.extend(tools.into_iter().filter_map(json::string).map(|tool| format!("{name}__{tool}")));
        }
        if server.is_true("sandboxEnabled") {
            server.set("disabled", "true");
            notes.push(format!(
                "server {name} ran in a sandbox, and the bridge has none. It is imported as `disabled`."
            ));
        }
        respell(server);
    });
    file.servers.retain(|(name, raw)| {
        let is_bridge = Object::parse(raw).is_some_and(|server| starts_bridge(&server));
        if is_bridge {
            notes.push(format!("server {name} is left out, because it is the bridge; keep it in the client if you still need its config"));
        }
        !is_bridge
    });
    file.warnings.append(&mut notes);
    if !approved.is_empty() {
        file.notes.push(format!(
            "Permissions: these tools ran unasked: {}. Allow them again under those names, and list them \
             in `directTools` so that they keep their names in layered mode.",
            text::list(approved, 20)
        ));
    }
}

fn starts_bridge(server: &Object) -> bool {
    let args: Vec<String> =
        server.items("args").into_iter().filter_map(json::string).map(String::from).collect();
    server.string("command").is_some_and(|command| recursion::bridge_arguments(&command, &args).is_some())
}

/// Two spellings of one key become a repeat, which the reader refuses if they differ.
fn respell(server: &mut Members) {
    let mut written = std::mem::take(server);
    if let Some(nested) = written.get("transport").and_then(members) {
        written.remove("transport");
        for (key, raw) in nested.iter() {
            written.push(&key, raw.to_owned());
        }
    }
    let has = |keys: &[&str]| keys.iter().any(|key| written.get(key).is_some());
    let mut keep = |key: &str, raw: &str| match key {
        "excludeTools" | "disabledTools" => rules::add_excluded(server, raw),
        _ if server.get(key) == Some(raw) => {}
        _ => server.push(key, raw.to_owned()),
    };
    for (key, raw) in written.iter() {
        match (&*key, raw) {
            ("name", _) | ("enabled", "true") | ("disabled", "false") => {}
            ("args" | "env" | "envFile" | "cwd" | "passEnv", "null" | "[]" | "{}" | r#""""#) => {}
            ("enabled", "false") => keep("disabled", "true"),
            ("serverUrl", _) => keep("url", raw),
            ("httpUrl", _) => {
                if !has(&["type", "transportType", "transport"]) {
                    keep("type", r#""http""#);
                }
                keep("url", raw);
            }
            ("type" | "transportType" | "transport", _) => {
                match &*raw.trim_matches(['"', ' ']).to_lowercase() {
                    "stdio" | "local" if !has(&["url", "serverUrl", "httpUrl"]) => {}
                    "streamable-http" | "streamablehttp" | "streamable_http" => keep("type", r#""http""#),
                    _ => keep("type", raw),
                }
            }
            ("enabledTools" | "tools", _) => keep("includeTools", raw),
            _ if keys::SERVER.is_harmless(&key) => {}
            _ => keep(&key, raw),
        }
    }
}
