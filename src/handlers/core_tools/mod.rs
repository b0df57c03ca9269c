//! The bridge's own tools.

mod arguments;
mod definitions;
mod describe;
mod enable;
mod run;
mod search;

pub use definitions::listed_definitions;
pub use run::run;
