//! One call as a recording holds it.

use super::masking::Masker;
use crate::protocol::json::Object;
use crate::protocol::message::Reply;
use crate::secrets::Secrets;

/// A `tools/call` as its backend got it.
pub struct SentCall<'a> {
    /// The server's name, or the route's system.
    pub backend: &'a str,
    pub params: &'a str,
    pub org: Option<&'a str>,
    /// The argument that holds the organization's token, which replay does not send.
    pub credential_field: Option<&'a str>,
    /// The arguments that the config fixes.
    pub fixed: &'a [&'a str],
}

pub struct RecordedCall {
    pub(super) backend: String,
    pub(super) tool: String,
    /// Its raw entry in the fixture's `calls`.
    pub(super) entry: String,
}

impl RecordedCall {
    pub fn new(call: &SentCall, reply: &Reply, secrets: &Secrets) -> RecordedCall {
        let params = Object::parse(call.params).unwrap_or_default();
        let (mut masker, mut arguments) = (Masker::new(secrets), Object::new());
        for (name, raw) in params.object("arguments").unwrap_or_default().iter() {
            if Some(&*name) != call.credential_field {
                arguments.push(&name, masker.argument(&name, raw, call.fixed.contains(&&*name)));
            }
        }
        let tool = params.string("name").unwrap_or_default().into_owned();
        let mut entry = Object::new().with_string("tool", &tool);
        if let Some(org) = call.org {
            entry = entry.with_string("org", org);
        }
        let (key, answer) = match reply {
            Reply::Result(raw) => ("result", raw),
            Reply::Error(raw) => ("error", raw),
        };
        let entry = entry
            .with("arguments", arguments.to_json())
            .with("exact", "true")
            .with(key, masker.answer(answer));
        RecordedCall { backend: call.backend.into(), tool, entry: entry.to_json() }
    }
}
