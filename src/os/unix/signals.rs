//! Turns SIGHUP, SIGINT and SIGTERM into a call on an ordinary thread.

use std::ffi::c_int;
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;

const SIGHUP: c_int = 1;
const SIGINT: c_int = 2;
pub const SIGKILL: c_int = 9;
pub const SIGTERM: c_int = 15;

unsafe extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn write(descriptor: c_int, bytes: *const u8, count: usize) -> isize;
    safe fn _exit(status: c_int) -> !;
}

static PIPE: AtomicI32 = AtomicI32::new(-1);

extern "C" fn handle(number: c_int) {
    // Only the first signal is passed on, so the write can neither block nor fail and change `errno`.
    let pipe = PIPE.swap(-1, Ordering::SeqCst);
    if pipe >= 0 {
        // SAFETY: `write` is allowed in a signal handler, and the pipe is never closed.
        unsafe { write(pipe, &(number as u8), 1) };
    }
}

/// Calls `notify` at the first signal, and ends the process and its children if that does not.
pub fn on_termination(notify: impl FnOnce() + Send + 'static) {
    // Without a pipe or a thread the signals keep their default, and the watchdog stops the children.
    let Ok((mut reader, writer)) = io::pipe() else { return };
    PIPE.store(writer.into_raw_fd(), Ordering::SeqCst);
    let listener = thread::Builder::new().name("signals".into()).spawn(move || {
        let mut number = [0];
        if reader.read_exact(&mut number).is_ok() {
            crate::os::allow_orderly_exit(notify);
            super::group::kill_all();
            _exit(128 + c_int::from(number[0]));
        }
    });
    if listener.is_ok() {
        for number in [SIGHUP, SIGINT, SIGTERM] {
            // SAFETY: the handler does only what is safe in one.
            unsafe { signal(number, handle) };
        }
    }
}
