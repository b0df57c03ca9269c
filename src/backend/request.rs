//! A request for a backend, and how each revision wants it written.

use super::session::Session;
use crate::ids::RequestId;
use crate::link::Headers;
use crate::protocol::json::Object;
use crate::protocol::revision::{Identity, Revision};
use crate::protocol::{Severity, envelope, headers, message};

pub const INITIALIZED: &str = "notifications/initialized";

pub struct Request {
    pub method: &'static str,
    /// A raw object without `_meta`.
    pub params: String,
    pub raw_meta: String,
    /// The value of `Mcp-Name`: the tool, prompt or URI.
    pub subject: Option<String>,
    /// The `Mcp-Param-*` headers.
    pub mirrored: Headers,
    /// Whose call it is, for a fixture that keeps organizations' answers apart.
    pub org: Option<String>,
    /// Whether it was allowed by what this session listed. It is then not carried over into another.
    pub is_bound_to_session: bool,
}

impl Request {
    pub fn new(method: &'static str, mut params: Object) -> Request {
        let raw_meta = params.remove("_meta").unwrap_or_default().into_owned();
        let subject = params.string("name").or_else(|| params.string("uri")).map(String::from);
        let params = params.to_json();
        Request {
            method,
            params,
            raw_meta,
            subject,
            mirrored: Vec::new(),
            org: None,
            is_bound_to_session: false,
        }
    }

    pub fn meta(&self) -> Object<'_> {
        Object::parse(&self.raw_meta).unwrap_or_default()
    }

    /// The message, in the envelope of the session's revision. `level` is an older client's log level.
    pub(super) fn text(
        &self,
        id: RequestId,
        session: &Session,
        client: &Identity,
        level: Option<Severity>,
    ) -> String {
        let meta =
            envelope::request_meta(self.meta(), session.revision.unwrap_or(Revision::LEGACY), client, level);
        match self.method {
            INITIALIZED => message::notification(INITIALIZED, "{}"),
            method if meta.is_empty() => message::request(id.0, method, &[&self.params]),
            method => {
                let members = self.params.strip_suffix('}').unwrap_or("{");
                let comma = if members == "{" { "" } else { "," };
                message::request(id.0, method, &[members, comma, r#""_meta":"#, &meta.to_json(), "}"])
            }
        }
    }

    pub(super) fn http_headers(&self, session: &Session) -> Headers {
        let mut all = if self.method == "initialize" { Vec::new() } else { session.headers() };
        if session.is_modern() {
            all.push(("Mcp-Method".into(), self.method.into()));
            all.extend(self.subject.iter().map(|subject| ("Mcp-Name".into(), headers::encode(subject))));
            all.extend(self.mirrored.iter().cloned());
        }
        all
    }
}
