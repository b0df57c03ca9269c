//! What one run adds to a folder: its calls, and the lists too if the folder held no snapshot.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::canned;
use super::folder::{Folder, MAX_FILE_BYTES, Saved, fixture_name};
use super::{BackendInventory, Inventory, RecordedCall, config_file, tool_name};
use crate::hash::hash;
use crate::log::{self, Level};
use crate::protocol::List;
use crate::protocol::json::{self, Object};

pub struct Recording {
    path: PathBuf,
    /// Whether this run began the snapshot, and so may add backends and tools. It never changes a saved one.
    is_first: bool,
    inventory: Option<Inventory>,
    has_new_inventory: bool,
    /// The calls that are not written yet, by backend.
    pending: BTreeMap<String, Vec<RecordedCall>>,
    /// By backend, the questions of the calls that this run has written.
    written: HashMap<String, HashSet<u64>>,
    /// The `ignoreArguments` that replay will go by.
    ignored: Vec<String>,
    warnings: HashSet<String>,
    /// Why further calls are not recorded.
    pub stopped: Option<String>,
}

impl Recording {
    pub fn new(path: &Path) -> Result<Recording, String> {
        Ok(Recording {
            path: path.into(),
            is_first: Folder::open_unless_empty(path)?.is_none_or(|folder| folder.backends.is_empty()),
            inventory: None,
            has_new_inventory: false,
            pending: BTreeMap::new(),
            written: HashMap::new(),
            ignored: Vec::new(),
            warnings: HashSet::new(),
            stopped: None,
        })
    }

    pub fn set_inventory(&mut self, inventory: Inventory) {
        (self.inventory, self.has_new_inventory) = (Some(inventory), true);
    }

    pub fn add(&mut self, call: RecordedCall) {
        self.pending.entry(call.backend.clone()).or_default().push(call);
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.values().flatten().map(|call| call.entry.len()).sum()
    }

    /// What cannot be written stays for the next attempt.
    pub fn write(&mut self) -> Result<(), String> {
        let Some(inventory) = self.inventory.take() else { return Ok(()) };
        let outcome = self.write_folder(&inventory);
        self.inventory = Some(inventory);
        outcome
    }

    fn write_folder(&mut self, inventory: &Inventory) -> Result<(), String> {
        let adds_tools = self.is_first
            && self.has_new_inventory
            && inventory.backends.iter().any(|backend| backend.tools.is_some());
        if !adds_tools && self.pending.is_empty() {
            return Ok(());
        }
        // Another bridge may be recording here too, so each file is read anew under the lock.
        let folder = Folder::open_for_writing(&self.path, true)?;
        let config =
            Object::parse(if self.is_first { &inventory.config } else { &folder.config }).unwrap_or_default();
        self.ignored =
            config.items("ignoreArguments").into_iter().filter_map(json::string).map(String::from).collect();
        let mut outcome = Ok(());
        let mut listed = HashSet::new();
        for backend in &inventory.backends {
            let Some(tools) = &backend.tools else { continue };
            listed.insert(backend.name.as_str());
            if adds_tools || self.pending.contains_key(&backend.name) {
                // One backend's damaged file does not cost the others their calls.
                outcome = outcome.and(self.write_fixture(&folder, backend, tools));
            }
        }
        if let Some(key) = &inventory.default_org {
            let saved = folder.settle_default_org(key)?;
            if saved != *key {
                self.warn(format!("a call without orgKey goes to {saved:?} on replay, not to {key:?}"));
            }
        }
        let overrides = |config| json::canonical(json::pointer(config, "/toolOverrides").unwrap_or("{}"));
        let offered: HashSet<&str> = inventory.backends.iter().map(|backend| &*backend.name).collect();
        if self.is_first && folder.backends.iter().all(|name| offered.contains(name.as_str())) {
            let keeps = |name: &str| listed.contains(name) || folder.backends.contains(name);
            if let Some(update) = config_file::plan(&folder, &config_file::narrow(&inventory.config, keeps))?
            {
                update.write(&folder)?;
            }
        } else {
            for name in listed {
                if self.written.contains_key(name) && !folder.backends.contains(name) {
                    self.warn_of_change(name);
                }
            }
            if overrides(&folder.config) != overrides(&inventory.config) {
                self.warn_of_change("toolOverrides");
            }
        }
        self.has_new_inventory &= outcome.is_err();
        outcome
    }

