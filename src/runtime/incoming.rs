//! Sorts what a backend sends into messages, broken replies and noise.

use super::lines::{Ends, Line};
use crate::ids::RequestId;
use crate::link::{Failure, Reach, Report};
use crate::protocol::message::{Frame, Malformed, Message, own_id};
use crate::{log, secrets, text};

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
    parse(frame, limit).into_iter().filter_map(|message| report(name, message)).collect()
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

/// A backend's bytes as text for people. Masked here, because shortening could leave half a secret.
pub fn whole(bytes: &[u8]) -> String {
    text::one_line(&secrets::mask(&String::from_utf8_lossy(bytes)))
}

/// As `whole`, for bytes that were cut. The last word goes, since it may be the start of a secret.
pub fn excerpt(bytes: &[u8]) -> String {
    let end = bytes.iter().rposition(|byte| b" \",".contains(byte)).unwrap_or(0);
    whole(&bytes[..end]) + "…"
}
