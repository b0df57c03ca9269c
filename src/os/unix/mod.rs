//! Linux and macOS.

mod group;
mod signals;

use std::ffi::{c_int, c_short, c_ulong};
use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::process::ChildStdin;
use std::time::Duration;

pub use group::{Group, spawn};
pub use signals::on_termination;

const LINUX: bool = cfg!(target_os = "linux");

#[repr(C)]
struct PollEntry {
    descriptor: c_int,
    wanted: c_short,
    found: c_short,
}

#[cfg(target_os = "linux")]
type PollCount = c_ulong;
#[cfg(not(target_os = "linux"))]
type PollCount = std::ffi::c_uint;

unsafe extern "C" {
    fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
    fn ioctl(descriptor: c_int, request: c_ulong, ...) -> c_int;
    fn poll(entries: *mut PollEntry, count: PollCount, milliseconds: c_int) -> c_int;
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

/// The columns of the terminal on stdout.
pub fn terminal_width() -> Option<usize> {
    const TIOCGWINSZ: c_ulong = if LINUX { 0x5413 } else { 0x4008_7468 };
    let mut size = [0u16; 4];
    // SAFETY: the request fills a `winsize`, which is four 16-bit numbers.
    let found = unsafe { ioctl(1, TIOCGWINSZ, size.as_mut_ptr()) } == 0;
    (found && size[1] > 0).then_some(size[1].into())
}

pub fn enlarge_stdio_pipes() {
    enlarge_pipe(0);
    enlarge_pipe(1);
}

/// A large message crosses a larger pipe with fewer switches between writer and reader. The size stays
/// modest because Linux shrinks all new pipes of a user whose pipes add up to 64 MiB.
fn enlarge_pipe(descriptor: RawFd) {
    const F_SETPIPE_SZ: c_int = 1031;
    if LINUX {
        // SAFETY: the command takes a number, and fails harmlessly on anything but a pipe.
        unsafe { fcntl(descriptor, F_SETPIPE_SZ, 256 * 1024 as c_int) };
    }
}

fn set_nonblocking(descriptor: RawFd) {
    const F_SETFL: c_int = 4;
    const O_NONBLOCK: c_int = if LINUX { 0o4000 } else { 4 };
    // SAFETY: the command takes a number. A new pipe has no other flag to keep.
    unsafe { fcntl(descriptor, F_SETFL, O_NONBLOCK) };
}

/// Writes what fits in the pipe, which `spawn` made non-blocking.
pub fn write_without_waiting(mut pipe: &ChildStdin, bytes: &[u8]) -> io::Result<usize> {
    pipe.write(bytes)
}

pub fn wait_until_writable(pipe: &ChildStdin, most: Duration) {
    const POLLOUT: c_short = 4;
    let mut entry = PollEntry { descriptor: pipe.as_raw_fd(), wanted: POLLOUT, found: 0 };
    // SAFETY: one valid `pollfd`, as the count says.
    unsafe { poll(&mut entry, 1, most.as_millis().try_into().unwrap_or(c_int::MAX)) };
}
