//! Writing a file so that no reader, and no kill, leaves or sees half of it.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::Duration;
use std::{io, thread};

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
    filled.and_then(|()| rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Windows refuses while a reader, such as a virus scanner, has either file open. That passes.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let is_held = |error: &io::Error| matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION));
    for _ in 0..100 {
        match fs::rename(from, to) {
            Err(error) if cfg!(windows) && is_held(&error) => thread::sleep(Duration::from_millis(20)),
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

/// If this is the name of a draft that `replace` made, the name of the file that it was to become.
pub fn draft_target(name: &str) -> Option<&str> {
    let (target, number) = name.strip_suffix(".tmp")?.rsplit_once('.')?;
    number.parse::<u64>().ok().map(|_| target)
}

#[cfg(all(test, windows))]
mod tests {
    use std::io::Write;
    use std::os::windows::fs::OpenOptionsExt;

    use super::*;

    #[test]
    fn a_file_that_a_reader_holds_for_a_moment_is_replaced() {
        const SHARE_READ: u32 = 1;
        let path = std::env::temp_dir().join(format!("mcp-bridge-held-{}", std::process::id()));
        fs::write(&path, "old").unwrap();
        let reader = File::options().read(true).share_mode(SHARE_READ).open(&path).unwrap();
        let fill = |file: &mut File| {
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(100));
                drop(reader);
            });
            file.write_all(b"new")
        };
        replace(&path, &mut File::options(), fill).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        fs::remove_file(path).unwrap();
    }
}
