//! What HTTP workers hand to the loop.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use crate::config::Program;
use crate::link::Report;
use crate::runtime::child::Output;

/// On a worker, it blocks while the loop is behind.
pub type Post = Arc<dyn Fn(Mail) + Send + Sync>;

pub enum Mail {
    Report(Report),
    Run(RunRequest),
    /// The attempt to end a session is over, however it went.
    SessionEnded,
}

/// A program to run for its output. The loop runs it, since the loop owns all children.
pub struct RunRequest {
    pub program: Program,
    /// Of stdout and of stderr, in bytes.
    pub limit: usize,
    pub deadline: Instant,
    pub done: Sender<Result<Output, String>>,
}
