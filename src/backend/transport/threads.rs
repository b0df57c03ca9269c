//! Threads and locks that cannot take the bridge down.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::log;

/// A quarter of the default, as there may be hundreds of threads and none of them recurses.
const STACK_BYTES: usize = 512 * 1024;

/// Whether the thread started. If not, the loop's deadline ends whatever waited for it.
pub fn start(name: &str, work: impl FnOnce() + Send + 'static) -> bool {
    let started = thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(work);
    if let Err(error) = &started {
        let message = format!("cannot start a thread ({error}); raise the limit on processes or memory");
        log::write(log::Level::Error, None, &message);
    }
    started.is_ok()
}

/// A panic costs one request, not everything that shares a lock with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
