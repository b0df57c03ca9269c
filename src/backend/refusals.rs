//! What a server's error means.

use crate::link::{Failure, Reach};
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INVALID_PARAMS, METHOD_NOT_FOUND, own_id};
use crate::{secrets, text};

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
/// It is then sent again, so a wrong yes here repeats a write.
pub fn needs_handshake(id: u64, status: u16, body: &str, had_session: bool) -> bool {
    // A server that answers under the request's id has read it, so the error may be the tool's own.
    let was_read = json::pointer(body, "/id").and_then(own_id) == Some(id);
    let says_no_session = says_no_session(body);
    match status {
        _ if has_code(body, METHOD_NOT_FOUND) || was_read && has_code(body, INVALID_PARAMS) => false,
        404 | 410 => had_session && (says_no_session || !was_read),
        400 => {
            says_no_session
                || is_about_version(body)
                || had_session && !was_read && wording(body).contains("session")
        }
        401 => had_session && !was_read,
        402..500 => had_session && !was_read && says_no_session,
        _ => false,
    }
}

/// Whether it may be the server's way to say that a session is lost, and not just an outage or overload.
pub fn may_mean_lost_session(failure: &Failure) -> bool {
    match &failure.reach {
        Reach::Status { body, .. } if wording(body).contains("session") => true,
        Reach::Status { status, body, .. } => {
            matches!(status, 400..=500) && !matches!(status, 408 | 429) && !has_code(body, METHOD_NOT_FOUND)
        }
        // An error under another id than the request's.
        Reach::Unknown => wording(&failure.text).contains("session") || says_no_session(&failure.text),
        Reach::NotSent | Reach::LoginNeeded => false,
    }
}

/// Whether the server found that the headers do not mirror the call, which it checks before running it.
pub fn is_header_mismatch(status: u16, body: &str) -> bool {
    status == 400 && has_code(body, -32020)
}

pub fn is_key_refusal(failure: &Failure) -> bool {
    matches!(failure.reach, Reach::Status { status: 401 | 403, .. } | Reach::LoginNeeded)
}

/// What to do about a 401 or 403. A key is blamed only if one was sent.
pub fn key_remedy(is_route: bool, has_key: bool) -> &'static str {
    match (is_route, has_key) {
        (true, true) => {
            r#"the gateway key was refused; check "headers" in the config and MCP_BRIDGE_HEADERS"#
        }
        (true, false) => {
            r#"it was refused without a gateway key; if it needs one, set "headers" in the config or MCP_BRIDGE_HEADERS"#
        }
        (false, true) => {
            r#"the key was refused, at least for this request; check this server's "headers" or "headersCommand""#
        }
        (false, false) => {
            r#"no key was sent; if this server needs one, set its "headers" or "headersCommand""#
        }
    }
}

/// An error object in words. Masked before it is cut, since half a secret would not be recognised.
pub fn describe_error(error: &Object) -> String {
    let message = error.string("message").unwrap_or_default();
    format!(
        "{} (error {})",
        text::shorten(&secrets::mask(&message), 1_000),
        error.get("code").unwrap_or("without a code")
    )
}

fn has_code(body: &str, code: i64) -> bool {
    json::pointer(body, "/error/code").is_some_and(|raw| raw.parse() == Ok(code))
}

fn says_no_session(body: &str) -> bool {
    let text = wording(body);
    NO_SESSION.iter().any(|phrase| text.contains(phrase))
}

pub fn is_about_version(body: &str) -> bool {
    has_code(body, -32022) || wording(body).contains("protocolversion")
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
            (401, "Unauthorized: Session not found".into(), true, true),
            (401, String::new(), false, false),
            (401, error("7", -32000, "booked, but the mail server wants a login"), true, false),
            (403, error("7", -32000, "session expired"), true, false),
            (403, "repo is archived".into(), true, false),
            (400, "Bad session".into(), true, true),
            (500, error("null", -32001, "Session not found"), true, false),
        ] {
            assert_eq!(needs_handshake(7, status, &body, had_session), expected, "{status} {body}");
        }
    }
}
