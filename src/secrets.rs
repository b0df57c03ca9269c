//! The values that must appear in no error, log, status, cache or snapshot.

use std::borrow::Cow;
use std::sync::{PoisonError, RwLock};

use crate::protocol::json;

pub const MASK: &str = "***";

// Shared, because reader threads log a child's stderr without passing through the loop.
static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// Whether a header or variable of this name and value is a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    value.chars().count() >= 8
        && ["auth", "key", "token", "secret", "password", "cookie"].iter().any(|word| name.contains(word))
}

/// The ways in which a secret comes back: whole, without its scheme (`Bearer`), and escaped for JSON
/// once or twice. Longest first, so that no masked form leaves part of another.
pub fn forms(secret: &str) -> Vec<String> {
    let escape = |text: &str| {
        let quoted = json::quote(text);
        quoted[1..quoted.len() - 1].to_owned()
    };
    let credential = secret.split_once(' ').map(|(_, rest)| rest.trim()).filter(|rest| rest.len() >= 8);
    let mut forms = Vec::new();
    for plain in [Some(secret), credential].into_iter().flatten().filter(|text| !text.is_empty()) {
        let escaped = escape(plain);
        let slashed = escaped.replace('/', "\\/");
        forms.extend([escape(&slashed), escape(&escaped), slashed, escaped, plain.to_owned()]);
    }
    longest_first(&mut forms);
    forms
}

fn longest_first(forms: &mut Vec<String>) {
    forms.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
    forms.dedup();
}

/// Masks this value from now on.
pub fn register(secret: &str) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    if !known.iter().any(|form| form == secret) {
        known.extend(forms(secret));
        longest_first(&mut known);
    }
}

/// Plain text without any registered secret.
pub fn mask(text: &str) -> Cow<'_, str> {
    replace(text, &KNOWN.read().unwrap_or_else(PoisonError::into_inner))
}

fn replace<'a>(text: &'a str, forms: &[String]) -> Cow<'a, str> {
    forms.iter().fold(text.into(), |text, form| match text.contains(form.as_str()) {
        true => text.replace(form.as_str(), MASK).into(),
        false => text,
    })
}
