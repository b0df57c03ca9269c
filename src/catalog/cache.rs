//! Catalogs on disk. A file is a header line and one line for each item. Any trouble costs only speed.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Item, Source, Tool};
use crate::log::{self, Level};
use crate::{os, secrets};

const EXTENSION: &str = "catalog";
const LARGEST_FILE: u64 = 1 << 30;
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
/// Room for one server's catalogs as several clients see them; older ones are of configs since changed.
const KEPT_PER_SLOT: usize = 6;

#[derive(Serialize, Deserialize)]
pub struct Header {
    /// The file's own name, so that one copied or renamed is not believed.
    file: String,
    checksum: u64,
    counts: [usize; 4],
    pub about: About,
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

struct Job {
    path: PathBuf,
    about: About,
    tools: Arc<[Tool]>,
    items: [Arc<[Item]>; 4],
}

pub struct Cache {
    dir: PathBuf,
    writer: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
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

impl Cache {
    pub fn new(dir: PathBuf) -> Cache {
        Cache { dir, writer: None }
    }

    fn open(&self, file: &str) -> Option<(Header, impl Read + use<>)> {
        let path = self.dir.join(file);
        // Opening anything but a plain file could block.
        let size = fs::metadata(&path).ok().filter(|metadata| metadata.is_file())?.len();
        let mut reader = BufReader::new(File::open(path).ok().filter(|_| size <= LARGEST_FILE)?);
        let mut line = String::new();
        reader.read_line(&mut line).ok()?;
        Some((serde_json::from_str(&line).ok().filter(|header: &Header| header.file == file)?, reader))
    }

    /// Only the header, which is quick enough to read before `initialize` is answered.
    pub fn peek(&self, file: &str) -> Option<About> {
        Some(self.open(file)?.0.about)
    }

    /// The raw items of each list.
    pub fn load(&self, file: &str) -> Option<(About, [Vec<Box<str>>; 4])> {
        let (mut header, reader) = self.open(file)?;
        let body = io::read_to_string(reader)
            .ok()
            .filter(|body| hash((&header.about, header.counts, body)) == header.checksum)?;
        // Whichever clock is behind, a catalog is never taken for younger than its file.
        header.about.fetched =
            header.about.fetched.min(self.dir.join(file).metadata().ok()?.modified().ok()?);
        let mut lines = body.split('\n');
        Some((header.about, header.counts.map(|count| lines.by_ref().take(count).map(Box::from).collect())))
    }

    /// Writes on a thread of its own, since a home folder may be on a slow share.
    pub fn save(&mut self, file: &str, about: About, source: &Source) {
        if self.writer.is_none() {
            let (jobs, queue) = mpsc::channel();
            let dir = self.dir.clone();
            let thread =
                std::thread::Builder::new().name("cache".into()).spawn(move || write_all(&dir, &queue));
            self.writer = thread.ok().map(|thread| (jobs, thread));
        }
        if let Some((jobs, _)) = &self.writer {
            let _ = jobs.send(Job {
                path: self.dir.join(file),
                about,
                tools: source.tools.clone(),
                items: source.items.clone(),
            });
        }
    }

    /// Waits for the writes that are owed.
    pub fn finish(&mut self) {
        if let Some((jobs, thread)) = self.writer.take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}

fn write_all(dir: &Path, queue: &mpsc::Receiver<Job>) {
    let _ = os::create_private_dir(dir);
    prune(dir);
    for job in queue {
        if let Err(error) = write(job) {
            log::write(
                Level::Debug,
                None,
                &format!("cannot write to the cache in {}: {error}", dir.display()),
            );
        }
    }
}

fn write(job: Job) -> io::Result<()> {
    let mut counts = job.items.each_ref().map(|items| items.len());
    counts[0] = job.tools.len();
    let lines = job
        .tools
        .iter()
        .map(|tool| &*tool.raw)
        .chain(job.items.iter().flat_map(|items| items.iter().map(|item| &*item.raw)));
    let body = lines.collect::<Vec<_>>().join("\n");
    let file = job.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let header = Header { file, checksum: hash((&job.about, counts, &body)), counts, about: job.about };
    let header = serde_json::to_string(&header)? + "\n";
    // A masked catalog would be a wrong one, so a catalog that holds a secret is not kept at all.
    let secrets = secrets::known().clone();
    if secrets.occur_in(&body) || secrets.occur_in(&header) {
        return fs::remove_file(&job.path);
    }
    crate::files::replace(&job.path, &mut os::private_file(), |file| {
        file.write_all(header.as_bytes())?;
        file.write_all(body.as_bytes())
    })
}

/// Removes the bridge's own files that are old or superseded, and nothing else.
fn prune(dir: &Path) {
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
    files.sort();
    let mut kept = HashMap::<u64, usize>::new();
    for (age, slot, path) in files {
        let newer = kept.entry(slot).or_default();
        *newer += 1;
        if age > KEPT_FOR || *newer > KEPT_PER_SLOT {
            let _ = fs::remove_file(path);
        }
    }
}
