//! The client's capabilities as `initialize` offers them. Strict servers refuse a member that they do not know.

use crate::protocol::json::Object;
use crate::protocol::keys::TASKS_EXTENSION;
use crate::protocol::revision::{Identity, Revision};

const FIRST_WITH_ELICITATION: &str = "2025-06-18";

/// What this revision defines of them. A plain offer has no extensions, and nothing that 2025-11-25 added.
pub fn capabilities(client: &Identity, revision: Revision, is_plain: bool) -> String {
    let declared = Object::parse(&client.capabilities).unwrap_or_default();
    let is_detailed = revision >= Revision::LEGACY && !is_plain;
    let mut offer = Object::new();
    for (name, raw) in declared.iter() {
        let Some(mut members) = Object::parse(raw) else { continue };
        match &*name {
            // Such a client's roots may differ from one request to the next.
            "roots" if client.revision.is_modern() => members = Object::new().with("listChanged", "true"),
            "roots" => members.retain(|key| key == "listChanged"),
            "sampling" => members.retain(|key| is_detailed && matches!(key, "context" | "tools")),
            "elicitation" if revision.name() >= FIRST_WITH_ELICITATION => {
                let has_forms = members.get("form").is_some() || members.get("url").is_none();
                // Without members it promises forms.
                if !is_detailed && !has_forms {
                    continue;
                }
                members.retain(|key| is_detailed && matches!(key, "form" | "url"));
            }
            "tasks" if is_detailed => {}
            "extensions" if !is_plain => {
                members.retain(|key| !(client.revision.is_modern() && key == TASKS_EXTENSION));
                if members.is_empty() {
                    continue;
                }
            }
            _ => continue,
        }
        offer.set(&name, members.to_json());
    }
    offer.to_json()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_and_extensions_go_where_they_are_defined() {
        let declared = r#"{"tasks":{"list":{}},"extensions":{"io.modelcontextprotocol/tasks":{},"x/y":{}}}"#;
        let client = Identity { revision: Revision::MODERN, capabilities: declared.into() };
        for (revision, is_plain, expected) in [
            (Revision::LEGACY, false, r#"{"tasks":{"list":{}},"extensions":{"x/y":{}}}"#),
            (Revision::OLDEST, false, r#"{"extensions":{"x/y":{}}}"#),
            (Revision::LEGACY, true, "{}"),
        ] {
            assert_eq!(capabilities(&client, revision, is_plain), expected);
        }
    }
}
