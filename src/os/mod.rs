//! What differs by platform, and the only `unsafe`.

#![allow(unsafe_code)]

pub mod ownership;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

pub use platform::{
    Group, create_private_dir, enlarge_stdio_pipes, init, is_executable, on_termination, private_file, spawn,
    terminal_width, wait_until_writable, write_without_waiting,
};

/// How long a child has to end by itself once its stdin is closed.
pub const CLOSE_GRACE: Duration = Duration::from_secs(1);
const TERMINATE_GRACE: Duration = Duration::from_millis(1500);
const KILL_GRACE: Duration = Duration::from_millis(300);
/// After a signal: how long the loop has to start stopping the children, and how long that then takes.
const LOOP_GRACE: Duration = Duration::from_secs(1);
pub const STOP_TIME: Duration = Duration::from_secs(3);

/// Starts stopping every child, for when the loop is stuck and cannot.
pub static STOP_CHILDREN: OnceLock<fn()> = OnceLock::new();

/// Waits for the groups to end, then terminates them, then kills them.
pub fn stop(mut groups: Vec<Group>, grace: Duration) {
    outwait(&mut groups, grace);
    groups.iter().for_each(Group::terminate);
    outwait(&mut groups, TERMINATE_GRACE);
    groups.iter().for_each(Group::kill);
    outwait(&mut groups, KILL_GRACE);
}

/// Forgets each group as soon as it is empty, because its number may then be given to a stranger.
fn outwait(groups: &mut Vec<Group>, most: Duration) {
    let start = Instant::now();
    loop {
        groups.retain(Group::is_alive);
        if groups.is_empty() || start.elapsed() >= most {
            return;
        }
        thread::sleep((start.elapsed() / 4).clamp(Duration::from_micros(500), Duration::from_millis(20)));
    }
}

/// Gives `notify` its own thread, since it may block, and returns when the time for an orderly exit is up.
fn allow_orderly_exit(notify: impl FnOnce() + Send + 'static) {
    if thread::Builder::new().name("termination".into()).spawn(notify).is_ok() {
        thread::sleep(LOOP_GRACE);
        STOP_CHILDREN.get().into_iter().for_each(|stop| stop());
        thread::sleep(STOP_TIME);
    }
}
