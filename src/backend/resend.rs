//! Which HTTP errors prove that a request was turned away unread, so that it may be sent again.
//! A wrong yes here repeats a write.

use crate::protocol::json;
use crate::protocol::message::{METHOD_NOT_FOUND, own_id};

/// Whether the request lacks a session or has the wrong version, and a new handshake may cure that.
pub fn needs_handshake(ticket: u64, status: u16, body: &str, had_session: bool) -> bool {
    const NO_SESSION: [&str; 5] =
        ["session id", "session-id", "missing session", "valid session", "not initialized"];
    let text = body.to_ascii_lowercase();
    let is_about_session =
        had_session && text.contains("session") || NO_SESSION.iter().any(|phrase| text.contains(phrase));
    // A server that answers under the request's id has read it.
    let was_read = json::pointer(body, "/id").and_then(own_id) == Some(ticket)
        || json::pointer(body, "/error/code").is_some_and(|code| code.parse() == Ok(METHOD_NOT_FOUND));
    match status {
        404 => had_session && (is_about_session || !was_read),
        400 if is_about_version(body) => true,
        // A tool's own complaint, perhaps about a session handle among its arguments, can be a 400 too.
        400 => {
            is_about_session
                && !(was_read && !had_session && json::pointer(body, "/error/code") == Some("-32602"))
        }
        _ => false,
    }
}

pub fn is_about_version(body: &str) -> bool {
    let text = body.to_ascii_lowercase().replace(['-', '_', ' '], "");
    text.contains("protocolversion")
}

#[cfg(test)]
mod tests {
    use super::needs_handshake;

    #[test]
    fn only_a_refusal_before_reading_allows_a_second_send() {
        let error = |id: &str, code: i32, text: &str| {
            format!(r#"{{"id":{id},"error":{{"code":{code},"message":"{text}"}}}}"#)
        };
        for (status, body, had_session, expected) in [
            (404, String::new(), true, true),
            (404, error("null", -32001, "Session not found"), true, true),
            (404, error("7", -32001, "Session not found"), true, true),
            (400, error("7", -32000, "Bad Request: No valid session ID provided"), true, true),
            (400, error("null", -32600, "Bad Request: Missing session ID"), false, true),
            (400, error("7", -32022, "Unsupported protocol version"), false, true),
            (404, String::new(), false, false),
            (404, error("7", -32602, "order 7 not found"), true, false),
            (404, error("0", -32601, "Method not found"), true, false),
            (400, error("7", -32000, "booked, but training session 42 is full"), false, false),
            (400, error("7", -32602, "no such session id"), false, false),
            (400, error("7", -32000, "version conflict in protocol 12"), false, false),
            (500, error("null", -32001, "Session not found"), true, false),
        ] {
            assert_eq!(needs_handshake(7, status, &body, had_session), expected, "{status} {body}");
        }
    }
}
