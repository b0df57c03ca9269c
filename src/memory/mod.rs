//! What one call leaves behind for later ones. It lasts as long as the run, and each part has a limit.

mod content;
mod kept;
mod links;
mod notes;
mod outline;
pub mod tasks;

use std::collections::HashSet;

pub use content::Content;
pub use kept::{Kept, KeptResults};
pub use notes::{Shaping, ToolNotes};

#[derive(Default)]
pub struct Memory {
    pub results: KeptResults,
    /// The hashes of the servers' instructions that the describe tool has given.
    pub instructions: HashSet<u64>,
    pub links: links::Links,
    pub tasks: tasks::Tasks,
}
