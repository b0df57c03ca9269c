//! What the bridge needs to know of a tool's JSON Schema.

mod details;
mod keywords;
mod output;
mod parameters;
mod references;
mod regex;
mod repair;
mod signature;
mod structure;
mod types;
mod unused;
mod values;

pub use details::details;
pub use keywords::children;
pub use parameters::Parameters;
pub use repair::{repair_tool, without};
pub use structure::structure;
pub use types::{ANY, TypeId, Types};
pub use unused::without_unused_definitions;
