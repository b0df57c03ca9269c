//! A call tool's `orgKey` as a list: one request for each organization.

use std::collections::HashSet;

use super::plan::{Part, Request};
use crate::config::Org;
use crate::protocol::envelope;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{self, Message};
use crate::tenant::ORG_KEY;
use crate::text;

const MAX_ORGS: usize = 100;

pub struct OrgList<'a> {
    /// Raw, as are the others.
    pub keys: Vec<&'a str>,
    /// What else the call gives as `orgKey`. Each key has to agree with it.
    pub others: Vec<&'a str>,
}

/// The list among the `orgKey`s beside and inside the raw arguments, if there is one.
pub fn find<'a>(beside: &[&'a str], arguments: &'a str) -> Result<Option<OrgList<'a>>, String> {
    let inside =
        Object::parse(arguments).unwrap_or_default().into_members().filter(|(key, _)| key == ORG_KEY);
    let mut others: Vec<&str> = beside.iter().copied().chain(inside.map(|(_, raw)| raw)).collect();
    let Some((list, keys)) = others.iter().find_map(|&raw| Some((raw, json::items(raw)?))) else {
        return Ok(None);
    };
    if !(1..=MAX_ORGS).contains(&keys.len()) {
        return Err(format!("A list as orgKey takes 1 to {MAX_ORGS} keys. Nothing was run."));
    }
    let mut seen = HashSet::new();
    if let Some(repeated) = keys.iter().find(|key| !seen.insert(json::canonical(key))) {
        return Err(format!("orgKey has {} twice. Nothing was run.", text::shorten(repeated, 80)));
    }
    others.retain(|other| !json::equal(other, list));
    Ok(Some(OrgList { keys, others }))
}

/// The request as if it had named this organization alone. `arguments` are the tool's own. The parts share
/// `result_id`, so that their ids do not depend on who answers first.
pub fn part(
    whole: &Request,
    outer: &Object,
    arguments: &str,
    org: &Org,
    result_id: &str,
) -> Result<Part, String> {
    let mut arguments = Object::parse(arguments).unwrap_or_default();
    arguments.remove(ORG_KEY);
    let outer = outer.clone().with("arguments", arguments.to_json()).with_string(ORG_KEY, &org.key);
    let mut params = whole.message.body().with("arguments", outer.to_json());
    // These concern one call and its reply, and the parts share theirs.
    params.retain(|key| !matches!(key, ORG_KEY | "task" | "requestState" | "inputResponses"));
    envelope::set_meta(&mut params, "progressToken", None);
    if whole.is_modern() {
        envelope::set_meta(&mut params, envelope::CAPABILITIES, Some("{}"));
    }
    let message = Message::parse(message::request(0, "tools/call", &[&params.to_json()]));
    let message = message.map_err(|malformed| malformed.reason)?;
    let name = org.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    Ok(Part {
        label: format!("{ORG_KEY} {}{name}", org.key),
        request: Request {
            result_id: Some(format!("{result_id}.{}", org.key)),
            ..Request::new(message, whole.sender.clone())
        },
    })
}
