//! A snapshot's folder: its files, their names and its lock.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::fixture::Contents;
use crate::catalog::legal;
use crate::config::JsonFile;
use crate::hash::short_hash;
use crate::protocol::json::{self, Object};
use crate::{files, os};

pub const FORMAT: &str = "2";
pub const CONFIG: &str = "config.json";
const TOKENS: &str = "tokens.json";
/// The largest file that `JsonFile::read` takes.
pub const MAX_FILE_BYTES: usize = 256 << 20;
const MAX_LOCK_WAIT: Duration = Duration::from_secs(5);

pub struct Folder {
    pub(super) path: PathBuf,
    /// Its config as compact JSON.
    pub(super) config: String,
    /// The backends that its config serves.
    pub(super) backends: BTreeSet<String>,
    is_private: bool,
    _lock: Option<File>,
}

/// A backend's fixture, with raw tools and calls. Empty if it has no file.
#[derive(Default)]
pub struct Saved {
    pub tools: Option<Vec<String>>,
    pub calls: Vec<String>,
    /// Its other lists, its instructions, and the members that a person added.
    others: Vec<(String, String)>,
}

/// A name that is safe, and no other backend's, on any file system.
pub fn fixture_name(backend: &str) -> String {
    const TAKEN: [&str; 6] = ["config", "tokens", "con", "prn", "aux", "nul"];
    let plain: String = legal(backend).to_lowercase().trim_start_matches('-').chars().take(64).collect();
    let is_device = plain.len() == 4 && (plain.starts_with("com") || plain.starts_with("lpt"));
    match plain == backend && !TAKEN.contains(&backend) && !is_device {
        true => format!("{plain}.json"),
        false => format!("{plain}_{}.json", short_hash(backend, 0)),
    }
}

/// Creates the folder, or says why a snapshot may not be written there.
pub fn prepare(path: &Path, configs_in_use: &[PathBuf], is_private: bool) -> Result<(), String> {
    if let Ok(config) = path.join(CONFIG).canonicalize()
        && configs_in_use.iter().any(|file| file.canonicalize().is_ok_and(|file| file == config))
    {
        return Err(format!(
            "{} holds the config in use, which the bridge never writes; name another folder",
            path.display()
        ));
    }
    if is_private { os::create_private_dir(path) } else { fs::create_dir_all(path) }
        .map_err(|error| unusable(path, &error))?;
    Folder::open_unless_empty(path).map(drop)
}

fn unusable(path: &Path, error: &std::io::Error) -> String {
    format!("cannot use the folder {}: {error}", path.display())
}

/// The paths of the folder's drafts, and of everything else in it.
fn drafts_and_others(path: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>), String> {
    let is_draft = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        files::draft_target(&name).is_some_and(|target| target.ends_with(".json"))
    };
    let entries = fs::read_dir(path).map_err(|error| unusable(path, &error))?;
    Ok(entries.flatten().map(|entry| entry.path()).partition(is_draft))
}

/// Windows, and some network file systems, cannot lock a folder and go without.
fn lock(path: &Path) -> Result<Option<File>, String> {
    let Ok(folder) = File::open(path) else { return Ok(None) };
    let started = Instant::now();
    loop {
        match folder.try_lock() {
            Ok(()) => return Ok(Some(folder)),
            Err(TryLockError::Error(_)) => return Ok(None),
            Err(TryLockError::WouldBlock) if started.elapsed() < MAX_LOCK_WAIT => {
                std::thread::sleep(Duration::from_millis(10));
            }
            Err(TryLockError::WouldBlock) => {
                return Err(format!(
                    "cannot write to {}: another bridge keeps it locked; resume or end that one",
                    path.display()
                ));
            }
        }
    }
}

/// The names of a config's servers and of its organizations' systems.
pub fn backends_of(config: &str) -> BTreeSet<String> {
    let config = Object::parse(config).unwrap_or_default();
    let servers = config.object("servers").or_else(|| config.object("mcpServers")).unwrap_or_default();
    let systems =
        config.items("orgs").into_iter().filter_map(|org| json::string(json::pointer(org, "/system")?));
    servers.iter().map(|(name, _)| name).chain(systems).map(String::from).collect()
}

/// JSON as it is stored.
pub fn file_text(raw: &str) -> String {
    json::pretty(raw) + "\n"
}

impl Folder {
    pub fn open(path: &Path) -> Result<Folder, String> {
        let not_one = |cause: &str| format!("{} is not a snapshot ({cause})", path.display());
        let config = JsonFile::Path(path.join(CONFIG)).read().map_err(|error| not_one(&error.text))?;
        match json::pointer(&config, "/snapshotFormat") {
            Some("1" | FORMAT) => {}
            Some(_) => {
                return Err(format!("{} was written by a newer release; upgrade this one", path.display()));
            }
            None => return Err(not_one("its config.json has no snapshotFormat")),
        }
        Ok(Folder::new(path, config))
    }

