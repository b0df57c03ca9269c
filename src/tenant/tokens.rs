//! The token file, which a login program writes and the bridge only reads.

use crate::config::{Org, ReadError, Tenancy};
use crate::protocol::json::{self, Object};
use crate::text;

/// The file as it was at one moment, so that a call's organization and token belong together.
pub struct Tokens {
    file: Result<String, ReadError>,
}

impl Tokens {
    pub fn new(file: Result<String, ReadError>) -> Tokens {
        Tokens { file }
    }

    /// The key of the organization last logged in to.
    pub fn current(&self, settings: &Tenancy) -> Option<String> {
        self.text_at(&settings.current_org_pointer)
    }

    /// Why a file that exists cannot be read.
    pub fn problem(&self) -> Option<&str> {
        self.file.as_ref().err().filter(|error| !error.missing).map(|error| &*error.text)
    }

    pub(super) fn why_no_current(&self, settings: &Tenancy) -> String {
        self.why_nothing_at(settings, "currentOrgPointer", &settings.current_org_pointer)
    }

    /// The organization's token, or why there is none.
    pub fn of(&self, settings: &Tenancy, org: &Org) -> Result<String, String> {
        // A file with room for one token holds that of the last login.
        if !settings.token_pointer.contains("{key}")
            && settings.orgs.len() + settings.unavailable.len() > 1
            && self.current(settings).is_some_and(|current| current != org.key)
        {
            return Err("tokenPointer has no {key}, and the one token is that of another login".into());
        }
        let pointer = settings.token_pointer.replace("{key}", &json::pointer_step(&org.key));
        self.text_at(&pointer)
            .filter(|token| !token.trim().is_empty())
            .ok_or_else(|| self.why_nothing_at(settings, "tokenPointer", &pointer))
    }

    fn text_at(&self, pointer: &str) -> Option<String> {
        json::string(json::pointer(self.file.as_ref().ok()?, pointer)?).map(String::from)
    }

    /// Names the keys where the pointer loses its way, and never a value.
    fn why_nothing_at(&self, settings: &Tenancy, setting: &str, pointer: &str) -> String {
        let file = match &self.file {
            Ok(file) => file,
            Err(error) if error.missing => return format!("{} does not exist", settings.token_file),
            Err(error) => return error.text.clone(),
        };
        let keys_at = |at: &str| {
            let object = Object::parse(json::pointer(file, at)?)?;
            // A long key may itself be a token.
            let keys = object.iter().map(|(key, _)| if key.len() > 24 { "…".into() } else { key });
            Some(format!("; keys at {:?}: {}", if at.is_empty() { "/" } else { at }, text::list(keys, 20)))
        };
        let levels: String =
            pointer.match_indices('/').filter_map(|(end, _)| keys_at(&pointer[..end])).collect();
        format!("{setting} {pointer:?} finds no text in {}{levels}", settings.token_file)
    }
}
