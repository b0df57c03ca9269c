//! The keys of extensions, and of clients' own marks on a tool.

/// Claude Code loads a tool so marked at the start, and does not defer it.
pub const ALWAYS_LOAD: &str = "anthropic/alwaysLoad";
/// Claude Code asks a person before each call of a tool so marked.
pub const NEEDS_PERSON: &str = "anthropic/requiresUserInteraction";

pub const UI_EXTENSION: &str = "io.modelcontextprotocol/ui";
/// The older spelling of `_meta.ui.resourceUri`.
pub const FLAT_UI_URI: &str = "ui/resourceUri";

pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
