//! The revisions of MCP, and what a client says of itself.

use super::json::{self, Object};
use super::keys::{TASKS_EXTENSION, UI_EXTENSION};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Revision(&'static str);

impl Revision {
    /// No handshake: every request carries its version and capabilities.
    pub const MODERN: Revision = Revision("2026-07-28");
    /// The newest that opens with `initialize`.
    pub const LEGACY: Revision = Revision("2025-11-25");
    pub const OLDEST: Revision = Revision("2024-11-05");
    pub const NEWEST_FIRST: [Revision; 5] =
        [Self::MODERN, Self::LEGACY, Revision("2025-06-18"), Revision("2025-03-26"), Self::OLDEST];

    pub fn parse(name: &str) -> Option<Revision> {
        Self::NEWEST_FIRST.into_iter().find(|revision| revision.0 == name)
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn is_modern(self) -> bool {
        self >= Self::MODERN
    }

    /// Every revision that the bridge speaks, as a raw array.
    pub fn supported() -> String {
        json::strings(Self::NEWEST_FIRST.map(Revision::name))
    }
}

/// The client, as backends get to know it.
#[derive(Clone, PartialEq, Hash)]
pub struct Identity {
    pub revision: Revision,
    /// Raw JSON, holding only what the bridge can relay.
    pub capabilities: String,
}

impl Identity {
    pub fn new(revision: Revision, declared: Option<&str>) -> Identity {
        let declared = declared.and_then(Object::parse).unwrap_or_default();
        let mut capabilities = declared.clone();
        capabilities.retain(|name| matches!(name, "roots" | "sampling" | "elicitation"));
        if let Some(mut tasks) = declared.object("tasks").filter(|_| revision == Revision::LEGACY) {
            // One backend must not see the tasks that the client runs for another.
            tasks.remove("list");
            capabilities.push("tasks", tasks.to_json());
        }
        let mut extensions = declared.object("extensions").unwrap_or_default();
        extensions.retain(|name| name == UI_EXTENSION || name == TASKS_EXTENSION && revision.is_modern());
        if !extensions.is_empty() {
            capabilities.push("extensions", extensions.to_json());
        }
        Identity { revision, capabilities: capabilities.to_json() }
    }

    pub fn shows_apps(&self) -> bool {
        self.capabilities.contains(UI_EXTENSION)
    }

    /// What widely used clients declare, so that a check meets the refusals that they would.
    pub fn typical() -> Identity {
        let declared = r#"{"roots":{"listChanged":true},"elicitation":{"form":{},"url":{}}}"#;
        Identity::new(Revision::LEGACY, Some(declared))
    }

    /// Whether the client said that it answers this request from a server.
    pub fn answers(&self, method: &str) -> bool {
        let capability = match method {
            "roots/list" => "roots",
            "sampling/createMessage" => "sampling",
            "elicitation/create" => "elicitation",
            "tasks/get" | "tasks/result" | "tasks/cancel" => "tasks",
            _ => return false,
        };
        Object::parse(&self.capabilities).is_some_and(|declared| declared.object(capability).is_some())
    }
}

/// A client that has not introduced itself, such as a shell command.
impl Default for Identity {
    fn default() -> Self {
        Identity::new(Revision::LEGACY, None)
    }
}

/// The bridge's `clientInfo` and `serverInfo`.
pub const IMPLEMENTATION: &str =
    concat!(r#"{"name":""#, env!("CARGO_PKG_NAME"), r#"","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);
