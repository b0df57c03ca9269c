//! Why the loop's wait has ended, apart from its pipes.

#[derive(Default, Clone, Copy)]
pub struct Wakeup {
    /// Another thread may have left something for the loop.
    pub has_mail: bool,
    pub child_exited: bool,
    /// The bridge was suspended, and runs again.
    pub resumed: bool,
    /// A signal or a console event asks the bridge to end.
    pub terminated: bool,
}

/// After a request to end, the process is ended by force this much later.
pub const EXIT_SECONDS: u32 = 5;
