//! Windows.

mod group;
mod pipes;
mod wakeup;

use std::fs::{self, OpenOptions};
use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::path::Path;

pub use group::{Group, init, spawn};
pub use pipes::{Poller, Reader, Writer};
pub use wakeup::wake;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetConsoleScreenBufferInfo(console: RawHandle, info: *mut [i16; 11]) -> i32;
}

/// A new file takes its folder's access list, which under the user's profile is private.
pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file()
}

/// The columns of the console on stdout.
pub fn terminal_width() -> Option<usize> {
    let mut info = [0; 11];
    // SAFETY: `CONSOLE_SCREEN_BUFFER_INFO` is eleven 16-bit numbers, and a wrong handle only fails.
    let found = unsafe { GetConsoleScreenBufferInfo(io::stdout().as_raw_handle(), &mut info) } != 0;
    let (left, right) = (info[5], info[7]);
    usize::try_from(right - left + 1).ok().filter(|_| found)
}
