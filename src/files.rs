//! Writing a file so that no reader, and no crash, sees half of it.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::Path;

pub fn replace(
    path: &Path,
    options: &mut OpenOptions,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let draft = path.with_added_extension(format!("{}.tmp", std::process::id()));
    let mut file = options.write(true).create_new(true).open(&draft)?;
    let filled = fill(&mut file);
    // Windows renames no open file.
    drop(file);
    filled.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}
