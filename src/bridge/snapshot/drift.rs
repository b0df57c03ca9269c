//! How the backends' tools differ from a snapshot.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::Folder;
use crate::bridge::Bridge;
use crate::protocol::json;
use crate::secrets;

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

impl Bridge {
    /// A backend that is down is left out: nothing is known of its tools.
    pub fn drift(&self, snapshot: &Folder) -> Result<Vec<Change>, String> {
        let (mut before, mut after) = (BTreeMap::new(), BTreeMap::new());
        let entry = |backend: &str, raw: String| {
            let name = json::pointer(&raw, "/name").and_then(json::string).unwrap_or_default();
            (format!("{backend}__{name}"), raw)
        };
        let is_down = |backend: &str| {
            self.catalog.sources.iter().any(|source| source.name == backend && !source.has_catalog)
        };
        for backend in snapshot.backends.iter().filter(|backend| !is_down(backend)) {
            before.extend(snapshot.read(backend, "tools")?.into_iter().map(|raw| entry(backend, raw)));
        }
        for source in &self.catalog.sources {
            after.extend(
                super::saved_tools(source)
                    .map(|raw| entry(&source.name, secrets::known().mask_json(raw.into()).into_owned())),
            );
        }
        let compare = |tool: &String| {
            let mut differences = Vec::new();
            let change = match (before.get(tool), after.get(tool)) {
                (None, _) => "added",
                (_, None) => "removed",
                (Some(old), Some(new)) if json::equal(old, new) => {
                    return None;
                }
                (Some(old), Some(new)) => {
                    collect(
                        "",
                        serde_json::from_str(old).ok().as_ref(),
                        serde_json::from_str(new).ok().as_ref(),
                        &mut differences,
                    );
                    "changed"
                }
            };
            Some(Change { tool: tool.clone(), change, differences })
        };
        Ok(before
            .keys()
            .chain(after.keys())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(compare)
            .collect())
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
