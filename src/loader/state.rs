//! What the loader holds.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::catalog::{Catalog, Fetched, Source};
use crate::ids::SourceId;
use crate::protocol::List;

pub struct Loader {
    pub(super) catalog: Catalog,
    pub(super) max_ttl: Duration,
    pub(super) cache: Option<Cache>,
    /// Tool lists that have come, and are parsed a little at a time. Their sources count as fetching.
    pub(super) arrivals: VecDeque<Arrival>,
    /// When the catalogs that are borrowed or a day old are fetched.
    pub(super) correct_at: Option<Instant>,
    pub(super) events: VecDeque<LoadEvent>,
}

pub struct Cache {
    /// The bridge's working folder.
    pub folder: PathBuf,
    /// False for a run that must hear every backend itself, and only writes.
    pub is_read: bool,
}

pub(super) struct Arrival {
    pub source: SourceId,
    pub unparsed: std::vec::IntoIter<Box<str>>,
    pub fetched: Fetched,
}

pub enum LoadEvent {
    /// A list has changed, or its source has gone down or come up.
    Changed(SourceId, List),
    /// A read or a fetch has ended, and with it perhaps a wait.
    Ended,
}

impl Loader {
    pub fn new(catalog: Catalog, max_ttl: Duration, cache: Option<Cache>) -> Loader {
        Loader {
            catalog,
            max_ttl,
            cache,
            arrivals: VecDeque::new(),
            correct_at: None,
            events: VecDeque::new(),
        }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn next_event(&mut self) -> Option<LoadEvent> {
        self.events.pop_front()
    }

    pub fn has_unparsed(&self) -> bool {
        !self.arrivals.is_empty()
    }

    pub fn index_some(&mut self) {
        self.catalog.index_some();
    }

    /// Whether some source has yet to give its first list for this folder and client.
    pub fn is_starting(&self) -> bool {
        let is_awaited = |source: &Source| {
            source.is_loading()
                || source.is_fetching(List::Tools)
                    && source.failure.is_none()
                    && !source.was_listed_in_this_run()
        };
        self.correct_at.is_some() || self.catalog.sources().iter().any(is_awaited)
    }
}
