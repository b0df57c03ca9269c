//! The core's work on files, done off the loop: a home folder may be on a slow share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::worker::Worker;
use crate::action::Event;
use crate::catalog::cache::{self, About};
use crate::catalog::{Item, Tool};
use crate::ids::SourceId;

pub struct Disk {
    cache_dir: PathBuf,
    cache: Worker<Option<Event>>,
    is_pruned: bool,
}

impl Disk {
    pub fn new(cache_dir: Option<PathBuf>) -> Disk {
        Disk { cache_dir: cache_dir.unwrap_or_default(), cache: Worker::new("cache"), is_pruned: false }
    }

    pub fn load_catalog(&mut self, source: SourceId, file: &str) {
        let path = self.cache_dir.join(file);
        self.cache.submit(move || Some(Event::Cached(source, cache::read(&path).map(Box::new))));
    }

    pub fn save_catalog(&mut self, file: String, about: About, tools: Arc<[Tool]>, items: [Arc<[Item]>; 4]) {
        let (dir, is_pruned) = (self.cache_dir.clone(), std::mem::replace(&mut self.is_pruned, true));
        self.cache.submit(move || {
            if !is_pruned {
                cache::prune(&dir);
            }
            cache::save(&dir, &file, about, &tools, &items);
            None
        });
    }

    pub fn next_event(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.cache.next_result()? {
                return Some(event);
            }
        }
    }

    /// Waits for the writes that are owed.
    pub fn finish(&mut self, deadline: Instant) {
        self.cache.finish(deadline);
    }
}
