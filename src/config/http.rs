//! URLs, headers and proxies.

use std::collections::BTreeMap;

use ureq::http::HeaderName;

use super::ProxyChoice;
use super::context::SourceKind;
use super::environment::Variables;
use super::expand::leading_name;
use super::section::Section;
use super::value::Value;
use crate::text;
use crate::url::Parts;

/// The transport sets these, and `Mcp-Param-*`, for each request.
const PROTOCOL_HEADERS: &str = "accept accept-encoding connection content-encoding content-length content-type \
    expect last-event-id mcp-method mcp-name mcp-protocol-version mcp-session-id te transfer-encoding upgrade";

/// Names and values, by lower-case name.
pub type Headers = BTreeMap<String, (String, String)>;

pub fn url(value: &Value, own: Option<&Variables>) -> Result<String, String> {
    address(value, value.text_with(own)?, &["http", "https"])
}

pub fn proxy(value: &Value) -> Result<ProxyChoice, String> {
    match value.flag() {
        Ok(true) => Ok(ProxyChoice::FromEnvironment),
        Ok(false) => Ok(ProxyChoice::Direct),
        Err(_) => {
            let text = value.text()?;
            let url = if text.contains("://") { text } else { format!("http://{text}") };
            address(value, url, &["http", "https", "socks4", "socks4a", "socks5", "socks5h"])
                .map(ProxyChoice::Url)
        }
    }
}

fn address(value: &Value, url: String, schemes: &[&str]) -> Result<String, String> {
    value.source.context.secrets.note_url(&url);
    let is_unknown_yet = value.source.context.is_trial && value.raw.contains("${");
    let is_valid =
        Parts::of(&url).is_some_and(|parts| parts.is_valid(schemes)) && !url.contains(text::is_control);
    if is_valid || is_unknown_yet {
        return Ok(url);
    }
    Err(value.must_be(&format!("a URL with a host and one of the schemes {}", schemes.join(", "))))
}

pub fn headers(object: &Value, own: Option<&Variables>) -> Result<Headers, String> {
    let context = object.source.context;
    let mut headers = Headers::new();
    for (name, value) in Section::of(object)?.members {
        // Not quoted: a whole `Name: secret` line is a common slip.
        if HeaderName::try_from(&name).is_err() {
            return Err(object.problem("has a name that HTTP does not allow; write \"Name\": \"value\""));
        }
        let text = header_value(&value, &name, value.scalar(own)?)?;
        context.secrets.note_named(&name, &text);
        let key = name.to_ascii_lowercase();
        if key.starts_with("mcp-param-") || PROTOCOL_HEADERS.split(' ').any(|reserved| reserved == key) {
            context.warn(value.problem("is set by the bridge itself; it is ignored, so remove it"));
        } else if headers.insert(key, (name, text.clone())).is_some_and(|(_, earlier)| earlier != text) {
            return Err(value.problem("is given twice; keep one"));
        }
    }
    Ok(headers)
}

pub fn header_value(value: &Value, name: &str, text: String) -> Result<String, String> {
    // What arrives in a variable is a value already. The name is not quoted, since it may be part of a key.
    if value.source.kind != SourceKind::Environment && has_bare_variable(value) {
        return Err(value.problem(
            "has a $NAME that is not expanded; write ${NAME} for a variable, or ${$} for a literal $",
        ));
    }
    // The HTTP client reads these two itself; other headers may carry UTF-8.
    let ascii_only = ["authorization", "host"].iter().any(|read| read.eq_ignore_ascii_case(name));
    match text.trim() {
        text if text.contains(text::is_control) => Err(value.problem("must not hold control characters")),
        text if ascii_only && !text.is_ascii() => {
            Err(value.must_be("ASCII; replace any sample text with the real value"))
        }
        text => Ok(text.to_owned()),
    }
}

/// A key may have a `$` in it, so a name in the middle of a word counts only if it is set.
fn has_bare_variable(value: &Value) -> bool {
    let (text, variables) = (value.prose().unwrap_or_default(), &value.source.context.environment.variables);
    text.match_indices('$').any(|(at, _)| {
        let name = leading_name(&text[at + 1..]);
        let is_in_key = text[..at].ends_with(char::is_alphanumeric);
        let is_in_placeholder = || text[..at].rfind("${") > text[..at].rfind('}');
        !name.is_empty() && (!is_in_key || variables.get(name).is_some()) && !is_in_placeholder()
    })
}
