//! What a tool's `_meta` asks of a client.

use crate::protocol::json::{self, Object};
use crate::protocol::keys::{ALWAYS_LOAD, FLAT_UI_URI, NEEDS_PERSON};

#[derive(Default)]
pub struct Marks {
    pub always_load: bool,
    pub needs_person: bool,
    /// The `ui://` resource of its MCP App.
    pub ui_uri: Option<Box<str>>,
    pub is_hidden_from_model: bool,
    pub is_hidden_from_apps: bool,
}

impl Marks {
    pub(super) fn of(raw_meta: &str) -> Marks {
        let meta = Object::parse(raw_meta).unwrap_or_default();
        let ui = meta.object("ui").unwrap_or_default();
        let visibility = ui.get("visibility").and_then(json::items);
        let leaves_out = |who: &str| visibility.as_ref().is_some_and(|allowed| !allowed.contains(&who));
        Marks {
            always_load: meta.is_true(ALWAYS_LOAD),
            needs_person: meta.is_true(NEEDS_PERSON),
            ui_uri: ui.string("resourceUri").or_else(|| meta.string(FLAT_UI_URI)).map(Box::from),
            is_hidden_from_model: leaves_out(r#""model""#),
            is_hidden_from_apps: leaves_out(r#""app""#),
        }
    }
}
