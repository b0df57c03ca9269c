//! Whether someone else could have written a file.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

// SAFETY: `geteuid` takes nothing, cannot fail, and returns a 32-bit `uid_t` on Linux and macOS.
unsafe extern "C" {
    safe fn geteuid() -> u32;
}

/// Why the file is not the user's alone. A file that cannot be examined is left for the reader to report.
pub fn doubt(path: &Path) -> Option<&'static str> {
    // Whoever owns a link chooses the file.
    let (link, file) = (path.symlink_metadata().ok()?, path.metadata().ok()?);
    if link.uid() != geteuid() || file.uid() != geteuid() {
        return Some("another user owns it");
    }
    (file.mode() & 0o002 != 0).then_some("anyone may write it")
}
