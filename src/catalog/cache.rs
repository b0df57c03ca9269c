//! Catalogs on disk. A file is a header line and one line for each item. Any trouble costs only speed.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Item, Tool};
use crate::log::{self, Level};
use crate::{os, secrets};

const EXTENSION: &str = "catalog";
const LARGEST_FILE: u64 = 1 << 30;
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
/// Room for one server's catalogs as several clients see them; older ones are of configs since changed.
const KEPT_PER_SLOT: usize = 6;

#[derive(Serialize, Deserialize)]
struct Header {
    /// The file's own name, so that one copied or renamed is not believed.
    file: String,
    checksum: u64,
    counts: [usize; 4],
    about: About,
}

#[derive(Serialize, Deserialize, Hash)]
pub struct About {
    pub fetched: SystemTime,
    pub ttl: Duration,
    pub has_items: [bool; 4],
    pub opening: Option<String>,
    pub capabilities: String,
    pub instructions: Option<String>,
}

/// A source's lists as they were saved. The place of tools among `items` is empty.
pub struct Saved {
    pub about: About,
    pub tools: Vec<Tool>,
    pub items: [Vec<Box<str>>; 4],
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// `slot` says which backend of which config; `shape` is everything that its answer depends on.
pub fn file_name(slot: impl Hash, shape: impl Hash) -> String {
    format!("{:016x}-{:016x}.{EXTENSION}", hash(slot), hash((env!("CARGO_PKG_VERSION"), shape)))
}

pub fn peek(path: &Path) -> Option<About> {
    Some(open(path)?.0.about)
}

pub fn save(dir: &Path, file: &str, about: About, tools: &[Tool], items: &[Arc<[Item]>; 4]) {
    let path = dir.join(file);
    if let Err(error) = os::create_private_dir(dir).and_then(|()| write(&path, about, tools, items)) {
        log::write(Level::Debug, None, &format!("did not write {}: {error}", path.display()));
    }
}

fn open(path: &Path) -> Option<(Header, impl Read + use<>)> {
    // Opening anything but a plain file could block.
    fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_FILE)?;
    let (mut reader, mut line) = (BufReader::new(File::open(path).ok()?), String::new());
    reader.read_line(&mut line).ok()?;
    Some((serde_json::from_str(&line).ok().filter(|header: &Header| path.ends_with(&header.file))?, reader))
}

pub fn read(path: &Path) -> Option<Saved> {
    let (Header { checksum, counts, mut about, .. }, reader) = open(path)?;
    let body = io::read_to_string(reader).ok().filter(|body| hash((&about, counts, body)) == checksum)?;
    // Whichever clock is behind, a catalog is never taken for younger than its file.
    about.fetched = about.fetched.min(path.metadata().ok()?.modified().ok()?);
    let mut lines = body.split('\n');
    let mut items: [Vec<Box<str>>; 4] =
        counts.map(|count| lines.by_ref().take(count).map(Box::from).collect());
    Some(Saved { about, tools: items[0].drain(..).filter_map(Tool::parse).collect(), items })
}

fn write(path: &Path, about: About, tools: &[Tool], items: &[Arc<[Item]>; 4]) -> io::Result<()> {
    let mut counts = items.each_ref().map(|items| items.len());
    counts[0] = tools.len();
    let lines = tools
        .iter()
        .map(|tool| &*tool.raw)
        .chain(items.iter().flat_map(|items| items.iter().map(|item| &*item.raw)));
    let body = lines.collect::<Vec<_>>().join("\n");
    let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let header = Header { file, checksum: hash((&about, counts, &body)), counts, about };
    let header = serde_json::to_string(&header)? + "\n";
    // A masked catalog would be a wrong one, so a catalog that holds a secret is not kept at all.
    let secrets = secrets::known().clone();
    if secrets.occur_in(&body) || secrets.occur_in(&header) {
        return fs::remove_file(path);
    }
    crate::files::replace(path, &mut os::private_file(), |file| {
        file.write_all(header.as_bytes())?;
        file.write_all(body.as_bytes())
    })
}

/// Removes the bridge's own files that are old or superseded, and nothing else.
pub fn prune(dir: &Path) {
    let own = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (slot, shape) = name.split_once(&format!(".{EXTENSION}"))?.0.split_once('-')?;
        let slot = u64::from_str_radix(shape, 16)
            .and(u64::from_str_radix(slot, 16))
            .ok()
            .filter(|_| slot.len() == 16)?;
        Some((entry.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default(), slot, entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(dir).into_iter().flatten().flatten().filter_map(own).collect();
    files.sort_unstable();
    let mut kept = HashMap::<u64, usize>::new();
    for (age, slot, path) in files {
        let newer = kept.entry(slot).or_default();
        *newer += 1;
        if age > KEPT_FOR || *newer > KEPT_PER_SLOT {
            let _ = fs::remove_file(path);
        }
    }
}
