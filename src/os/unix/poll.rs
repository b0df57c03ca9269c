//! The loop's one wait: `poll` on all its pipes.

use std::ffi::{c_int, c_short};
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::time::Duration;

use super::limits;
use super::pipes::{Reader, Writer};
use super::signals::WakePipe;
use crate::os::wakeup::Wakeup;

const POLLIN: c_short = 0x1;
const POLLOUT: c_short = 0x4;
const POLLERR: c_short = 0x8;
const POLLHUP: c_short = 0x10;

/// `struct pollfd`
#[repr(C)]
struct Entry {
    descriptor: c_int,
    wanted: c_short,
    found: c_short,
}

#[cfg(target_os = "linux")]
type Count = std::ffi::c_ulong;
#[cfg(not(target_os = "linux"))]
type Count = std::ffi::c_uint;

unsafe extern "C" {
    fn poll(entries: *mut Entry, count: Count, milliseconds: c_int) -> c_int;
}

/// Each turn of the loop calls `begin`, watches its pipes, waits, and then reads those that it watched.
pub struct Poller {
    wake_pipe: WakePipe,
    entries: Vec<Entry>,
}

impl Poller {
    /// One for each process. From here on, a signal to end shows in `wait`.
    pub fn new() -> io::Result<Poller> {
        limits::raise();
        Ok(Poller { wake_pipe: WakePipe::new()?, entries: Vec::new() })
    }

    pub fn begin(&mut self) {
        self.entries.clear();
        self.watch(self.wake_pipe.descriptor(), POLLIN);
    }

    fn watch(&mut self, descriptor: RawFd, wanted: c_short) -> usize {
        self.entries.push(Entry { descriptor, wanted, found: 0 });
        self.entries.len() - 1
    }

    pub fn watch_reader(&mut self, reader: &mut Reader) {
        reader.slot = Some(self.watch(reader.file.as_raw_fd(), POLLIN));
    }

    /// Without data, only the reader's going away ends the wait.
    pub fn watch_writer(&mut self, writer: &mut Writer, has_data: bool) {
        writer.slot = Some(self.watch(writer.file.as_raw_fd(), if has_data { POLLOUT } else { POLLHUP }));
    }

    pub fn wait(&mut self, timeout: Option<Duration>) -> Wakeup {
        let milliseconds = timeout
            .map_or(-1, |timeout| timeout.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(c_int::MAX));
        // SAFETY: the entries have the layout of `pollfd`, and there are as many as the count says.
        // After a signal, nothing is found, and the next wait ends at once.
        unsafe { poll(self.entries.as_mut_ptr(), self.entries.len() as Count, milliseconds) };
        self.wake_pipe.take(self.entries[0].found != 0)
    }

    fn take_found(&self, descriptor: RawFd, slot: &mut Option<usize>) -> c_short {
        let entry = slot.take().and_then(|slot| self.entries.get(slot));
        entry.filter(|entry| entry.descriptor == descriptor).map_or(0, |entry| entry.found)
    }

    /// Reads once, or fails with `WouldBlock` if the last wait did not find the pipe ready.
    pub fn read(&self, reader: &mut Reader, buffer: &mut [u8]) -> io::Result<usize> {
        match self.take_found(reader.file.as_raw_fd(), &mut reader.slot) {
            0 => Err(ErrorKind::WouldBlock.into()),
            _ => reader.file.read(buffer),
        }
    }

    /// Whether the last wait found that nobody reads the pipe any more.
    pub fn is_closed(&self, writer: &mut Writer) -> bool {
        self.take_found(writer.file.as_raw_fd(), &mut writer.slot) & (POLLERR | POLLHUP) != 0
    }
}
