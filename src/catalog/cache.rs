//! What a source keeps in the disk cache, and under which key.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::source::{Item, MAX_AGE};
use super::tool::Tool;
use crate::config::Endpoint;
use crate::hash::hash;
use crate::protocol::revision::Identity;

/// Three hashes, from what matters most to a catalog to what matters least. A catalog with another
/// `server` is never used; one that differs only in the others stands in until the backend is listed.
#[derive(Clone, Copy, PartialEq)]
pub struct Key {
    pub server: u64,
    /// The bridge's working folder, and the base environment.
    pub place: u64,
    pub client: u64,
}

impl Key {
    /// Fixtures and commands have none: they are on the disk already.
    pub fn new<'a>(
        name: &str,
        endpoints: impl Iterator<Item = &'a Endpoint>,
        folder: &Path,
        client: &Identity,
    ) -> Option<Key> {
        let (mut server, mut place) = (hash(name), 0);
        for endpoint in endpoints {
            let program = match endpoint {
                Endpoint::Process(process) => Some(&process.program),
                Endpoint::Http(http) => {
                    server = hash((server, &http.url, http.flavor, &http.headers, &http.client_identity));
                    http.headers_command.as_ref()
                }
                _ => return None,
            };
            if let Some(program) = program {
                server = hash((server, program.identity()));
                place = hash((program.surroundings(), program.cwd.as_deref().unwrap_or(folder)));
            }
        }
        Some(Key { server, place, client: hash((env!("CARGO_PKG_VERSION"), client)) })
    }
}

/// All but the lists. It is small enough to read before `initialize` is answered.
#[derive(Serialize, Deserialize, Hash, Default)]
pub struct About {
    pub ttl: Duration,
    pub has_list: [bool; 4],
    pub opening: Option<String>,
    pub capabilities: String,
    pub instructions: Option<String>,
    pub description: Option<String>,
    /// Some tools' names, each with whether it claims to be read-only.
    pub samples: Vec<(String, bool)>,
}

impl About {
    pub fn samples_of(tools: &[Tool]) -> Vec<(String, bool)> {
        const SAMPLES: usize = 12;
        let samples = tools.iter().step_by(tools.len().div_ceil(SAMPLES).max(1));
        let samples = samples.filter(|tool| !tool.marks.is_hidden_from_model);
        samples.map(|tool| (tool.name.to_string(), tool.claims_read_only)).collect()
    }
}

/// A source's lists as they were read. The place of tools among `items` is empty.
pub struct Saved {
    pub about: About,
    pub age: Duration,
    /// Whether the whole key was the one asked for.
    pub is_exact: bool,
    pub tools: Vec<Tool>,
    pub items: [Vec<Box<str>>; 4],
}

impl Saved {
    /// After a day the handshake starts afresh, in case the backend has learnt a newer revision.
    pub fn opening(&self) -> Option<&str> {
        self.about.opening.as_deref().filter(|_| self.is_exact && self.age < MAX_AGE)
    }
}

/// A source's lists on their way to the disk.
pub struct Unsaved {
    pub about: About,
    pub age: Duration,
    pub tools: Arc<[Tool]>,
    pub items: [Arc<[Item]>; 4],
}
