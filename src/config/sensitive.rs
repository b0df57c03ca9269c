//! Finds the secrets in URLs, headers, variables and arguments.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use crate::{percent, secrets};

#[derive(Default)]
pub struct Secrets(RefCell<BTreeSet<String>>);

impl Secrets {
    pub fn take(&self) -> BTreeSet<String> {
        self.0.take()
    }

    fn add(&self, secret: &str) {
        self.0.borrow_mut().insert(secret.to_owned());
    }

    /// A header or a variable.
    pub fn note_named(&self, name: &str, value: &str) {
        // `KEY_FILE` only says where the secret is, and errors must be able to name that file.
        let is_path = || Path::new(value).is_absolute() && Path::new(value).exists();
        if secrets::is_secret(name, value) && !is_path() {
            self.add(value);
        }
        match value.contains("://") {
            false if name.to_ascii_lowercase().ends_with("_proxy") => self.note_url(&format!("://{value}")),
            _ => self.note_url(value),
        }
    }

    /// Knows `--token VALUE`, `--token=VALUE` and `X-Api-Key: VALUE`.
    pub fn note_arguments(&self, arguments: &[String]) {
        let mut option = "";
        for argument in arguments {
            let is_option = argument.starts_with('-');
            self.note_named(if is_option { "" } else { option }, argument);
            let pair = argument.split_once(['=', ':']);
            if let Some((name, value)) = pair.filter(|(name, _)| !name.contains([' ', '/'])) {
                self.note_named(name, value.trim());
            }
            option = if is_option && pair.is_none() { argument } else { "" };
        }
    }

    /// Values that could be ordinary text, as in `v=1`, are masked only with the part of the URL around them.
    pub fn note_url(&self, url: &str) {
        let Some((_, rest)) = url.split_once("://") else { return };
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        if let Some((credentials, _)) = authority.rsplit_once('@') {
            let (user, password) = credentials.split_once(':').unwrap_or(("", credentials));
            self.add(&format!("//{credentials}@"));
            self.note_url_part(user, false);
            self.note_url_part(password, true);
        }
        let query =
            rest.split('#').next().and_then(|rest| rest.split_once('?')).map_or("", |(_, query)| query);
        for (place, pair) in query.split('&').enumerate() {
            let (name, value) = pair.split_once('=').unwrap_or(("", pair));
            // The padding asks about the name alone.
            let is_credential = secrets::is_secret(name, &format!("{value:8}"));
            if !value.is_empty() && !self.note_url_part(value, is_credential) {
                self.add(&format!("{}{pair}", if place == 0 { '?' } else { '&' }));
            }
        }
    }

    /// Whether the part is distinct enough to be masked wherever it appears.
    fn note_url_part(&self, part: &str, is_credential: bool) -> bool {
        let is_word =
            part.len() < 24 && part.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_,".contains(&byte));
        let is_distinct = if is_credential { part.len() >= 6 } else { part.len() >= 8 && !is_word };
        if is_distinct {
            self.add(part);
            self.add(&String::from_utf8_lossy(&percent::decode(part)));
        }
        is_distinct
    }
}
