//! `import`: a client's file as a bridge config, with the client's new entry and what needs attention.

mod entry;
mod notes;
mod portable;
mod tidy;

use std::collections::HashSet;
use std::path::Path;

use super::clients::{self, Client, Files, Translation, members};
use super::context::SourceKind;
use super::environment::Environment;
use super::layers::{self, Layer, Layers};
use super::section::Entry;
use super::{Endpoint, Http, Selection, Settings, keys, load, locate};
use crate::protocol::json::{self, Object};
use crate::{secrets, text};

/// Each is held against every rule and every warning.
const MAX_SERVERS: usize = 1_000;

pub struct Import {
    pub config: String,
    /// The file that the entry goes in, in words.
    pub client_file: String,
    /// In the client's own format.
    pub entry: String,
    pub notes: Vec<String>,
    /// The servers that may need a login.
    pub logins: Vec<String>,
}

/// `binary` and `target` are the absolute paths of the bridge, and of the config once it is saved.
pub fn import(source: &Path, binary: &Path, target: &Path) -> Result<Import, String> {
    let environment = Environment::of_process();
    let path = environment.resolve(&environment.cwd, source);
    // `..` would hide which folder the file is in.
    let path = if path.iter().any(|part| part == "..") { locate::real_path(&path) } else { path };
    let in_file = |problem: String| format!("{}: {problem}", path.display());
    let (client, json) = layers::read_client_file(&path)?;
    let translate = |files| clients::translate(client, files, &path, &json, &environment).map_err(in_file);
    let mut alone = translate(Files::ThisOne)?;
    // Printing the servers alone would drop its policy.
    let is_ours = |key: &str| keys::TOP.knows(key) && !["toolMode", "servers", "mcpServers"].contains(&key);
    if let Some((key, _)) = alone.top.iter().find(|(key, _)| is_ours(key)) {
        return Err(in_file(format!(
            "it has `{key}`, so it is a bridge config already; pass it with --config"
        )));
    }
    alone.take_servers(|_| true);
    if alone.servers.len() > MAX_SERVERS {
        return Err(in_file(format!(
            "it has more than {MAX_SERVERS} servers; pass it with --config as it is"
        )));
    }
    let mut file = translate(Files::All)?;
    file.warnings.extend(notes::of_other_files(&alone, &file));
    tidy::tidy(&mut file);
    let mut passed = portable::make_portable(&mut file);

    let (settings, _) = try_out(&file);
    if settings.policy.closed {
        return Err(in_file(settings.warnings.join("; ")));
    }
    let mut notes = std::mem::take(&mut file.warnings);
    act_on_warnings(&mut file, &settings, &mut notes);
    // Taking out a key that was given twice also takes the one that was right.
    let (settings, needed) = try_out(&file);
    act_on_warnings(&mut file, &settings, &mut notes);
    if file.servers.is_empty() {
        drop_repeats(&mut notes);
        let causes: String = notes.iter().map(|note| format!("\n- {}", text::one_line(note))).collect();
        return Err(in_file(format!("it has no server to import{causes}")));
    }
    passed.retain(|(variable, _)| needed.contains(variable));
    let launch = entry::Launch { binary, target, needed: &needed, passed: &passed };
    notes.extend(notes::of(&file, &settings, &launch));
    notes.append(&mut file.notes);
    drop_repeats(&mut notes);

    // These two load a definition only when the model asks for it, so a long list costs them little.
    let mode = if matches!(client, Client::ClaudeCode | Client::Codex) { "flat" } else { "auto" };
    let config = Object::new().with_string("toolMode", mode).with("mcpServers", file.servers_json());
    let mut logins = Vec::new();
    for server in settings.servers {
        if let Endpoint::Http(Http { oauth: Some(oauth), headers_command: None, headers, .. }) =
            server.connection.endpoint
            && (*oauth != Default::default() || !headers.iter().any(|(name, _)| secrets::is_suspicious(name)))
        {
            logins.push(server.name);
        }
    }
    let entry = entry::of(&file, &launch);
    let client_file =
        format!("{}'s {}", client.name(), if client == Client::Codex { "config.toml" } else { "file" });
    Ok(Import { config: json::pretty(&config.to_json()), client_file, entry, notes, logins })
}

fn drop_repeats(notes: &mut Vec<String>) {
    let mut seen = HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));
}

/// What the reader makes of the file, and the variables that it needs.
fn try_out(file: &Translation) -> (Settings, Vec<String>) {
    let mut top = file.top.clone();
    top.push("mcpServers", file.servers_json());
    let layer = Layer { kind: SourceKind::Config, folder: file.folder().to_owned(), json: top.to_json() };
    let layers = Layers { list: vec![layer], is_trial: true, ..Layers::default() };
    let (settings, found, needed) =
        load::resolve_layers(file.environment, &Selection::default(), layers, None);
    secrets::register_config(found);
    (settings, needed)
}

/// Turns off the servers that the reader refuses, and takes out the keys that it ignores.
fn act_on_warnings(file: &mut Translation, settings: &Settings, notes: &mut Vec<String>) {
    let is_broken = |name: &str| {
        let mut servers = settings.servers.iter();
        servers.any(|it| it.name == name && matches!(it.connection.endpoint, Endpoint::Broken(_)))
    };
    for warning in &settings.warnings {
        let is_refusal = warning.starts_with("server ");
        notes.push(format!("{warning}{}", if is_refusal { ". It is imported as `disabled`." } else { "" }));
    }
    let mut seen = HashSet::new();
    file.servers
        .retain(|(name, raw)| Entry::is_name(name) && raw.starts_with('{') && seen.insert(name.clone()));
    let drop_ignored = |object: &mut Object, label: &str| {
        object.retain(|key| {
            let start = format!("`{label}.{}", text::shorten(key, 80));
            let names_it =
                |warning: &String| warning.strip_prefix(&start).is_some_and(|it| it.starts_with(['`', '[']));
            !settings.warnings.iter().any(names_it)
        });
    };
    file.edit(|name, server| {
        let label = format!("mcpServers.{}", text::shorten(name, 80));
        drop_ignored(server, &label);
        for key in ["headers", "oauth", "auth"] {
            if let Some(mut inner) = server.get(key).and_then(members).filter(|_| !is_broken(name)) {
                drop_ignored(&mut inner, &format!("{label}.{key}"));
                server.set(key, inner.to_json());
            }
        }
    });
    file.disable(is_broken);
}
