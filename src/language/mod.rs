//! Chinese for the messages that pass through a tenant's call or the status. They are made in English, by parts
//! that know nothing of tenants, and are translated on their way out.

use crate::config::Language;

const CHINESE: &str = include_str!("chinese.txt");
/// Bounds the work on a text that a backend has had a hand in.
const MAX_TRIES: u32 = 64;

impl Language {
    /// A message with any part that has no translation stays English, whole.
    pub fn translate(self, message: &str) -> String {
        let (is_chinese, mut tries) = (self == Language::Chinese, MAX_TRIES);
        is_chinese.then(|| to_chinese(message, &mut tries)).flatten().unwrap_or_else(|| message.into())
    }
}

fn to_chinese(message: &str, tries: &mut u32) -> Option<String> {
    *tries = tries.checked_sub(1)?;
    let mut templates = CHINESE.lines().filter_map(|line| line.split_once(" => "));
    templates.find_map(|(english, chinese)| fill(chinese, &values(english, message)?, tries))
}

/// What the message has in place of each `{}`, if it fits the template.
fn values<'a>(template: &str, message: &'a str) -> Option<Vec<&'a str>> {
    let Some((template, end)) = template.rsplit_once("{}") else {
        return (template == message).then(Vec::new);
    };
    let mut pieces = template.split("{}");
    let mut rest = message.strip_prefix(pieces.next()?)?.strip_suffix(end)?;
    let mut values = Vec::new();
    for piece in pieces {
        let (value, after) = rest.split_once(piece)?;
        values.push(value);
        rest = after;
    }
    values.push(rest);
    Some(values)
}

fn fill(template: &str, values: &[&str], tries: &mut u32) -> Option<String> {
    let mut pieces = template.split("{}");
    let mut filled = String::new();
    for value in values {
        let piece = pieces.next()?;
        if let Some(piece) = piece.strip_suffix('@') {
            filled.extend([piece, &to_chinese(value, tries)?]);
        } else if piece.ends_with('~') || !value.contains("; ") && !value.contains('：') {
            filled.extend([piece.trim_end_matches('~'), value]);
        } else {
            // More clauses than a name has: this is some other message, or one that is translated already.
            return None;
        }
    }
    Some(filled + pieces.next()?)
}
