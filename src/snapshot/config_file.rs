//! A snapshot's `config.json`, which a person may have edited since the bridge wrote it.

use std::fs;

use super::folder::{CONFIG, FORMAT, Folder, backends_of, file_text};
use crate::hash::short_hash;
use crate::log::{self, Level};
use crate::protocol::json::{self, Object};

/// Of the rest of the config as the bridge wrote it. Every release takes a key with a `$` for a comment.
const CHECKSUM: &str = "$checksum";
const BACKUP: &str = "config.previous.json";

/// A config to write, and first the text to keep a copy of.
pub struct Update {
    text: String,
    pub backup: Option<String>,
}

/// The config with only these of its backends.
pub fn narrow(config: &str, keeps: impl Fn(&str) -> bool) -> String {
    let whole = Object::parse(config).unwrap_or_default();
    let mut narrowed = whole.clone();
    for key in ["servers", "mcpServers"] {
        if let Some(mut servers) = whole.object(key) {
            servers.retain(&keeps);
            narrowed.set(key, servers.to_json());
        }
    }
    if whole.get("orgs").is_some() {
        let is_kept = |org: &&str| {
            json::pointer(org, "/system").and_then(json::string).is_some_and(|system| keeps(&system))
        };
        narrowed.set("orgs", json::array(whole.items("orgs").into_iter().filter(is_kept)));
    }
    narrowed.to_json()
}

fn checksum(config: &str) -> String {
    json::quote(&short_hash(&json::canonical(config), 0))
}

/// What it takes for the folder to have this config. An edited file stays as long as the bridge has nothing
/// new to put in it.
pub fn plan(folder: &Folder, config: &str) -> Result<Option<Update>, String> {
    let path = folder.path.join(CONFIG);
    let mut saved = Object::parse(&folder.config).unwrap_or_default();
    let written = saved.remove(CHECKSUM);
    let (saved, wanted) = (saved.to_json(), checksum(config));
    if written.as_deref() == Some(&wanted) {
        return Ok(None);
    }
    let text =
        fs::read_to_string(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let has_comments = json::compact(text.trim_start_matches('\u{feff}')) != folder.config;
    // A newer format alone is no reason to give up edits, or to keep a copy.
    let format = json::pointer(&saved, "/snapshotFormat").unwrap_or(FORMAT);
    let as_before = Object::parse(config).unwrap_or_default().with("snapshotFormat", format).to_json();
    let backup = match written {
        Some(written) if has_comments || written != checksum(&saved) => {
            if written == checksum(&as_before) {
                return Ok(None);
            }
            return Err(format!(
                "{} has edits that writing it anew would lose. Undo them, or make the same in the config in \
                 use and replace this file's text with {{\"snapshotFormat\":{FORMAT}}}",
                path.display()
            ));
        }
        Some(_) => None,
        // Without a checksum there is no telling an edit from a change in the config in use.
        None if json::equal(&saved, &as_before) && has_comments => return Ok(None),
        None => (!json::equal(&saved, &as_before) && !backends_of(&saved).is_empty()).then_some(text),
    };
    let config = Object::parse(config).unwrap_or_default().with(CHECKSUM, wanted);
    Ok(Some(Update { text: file_text(&config.to_json()), backup }))
}

impl Update {
    pub fn write(self, folder: &Folder) -> Result<(), String> {
        if let Some(text) = self.backup {
            folder.write(BACKUP, &text, false)?;
            let copy = folder.path.join(BACKUP);
            log::write(Level::Warn, None, &format!("the earlier {CONFIG} is kept as {}", copy.display()));
        }
        folder.write(CONFIG, &self.text, false)
    }
}
