//! The ends of pipes that the loop reads and writes without waiting.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;

const F_GETFL: c_int = 3;
const F_SETFL: c_int = 4;
const O_NONBLOCK: c_int = if cfg!(target_os = "linux") { 0o4000 } else { 4 };

unsafe extern "C" {
    fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
}

fn control(file: &File, command: c_int, value: c_int) -> c_int {
    // SAFETY: the descriptor is open, and each command used here takes a number or nothing.
    unsafe { fcntl(file.as_raw_fd(), command, value) }
}

/// A large message crosses a larger pipe with fewer switches between writer and reader. The size stays
/// modest because Linux shrinks all new pipes of a user whose pipes add up to 64 MiB.
fn enlarge(file: &File) {
    const F_SETPIPE_SZ: c_int = 1031;
    if cfg!(target_os = "linux") {
        control(file, F_SETPIPE_SZ, 256 * 1024);
    }
}

/// Read through `Poller::read`, once for each time that `poll` finds it ready, so its flags do not matter.
pub struct Reader {
    pub(super) file: File,
    /// Its place in the poller's list.
    pub(super) slot: Option<usize>,
}

impl Reader {
    /// For a pipe that carries little, such as a child's stderr.
    pub fn new(pipe: impl Into<OwnedFd>) -> io::Result<Reader> {
        Ok(Reader { file: File::from(pipe.into()), slot: None })
    }

    pub fn for_messages(pipe: impl Into<OwnedFd>) -> io::Result<Reader> {
        Reader::new(pipe).inspect(|reader| enlarge(&reader.file))
    }

    pub fn stdin() -> io::Result<Reader> {
        Reader::for_messages(io::stdin().as_fd().try_clone_to_owned()?)
    }
}

pub struct Writer {
    pub(super) file: File,
    pub(super) slot: Option<usize>,
    /// The flags to put back, for whoever shares the file and writes to it next.
    original_flags: Option<c_int>,
}

impl Writer {
    pub fn new(pipe: impl Into<OwnedFd>) -> io::Result<Writer> {
        let file = File::from(pipe.into());
        let kind = file.metadata()?.file_type();
        // A terminal's flags are the shell's too, and a plain file never makes a writer wait.
        let original_flags = (kind.is_fifo() || kind.is_socket()).then(|| control(&file, F_GETFL, 0));
        if let Some(flags) = original_flags {
            control(&file, F_SETFL, flags | O_NONBLOCK);
            enlarge(&file);
        }
        Ok(Writer { file, slot: None, original_flags })
    }

    pub fn stdout() -> io::Result<Writer> {
        Writer::new(io::stdout().as_fd().try_clone_to_owned()?)
    }

    /// Writes what fits, or fails with `WouldBlock`.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    /// Whether all that `write` took has left this process.
    pub fn is_flushed(&self) -> bool {
        true
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some(flags) = self.original_flags {
            control(&self.file, F_SETFL, flags);
        }
    }
}
