//! How the backends differ from a snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::fixture::{INSTRUCTIONS, SERVER_INFO};
use super::{Folder, Inventory, tool_name};
use crate::pin::{self, Definitions, Kind, Pin};
use crate::protocol::{List, json};

#[derive(Serialize)]
pub struct Change {
    pub kind: Kind,
    /// The full name of the tool or prompt, or else the backend's.
    #[serde(rename = "tool")]
    pub name: String,
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
pub struct Difference {
    /// A JSON Pointer into the definition.
    pub at: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// The pin for `pinTo`, which allows nothing unless the snapshot is whole. Blocks on the disk.
pub fn read_pin(path: &Path) -> Pin {
    match read_definitions(path) {
        Ok(pin) if pin.problem.is_none() => pin,
        Ok(Pin { problem, .. }) => Pin { problem, ..Pin::default() },
        Err(cause) => Pin { problem: Some(cause), ..Pin::default() },
    }
}

/// A backend that has no file is left out, and named in `problem`.
pub fn read_definitions(path: &Path) -> Result<Pin, String> {
    let (folder, mut pin) = (Folder::open(path)?, Pin::default());
    let is_format_1 = json::pointer(&folder.config, "/snapshotFormat") == Some("1");
    for backend in &folder.backends {
        let saved = folder.read(backend)?;
        let Some(tools) = &saved.tools else {
            pin.problem = Some(format!("{} is missing", folder.fixture_path(backend).display()));
            continue;
        };
        // Format 1 does not say that a server had no prompts or instructions.
        let member = |key: &str| Some(saved.member(key)).filter(|raw| raw.is_some() || !is_format_1);
        pin.backends.insert(backend.clone(), definitions(tools, member));
    }
    Ok(pin)
}

/// `member` gives a fixture's raw member, `Some(None)` if the backend has none, and `None` if that is not known.
fn definitions<'a>(tools: &[String], member: impl Fn(&str) -> Option<Option<&'a str>>) -> Definitions {
    let named = |raw: &str| (tool_name(raw), raw.to_owned());
    let nameless = |raw: Option<&str>| raw.map(|raw| (String::new(), raw.to_owned())).into_iter().collect();
    let mut all = Definitions::from([(Kind::Tool, tools.iter().map(|raw| named(raw)).collect())]);
    if let Some(prompts) = member(List::Prompts.member()) {
        all.insert(Kind::Prompt, prompts.and_then(json::items).into_iter().flatten().map(named).collect());
    }
    if let Some(instructions) = member(INSTRUCTIONS) {
        all.insert(Kind::Instructions, nameless(instructions));
    }
    if let Some(info) = member(SERVER_INFO) {
        all.insert(Kind::Description, nameless(info.and_then(|info| json::pointer(info, "/description"))));
    }
    all
}

/// A backend that is down is left out: nothing is known of it.
pub fn drift(snapshot: &Pin, inventory: &Inventory) -> Vec<Change> {
    let nothing: Definitions = Kind::ALL.into_iter().map(|kind| (kind, BTreeMap::new())).collect();
    let mut changes = Vec::new();
    for backend in &inventory.backends {
        let Some(tools) = &backend.tools else { continue };
        let member = |key: &str| Some(backend.members.iter().find(|(name, _)| *name == key)?.1.as_deref());
        let before = snapshot.backends.get(&backend.name).unwrap_or(&nothing);
        compare(&backend.name, before, &definitions(tools, member), &mut changes);
    }
    let present: BTreeSet<_> = inventory.backends.iter().map(|backend| &backend.name).collect();
    for (backend, before) in snapshot.backends.iter().filter(|(name, _)| !present.contains(name)) {
        compare(backend, before, &nothing, &mut changes);
    }
    changes.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
    changes
}

fn compare(backend: &str, before: &Definitions, after: &Definitions, changes: &mut Vec<Change>) {
    for (&kind, before) in before {
        let Some(after) = after.get(&kind) else { continue };
        for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let (old, new) = (before.get(name), after.get(name));
            let change = match (old, new) {
                (None, _) => "added",
                (_, None) => "removed",
                (Some(old), Some(new)) if pin::is_same(old, new) => continue,
                _ => "changed",
            };
            // What is added is shown whole, since a person has to read it before accepting it.
            let mut differences = Vec::new();
            if new.is_some() {
                let [old, new] = [old, new].map(|raw| serde_json::from_str(raw?).ok());
                collect("", old.as_ref(), new.as_ref(), &mut differences);
            }
            let name = if name.is_empty() { backend.into() } else { format!("{backend}__{name}") };
            changes.push(Change { kind, name, change, differences });
        }
    }
}

fn collect(at: &str, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Difference>) {
    match (before, after) {
        _ if before == after => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                collect(&format!("{at}/{}", json::pointer_step(key)), old.get(key), new.get(key), found);
            }
        }
        _ => found.push(Difference { at: at.into(), before: before.cloned(), after: after.cloned() }),
    }
}
