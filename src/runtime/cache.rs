//! Catalogs on disk. A file is a header line and one line for each item. Any trouble costs only speed.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::catalog::Tool;
use crate::catalog::cache::{About, Key, Saved, Unsaved};
use crate::hash::hash;
use crate::log::{self, Level};
use crate::{files, os, secrets};

const EXTENSION: &str = ".catalog";
const MAX_FILE_BYTES: u64 = 1 << 30;
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
/// Room for one server's catalogs in several folders and clients.
const KEPT_PER_SERVER: usize = 16;

#[derive(Serialize, Deserialize)]
struct Header {
    /// The file's own name, so that one copied or renamed is not believed.
    file: String,
    checksum: u64,
    counts: [usize; 4],
    fetched: SystemTime,
    about: About,
}

fn file_name(Key { server, place, client }: Key) -> String {
    format!("{server:016x}-{place:016x}-{client:016x}{EXTENSION}")
}

/// The bridge's own files in the folder, drafts included, by the first two parts of their keys.
pub struct Listing(HashMap<u64, Vec<(u64, PathBuf)>>);

impl Listing {
    pub fn read(dir: &Path) -> Listing {
        let parse = |name: &str| {
            let mut parts = name.split_once(EXTENSION)?.0.split('-');
            let mut next = || u64::from_str_radix(parts.next().filter(|part| part.len() == 16)?, 16).ok();
            next().zip(next())
        };
        let mut by_server = HashMap::<_, Vec<_>>::new();
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            if let Some((server, place)) = entry.file_name().to_str().and_then(parse) {
                by_server.entry(server).or_default().push((place, entry.path()));
            }
        }
        Listing(by_server)
    }

    /// The same server's files: those of the same place first, then the newest.
    fn nearest(&self, key: Key) -> impl Iterator<Item = &Path> {
        let mut files: Vec<_> = self.0.get(&key.server).into_iter().flatten().collect();
        files.sort_by_cached_key(|(place, path)| (*place != key.place, Reverse(modified(path))));
        files.into_iter().map(|(_, path)| path.as_path())
    }

    pub fn peek(&self, key: Key) -> Option<About> {
        self.nearest(key).find_map(|path| Some(open(path)?.0.about))
    }

    /// Removes the files that are old or superseded.
    pub fn prune(&self) {
        for files in self.0.values() {
            let mut files: Vec<_> = files.iter().map(|(_, path)| (Reverse(modified(path)), path)).collect();
            files.sort_unstable();
            for (newer, (Reverse(modified), path)) in files.into_iter().enumerate() {
                let is_old = modified.is_some_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR));
                if is_old || newer >= KEPT_PER_SERVER {
                    let _ = fs::remove_file(path);
                }
            }
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// `listing` is asked for only if there is no file of exactly this key.
pub fn load<'a>(dir: &Path, key: Key, listing: impl FnOnce() -> &'a Listing) -> Option<Saved> {
    read(&dir.join(file_name(key)), true)
        .or_else(|| listing().nearest(key).find_map(|path| read(path, false)))
}

fn open(path: &Path) -> Option<(Header, impl Read + use<>)> {
    // Opening anything but a plain file could block.
    fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)?;
    let (mut reader, mut line) = (BufReader::new(File::open(path).ok()?), String::new());
    reader.read_line(&mut line).ok()?;
    Some((serde_json::from_str(&line).ok().filter(|header: &Header| path.ends_with(&header.file))?, reader))
}

fn read(path: &Path, is_exact: bool) -> Option<Saved> {
    let (Header { checksum, counts, fetched, about, .. }, reader) = open(path)?;
    let body =
        io::read_to_string(reader).ok().filter(|body| hash((&about, fetched, counts, body)) == checksum)?;
    // Whichever clock is behind, a catalog is never taken for younger than its file. One from the future
    // is of unknown age.
    let age = fetched.min(modified(path)?).elapsed().unwrap_or(Duration::MAX);
    let mut lines = body.split('\n');
    let mut items: [Vec<Box<str>>; 4] =
        counts.map(|count| lines.by_ref().take(count).map(Box::from).collect());
    Some(Saved { about, age, is_exact, tools: items[0].drain(..).filter_map(Tool::parse).collect(), items })
}

pub fn save(dir: &Path, key: Key, unsaved: Unsaved) {
    let file = file_name(key);
    let path = dir.join(&file);
    if let Err(error) = os::create_private_dir(dir).and_then(|()| write(&path, file, unsaved)) {
        log::write(Level::Debug, None, &format!("did not write {}: {error}", path.display()));
    }
}

fn write(path: &Path, file: String, Unsaved { about, age, tools, items }: Unsaved) -> io::Result<()> {
    let mut counts = items.each_ref().map(|items| items.len());
    counts[0] = tools.len();
    let items = items.iter().flat_map(|items| items.iter().map(|item| &*item.raw));
    let body = tools.iter().map(|tool| tool.as_given()).chain(items).collect::<Vec<_>>().join("\n");
    let fetched = SystemTime::now() - age;
    let header = Header { file, checksum: hash((&about, fetched, counts, &body)), counts, fetched, about };
    let header = serde_json::to_string(&header)? + "\n";
    // A masked catalog would be a wrong one, so a catalog that holds a secret is not kept at all.
    let secrets = secrets::known();
    if secrets.occur_in(&body) || secrets.occur_in(&header) {
        return fs::remove_file(path);
    }
    files::replace(path, &mut os::private_file(), |file| {
        file.write_all(header.as_bytes())?;
        file.write_all(body.as_bytes())
    })
}
