//! What to do about each request and each result. Handlers only read a `View` and return a plan, so running
//! one again after a wait is always safe.

mod apps;
mod conversion;
mod core_names;
mod core_tools;
mod definitions;
mod directory;
mod dispatch;
pub mod greeting;
mod inventory;
mod listed;
mod org_choice;
mod org_list;
pub mod plan;
mod planner;
mod prompts;
mod resolve;
mod resources;
pub mod results;
pub mod rules;
mod shaping;
mod status;
pub mod tasks;
mod tool_call;
pub mod tool_list;
mod tool_result;
mod uris;
mod view;
pub mod warnings;

pub use core_names::{CoreTools, Wording};
pub use definitions::reachable_definitions;
pub use dispatch::plan;
pub use inventory::inventory;
pub use listed::DEFAULT_RESIDENTS;
pub use status::{Status, status};
pub use view::View;
