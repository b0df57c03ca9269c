//! Keeps secrets out of a snapshot in such a way that it still replays.
//!
//! Replay knows no secret, so it cannot mask a call as the recording did. A masked argument therefore ends
//! in a check of what it stands for, as in `Bearer ***#3fa1`.

use std::borrow::Cow;

use crate::hash::short_hash;
use crate::pattern;
use crate::protocol::json::{self, Object};
use crate::secrets::{MASK, Secrets};

/// Deeper values are masked whole or not at all.
const MAX_DEPTH: usize = 16;
const MAX_ORDINARY_WORD_BYTES: usize = 12;

/// Whether the given value is the real one, or the masked one without its check.
#[derive(Clone, Copy)]
pub enum Checks {
    Required,
    Absent,
}

/// Narrower than the rule for a config's names: `pageToken` and `projectKey` are a tool's ordinary data.
fn is_secret_name(name: &str) -> bool {
    const NAMES: &str = "token pass auth pin otp jwt";
    const ENDINGS: &str = "password passwd pwd passphrase passcode secret secretkey apikey accesskey \
        privatekey apitoken accesstoken authtoken bearertoken refreshtoken sessiontoken authorization \
        cookie credential credentials 密码 口令 密钥";
    let name: String = name.to_lowercase().chars().filter(|letter| letter.is_alphabetic()).collect();
    NAMES.split(' ').any(|word| name == word) || ENDINGS.split(' ').any(|word| name.ends_with(word))
}

fn has_secret_name(raw: &str) -> bool {
    let mut pairs = json::tokens(raw).zip(json::tokens(raw).skip(1));
    pairs.any(|(key, next)| next == ":" && json::string(key).is_some_and(|key| is_secret_name(&key)))
}

/// Sixteen bits: enough to tell two values apart, and far too few to recover a key from.
fn check(raw: &str) -> String {
    short_hash(&json::canonical(raw), 0).split_off(2)
}

pub struct Masker<'a> {
    known: &'a Secrets,
    /// The values found under secret names, which the result may repeat.
    sent: Vec<String>,
}

impl<'a> Masker<'a> {
    pub fn new(known: &'a Secrets) -> Self {
        Masker { known, sent: Vec::new() }
    }

    /// A raw argument. One that the config fixes gets no check, because replay sends it as masked.
    pub fn argument(&mut self, name: &str, raw: &str, is_fixed: bool) -> String {
        self.value(raw, is_secret_name(name), !is_fixed, 0)
    }

    fn value(&mut self, raw: &str, is_secret: bool, adds_check: bool, depth: usize) -> String {
        let masked = |text: &str| match adds_check {
            true => json::quote(&format!("{text}#{}", check(raw))),
            false => json::quote(text),
        };
        if matches!(raw, "null" | "true" | "false" | r#""""#) {
            return raw.into();
        }
        let text = json::string(raw);
        if is_secret {
            self.sent.extend(json::tokens(raw).filter_map(json::string).map(String::from));
            self.sent.extend(raw.parse::<u64>().is_ok().then(|| raw.into()));
            return masked(MASK);
        }
        if let Some(text) = text {
            // JSON in a string, such as a request's body.
            if text.starts_with(['{', '[']) && has_secret_name(&text) {
                self.value(&text, false, adds_check, depth + 1);
                return masked(MASK);
            }
            let shown = self.known.mask(&text);
            return if shown == text { raw.into() } else { masked(&shown) };
        }
        if depth >= MAX_DEPTH {
            let is_clean = !self.known.occur_in(raw) && !has_secret_name(raw);
            return if is_clean { raw.into() } else { masked(MASK) };
        }
        if let Some(items) = json::items(raw) {
            return json::array(items.iter().map(|item| self.value(item, false, adds_check, depth + 1)));
        }
        let Some(object) = Object::parse(raw) else { return raw.into() };
        let mut shown = Object::new();
        for (key, raw) in object.iter() {
            if self.known.occur_in(&key) {
                return masked(MASK);
            }
            shown.push(&key, self.value(raw, is_secret_name(&key), adds_check, depth + 1));
        }
        shown.to_json()
    }

