//! A snapshot's folder and the names of its files.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::catalog::{legal, short_hash};
use crate::config::JsonFile;
use crate::protocol::json::{self, Object};
use crate::{files, os};

pub const CONFIG: &str = "config.json";
pub const FORMAT: &str = "1";

pub struct Folder {
    path: PathBuf,
    is_private: bool,
    /// The backends of the snapshot that was there.
    pub(super) backends: Vec<String>,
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

impl Folder {
    pub fn open(path: &Path) -> Result<Folder, String> {
        let config = JsonFile::Path(path.join(CONFIG)).read().map_err(|error| error.text);
        let not_one = |cause: &str| format!("{} is not a snapshot ({cause})", path.display());
        let config = config.map_err(|cause| not_one(&cause))?;
        let config = Object::parse(&config).unwrap_or_default();
        match config.get("snapshotFormat") {
            Some(FORMAT) => {}
            Some(_) => {
                return Err(format!("{} was written by a newer release; upgrade this one", path.display()));
            }
            None => return Err(not_one("its config.json has no snapshotFormat")),
        }
        let servers = config.object("servers").or_else(|| config.object("mcpServers")).unwrap_or_default();
        let systems =
            config.items("orgs").into_iter().filter_map(|org| json::string(json::pointer(org, "/system")?));
        let mut backends: Vec<String> =
            servers.iter().map(|(name, _)| name).chain(systems).map(String::from).collect();
        backends.sort_unstable();
        backends.dedup();
        Ok(Folder { path: path.into(), is_private: false, backends })
    }

    pub fn open_for_writing(path: &Path, is_private: bool) -> Result<Folder, String> {
        let cannot = |error| format!("cannot use the folder {}: {error}", path.display());
        if is_private { os::create_private_dir(path) } else { fs::create_dir_all(path) }.map_err(cannot)?;
        if fs::read_dir(path).map_err(cannot)?.next().is_none() {
            return Ok(Folder { path: path.into(), is_private, backends: Vec::new() });
        }
        let earlier = Folder::open(path)
            .map_err(|cause| format!("{cause}, and it is not empty; name a new or empty folder"))?;
        Ok(Folder { is_private, ..earlier })
    }

    /// Held until dropped. Windows cannot lock a folder, and goes without.
    pub(super) fn lock(&self) -> Option<fs::File> {
        fs::File::open(&self.path).ok().filter(|folder| folder.lock().is_ok())
    }

    pub(super) fn holds(&self, backend: &str) -> bool {
        self.backends.binary_search_by(|held| held.as_str().cmp(backend)).is_ok()
    }

    /// The raw `tools` or `calls` of a backend; none if it has no file.
    pub(super) fn read(&self, backend: &str, member: &str) -> Result<Vec<String>, String> {
        match JsonFile::Path(self.path.join(fixture_name(backend))).read() {
            Ok(text) => Ok(Object::parse(&text)
                .unwrap_or_default()
                .items(member)
                .into_iter()
                .map(String::from)
                .collect()),
            Err(error) if !error.missing => Err(error.text),
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn write(&self, name: &str, raw: &str, holds_calls: bool) -> Result<(), String> {
        let (path, text) = (self.path.join(name), json::pretty(raw) + "\n");
        let mut options =
            if self.is_private || holds_calls { os::private_file() } else { OpenOptions::new() };
        files::replace(&path, &mut options, |file| file.write_all(text.as_bytes()))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))
    }

    /// Removes the fixtures of backends that are gone, unless they hold recorded calls.
    pub(super) fn remove_all_but<'a>(&self, present: impl Iterator<Item = &'a str>) {
        let present: std::collections::HashSet<_> = present.collect();
        for gone in self.backends.iter().filter(|backend| !present.contains(backend.as_str())) {
            if self.read(gone, "calls").is_ok_and(|calls| calls.is_empty()) {
                let _ = fs::remove_file(self.path.join(fixture_name(gone)));
            }
        }
    }
}
