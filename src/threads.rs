//! Threads and locks that cannot take the bridge down.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// A quarter of the default, as there may be hundreds of threads and none of them recurses far.
const STACK_BYTES: usize = 512 * 1024;

/// The error has the cause and the remedy.
pub fn start(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), String> {
    match thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(work) {
        Ok(_) => Ok(()),
        Err(error) => Err(format!("cannot start a thread ({error}); raise the limit on processes or memory")),
    }
}

/// A panic costs one request, not everything that shares a lock with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
