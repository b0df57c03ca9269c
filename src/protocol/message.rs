//! JSON-RPC messages: read with one scan, written without touching the payload.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use serde::de::IgnoredAny;

use super::json::{self, Object};
use super::walk;
use crate::text::line_length;

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
/// Before 2026-07-28.
pub const RESOURCE_NOT_FOUND: i64 = -32002;

/// Each item costs a reply, however few its bytes.
const MAX_BATCH_ITEMS: usize = 1_024;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Request,
    Notification,
    Result,
    Error,
}

/// One well-formed message. It owns its text, so a reader thread can parse it and the loop need not.
pub struct Message {
    text: String,
    kind: Kind,
    id: Option<Range<usize>>,
    method: String,
    /// The members of `params`, `result` or `error`.
    body: Vec<(Range<usize>, Range<usize>)>,
}

/// Why some bytes are not a message, and the raw id that they seem to carry.
#[derive(Debug)]
pub struct Malformed {
    pub id: Option<String>,
    pub code: i64,
    pub reason: String,
}

pub enum Frame {
    One(Result<Message, Malformed>),
    /// Only revision 2025-03-26 has batches.
    Batch(Vec<Result<Message, Malformed>>),
}

impl Frame {
    pub fn parse(bytes: Vec<u8>) -> Frame {
        let text = match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(error) => {
                let id = guess_id(error.as_bytes(), error.as_bytes());
                return Frame::One(Err(Malformed {
                    id,
                    code: PARSE_ERROR,
                    reason: "it is not UTF-8".into(),
                }));
            }
        };
        Frame::batch(&text).unwrap_or_else(|| Frame::One(Message::parse(text)))
    }

    /// `None` unless the text is an array with something in it.
    fn batch(text: &str) -> Option<Frame> {
        if !text.trim_ascii_start().starts_with('[') {
            return None;
        }
        let mut count = 0;
        let items = walk::whole(text, |rest| {
            walk::take_all(rest, *b"[]", |rest| {
                count += 1;
                if count > MAX_BATCH_ITEMS { None } else { walk::take_value(rest) }
            })
        });
        if count > MAX_BATCH_ITEMS {
            let reason = format!("it is a batch of more than {MAX_BATCH_ITEMS} items; send fewer at once");
            return Some(Frame::One(Err(Malformed { id: None, code: INVALID_REQUEST, reason })));
        }
        let (mut messages, mut has_noise) = (Vec::new(), false);
        for item in items? {
            let message = Message::parse(item.into());
            // Nobody waits for an answer to these, so the first stands for all.
            let is_noise =
                message.as_ref().is_err_and(|bad| bad.id.is_none() || !item.contains(r#""jsonrpc""#));
            if !(is_noise && has_noise) {
                messages.push(message);
            }
            has_noise |= is_noise;
        }
        (!messages.is_empty()).then_some(Frame::Batch(messages))
    }

    pub fn into_messages(self) -> Vec<Result<Message, Malformed>> {
        match self {
            Frame::One(message) => vec![message],
            Frame::Batch(messages) => messages,
        }
    }
}

impl Message {
    pub fn parse(text: String) -> Result<Message, Malformed> {
        let raw = text.strip_prefix('\u{feff}').unwrap_or(&text);
        let malformed =
            |code, reason| Malformed { id: guess_id(text.as_bytes(), text.as_bytes()), code, reason };
        let parts = Parts::parse(raw).ok_or_else(|| {
            match serde_json::from_str::<HashMap<String, IgnoredAny>>(raw) {
                Ok(_) => malformed(INVALID_REQUEST, "its params, result or error is not an object".into()),
                Err(error) if error.is_data() => {
                    malformed(INVALID_REQUEST, format!("it is not JSON-RPC ({error})"))
                }
                Err(error) => malformed(PARSE_ERROR, format!("it is not JSON ({error})")),
            }
        })?;
        let kind = parts.kind().map_err(|reason| Malformed {
            id: parts.id.filter(|id| is_id(id)).map(String::from),
            code: INVALID_REQUEST,
            reason: reason.into(),
        })?;
        // An indented HTTP reply has to fit on one line.
        let content = text.trim_ascii_end().as_bytes();
        if line_length(content) < content.len() {
            return Message::parse(json::compact(&text));
        }
        let span = |part: &str| json::span(&text, part);
        let id = parts.id.filter(|id| is_id(id)).map(span);
        let method = parts.method.and_then(json::string).unwrap_or_default().into_owned();
        let body = match kind {
            Kind::Request | Kind::Notification => parts.params,
            Kind::Result => parts.result,
            Kind::Error => parts.error,
        };
        let body =
            body.unwrap_or_default().members.iter().map(|(key, value)| (span(key), span(value))).collect();
        Ok(Message { text, kind, id, method, body })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The raw id; `null` if there is none.
    pub fn id(&self) -> &str {
        self.id.clone().map_or("null", |span| &self.text[span])
    }

    /// The number of the bridge's own request that this message answers.
    pub fn answers(&self) -> Option<u64> {
        matches!(self.kind, Kind::Result | Kind::Error).then(|| own_id(self.id())).flatten()
    }

    pub fn method(&self) -> &str {
        &self.method
    }

    /// `params`, `result` or `error`, whichever this kind has. Costs no scan.
    pub fn body(&self) -> Object<'_> {
        let borrow = |span: &Range<usize>| Cow::Borrowed(&self.text[span.clone()]);
        Object { members: self.body.iter().map(|(key, value)| (borrow(key), borrow(value))).collect() }
    }

    pub fn is_error(&self, code: i64) -> bool {
        self.kind == Kind::Error && self.body().get("code").is_some_and(|raw| raw.parse() == Ok(code))
    }

    /// `raw_body`, in the message's own memory: a large one is not copied.
    pub fn into_raw_body(mut self) -> String {
        if self.body.is_empty() {
            return "{}".into();
        }
        let span = json::span(&self.text, self.raw_body());
        self.text.truncate(span.end);
        self.text.drain(..span.start);
        self.text
    }

    /// The same as `body`, byte for byte as it came.
    pub fn raw_body(&self) -> &str {
        let (Some((first, _)), Some((_, last))) = (self.body.first(), self.body.last()) else { return "{}" };
        let start = self.text[..first.start].trim_ascii_end().len() - 1;
        let end = self.text.len() - self.text[last.end..].trim_ascii_start().len() + 1;
        &self.text[start..end]
    }
}

/// The bridge numbers its requests. Some peers hand the number back as a string.
pub fn own_id(raw: &str) -> Option<u64> {
    raw.trim_matches('"').parse().ok()
}

fn is_id(raw: &str) -> bool {
    raw.starts_with(|first: char| first == '"' || first == '-' || first.is_ascii_digit())
}

#[derive(Default)]
struct Parts<'a> {
    id: Option<&'a str>,
    method: Option<&'a str>,
    params: Option<Object<'a>>,
    result: Option<Object<'a>>,
    error: Option<Object<'a>>,
}