    fn new(path: &Path, config: String) -> Folder {
        Folder { path: path.into(), backends: backends_of(&config), config, is_private: false, _lock: None }
    }

    pub(super) fn open_unless_empty(path: &Path) -> Result<Option<Folder>, String> {
        if drafts_and_others(path)?.1.is_empty() {
            return Ok(None);
        }
        let folder = Folder::open(path)
            .map_err(|cause| format!("{cause}, and it is not empty; name a new or empty folder"))?;
        Ok(Some(folder))
    }

    /// Keeps other bridges from writing until it is dropped.
    pub(super) fn open_for_writing(path: &Path, is_private: bool) -> Result<Folder, String> {
        let lock = lock(path)?;
        let earlier = Folder::open_unless_empty(path)?;
        // Without the lock, a draft may be one that another bridge is writing.
        if lock.is_some() {
            for draft in drafts_and_others(path)?.0 {
                let _ = fs::remove_file(draft);
            }
        }
        let is_new = earlier.is_none();
        let blank = || Folder::new(path, Object::new().with("snapshotFormat", FORMAT).to_json());
        let folder = Folder { is_private, _lock: lock, ..earlier.unwrap_or_else(blank) };
        // The real config is written last. If a kill comes first, this one marks the folder as a snapshot's.
        if is_new {
            folder.write(CONFIG, &file_text(&folder.config), false)?;
        }
        Ok(folder)
    }

    pub(super) fn fixture_path(&self, backend: &str) -> PathBuf {
        self.path.join(fixture_name(backend))
    }

    pub(super) fn read(&self, backend: &str) -> Result<Saved, String> {
        let file = JsonFile::Path(self.fixture_path(backend));
        let text = match file.read() {
            Ok(text) => text,
            Err(error) if error.missing => return Ok(Saved::default()),
            Err(error) => return Err(error.text),
        };
        let (fixture, tools, calls) =
            Contents::split(&text).map_err(|what| format!("fixture {file}: {what}"))?;
        let others = fixture.iter().filter(|(key, _)| key != "tools" && key != "calls");
        Ok(Saved {
            tools: Some(json::items(tools).into_iter().flatten().map(String::from).collect()),
            calls: calls.into_iter().map(String::from).collect(),
            others: others.map(|(key, raw)| (key.into(), raw.into())).collect(),
        })
    }

    pub(super) fn write(&self, name: &str, text: &str, holds_calls: bool) -> Result<(), String> {
        let path = self.path.join(name);
        if text.len() > MAX_FILE_BYTES {
            return Err(format!("{} would be too large to read back", path.display()));
        }
        let mut options =
            if self.is_private || holds_calls { os::private_file() } else { OpenOptions::new() };
        let fill = |file: &mut File| {
            file.write_all(text.as_bytes())?;
            // Calls cannot be fetched again, so they must outlast a power cut.
            if holds_calls { file.sync_data() } else { Ok(()) }
        };
        files::replace(&path, &mut options, fill)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))
    }

    /// The default organization on replay. It is saved once, because earlier calls without `orgKey` rely on it.
    pub(super) fn settle_default_org(&self, key: &str) -> Result<String, String> {
        if let Ok(tokens) = JsonFile::Path(self.path.join(TOKENS)).read() {
            return Ok(json::pointer(&tokens, "/current").and_then(json::string).unwrap_or_default().into());
        }
        self.write(TOKENS, &file_text(&Object::new().with_string("current", key).to_json()), false)?;
        Ok(key.into())
    }
}

impl Saved {
    pub fn member(&self, key: &str) -> Option<&str> {
        self.others.iter().rfind(|(name, _)| name == key).map(|(_, raw)| raw.as_str())
    }

    /// Sets or removes a member, and returns whether that is a change.
    pub fn set_member(&mut self, key: &str, raw: Option<&str>) -> bool {
        if self.member(key) == raw {
            return false;
        }
        let place = self.others.iter().position(|(name, _)| name == key);
        self.others.retain(|(name, _)| name != key);
        if let Some(raw) = raw {
            self.others.insert(place.unwrap_or(self.others.len()), (key.into(), raw.into()));
        }
        true
    }

    /// The file's text, with these calls in place of its own.
    pub fn text_with(&self, calls: &[impl AsRef<str>]) -> String {
        let mut fixture = Object::new().with("tools", json::array(self.tools.iter().flatten()));
        for (key, raw) in &self.others {
            fixture.push(key, raw.as_str());
        }
        if !calls.is_empty() {
            fixture.push("calls", json::array(calls));
        }
        file_text(&fixture.to_json())
    }
}
