//! The core's work on files, done off the loop: a home folder may be on a slow share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Instant, SystemTime};

use super::audit_log;
use super::cache::{self, Listing};
use super::worker::Worker;
use crate::action::{Event, Files};
use crate::audit::Record;
use crate::catalog::cache::{About, Key, Unsaved};
use crate::config::{JsonFile, Settings};
use crate::ids::{CallId, SourceId};
use crate::log::{self, Level};
use crate::tenant::Tokens;

/// One worker for each kind of file, so that a slow cache holds up no call.
pub struct Disk {
    paths: Arc<Paths>,
    cache: Worker<Option<Event>>,
    files: Worker<Option<Event>>,
    audit: Worker<Option<Event>>,
    is_pruned: bool,
}

struct Paths {
    cache_dir: PathBuf,
    /// The cache's files as of their first use.
    listing: OnceLock<Listing>,
    token_file: Option<JsonFile>,
    /// Each with when it was last written, as of the start.
    configs: Vec<(PathBuf, Option<SystemTime>)>,
    audit_log: Option<Result<PathBuf, String>>,
}

impl Paths {
    fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| Listing::read(&self.cache_dir))
    }

    fn read_files(&self, checks_config: bool) -> Files {
        Files {
            tokens: self.token_file.as_ref().map(|file| Tokens::new(file.read())),
            has_config_changed: checks_config
                && self.configs.iter().any(|(file, at_start)| modified(file) != *at_start),
        }
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

impl Disk {
    pub fn new(settings: &Settings) -> Disk {
        let paths = Paths {
            cache_dir: settings.cache_dir.clone().unwrap_or_default(),
            listing: OnceLock::new(),
            token_file: settings.tenancy.as_ref().map(|tenancy| tenancy.token_file.clone()),
            configs: settings.files.iter().map(|file| (file.clone(), modified(file))).collect(),
            audit_log: settings.audit_log.clone(),
        };
        let [cache, files, audit] = ["cache", "files", "audit"].map(Worker::new);
        Disk { paths: Arc::new(paths), cache, files, audit, is_pruned: false }
    }

    /// Blocks, so it is for before the loop.
    pub fn preview(&self, key: Key) -> Option<About> {
        self.paths.listing().peek(key)
    }

    /// Blocks, so it is for outside the loop.
    pub fn read_files_now(&self) -> Files {
        self.paths.read_files(true)
    }

    pub fn load_catalog(&mut self, source: SourceId, key: Key) {
        let paths = self.paths.clone();
        self.cache.submit(move || {
            Some(Event::Cached(source, cache::load(&paths.cache_dir, key, || paths.listing()).map(Box::new)))
        });
    }

    pub fn save_catalog(&mut self, key: Key, unsaved: Unsaved) {
        let (paths, is_pruned) = (self.paths.clone(), std::mem::replace(&mut self.is_pruned, true));
        self.cache.submit(move || {
            if !is_pruned {
                paths.listing().prune();
            }
            cache::save(&paths.cache_dir, key, unsaved);
            None
        });
    }

    pub fn read_files(&mut self, call: CallId, checks_config: bool) {
        let paths = self.paths.clone();
        self.files.submit(move || Some(Event::Files(call, paths.read_files(checks_config))));
    }

    pub fn audit(&mut self, record: Record, waiting: Option<CallId>) {
        let paths = self.paths.clone();
        self.audit.submit(move || {
            let written = audit_log::append(&paths.audit_log, record);
            if let Err(cause) = &written {
                log::write(Level::Error, None, cause);
            }
            waiting.map(|call| Event::Audited(call, written))
        });
    }

    pub fn next_event(&mut self) -> Option<Event> {
        let workers = [&mut self.files, &mut self.audit, &mut self.cache];
        workers.into_iter().find_map(|worker| std::iter::from_fn(|| worker.next_result()).flatten().next())
    }

    /// Waits for the writes that are owed.
    pub fn finish(&mut self, deadline: Instant) {
        self.audit.finish(deadline);
        self.cache.finish(deadline);
    }
}
