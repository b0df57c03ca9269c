//! What a backend said of itself in its handshake.

use crate::link::Headers;
use crate::protocol::List;
use crate::protocol::json::{self, Object};
use crate::protocol::revision::Revision;

#[derive(Default)]
pub struct Session {
    /// `None` when it was opened without a handshake.
    pub revision: Option<Revision>,
    pub id: Option<String>,
    pub capabilities: String,
    pub instructions: Option<String>,
    /// The `description` or `title` in its `serverInfo`.
    pub description: Option<String>,
}

impl Session {
    pub fn is_modern(&self) -> bool {
        self.revision.is_some_and(Revision::is_modern)
    }

    pub fn declares(&self, capability: &str) -> bool {
        Object::parse(&self.capabilities).is_some_and(|declared| declared.object(capability).is_some())
    }

    pub fn announces(&self, list: List) -> bool {
        json::pointer(&self.capabilities, &format!("/{}/listChanged", list.capability())) == Some("true")
    }

    /// What each HTTP request of this session carries.
    pub(super) fn headers(&self) -> Headers {
        let version = self.revision.map(|revision| ("MCP-Protocol-Version", revision.name()));
        let id = self.id.as_deref().map(|id| ("Mcp-Session-Id", id));
        version.into_iter().chain(id).map(|(name, value)| (name.into(), value.into())).collect()
    }
}
