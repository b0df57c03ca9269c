//! The limit on open files. Each child takes three, and a desktop's soft limit may be as low as 256.

use std::ffi::c_int;
use std::sync::OnceLock;

const RLIMIT_NOFILE: c_int = if cfg!(target_os = "linux") { 7 } else { 8 };
/// macOS refuses more than this, whatever its hard limit says.
const WANTED: u64 = 10_240;

/// `struct rlimit` on 64-bit systems.
#[repr(C)]
#[derive(Clone, Copy)]
struct Limit {
    soft: u64,
    hard: u64,
}

unsafe extern "C" {
    safe fn getrlimit(resource: c_int, limit: &mut Limit) -> c_int;
    safe fn setrlimit(resource: c_int, limit: &Limit) -> c_int;
}

static ORIGINAL: OnceLock<Limit> = OnceLock::new();

pub fn raise() {
    let mut limit = Limit { soft: 0, hard: 0 };
    if cfg!(target_pointer_width = "64") && getrlimit(RLIMIT_NOFILE, &mut limit) == 0 && limit.soft < WANTED {
        ORIGINAL.get_or_init(|| limit);
        setrlimit(RLIMIT_NOFILE, &Limit { soft: limit.hard.min(WANTED), ..limit });
    }
}

/// For a child, since a program that uses `select` breaks on a high descriptor. Safe after `fork`.
pub fn restore() {
    if let Some(original) = ORIGINAL.get() {
        setrlimit(RLIMIT_NOFILE, original);
    }
}
