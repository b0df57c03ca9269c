//! How other threads and console events wake the loop.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crate::os::wakeup::{EXIT_SECONDS, Wakeup};
use crate::threads::lock;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
}

static PENDING: Mutex<Option<Wakeup>> = Mutex::new(None);
static CHANGED: Condvar = Condvar::new();

pub fn notify(mark: impl FnOnce(&mut Wakeup)) {
    mark(lock(&PENDING).get_or_insert_default());
    CHANGED.notify_one();
}

/// Ends the loop's wait.
pub fn wake() {
    notify(|wakeup| wakeup.has_mail = true);
}

pub fn wait(timeout: Option<Duration>) -> Wakeup {
    let waited = CHANGED
        .wait_timeout_while(lock(&PENDING), timeout.unwrap_or(Duration::MAX), |pending| pending.is_none());
    waited.unwrap_or_else(PoisonError::into_inner).0.take().unwrap_or_default()
}

/// Windows calls this on a new thread. Declining the event lets the default handler end the process.
extern "system" fn handle_console_event(_event: u32) -> i32 {
    notify(|wakeup| wakeup.terminated = true);
    thread::sleep(Duration::from_secs(EXIT_SECONDS.into()));
    0
}

pub fn catch_console_events() {
    // SAFETY: the handler has the signature that Windows expects, and lives for ever.
    unsafe { SetConsoleCtrlHandler(handle_console_event, 1) };
}
