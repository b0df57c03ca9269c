//! What one call leaves behind for later ones. It lasts as long as the run, and each part has a limit.

mod kept;
mod links;
mod notes;
pub mod tasks;

pub use kept::{Kept, KeptResults};
pub use notes::ToolNotes;

#[derive(Default)]
pub struct Memory {
    pub results: KeptResults,
    pub links: links::Links,
    pub tasks: tasks::Tasks,
}