    fn write_fixture(
        &mut self,
        folder: &Folder,
        inventory: &BackendInventory,
        tools: &[String],
    ) -> Result<(), String> {
        let backend = inventory.name.as_str();
        let mut saved = folder.read(backend)?;
        let mut is_changed = saved.tools.is_none();
        let mut kept: BTreeMap<_, _> =
            saved.tools.iter().flatten().map(|raw| (tool_name(raw), raw)).collect();
        let offered: HashMap<_, _> = tools.iter().map(|raw| (tool_name(raw), raw)).collect();
        if self.is_first {
            for (name, raw) in &offered {
                is_changed |= !kept.contains_key(name);
                kept.entry(name.clone()).or_insert(raw);
            }
        }
        let called: HashSet<_> =
            self.pending.get(backend).into_iter().flatten().filter_map(|call| call.tool.clone()).collect();
        for tool in &called {
            if !kept.get(tool).zip(offered.get(tool)).is_some_and(|(old, new)| json::equal(old, new)) {
                self.warn_of_change(&format!("{backend}__{tool}"));
            }
        }
        if is_changed {
            saved.tools = Some(kept.into_values().cloned().collect());
        }
        for (key, raw) in inventory.members.iter().filter(|_| self.is_first) {
            let joined = join(key, saved.member(key), raw.as_deref());
            is_changed |= saved.set_member(key, joined.as_deref());
        }
        if !is_changed && !self.pending.contains_key(backend) {
            return Ok(());
        }
        self.write_calls(folder, backend, &saved)
    }

    fn write_calls(&mut self, folder: &Folder, backend: &str, saved: &Saved) -> Result<(), String> {
        let mut calls = self.pending.get(backend).map(Vec::as_slice).unwrap_or_default();
        let (text, holds_calls) = loop {
            let entries = merge(
                &saved.calls,
                calls,
                self.written.get(backend).unwrap_or(&HashSet::new()),
                &self.ignored,
            );
            let text = saved.text_with(&entries);
            if text.len() <= MAX_FILE_BYTES || calls.is_empty() {
                break (text, !entries.is_empty());
            }
            self.stopped.get_or_insert_with(|| {
                format!(
                    "recording stopped: {} would pass {} MiB and be too large to read back; record the rest \
                     into another folder",
                    folder.fixture_path(backend).display(),
                    MAX_FILE_BYTES >> 20
                )
            });
            let mut excess = text.len() - MAX_FILE_BYTES;
            while let (1.., [earlier @ .., last]) = (excess, calls) {
                (calls, excess) = (earlier, excess.saturating_sub(json::pretty(&last.entry).len()));
            }
        };
        folder.write(&fixture_name(backend), &text, holds_calls)?;
        for call in calls {
            self.written.entry(backend.into()).or_default().insert(question(&call.entry, &self.ignored));
        }
        self.pending.remove(backend);
        Ok(())
    }

    fn warn_of_change(&mut self, what: &str) {
        self.warn(format!(
            "the snapshot differs in {what}, so calls may not replay until `snapshot` accepts that"
        ));
    }

    fn warn(&mut self, text: String) {
        if self.warnings.insert(text.clone()) {
            log::write(Level::Warn, None, &format!("recording into {}: {text}", self.path.display()));
        }
    }
}

/// A fixture's member as first saved. A list gains the items that have come since.
fn join(key: &str, saved: Option<&str>, offered: Option<&str>) -> Option<String> {
    let list = List::ALL.into_iter().find(|list| list.member() == key);
    let (Some(list), Some(mut items)) = (list, saved.and_then(json::items)) else {
        return saved.or(offered).map(String::from);
    };
    let key_of = |raw: &str| Object::parse(raw)?.string(list.key()).map(String::from);
    let known: HashSet<_> = items.iter().map(|raw| key_of(raw)).collect();
    items.extend(
        offered.and_then(json::items).into_iter().flatten().filter(|raw| !known.contains(&key_of(raw))),
    );
    Some(json::array(items))
}

/// Equal for entries that answer the same calls.
fn question(entry: &str, ignored: &[String]) -> u64 {
    let entry = Object::parse(entry).unwrap_or_default();
    let subject =
        ["tool", "prompt", "resource", "org", "exact"].map(|key| entry.get(key).map(json::canonical));
    hash((subject, entry.get("arguments").map(|raw| canned::comparable(raw, ignored))))
}

/// This run's answers to a call replace an earlier run's. If it got several, they are replayed in order.
fn merge<'a>(
    saved: &'a [String],
    calls: &'a [RecordedCall],
    written: &HashSet<u64>,
    ignored: &[String],
) -> Vec<Cow<'a, str>> {
    let saved = saved.iter().map(|entry| (question(entry, ignored), entry));
    let (mut own, mut others): (Vec<_>, Vec<_>) = saved.partition(|(question, _)| written.contains(question));
    own.extend(calls.iter().map(|call| (question(&call.entry, ignored), &call.entry)));
    let last: HashMap<u64, usize> = own.iter().enumerate().map(|(place, entry)| (entry.0, place)).collect();
    others.retain(|(question, _)| !last.contains_key(question));
    let own = own.into_iter().enumerate().map(|(place, (question, entry))| match last[&question] == place {
        true => Cow::from(entry),
        false => Object::parse(entry).unwrap_or_default().with("once", "true").to_json().into(),
    });
    // Before the others, among which one written by hand may answer any call.
    own.chain(others.into_iter().map(|(_, entry)| entry.into())).collect()
}
