//! What changes for the servers once they are behind the bridge. A note names keys and variables, never values.

use std::collections::BTreeSet;

use super::entry::Launch;
use crate::config::clients::{Client, Translation};
use crate::config::environment::is_base;
use crate::config::expand::is_variable_name;
use crate::config::sensitive::Collector;
use crate::config::{Endpoint, Program, Settings};
use crate::protocol::json::{self, Object};
use crate::{secrets, text};

pub fn of(file: &Translation, settings: &Settings, launch: &Launch) -> Vec<String> {
    let mut children = Vec::new();
    for server in &settings.servers {
        if let Endpoint::Process(child) = &server.connection.endpoint {
            children.push(&child.program);
        }
    }
    let mut notes = Vec::new();
    let written: Vec<_> = file.servers.iter().flat_map(|(name, raw)| written_secrets(name, raw)).collect();
    if !written.is_empty() {
        notes.push(format!(
            "Secrets seem to be written out in {}. Keep the config private, or write ${{VARIABLE}} or \
             ${{file:PATH}} in their place.",
            text::list(written, 20)
        ));
    }
    let is_passed = |name: &&String| launch.passed.iter().any(|(passed, _)| passed == *name);
    let unfilled: Vec<_> = launch.needed.iter().filter(|name| !is_passed(name)).collect();
    if !unfilled.is_empty() {
        notes.push(format!(
            "The config uses these variables, so set them for `check` and where the client starts: {}.",
            text::list(unfilled, 50)
        ));
    }
    if !launch.passed.is_empty() {
        let names = text::list(launch.passed.iter().map(|(name, _)| name), 50);
        notes
            .push(format!("The client fills in these variables, so set them yourself for `check`: {names}."));
    }
    if launch.passed.iter().any(|(_, placeholder)| placeholder.starts_with("${input:")) {
        notes.push("Keep `inputs` in the client's file.".to_owned());
    }
    // Codex passes on as little as the bridge does.
    if !children.is_empty() && file.client != Client::Codex {
        let lost = lost_variables(file, &children, launch.needed);
        let such =
            if lost.is_empty() { String::new() } else { format!(", such as {}", text::list(lost, 10)) };
        notes.push(format!(
            "Servers no longer inherit variables beyond PATH, HOME and the like{such}. Name those that \
             one needs in its `passEnv`."
        ));
    }
    notes
}

/// Names the servers whose entries differ from what the file says by itself.
pub fn of_other_files(alone: &Translation, file: &Translation) -> Option<String> {
    let changed = file.servers.iter().filter(|server| !alone.servers.contains(server));
    let names = text::list(changed.map(|(name, _)| name), 20);
    (!names.is_empty()).then(|| {
        format!("The client's other files turn off these servers, or decide which tools they have: {names}.")
    })
}

/// Such as `notes.env.API_KEY`.
fn written_secrets(name: &str, raw: &str) -> Vec<String> {
    let is_written = |key: &str, raw: &str| {
        let texts: Vec<String> =
            json::one_or_many(raw).into_iter().filter_map(json::string).map(|it| unfilled(&it)).collect();
        let collector = Collector::default();
        match (key, &texts[..]) {
            ("args", _) => collector.note_arguments(&texts),
            (_, [text]) => collector.note_named(key, text),
            _ => {}
        }
        let found = collector.take();
        // Too short or plain to be masked, as a password may be.
        let is_named =
            secrets::is_suspicious(key) && !key.ends_with("Url") && !raw.contains(['$', '/', '\\']);
        texts.iter().any(|text| found.occur_in(text) || is_named && !text.is_empty())
    };
    let mut places = Vec::new();
    for (key, raw) in Object::parse(raw).unwrap_or_default().iter() {
        for (inner, raw) in Object::parse(raw).unwrap_or_default().iter() {
            // A whole `Name: secret` line in place of a name is a common slip.
            if is_written(&inner, raw) && !inner.contains([':', '=', ' ']) {
                places.push(format!("{name}.{key}.{inner}"));
            }
        }
        if matches!(&*key, "args" | "url") && is_written(&key, raw) {
            places.push(format!("{name}.{key}"));
        }
    }
    places
}

/// The text without its placeholders.
fn unfilled(text: &str) -> String {
    if text.strip_prefix('$').is_some_and(is_variable_name) {
        return String::new();
    }
    let mut pieces = text.split("${");
    let start = pieces.next();
    start
        .into_iter()
        .chain(pieces.map(|piece| piece.split_once('}').map_or(piece, |(_, after)| after)))
        .collect()
}

/// Those that an argument asks for, as in `docker run -e NAME`, and those here that look like credentials.
fn lost_variables(file: &Translation, children: &[&Program], needed: &[String]) -> Vec<String> {
    let gets = |child: &Program, name: &str| child.env.iter().any(|(given, _)| given == name);
    let mut asked = BTreeSet::new();
    for child in children {
        for pair in child.args.windows(2) {
            let is_name = is_variable_name(&pair[1]) && !pair[1].contains(char::is_lowercase);
            if matches!(&*pair[0], "-e" | "--env") && is_name && !gets(child, &pair[1]) {
                asked.insert(pair[1].clone());
            }
        }
    }
    let mut here = file.environment.variables.names();
    here.retain(|name| {
        let is_likely = secrets::is_suspicious(name)
            || ["AWS_", "AZURE_", "GOOGLE_"].iter().any(|it| name.starts_with(it));
        let is_clients = match file.client {
            Client::ClaudeCode => name.starts_with("ANTHROPIC_") || name.starts_with("CLAUDE_"),
            client => client == Client::Gemini && name.starts_with("GEMINI_"),
        };
        is_likely && !is_clients && !is_base(name) && !needed.contains(name) && !asked.contains(name)
    });
    asked.into_iter().chain(here).collect()
}
