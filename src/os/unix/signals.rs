//! The pipe by which other threads and signals wake the loop.

use std::ffi::c_int;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};

use crate::os::wakeup::{EXIT_SECONDS, Wakeup};

const SIGHUP: c_int = 1;
const SIGINT: c_int = 2;
pub const SIGKILL: c_int = 9;
pub const SIGTERM: c_int = 15;
const SIGCHLD: c_int = if cfg!(target_os = "linux") { 17 } else { 20 };
const SIGCONT: c_int = if cfg!(target_os = "linux") { 18 } else { 19 };
const TERMINATING: u32 = 1 << SIGHUP | 1 << SIGINT | 1 << SIGTERM;

unsafe extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn write(descriptor: c_int, bytes: *const u8, count: usize) -> isize;
    safe fn alarm(seconds: u32) -> u32;
}

static PIPE: AtomicI32 = AtomicI32::new(-1);
/// Whether a byte is in the pipe. With at most one there, a write can neither block nor change `errno`.
static IS_WOKEN: AtomicBool = AtomicBool::new(false);
/// One bit for each signal that has come.
static SIGNALS: AtomicU32 = AtomicU32::new(0);

/// Ends the loop's wait. Safe in a signal handler.
pub fn wake() {
    let pipe = PIPE.load(SeqCst);
    if pipe >= 0 && !IS_WOKEN.swap(true, SeqCst) {
        // SAFETY: the buffer has the one byte that the count says, and the pipe is never closed.
        unsafe { write(pipe, &0, 1) };
    }
}

extern "C" fn handle(number: c_int) {
    let earlier = SIGNALS.fetch_or(1 << number, SeqCst);
    if 1 << number & TERMINATING != 0 && earlier & TERMINATING == 0 {
        // If the orderly exit hangs, SIGALRM ends the process, and the watchdog its children.
        alarm(EXIT_SECONDS);
    }
    wake();
}

pub struct WakePipe(PipeReader);

impl WakePipe {
    pub fn new() -> io::Result<WakePipe> {
        let (reader, writer) = io::pipe()?;
        PIPE.store(writer.into_raw_fd(), SeqCst);
        for number in [SIGHUP, SIGINT, SIGTERM, SIGCHLD, SIGCONT] {
            // SAFETY: the handler does only what is safe in one.
            unsafe { signal(number, handle) };
        }
        Ok(WakePipe(reader))
    }

    pub fn descriptor(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    /// What has happened since the last look. `is_readable` is what `poll` said of the pipe.
    pub fn take(&mut self, is_readable: bool) -> Wakeup {
        if is_readable && self.0.read(&mut [0]).is_ok() {
            IS_WOKEN.store(false, SeqCst);
        }
        let signals = SIGNALS.fetch_and(TERMINATING, SeqCst);
        Wakeup {
            has_mail: is_readable,
            child_exited: signals & 1 << SIGCHLD != 0,
            resumed: signals & 1 << SIGCONT != 0,
            terminated: signals & TERMINATING != 0,
        }
    }
}
