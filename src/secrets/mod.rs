//! The values that must not be shown or stored.
//!
//! `mask` and `mask_json` are for errors, logs and the status, which lose whatever may be a secret. The methods
//! of `known()` are for data, which loses only credentials. `mask_reply` chooses between the two.

mod classify;
mod find;
mod masker;
mod set;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, Mutex};

pub use classify::{is_secret, is_suspicious};
pub use masker::MASK;
use masker::Masker;
pub use set::{Secrets, mask_reply};

use crate::protocol::json::Object;
use crate::threads::lock;

// Shared, because other threads log and run `headersCommand`. Readers take a snapshot, and hold no lock.
static KNOWN: LazyLock<Mutex<Arc<Secrets>>> = LazyLock::new(Mutex::default);

pub fn known() -> Arc<Secrets> {
    Arc::clone(&lock(&KNOWN))
}

/// Masks the config's secrets for the rest of the run.
pub fn register_config(found: Secrets) {
    Arc::make_mut(&mut lock(&KNOWN)).absorb(found);
}

/// Masks a token that will be replaced in time, for as long as it is among the latest.
pub fn register(credential: &str) {
    Arc::make_mut(&mut lock(&KNOWN)).add_rotating(credential);
}

pub fn mask(text: &str) -> Cow<'_, str> {
    Masker::for_text(text, known().in_errors()).text(text)
}

pub fn mask_json(raw: Cow<'_, str>) -> Cow<'_, str> {
    Masker::for_text(&raw, known().in_errors()).json(raw)
}

/// For the part of a successful result that is a message to a person, where the rest is data.
pub fn mask_member(object: &mut Object, key: &str) {
    if let Some(masked) = object.get(key).map(|raw| known().mask_json(raw.into()).into_owned()) {
        object.set(key, masked);
    }
}
