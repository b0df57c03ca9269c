//! Which HTTP errors prove that a request was turned away unread, so that it may be sent again.
//! A wrong yes here repeats a write.

use crate::protocol::json;
use crate::protocol::message::{INVALID_PARAMS, METHOD_NOT_FOUND, own_id};

/// How servers and SDKs say that a request came without a session that they know.
const NO_SESSION: [&str; 7] = [
    "sessionnotfound",
    "novalidsession",
    "invalidsession",
    "missingsession",
    "unknownsession",
    "sessionexpired",
    "notinitialized",
];

/// Whether the request lacks a session or has the wrong version, and a new handshake may cure that.
pub fn needs_handshake(id: u64, status: u16, body: &str, had_session: bool) -> bool {
    let has_code = |code| json::pointer(body, "/error/code").is_some_and(|raw| raw.parse() == Ok(code));
    // A server that answers under the request's id has read it, so the error may be the tool's own.
    let was_read = json::pointer(body, "/id").and_then(own_id) == Some(id);
    let text = wording(body);
    let says_no_session = NO_SESSION.iter().any(|phrase| text.contains(phrase));
    match status {
        _ if has_code(METHOD_NOT_FOUND) || was_read && has_code(INVALID_PARAMS) => false,
        404 => had_session && (says_no_session || !was_read),
        400 => {
            says_no_session || is_about_version(body) || had_session && !was_read && text.contains("session")
        }
        _ => false,
    }
}

pub fn is_about_version(body: &str) -> bool {
    json::pointer(body, "/error/code") == Some("-32022") || wording(body).contains("protocolversion")
}

/// The letters and digits of the error's message. Its data does not count: that may echo the request.
fn wording(body: &str) -> String {
    let message = json::pointer(body, "/error/message").unwrap_or(body);
    message.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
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
            (400, error("7", -32000, "booked, but training session 42 is full"), true, false),
            (404, error("7", -32000, "charged; session 42 not found"), true, false),
            (400, error("7", -32602, "invalid session handle"), true, false),
            (
                400,
                r#"{"id":7,"error":{"code":1,"message":"no","data":{"protocolVersion":1}}}"#.into(),
                false,
                false,
            ),
            (400, "Bad session".into(), true, true),
            (500, error("null", -32001, "Session not found"), true, false),
        ] {
            assert_eq!(needs_handshake(7, status, &body, had_session), expected, "{status} {body}");
        }
    }
}
