//! Backends that misbehave, input past the limits, and what must not leak or linger.

mod children;
mod crowding;
mod http;
mod limits;
mod quirks;
mod secrets;
mod sessions;
mod storm;
#[cfg(unix)]
mod survivors;

/// A figure from the process's `status` file, such as `Threads` or `VmHWM` (in KiB). Only Linux has one.
fn usage(pid: u32, figure: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(figure)?.split_whitespace().nth(1)?.parse().ok())
}
