//! The URIs that tool results have linked to, which no list needs to hold, each with its sources.

use std::collections::HashMap;

use crate::ids::SourceId;

const MAX_LINKS: usize = 10_000;
const MAX_URI_BYTES: usize = 2_048;

#[derive(Default)]
pub struct Links(HashMap<String, Vec<SourceId>>);

impl Links {
    pub fn add(&mut self, source: SourceId, uri: String) {
        if uri.len() > MAX_URI_BYTES {
            return;
        }
        if self.0.len() >= MAX_LINKS {
            self.0.clear();
        }
        let sources = self.0.entry(uri).or_default();
        if !sources.contains(&source) {
            sources.push(source);
        }
    }

    pub fn came_from(&self, source: SourceId, uri: &str) -> bool {
        self.0.get(uri).is_some_and(|sources| sources.contains(&source))
    }
}
