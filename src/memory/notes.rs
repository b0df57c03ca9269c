//! What was decided about a tool call before it was sent, and is needed again for its result.

use crate::ids::SourceId;
use crate::protocol::selection::Paths;
use crate::tenant::Choice;

pub struct ToolNotes {
    /// The full name.
    pub name: String,
    pub source: SourceId,
    pub choice: Option<Choice>,
    /// A raw content block that ends the answer.
    pub default_note: Option<String>,
    pub token: Option<String>,
    /// Whether it came through a call tool, and so from a model that may not have seen the schema.
    pub is_indirect: bool,
    pub shaping: Shaping,
}

/// What the caller wants in place of the whole result.
#[derive(Default)]
pub struct Shaping {
    pub select: Option<Paths>,
    pub keep: bool,
    /// The id under which it is kept, if that is not the next one.
    pub id: Option<String>,
}
