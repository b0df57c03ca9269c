//! A set of secrets, and which of them each sort of text loses.

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};

use super::classify::{Kind, MIN_CHARS, classify};
use super::masker::{Extent, MIN_BYTES, Masker};
use crate::protocol::json::Object;
use crate::protocol::message::Reply;

pub const MAX_ROTATING: usize = 1024;

#[derive(Default, Clone)]
pub struct Secrets {
    credentials: BTreeSet<String>,
    /// Credentials that others will replace, the one last used at the back.
    rotating: VecDeque<String>,
    suspects: BTreeSet<String>,
}

impl Secrets {
    pub fn add(&mut self, credential: &str) {
        self.insert(Kind::Credential, credential);
    }

    pub(super) fn insert(&mut self, kind: Kind, secret: &str) {
        let set = if kind == Kind::Credential { &mut self.credentials } else { &mut self.suspects };
        set.extend(forms(secret).map(String::from));
    }

    /// Past `MAX_ROTATING`, the one unused for longest is forgotten.
    pub(super) fn add_rotating(&mut self, credential: &str) {
        for form in forms(credential) {
            let known = self.rotating.iter().rposition(|known| known == form);
            let form = known.and_then(|place| self.rotating.remove(place)).unwrap_or_else(|| form.into());
            self.rotating.push_back(form);
        }
        self.rotating.drain(..self.rotating.len().saturating_sub(MAX_ROTATING));
    }

    pub(super) fn absorb(&mut self, other: Secrets) {
        self.credentials.extend(other.credentials);
        self.suspects.extend(other.suspects);
    }

    pub fn is_credential(&self, value: &str) -> bool {
        self.credentials.contains(value)
    }

    pub fn is_only_suspect(&self, value: &str) -> bool {
        self.suspects.contains(value) && !self.is_credential(value)
    }

    fn credentials(&self, extent: Extent) -> impl Iterator<Item = (&str, Extent)> {
        self.credentials.iter().chain(&self.rotating).map(move |value| (value.as_str(), extent))
    }

    /// Data must stay right, so it loses only credentials, and only as whole words.
    fn in_data(&self, text: &str) -> Masker<'_> {
        Masker::for_text(text, self.credentials(Extent::WholeWord))
    }

    /// Errors and logs quote what was sent, so they lose whatever may be a secret.
    pub(super) fn in_errors(&self) -> impl Iterator<Item = (&str, Extent)> {
        let suspects = self.suspects.iter().map(|value| (value.as_str(), Extent::WholeWord));
        self.credentials(Extent::Anywhere).chain(suspects)
    }

    /// Whether `mask` would change the text.
    pub fn occur_in(&self, text: &str) -> bool {
        matches!(self.mask(text), Cow::Owned(_))
    }

    /// For data: a description, or a backend's instructions.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.in_data(text).text(text)
    }

    /// For data: a result, a catalog, a snapshot.
    pub fn mask_json<'a>(&self, raw: Cow<'a, str>) -> Cow<'a, str> {
        self.in_data(&raw).json(raw)
    }
}

/// A backend's reply as the client may see it. An error, or a result marked as one, loses every secret. Any
/// other result loses only the credentials `sent` with its call: the rest of it is the user's data.
pub fn mask_reply<'a>(reply: Reply<'a>, sent: &Secrets, known: &Secrets) -> Reply<'a> {
    let secrets = || sent.in_errors().chain(known.in_errors());
    let as_error = |raw: Cow<'a, str>| Masker::for_text(&raw, secrets()).json(raw);
    match reply {
        Reply::Error(raw) => Reply::Error(as_error(raw)),
        Reply::Result(raw) if secrets().next().is_some() && is_error(&raw) => Reply::Result(as_error(raw)),
        Reply::Result(raw) => Reply::Result(sent.mask_json(raw)),
    }
}

fn is_error(result: &str) -> bool {
    const KEY: &str = r#""isError""#;
    // Searching is far quicker than parsing a large result, and spares that for every successful one.
    let is_set = |after: &str| after.trim_start_matches([':', ' ', '\t', '\r', '\n']).starts_with("true");
    result.contains(KEY)
        && result.split(KEY).skip(1).any(is_set)
        && Object::parse(result).is_some_and(|result| result.is_true("isError"))
}

/// A backend may echo `Bearer x` without its scheme, a key in PEM form line by line, and one cookie of several.
fn forms(secret: &str) -> impl Iterator<Item = &str> {
    let after_scheme = secret.split_once(' ').map(|(_, rest)| rest.trim());
    let cookies = secret
        .split(';')
        .filter_map(|cookie| Some(cookie.split_once('=')?.1.trim_matches([' ', '"'])))
        .filter(|value| classify("token", value) == Some(Kind::Credential));
    let parts = after_scheme.into_iter().chain(secret.lines()).chain(cookies);
    let parts = parts.filter(move |part| part.len() >= MIN_CHARS && *part != secret);
    parts.chain((secret.len() >= MIN_BYTES).then_some(secret))
}
