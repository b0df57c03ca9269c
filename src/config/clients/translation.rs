//! A client's file on its way to the bridge's keys, and the steps that clients share.

use std::io;
use std::path::{Path, PathBuf};

use super::Client;
use crate::config::environment::Environment;
use crate::config::file;
use crate::protocol::json::{self, Object};
use crate::text;

pub type Members = Object<'static>;

pub struct Translation<'a> {
    pub client: Client,
    pub path: &'a Path,
    pub environment: &'a Environment,
    /// The top level, less the servers.
    pub top: Members,
    /// Names with raw entries. Repeats and malformed ones stay, for the reader to refuse.
    pub servers: Vec<(String, String)>,
    /// The keys under which the client's file has its servers.
    pub entry_at: &'static [&'static str],
    /// Whether a rule makes the client ask about a tool that it would otherwise just run.
    pub asks: bool,
    pub warnings: Vec<String>,
    /// What only someone who moves the servers needs to know.
    pub notes: Vec<String>,
}

impl<'a> Translation<'a> {
    pub(super) fn new(client: Client, path: &'a Path, environment: &'a Environment) -> Self {
        Translation {
            client,
            path,
            environment,
            top: Object::new(),
            servers: Vec::new(),
            entry_at: &["mcpServers"],
            asks: false,
            warnings: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn folder(&self) -> &'a Path {
        self.path.parent().unwrap_or(self.path)
    }

    pub fn servers_json(&self) -> String {
        let mut servers = Object::new();
        for (name, raw) in &self.servers {
            servers.push(name, raw.as_str());
        }
        servers.to_json()
    }

    /// The file as a bridge config.
    pub fn to_json(&self) -> String {
        let mut top = self.top.clone();
        if !self.servers.is_empty() {
            top.push(
                if self.entry_at == ["servers"] { "servers" } else { "mcpServers" },
                self.servers_json(),
            );
        }
        top.to_json()
    }

    /// Takes the servers that stand where the bridge has them, if `wanted`. The rest stays for the reader.
    pub fn take_servers(&mut self, wanted: fn(&str) -> bool) {
        for (key, raw) in std::mem::take(&mut self.top).iter() {
            let is_taken = matches!(&*key, "servers" | "mcpServers") && wanted(raw);
            if !is_taken || self.add_servers(&key, Some(raw)).is_err() {
                self.top.push(&key, raw.to_owned());
            } else if key == "servers" {
                self.entry_at = &["servers"];
            }
        }
    }

    /// Adds servers by name, or a list of those that hold their names.
    pub(super) fn add_servers(&mut self, label: &str, raw: Option<&str>) -> Result<(), String> {
        let Some(raw) = raw.filter(|raw| *raw != "null") else { return Ok(()) };
        let named =
            |entry: &str| Some((Object::parse(entry)?.string("name")?.into_owned(), entry.to_owned()));
        let servers: Option<Vec<_>> = match Object::parse(raw) {
            Some(map) => Some(map.iter().map(|(name, entry)| (name.into(), entry.into())).collect()),
            None => json::items(raw).and_then(|list| list.into_iter().map(named).collect()),
        };
        self.servers
            .extend(servers.ok_or_else(|| format!("`{label}` must be an object of servers by name"))?);
        Ok(())
    }

    pub fn edit(&mut self, mut change: impl FnMut(&str, &mut Members)) {
        for (name, raw) in &mut self.servers {
            if let Some(mut server) = members(raw) {
                change(name, &mut server);
                *raw = server.to_json();
            }
        }
    }

    /// Changes each string in the servers' entries, given the key that it is under. A description is prose.
    pub fn map_values(&mut self, mut change: impl FnMut(&str, &str) -> String) {
        self.edit(|_, server| {
            for (key, raw) in std::mem::take(server).iter() {
                match &*key {
                    "description" => server.push(&key, raw.to_owned()),
                    _ => server.push(&key, map_strings(raw, &mut |text| change(&key, text))),
                }
            }
        });
    }

    pub fn disable(&mut self, is_off: impl Fn(&str) -> bool) {
        self.disable_if(|name, _| is_off(name));
    }

    pub(super) fn disable_if(&mut self, is_off: impl Fn(&str, &Object) -> bool) {
        self.edit(|name, server| {
            if is_off(name, server) {
                server.remove("enabled");
                server.set("disabled", "true");
            }
        });
    }

    /// Leaves out the servers for which `why` gives a cause and a remedy, and warns of those that were on.
    pub(super) fn leave_out(&mut self, why: impl Fn(&str, &Object) -> Option<String>) {
        self.servers.retain(|(name, raw)| {
            let Some(server) = Object::parse(raw) else { return true };
            let Some(why) = why(name, &server) else { return true };
            if !is_off(&server) {
                self.warnings.push(text::one_line(&format!("server {name} is left out, because {why}")));
            }
            false
        });
    }

    /// Leaves out the entries that only adjust a server defined elsewhere.
    pub(super) fn leave_out_stubs(&mut self, cause: &str) {
        let keys = ["command", "url", "serverUrl", "httpUrl", "transport", "fixture"];
        self.leave_out(|_, server| {
            // One that is off stays, since it also turns off its namesake in the user base.
            let is_stub = keys.iter().all(|key| server.get(key).is_none()) && !is_off(server);
            is_stub.then(|| format!("{cause}; leave it in the client, or give it a `command` or `url`"))
        });
    }

    /// For a client that starts a relative `cwd` from the project, and not from its file's folder.
    pub(super) fn anchor_cwd(&mut self, project: Option<&Path>) {
        let project = project.unwrap_or(&self.environment.cwd);
        self.edit(|_, server| anchor(server, "cwd", project));
    }

    /// Makes the paths that start from the file's folder absolute.
    pub fn anchor_paths(&mut self) {
        let folder = self.folder();
        self.edit(|_, server| {
            for key in ["cwd", "envFile", "fixture", "caFile", "clientCert", "clientKey"] {
                anchor(server, key, folder);
            }
        });
    }

    /// A path in a folder of the client's, which is `usual` in the home folder unless `variable` moves it.
    pub(super) fn in_user_folder(&self, variable: &str, usual: &str, path: &str) -> Option<PathBuf> {
        let moved = self.environment.setting(variable).map(PathBuf::from);
        Some(moved.or_else(|| Some(self.environment.home.as_ref()?.join(usual)))?.join(path))
    }
}

pub fn is_off(server: &Object) -> bool {
    server.is_true("disabled") || server.get("enabled") == Some("false")
}

pub fn members(raw: &str) -> Option<Members> {
    let mut owned = Object::new();
    for (key, value) in Object::parse(raw)?.iter() {
        owned.push(&key, value.to_owned());
    }
    Some(owned)
}

/// Gives `apply` another file of the client's, and names that file in its error. A missing one is empty.
pub(super) fn with_other_file<T>(
    path: Option<PathBuf>,
    apply: impl FnOnce(Members) -> Result<T, String>,
) -> Result<T, String> {
    let has_content =
        |path: &PathBuf| path.metadata().map_or_else(|error| !is_missing(&error), |it| it.len() > 0);
    let Some(path) = path.filter(has_content) else { return apply(Object::new()) };
    let settings = members(&file::read_config(&path)?).unwrap_or_default();
    apply(settings).map_err(|problem| format!("{}: {problem}", path.display()))
}

pub(super) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// A list of names that restricts something, and so must be right.
pub(super) fn names(object: &Object, key: &str) -> Result<Option<Vec<String>>, String> {
    let Some(raw) = object.get(key).filter(|raw| *raw != "null") else { return Ok(None) };
    serde_json::from_str(raw).map(Some).map_err(|_| format!("`{key}` must be a list of names"))
}

/// Raw JSON with each string value changed, and its keys as they were.
pub fn map_strings(raw: &str, change: &mut dyn FnMut(&str) -> String) -> String {
    let (mut changed, mut tokens) = (String::new(), json::tokens(raw).peekable());
    while let Some(token) = tokens.next() {
        match json::string(token).filter(|_| tokens.peek() != Some(&":")) {
            Some(text) => changed += &json::quote(&change(&text)),
            None => changed += token,
        }
    }
    changed
}

/// Text that expands to itself, wherever it stands.
pub fn literal(text: &str) -> String {
    text.replace('$', "${$}")
}

fn anchor(server: &mut Members, key: &str, folder: &Path) {
    let Some(path) = server.string(key) else { return };
    // The default in `${NAME:-default}` is a path as well.
    let start = path
        .find(":-")
        .filter(|&at| path.starts_with("${") && !path[..at].contains('}'))
        .map_or(0, |at| at + 2);
    let (lead, path) = (&path[..start], path[start..].trim());
    let is_relative = !Path::new(path).has_root() && !Path::new(path).starts_with("~");
    if is_relative && !path.is_empty() && !path.starts_with("${") && !path.starts_with('}') {
        let whole =
            Path::new(&literal(&folder.to_string_lossy())).join(path.strip_prefix("./").unwrap_or(path));
        server.set(key, json::quote(&format!("{lead}{}", whole.display())));
    }
}

/// A value that is no duration, or so short that its unit must be another, stays under its old key. The reader
/// warns of that.
pub(super) fn convert_timeout(server: &mut Members, from: &str, to: &str, unit: f64) {
    let amount = server.get(from).and_then(|raw| raw.trim_matches('"').parse::<f64>().ok());
    let Some(milliseconds) = amount.map(|amount| (amount * unit).ceil() as u64) else { return };
    if unit == 1.0 && (1..1000).contains(&milliseconds) {
        return;
    }
    server.remove(from);
    if milliseconds > 0 && server.get(to).is_none() {
        server.push(to, milliseconds.to_string());
    }
}
