//! What the bridge needs to know of a tool's JSON Schema.

mod details;
mod keywords;
mod output;
mod parameters;
mod references;
mod regex;
mod repair;
mod structure;

pub use details::details;
pub use keywords::children;
pub use parameters::Parameters;
pub use repair::{repair_tool, without};
pub use structure::structure;
