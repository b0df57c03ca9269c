//! The tools that a backend has at one time.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::catalog::Tool;
use crate::catalog::cache::{About, Saved};
use crate::random::Random;

pub const NAMES: [&str; 2] = ["look", "peek"];
/// The description of a tool that is not as it was at first.
pub const CHANGED: &str = "changed words";
pub const CAPABILITIES: &str = r#"{"tools":{"listChanged":true},"tasks":{}}"#;

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Definition {
    pub is_read_only: bool,
}

#[derive(Clone, Debug)]
pub struct Tools(pub BTreeMap<&'static str, Definition>);

impl Tools {
    pub fn new() -> Tools {
        Tools(NAMES.map(|name| (name, Definition { is_read_only: true })).into())
    }

    /// Returns what has happened.
    pub fn change(&mut self, random: &mut Random) -> &'static str {
        let name = *random.pick(&NAMES);
        let was_read_only = self.0.remove(name).is_some_and(|definition| definition.is_read_only);
        if was_read_only && random.one_in(4) {
            return "tool vanished";
        }
        self.0.insert(name, Definition { is_read_only: !was_read_only });
        if was_read_only { "tool no longer read-only" } else { "tool read-only again" }
    }

    pub fn definitions(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, Definition { is_read_only })| {
            let annotations = format!(r#"{{"readOnlyHint":{is_read_only}}}"#);
            let description = if *is_read_only { "first words" } else { CHANGED };
            let named = format!(r#""name":"{name}","description":"{description}""#);
            format!(r#"{{{named},"inputSchema":{{"type":"object"}},"annotations":{annotations}}}"#)
        })
    }

    /// As an earlier run may have left them in the cache.
    pub fn saved(&self, random: &mut Random) -> Saved {
        let about = About {
            ttl: Duration::from_secs(300),
            has_list: [true; 4],
            opening: None,
            capabilities: CAPABILITIES.into(),
            instructions: None,
            description: None,
            samples: Vec::new(),
        };
        Saved {
            about,
            age: Duration::from_secs(*random.pick(&[0, 1_000, 100_000])),
            is_exact: !random.one_in(4),
            tools: self.definitions().filter_map(|raw| Tool::parse(raw.into())).collect(),
            items: Default::default(),
        }
    }
}