impl<'a> Parts<'a> {
    fn parse(raw: &'a str) -> Option<Self> {
        let mut parts = Parts::default();
        let body = |rest: &mut &'a str| match rest.trim_ascii_start().starts_with('{') {
            true => Object::take(rest).map(Some),
            false => (walk::take_value(rest)? == "null").then_some(None),
        };
        let member = |rest: &mut &'a str| {
            match &*json::string(walk::take_key(rest)?).unwrap_or_default() {
                "id" => parts.id = Some(walk::take_value(rest)?),
                "method" => parts.method = Some(walk::take_value(rest)?),
                "params" => parts.params = body(rest)?,
                "result" => parts.result = body(rest)?,
                "error" => parts.error = body(rest)?,
                _ => drop(walk::take_value(rest)?),
            }
            Some(())
        };
        walk::whole(raw, |rest| walk::take_all(rest, *b"{}", member))?;
        Some(parts)
    }

    fn kind(&self) -> Result<Kind, &'static str> {
        match (self.method, self.id) {
            (Some(method), _) if !method.starts_with('"') => Err("its method is not a string"),
            (Some(_), None) => Ok(Kind::Notification),
            (Some(_), Some(id)) if is_id(id) => Ok(Kind::Request),
            (Some(_), Some(_)) => Err("its id is neither a string nor a number"),
            (None, _) if self.error.is_some() => Ok(Kind::Error),
            (None, Some(_)) if self.result.is_some() => Ok(Kind::Result),
            (None, _) => Err("it has no method, and no id with a result or error object"),
        }
    }
}

