//! Recognises a backend's way of saying that the login has expired.

use serde_json::value::RawValue;

use super::spelling::letters;
use super::{Tenants, Text};
use crate::config::Org;
use crate::protocol::json::{self, Object};
use crate::protocol::result;

/// Such a notice is short, so a result longer than this is data and is not looked through.
const MAX_NOTICE_BYTES: usize = 256 << 10;

impl Tenants {
    /// The result with login guidance before the backend's own text, if it says that the login expired.
    pub fn explain_expiry(&self, org: &Org, raw: &str) -> Option<String> {
        let result = (raw.len() <= MAX_NOTICE_BYTES).then(|| Object::parse(raw))??;
        let (blocks, structured) = (result.items("content"), result.get("structuredContent"));
        let mut texts = blocks.iter().filter_map(|block| result::block_text(block));
        let is_error = result.is_true("isError");
        let code = structured
            .and_then(|raw| self.invalid_code(raw, is_error))
            .or_else(|| texts.find_map(|text| self.invalid_code_in_text(&text, is_error)))?;
        // Clients that find structured content show nothing else, so it moves into the text.
        let guidance = result::text_block(&self.say(Text::Expired(org, code)));
        let structured = structured.map(result::text_block);
        let content = json::array([guidance.as_str()].into_iter().chain(blocks).chain(structured.as_deref()));
        let mut explained = result.clone().with("content", content).with("isError", "true");
        explained.remove("structuredContent");
        Some(explained.to_json())
    }

    fn invalid_code(&self, raw: &str, is_error: bool) -> Option<&str> {
        let mut object = Object::parse(raw)?;
        let code = object.remove(&self.settings.code_field)?;
        let code = self.known_code(&json::string(&code).unwrap_or((*code).into()))?;
        (is_error || is_error_envelope(&object)).then_some(code)
    }

    fn known_code(&self, code: &str) -> Option<&str> {
        self.settings.invalid_codes.iter().map(String::as_str).find(|known| *known == code.trim())
    }

    fn invalid_code_in_text(&self, text: &str, is_error: bool) -> Option<&str> {
        // Prose before the envelope may hold brackets of its own; a few tries get past those.
        const MAX_TRIES: usize = 16;
        if let Some(status) = text.trim_start().strip_prefix("call failed, status: ") {
            let digits = status.split(|character: char| !character.is_ascii_digit()).next();
            if let Some(code) = self.known_code(digits.unwrap_or_default()) {
                return Some(code);
            }
        }
        let mut rest = text;
        for _ in 0..MAX_TRIES {
            rest = &rest[rest.find(['{', '['])?..];
            // A whole value is skipped at once, so a `code` nested in data never counts.
            match serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>().next()? {
                Ok(value) => match self.invalid_code(value.get(), is_error) {
                    Some(code) => return Some(code),
                    None => rest = &rest[value.get().len()..],
                },
                Err(error) if error.is_eof() => return None,
                Err(_) => rest = &rest[1..],
            }
        }
        None
    }
}

/// Whether the members beside a code are those of a failure. A record, such as room 401, has a code too, and
/// taking it for a failure would invite the model to create it again.
fn is_error_envelope(members: &Object) -> bool {
    const MESSAGES: [&str; 5] = ["msg", "message", "err", "reason", "detail"];
    const EXTRAS: [&str; 11] = [
        "data",
        "result",
        "status",
        "code",
        "path",
        "time",
        "timestamp",
        "ts",
        "traceid",
        "requestid",
        "reqid",
    ];
    if let Some(verdict @ ("true" | "false")) = members.get("success").or(members.get("ok")) {
        return verdict == "false";
    }
    let names: Vec<String> = members
        .iter()
        .filter(|(_, raw)| !matches!(*raw, "null" | r#""""# | "{}" | "[]"))
        .map(|(name, _)| letters(&name).collect())
        .collect();
    let is_message =
        |name: &String| MESSAGES.iter().any(|word| name.starts_with(word) || name.ends_with(word));
    names.is_empty()
        || names.iter().any(is_message)
            && names.iter().all(|name| is_message(name) || EXTRAS.contains(&&**name))
}
