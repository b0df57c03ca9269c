//! JSON-RPC and MCP messages over raw JSON.

pub mod envelope;
pub mod headers;
pub mod item;
pub mod json;
pub mod keys;
pub mod message;
pub mod result;
pub mod revision;
pub mod schema;
pub mod selection;
mod shape;
mod strict;
#[cfg(test)]
mod tests;
pub mod walk;

/// The four things that a server lists.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub const ALL: [List; 4] = [List::Tools, List::Prompts, List::Resources, List::Templates];

    /// Those with a notification of their own. That of resources covers templates.
    pub const ANNOUNCED: [List; 3] = [List::Tools, List::Prompts, List::Resources];

    pub fn method(self) -> &'static str {
        ["tools/list", "prompts/list", "resources/list", "resources/templates/list"][self as usize]
    }

    /// The member of the result that holds the items.
    pub fn member(self) -> &'static str {
        ["tools", "prompts", "resources", "resourceTemplates"][self as usize]
    }

    /// The member of an item that identifies it.
    pub fn key(self) -> &'static str {
        ["name", "name", "uri", "uriTemplate"][self as usize]
    }

    pub fn capability(self) -> &'static str {
        ["tools", "prompts", "resources", "resources"][self as usize]
    }

    pub fn changed_method(self) -> String {
        format!("notifications/{}/list_changed", self.capability())
    }

    /// The key that asks `subscriptions/listen` for this list's changes.
    pub fn filter_key(self) -> String {
        format!("{}ListChanged", self.capability())
    }
}

/// The severity of `notifications/message`, as a place in `NAMES`.
#[derive(Clone, Copy, PartialEq, PartialOrd, Default)]
pub struct Severity(usize);

impl Severity {
    pub const NAMES: [&str; 8] =
        ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

    pub fn of(object: &json::Object, key: &str) -> Option<Severity> {
        let name = object.string(key)?;
        Self::NAMES.iter().position(|known| *known == name).map(Severity)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self.0]
    }
}
