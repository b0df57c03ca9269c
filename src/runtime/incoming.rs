//! Sorts what a backend sends into messages, broken replies and noise.

use std::borrow::Cow;

use super::lines::{Ends, Line};
use crate::ids::RequestId;
use crate::link::{Failure, Reach, Report};
use crate::protocol::message::{Frame, Malformed, Message, own_id};
use crate::{log, os, secrets, text};

/// Something that is not a message.
pub struct Fault {
    /// The request that it was meant to answer.
    pub request: Option<RequestId>,
    /// What was sent, to follow "it sent".
    pub what: String,
}

impl Fault {
    pub fn failure(&self) -> Failure {
        Failure::new(Reach::Unknown, &format!("it sent {}", self.what))
    }
}

pub fn parse(frame: Line, limit: usize) -> Vec<Result<Message, Fault>> {
    let bytes = match frame {
        Ok(bytes) => bytes,
        Err(ends) => {
            let what =
                format!("a message of more than {limit} bytes; ask for less, or raise maxMessageBytes");
            return vec![Err(Fault { request: answered_request(&ends, ends.id()), what })];
        }
    };
    let (ends, length) = (Ends::of(&bytes), bytes.len());
    let sort = |message: Result<Message, _>| {
        message.map_err(|Malformed { id, reason, .. }| {
            let sample = if length > ends.head.len() { excerpt(&ends.head) } else { whole(&ends.head) };
            let what =
                format!("something that is not a message, as {reason}: {}", text::shorten(&sample, 200));
            Fault { request: answered_request(&ends, id), what }
        })
    };
    Frame::parse(bytes).into_messages().into_iter().map(sort).collect()
}

/// A JSON log line may have an id too, and a backend's own requests are numbered apart from ours.
fn answered_request(ends: &Ends, id: Option<String>) -> Option<RequestId> {
    let (head, tail) = (String::from_utf8_lossy(&ends.head), String::from_utf8_lossy(&ends.tail));
    let before_payload = head.trim_start().get(1..)?.split('{').next()?;
    let has = |key: &str| before_payload.contains(key);
    let is_rpc = has("\"result\"") || head.contains("\"jsonrpc\"") || tail.contains("\"jsonrpc\"");
    own_id(&id?).map(RequestId).filter(|_| is_rpc && !has("\"method\"") && !has("\"params\""))
}

/// The reports for a line or an event on a stream that all requests share. Noise is logged.
pub fn reports(name: &str, frame: Line, limit: usize) -> Vec<Report> {
    if let Some((noise, reply)) = frame.as_deref().ok().and_then(split_off_reply) {
        let noise = text::shorten(&whole(noise), 200).to_string();
        log::write(log::Level::Warn, Some(name), &format!("skipped text before a reply: {noise}"));
        return vec![Report::Salvaged(reply)];
    }
    parse(frame, limit).into_iter().filter_map(|message| report(name, message)).collect()
}

/// The noise and the reply, if a child printed something without a line break and then its reply.
fn split_off_reply(line: &[u8]) -> Option<(&[u8], Message)> {
    // Nearly every line starts so, and is spared the scan.
    if [&br#"{"jsonrpc""#[..], br#"{"result""#, br#"{"id""#].iter().any(|start| line.starts_with(start)) {
        return None;
    }
    let (noise, object) = line.split_at(last_object_start(line.trim_ascii_end())?);
    if noise.strip_prefix("\u{feff}".as_bytes()).unwrap_or(noise).trim_ascii().is_empty() {
        return None;
    }
    let text = str::from_utf8(object).ok().filter(|text| text.contains(r#""jsonrpc""#))?;
    let reply = Message::parse(text.into()).ok().filter(|message| message.answers().is_some())?;
    Some((noise, reply))
}

/// Where the JSON object starts that these bytes end with. Read backwards, as noise may hold any brace or quote.
fn last_object_start(bytes: &[u8]) -> Option<usize> {
    let (mut depth, mut in_string) = (1usize, false);
    for (at, byte) in bytes.strip_suffix(b"}")?.iter().enumerate().rev() {
        match byte {
            b'"' => in_string ^= bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string && depth == 1 => return Some(at),
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}

fn report(name: &str, message: Result<Message, Fault>) -> Option<Report> {
    match message {
        Ok(message) => Some(Report::Message { message, during: None }),
        Err(fault @ Fault { request: Some(request), .. }) => {
            Some(Report::Failed { request, failure: fault.failure() })
        }
        Err(fault) => {
            log::write(log::Level::Warn, Some(name), &format!("skipped {}", fault.what));
            None
        }
    }
}

/// What a program wrote for people to read. On Windows that is often in the local code page.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(bytes);
    if matches!(text, Cow::Owned(_))
        && let Some(decoded) = os::decode_legacy(bytes)
        // A two-byte character could swallow a secret's first letter, and so keep the rest from being masked.
        && secrets::mask(&text) == text
    {
        return decoded.into();
    }
    text
}

/// A backend's bytes as text for people. Masked here, because shortening could leave half a secret.
pub fn whole(bytes: &[u8]) -> String {
    text::one_line(&secrets::mask(&decode(bytes)))
}

/// As `whole`, for bytes that were cut. The last word goes, since it may be the start of a secret.
pub fn excerpt(bytes: &[u8]) -> String {
    let end = bytes.iter().rposition(|byte| b" \",".contains(byte)).unwrap_or(0);
    whole(&bytes[..end]) + "…"
}
