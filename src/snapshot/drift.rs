//! How the backends' tools differ from a snapshot.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::{Folder, Inventory, tool_name};
use crate::protocol::json;

#[derive(Serialize)]
pub struct Change {
    pub tool: String,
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

/// A backend that is down is left out: nothing is known of its tools.
pub fn drift(snapshot: &Folder, inventory: &Inventory) -> Result<Vec<Change>, String> {
    let entry = |backend: &str, raw: String| (format!("{backend}__{}", tool_name(&raw)), raw);
    let (mut before, mut after) = (BTreeMap::new(), BTreeMap::new());
    let mut compared = snapshot.backends.clone();
    for backend in &inventory.backends {
        match &backend.tools {
            Some(tools) => after.extend(tools.iter().map(|raw| entry(&backend.name, raw.clone()))),
            None => _ = compared.remove(&backend.name),
        }
    }
    for backend in &compared {
        before.extend(snapshot.read(backend)?.tools.into_iter().flatten().map(|raw| entry(backend, raw)));
    }
    let mut changes = Vec::new();
    for tool in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let mut differences = Vec::new();
        let change = match (before.get(tool), after.get(tool)) {
            (None, _) => "added",
            (_, None) => "removed",
            (Some(old), Some(new)) if json::equal(old, new) => continue,
            (Some(old), Some(new)) => {
                let [old, new] = [old, new].map(|raw| serde_json::from_str(raw).ok());
                collect("", old.as_ref(), new.as_ref(), &mut differences);
                "changed"
            }
        };
        changes.push(Change { tool: tool.clone(), change, differences });
    }
    Ok(changes)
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
