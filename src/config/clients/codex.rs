//! Codex: what `codex mcp list --json` and `codex mcp get NAME --json` print.

use super::translation::convert_timeout;
use super::{Members, Translation, literal, map_strings, members};
use crate::config::file;
use crate::protocol::json::{self, Object};

pub fn is_listing(json: &str) -> bool {
    let is_entry = |raw: &&str| {
        Object::parse(raw).is_some_and(|it| it.string("name").is_some() && it.object("transport").is_some())
    };
    json::one_or_many(json).iter().any(is_entry)
}

pub fn translate(file: &mut Translation, json: &str) -> Result<(), String> {
    file.add_servers("", Some(&json::array(json::one_or_many(json))))
        .map_err(|_| "an entry has no `name`; save `codex mcp list --json` again")?;
    leave_out_filtered(file)?;
    file.edit(|_, server| *server = translate_server(server));
    file.anchor_cwd(None);
    file.notes.push(
        "Permissions: Codex's list leaves out tool filters, approval modes and OAuth settings, so carry over \
         any in config.toml. A tool is now SERVER__TOOL, under [mcp_servers.bridge.tools]."
            .to_owned(),
    );
    Ok(())
}

fn translate_server(listed: &Members) -> Members {
    let transport = listed.object("transport").unwrap_or_default();
    let (mut server, mut headers) = (Object::new(), Object::new());
    for (key, raw) in transport.iter().chain(listed.iter()).filter(|(_, raw)| *raw != "null") {
        match &*key {
            // Codex expands nothing.
            "command" | "args" | "env" | "cwd" | "url" => server.push(&key, map_strings(raw, &mut literal)),
            "env_vars" => server
                .push("passEnv", json::array(json::one_or_many(raw).into_iter().filter_map(local_variable))),
            "bearer_token_env_var" => {
                headers.push("Authorization", json::quote(&format!("Bearer {}", variable(raw))));
            }
            "http_headers" | "env_http_headers" => {
                for (name, value) in members(raw).unwrap_or_default().iter() {
                    headers.set(
                        &name,
                        if key == "http_headers" {
                            map_strings(value, &mut literal)
                        } else {
                            json::quote(&variable(value))
                        },
                    );
                }
            }
            "http_headers_helper" => server.push("headersHelper", raw.to_owned()),
            "enabled_tools" => server.push("includeTools", raw.to_owned()),
            "disabled_tools" => server.push("excludeTools", raw.to_owned()),
            "name" | "transport" | "disabled_reason" | "auth_status" | "http_headers_helper_env_vars" => {}
            _ => server.push(&key, raw.to_owned()),
        }
    }
    if !headers.is_empty() {
        server.push("headers", headers.to_json());
    }
    convert_timeout(&mut server, "startup_timeout_sec", "listTimeoutMs", 1000.0);
    convert_timeout(&mut server, "tool_timeout_sec", "callTimeoutMs", 1000.0);
    server
}

fn variable(raw_name: &str) -> String {
    format!("${{env:{}}}", json::string(raw_name).unwrap_or_default())
}

/// A raw name, or `{"name": …, "source": …}` unless the variable is another machine's.
fn local_variable(raw: &str) -> Option<&str> {
    match Object::parse(raw) {
        Some(variable) if variable.string("source").as_deref() == Some("remote") => None,
        Some(variable) => variable.into_value("name"),
        None => Some(raw),
    }
}

/// The list does not show `enabled_tools` and `disabled_tools`, so a server that has them would get all its
/// tools back.
fn leave_out_filtered(file: &mut Translation) -> Result<(), String> {
    let of_user = file.in_user_folder("CODEX_HOME", ".codex", "config.toml");
    let of_projects = file.environment.cwd.ancestors().map(|folder| folder.join(".codex/config.toml"));
    for path in of_user.into_iter().chain(of_projects) {
        if !path.is_file() {
            continue;
        }
        let toml = file::read_text(&path, 16).map_err(|error| error.text)?;
        file.leave_out(|name, server| {
            let is_shown = server.get("enabled_tools").or(server.get("disabled_tools")).is_some();
            (!is_shown && may_filter(&toml, name)).then(|| {
                format!(
                    "{} may limit its tools, which the list does not show; copy `enabled_tools` and \
                     `disabled_tools` from what `codex mcp get NAME --json` prints into its entry in the saved list",
                    path.display()
                )
            })
        });
    }
    Ok(())
}

/// A search and no parser: a mention counts against every server, unless it is plainly in another's table.
fn may_filter(toml: &str, name: &str) -> bool {
    let mut is_elsewhere = false;
    for line in toml.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        if line.starts_with('[') {
            let table = line.strip_prefix("[mcp_servers.").and_then(|rest| rest.split_once(']'));
            is_elsewhere =
                ["[plugins.", "[apps."].iter().any(|other| line.starts_with(other) && !line.contains(name))
                    || table.is_some_and(|(table, _)| {
                        table.trim_matches([' ', '"', '\'']) != name && !table.contains('\\')
                    });
        } else if !is_elsewhere && (line.contains("enabled_tools") || line.contains("disabled_tools")) {
            return true;
        }
    }
    false
}
