//! Fixtures, snapshots and recordings. A snapshot is a folder with one fixture for each backend and a
//! config that serves them; a recording is a snapshot whose fixtures hold calls.

mod call;
mod canned;
mod config_file;
mod drift;
pub mod fixture;
mod folder;
mod masking;
mod recorder;
mod recording;
mod save;

pub use call::{RecordedCall, SentCall};
pub use drift::{Change, drift, read_definitions, read_pin};
pub use folder::{FORMAT, Folder, fixture_name, prepare};
pub use masking::mask_fixed_arguments;
pub use recorder::Recorder;
pub use save::save;

/// What a bridge has at one moment, with its secrets masked.
pub struct Inventory {
    /// The config that would serve every backend from its fixture.
    pub config: String,
    pub default_org: Option<String>,
    pub backends: Vec<BackendInventory>,
}

pub struct BackendInventory {
    pub name: String,
    /// Raw definitions, sorted by name. `None` if the backend is down or still loading.
    pub tools: Option<Vec<String>>,
    /// The fixture's other members that are known, each with its raw value unless the backend has none.
    pub members: Vec<(&'static str, Option<String>)>,
}

fn tool_name(raw: &str) -> String {
    let tool = crate::protocol::json::Object::parse(raw).unwrap_or_default();
    tool.string("name").unwrap_or_default().into_owned()
}
