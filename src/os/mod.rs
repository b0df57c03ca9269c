//! What differs by platform, and the only `unsafe`.

#![allow(unsafe_code)]

pub mod entropy;
pub mod launch;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;
pub mod shell;
mod stopping;
mod wakeup;

pub use platform::{
    Group, Poller, Reader, Writer, create_private_dir, decode_legacy, init, is_executable, ownership,
    plain_path, private_file, spawn, terminal_width, wake,
};
pub use stopping::{CLOSE_GRACE, Stopping};
pub use wakeup::Wakeup;

/// EMFILE or ENFILE, or Windows's WSAEMFILE.
pub fn is_out_of_descriptors(error: &std::io::Error) -> bool {
    let codes: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };
    error.raw_os_error().is_some_and(|code| codes.contains(&code))
}
