//! This process's own environment.

/// Must run before any thread starts.
pub fn remove(name: &str) {
    // SAFETY: there is no other thread that could be reading the environment.
    unsafe { std::env::remove_var(name) };
}
