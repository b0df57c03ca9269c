//! One call as a recording holds it.

use super::masking::Masker;
use crate::protocol::json::{self, Object};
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
    pub(super) tool: Option<String>,
    /// Its raw entry in the fixture's `calls`.
    pub(super) entry: String,
}

impl RecordedCall {
    pub fn new(call: &SentCall, reply: &Reply, secrets: &Secrets) -> RecordedCall {
        RecordedCall::named("tool", call, reply, secrets)
    }

    /// `None` unless the request gets a prompt or reads a resource.
    pub fn of_item(
        backend: &str,
        method: &str,
        params: &str,
        reply: &Reply,
        secrets: &Secrets,
    ) -> Option<RecordedCall> {
        match method {
            "prompts/get" => {
                let call = SentCall { backend, params, org: None, credential_field: None, fixed: &[] };
                Some(RecordedCall::named("prompt", &call, reply, secrets))
            }
            "resources/read" => {
                let mut masker = Masker::new(secrets);
                let uri = masker.argument("uri", json::pointer(params, "/uri")?, false);
                let entry = with_answer(Object::new().with("resource", uri), reply, &masker);
                Some(RecordedCall { backend: backend.into(), tool: None, entry })
            }
            _ => None,
        }
    }

    fn named(kind: &str, call: &SentCall, reply: &Reply, secrets: &Secrets) -> RecordedCall {
        let params = Object::parse(call.params).unwrap_or_default();
        let (mut masker, mut arguments) = (Masker::new(secrets), Object::new());
        for (name, raw) in params.object("arguments").unwrap_or_default().iter() {
            if Some(&*name) != call.credential_field {
                arguments.push(&name, masker.argument(&name, raw, call.fixed.contains(&&*name)));
            }
        }
        let name = params.string("name").unwrap_or_default().into_owned();
        let mut entry = Object::new().with_string(kind, &name);
        if let Some(org) = call.org {
            entry = entry.with_string("org", org);
        }
        let entry = entry.with("arguments", arguments.to_json()).with("exact", "true");
        let entry = with_answer(entry, reply, &masker);
        RecordedCall { backend: call.backend.into(), tool: (kind == "tool").then_some(name), entry }
    }
}

fn with_answer(entry: Object, reply: &Reply, masker: &Masker) -> String {
    let (key, answer) = match reply {
        Reply::Result(raw) => ("result", raw),
        Reply::Error(raw) => ("error", raw),
    };
    entry.with(key, masker.answer(answer)).to_json()
}
