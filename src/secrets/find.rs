//! Finds the secrets in headers, variables, arguments and URLs.

use super::classify::{self, Kind, classify};
use super::set::Secrets;
use crate::percent;
use crate::protocol::json::{self, Object};
use crate::url::Parts;

impl Secrets {
    /// A header or a variable. Its value may be a URL, a JSON object of headers, or a connection string.
    pub fn note_named(&mut self, name: &str, value: &str) {
        self.note_value(name, value);
        if let Some(object) = Object::parse(value) {
            for (name, raw) in object.iter() {
                self.note_value(&name, &json::string(raw).unwrap_or_default());
            }
        } else if name.to_ascii_lowercase().ends_with("_proxy") && !value.contains("://") {
            self.note_url(&format!("http://{value}"));
        } else if value.contains([';', ' ']) {
            for piece in value.split([';', ' ']) {
                let (name, value) = piece.split_once('=').unwrap_or(("", piece));
                self.note_value(name, value);
            }
        }
    }

    fn note_value(&mut self, name: &str, value: &str) {
        if let Some(kind) = classify(name, value) {
            self.insert(kind, value);
        }
        self.note_url(value);
    }

    /// Every credential and query value counts, and those segments of the path that look like keys.
    pub fn note_url(&mut self, url: &str) {
        let Some(parts) = Parts::of(url) else { return };
        if let Some(basic) = parts.basic_authorization() {
            let (user, password) = parts.credentials.split_once(':').unwrap_or(("", parts.credentials));
            self.add(&basic);
            self.add(&format!("//{}@", parts.credentials));
            self.note_url_value("user", user);
            self.note_url_value("password", password);
        }
        for segment in parts.path.split('/') {
            if let Some(kind) = classify("", &decoded(segment)) {
                self.insert(kind, &decoded(segment));
            }
        }
        for (place, pair) in parts.query.unwrap_or_default().split('&').enumerate() {
            let (name, value) = pair.split_once('=').unwrap_or(("", pair));
            // A value that could be ordinary text, as in `v=1`, is masked only with its name.
            if !value.is_empty() && !self.note_url_value(name, value) {
                self.insert(Kind::Suspect, &format!("{}{pair}", if place == 0 { '?' } else { '&' }));
            }
        }
    }

    /// Whether the value is distinct enough to be masked without the URL around it.
    fn note_url_value(&mut self, name: &str, value: &str) -> bool {
        let is_words =
            value.len() < 24 && value.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_,".contains(&byte));
        let is_distinct =
            if classify::is_suspicious(name) { value.len() >= 6 } else { value.len() >= 8 && !is_words };
        let decoded = decoded(value);
        let Some(kind) = classify(name, &decoded).or(is_distinct.then_some(Kind::Suspect)) else {
            return false;
        };
        self.insert(kind, value);
        self.insert(kind, &decoded);
        true
    }
}

fn decoded(text: &str) -> String {
    String::from_utf8_lossy(&percent::decode(text)).into_owned()
}
