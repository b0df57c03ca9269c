//! What differs by platform, and the only `unsafe`.

#![allow(unsafe_code)]

pub mod entropy;
pub mod launch;
pub mod ownership;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;
mod stopping;
mod wakeup;

pub use platform::{
    Group, Poller, Reader, Writer, create_private_dir, init, is_executable, private_file, spawn,
    terminal_width, wake,
};
pub use stopping::{CLOSE_GRACE, Stopping};
pub use wakeup::Wakeup;
