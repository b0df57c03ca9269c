//! Linux and macOS.

mod group;
mod limits;
pub mod ownership;
mod pipes;
mod poll;
mod signals;

use std::ffi::{c_int, c_ulong};
use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use group::{Group, spawn};
pub use pipes::{Reader, Writer};
pub use poll::Poller;
pub use signals::wake;

unsafe extern "C" {
    fn ioctl(descriptor: c_int, request: c_ulong, ...) -> c_int;
}

/// Must run before any thread starts. Does not return in the watchdog.
pub fn init() {
    group::init();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            safe fn mallopt(setting: c_int, value: c_int) -> c_int;
        }
        // Threads allocate what the loop frees. An arena for each would keep free memory that the others
        // cannot use, and reserve 64 MiB of addresses, which counts against `ulimit -v`.
        const M_ARENA_MAX: c_int = -8;
        mallopt(M_ARENA_MAX, 1);
    }
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const std::ffi::c_char,
                services: *const std::ffi::c_char,
            ) -> c_int;
        }
        // Static glibc would load the host's name-service modules, and one built for another glibc aborts
        // the process. These are built in.
        for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
            // SAFETY: both are C strings, and no other thread is looking anything up yet.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}

pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Only Windows has a second way to write a path.
pub fn plain_path(path: PathBuf) -> PathBuf {
    path
}

/// Only Windows has a code page beside UTF-8.
pub fn decode_legacy(_bytes: &[u8]) -> Option<String> {
    None
}

/// The columns of the terminal on stdout.
pub fn terminal_width() -> Option<usize> {
    const TIOCGWINSZ: c_ulong = if cfg!(target_os = "linux") { 0x5413 } else { 0x4008_7468 };
    let mut size = [0u16; 4];
    // SAFETY: the request fills a `winsize`, which is four 16-bit numbers.
    let found = unsafe { ioctl(1, TIOCGWINSZ, size.as_mut_ptr()) } == 0;
    (found && size[1] > 0).then_some(size[1].into())
}
