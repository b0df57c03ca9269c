//! Windows.

mod group;
pub mod ownership;
mod pipes;
mod wakeup;

use std::fs::{self, OpenOptions};
use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::path::{self, Path, PathBuf};

pub use group::{Group, init, spawn};
pub use pipes::{Poller, Reader, Writer};
pub use wakeup::wake;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetConsoleScreenBufferInfo(console: RawHandle, info: *mut [i16; 11]) -> i32;
    fn MultiByteToWideChar(
        page: u32,
        flags: u32,
        bytes: *const u8,
        size: i32,
        out: *mut u16,
        room: i32,
    ) -> i32;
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

/// The path without `\\?\`, which cmd and Node do not understand, if it means the same without.
pub fn plain_path(path: PathBuf) -> PathBuf {
    let Some(rest) = path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else { return path };
    let plain = rest.strip_prefix(r"UNC\").map_or(rest.into(), |share| format!(r"\\{share}"));
    if path::absolute(&plain).is_ok_and(|same| same.as_os_str() == &*plain) { plain.into() } else { path }
}

/// Reads text in the code page that a child's console starts with, such as GBK on a Chinese Windows.
pub fn decode_legacy(bytes: &[u8]) -> Option<String> {
    const OEM_CODE_PAGE: u32 = 1;
    const FAIL_IF_INVALID: u32 = 0x8;
    let size = i32::try_from(bytes.len()).ok()?;
    let mut units = vec![0; bytes.len()];
    // SAFETY: both slices have `size` elements.
    let count = unsafe {
        MultiByteToWideChar(OEM_CODE_PAGE, FAIL_IF_INVALID, bytes.as_ptr(), size, units.as_mut_ptr(), size)
    };
    units.truncate(usize::try_from(count).ok().filter(|&count| count > 0)?);
    String::from_utf16(&units).ok()
}

/// The columns of the console on stdout.
pub fn terminal_width() -> Option<usize> {
    let mut info = [0; 11];
    // SAFETY: `CONSOLE_SCREEN_BUFFER_INFO` is eleven 16-bit numbers, and a wrong handle only fails.
    let found = unsafe { GetConsoleScreenBufferInfo(io::stdout().as_raw_handle(), &mut info) } != 0;
    let (left, right) = (info[5], info[7]);
    usize::try_from(right - left + 1).ok().filter(|_| found)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_loses_its_prefix_only_if_it_stays_the_same_path() {
        for (path, expected) in [
            (r"\\?\C:\配置 夹\a.json", r"C:\配置 夹\a.json"),
            (r"\\?\UNC\host\share\a.json", r"\\host\share\a.json"),
            (r"\\?\C:\ends in a dot.", r"\\?\C:\ends in a dot."),
            (r"\\?\Volume{1}\a.json", r"\\?\Volume{1}\a.json"),
            ("a.json", "a.json"),
        ] {
            assert_eq!(super::plain_path(path.into()).as_os_str(), expected);
        }
    }
}