    /// The raw answer to the call whose arguments were masked.
    pub fn answer(&self, raw: &str) -> String {
        let mut sent = Secrets::default();
        for value in &self.sent {
            sent.add(value);
        }
        if !self.known.occur_in(raw) && !sent.occur_in(raw) {
            return raw.into();
        }
        let mut shown = String::with_capacity(raw.len());
        for token in json::tokens(raw) {
            let text = json::string(token).unwrap_or_default();
            let masked = self.text(&text, &sent);
            shown += &if masked == text { Cow::Borrowed(token) } else { json::quote(&masked).into() };
        }
        shown
    }

    /// A short word or number may be a project's key or a date, whatever the config calls it. It stays,
    /// unless this very call sent it as a secret.
    fn text(&self, text: &str, sent: &Secrets) -> String {
        let mask = |part: &str| sent.mask(&self.known.mask(part)).into_owned();
        let (mut shown, mut done) = (String::new(), 0);
        for word in text.split(|letter: char| !letter.is_ascii_alphanumeric()) {
            if is_ordinary(word)
                && (self.known.occur_in(word) || sent.occur_in(word))
                && !self.sent.iter().any(|value| value.contains(word))
            {
                let span = json::span(text, word);
                shown += &(mask(&text[done..span.start]) + word);
                done = span.end;
            }
        }
        shown + &mask(&text[done..])
    }
}

fn is_ordinary(word: &str) -> bool {
    let kinds = [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase];
    (1..=MAX_ORDINARY_WORD_BYTES).contains(&word.len())
        && kinds.into_iter().any(|kind| word.as_bytes().iter().all(kind))
}

/// The raw object of an override's arguments, masked as they are in a recorded call.
pub fn mask_fixed_arguments(arguments: &[(String, String)], known: &Secrets) -> String {
    let (mut masker, mut shown) = (Masker::new(known), Object::new());
    for (name, raw) in arguments {
        shown.set(name, masker.argument(name, raw, true));
    }
    shown.to_json()
}

/// Whether a recorded value stands for a given one. Both are canonical JSON.
pub fn stands_for(recorded: &str, given: &str, checks: Checks) -> bool {
    compare(recorded, given, checks, 0)
}

fn compare(recorded: &str, given: &str, checks: Checks, depth: usize) -> bool {
    if recorded == given || depth > MAX_DEPTH + 1 {
        return recorded == given;
    }
    let same = |recorded: &str, given: &str| compare(recorded, given, checks, depth + 1);
    if let Some(text) = json::string(recorded) {
        let Some((shown, expected)) = text.rsplit_once('#').filter(|(shown, _)| shown.contains(MASK)) else {
            return false;
        };
        let given_text = json::string(given).unwrap_or_default();
        return match checks {
            Checks::Required => pattern::matches(shown, &given_text) && check(given) == expected,
            Checks::Absent => {
                pattern::matches(shown, &given_text)
                    && (given_text.contains(MASK) || check(given) == expected)
            }
        };
    }
    if let (Some(recorded), Some(given)) = (Object::parse(recorded), Object::parse(given)) {
        return recorded.iter().count() == given.iter().count()
            && recorded.iter().zip(given.iter()).all(|(a, b)| a.0 == b.0 && same(a.1, b.1));
    }
    json::items(recorded).zip(json::items(given)).is_some_and(|(recorded, given)| {
        recorded.len() == given.len() && recorded.iter().zip(given).all(|(a, b)| same(a, b))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn value(random: &mut Random, depth: usize) -> String {
        const WORDS: [&str; 7] =
            ["password", "sk-0123456789", "a*b#c", "查询", "x sk-0123456789 *", "", "id"];
        let word = json::quote(WORDS[random.below(WORDS.len())]);
        match random.below(if depth == 0 { 2 } else { 12 }) {
            0 => word,
            1 => random.below(100).to_string(),
            2..7 => json::array([value(random, depth - 1), word]),
            _ => format!(r#"{{"z":1,{word}:{}}}"#, value(random, depth - 1)),
        }
    }

    #[test]
    fn a_masked_value_holds_no_secret_and_stands_for_the_original() {
        let (mut random, mut known) = (Random(1), Secrets::default());
        known.add("sk-0123456789");
        for _ in 0..500 {
            let raw = value(&mut random, MAX_DEPTH + 4);
            let masked = Masker::new(&known).argument("any", &raw, false);
            assert!(!known.occur_in(&masked), "{masked}");
            assert!(stands_for(&json::canonical(&masked), &json::canonical(&raw), Checks::Required), "{raw}");
        }
    }
}