/// The raw id of a message that is too large or too broken to parse, from its two ends. Only an id outside
/// the payload is taken: one that comes before any nested value, or after the last.
pub fn guess_id(head: &[u8], tail: &[u8]) -> Option<String> {
    const REACH: usize = 512;
    let head = String::from_utf8_lossy(&head[..head.len().min(REACH)]);
    let tail = String::from_utf8_lossy(&tail[tail.len().saturating_sub(REACH)..]);
    let before = head.trim_start().strip_prefix('{')?.split(['{', '[']).next()?;
    let after = tail.trim_end().strip_suffix('}').and_then(|rest| rest.rsplit(['}', ']']).next());
    let id_in = |members: &str| {
        let mut value = members.split_once("\"id\"")?.1.trim_start().strip_prefix(':')?;
        walk::take_value(&mut value).filter(|id| is_id(id)).map(String::from)
    };
    // A number at the very end of the head may have lost digits.
    id_in(before.trim_end_matches(|last: char| last.is_ascii_digit())).or_else(|| id_in(after?))
}

/// `params` comes in pieces, so that large arguments are copied once.
pub fn request(id: u64, method: &str, params: &[&str]) -> String {
    let head = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":"#, json::quote(method));
    [&[head.as_str()], params, &["}"]].concat().concat()
}

pub fn notification(method: &str, params: &str) -> String {
    [r#"{"jsonrpc":"2.0","method":"#, &json::quote(method), r#","params":"#, params, "}"].concat()
}

/// The raw `result` or `error` that a request ends with.
#[derive(Clone)]
pub enum Reply<'a> {
    Result(Cow<'a, str>),
    Error(Cow<'a, str>),
}

impl<'a> Reply<'a> {
    pub fn of(message: &'a Message) -> Self {
        match message.kind {
            Kind::Error => Reply::Error(message.raw_body().into()),
            _ => Reply::Result(message.raw_body().into()),
        }
    }

    pub fn empty() -> Self {
        Reply::Result("{}".into())
    }

    pub fn error(code: i64, message: &str) -> Self {
        Reply::Error(format!(r#"{{"code":{code},"message":{}}}"#, json::quote(message)).into())
    }

    pub fn body(&self) -> &str {
        let (Reply::Result(body) | Reply::Error(body)) = self;
        body
    }

    pub fn into_body(self) -> Cow<'a, str> {
        let (Reply::Result(body) | Reply::Error(body)) = self;
        body
    }

    /// The whole message, made in the payload's own memory if it owns that.
    pub fn into_message(self, id: &str) -> String {
        let (key, body) = match self {
            Reply::Result(body) => (r#","result":"#, body),
            Reply::Error(body) => (r#","error":"#, body),
        };
        let (head, mut text) = ([r#"{"jsonrpc":"2.0","id":"#, id, key].concat(), body.into_owned());
        // With room for the closing brace and a line break.
        text.reserve_exact(head.len() + 2);
        text.insert_str(0, &head);
        text + "}"
    }

    pub fn to_message(&self, id: &str) -> String {
        self.clone().into_message(id)
    }

    /// As if a backend had sent it in answer to this ticket.
    pub fn as_received(&self, ticket: u64) -> Result<Message, String> {
        Message::parse(self.to_message(&ticket.to_string())).map_err(|malformed| malformed.reason)
    }
}
