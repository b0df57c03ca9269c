//! Writing a file so that no reader, and no kill, leaves or sees half of it.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;

pub fn replace(
    path: &Path,
    options: &mut OpenOptions,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    // Not the process id, which in a container is that of the run that left a draft behind.
    let draft = path.with_added_extension(format!("{}.tmp", RandomState::new().hash_one(path)));
    let mut file = options.write(true).create_new(true).open(&draft)?;
    let filled = fill(&mut file);
    // Windows renames no open file.
    drop(file);
    filled.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// If this is the name of a draft that `replace` made, the name of the file that it was to become.
pub fn draft_target(name: &str) -> Option<&str> {
    let (target, number) = name.strip_suffix(".tmp")?.rsplit_once('.')?;
    number.parse::<u64>().ok().map(|_| target)
}
