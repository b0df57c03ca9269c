//! The token file, which a login program writes and the bridge only reads.

use std::cell::OnceCell;

use crate::config::{Org, ReadError, Tenancy};
use crate::protocol::json::{self, Object};
use crate::{secrets, text};

/// The file as it is now. It is read at most once, and only if needed.
pub struct Tokens<'a> {
    settings: &'a Tenancy,
    text: OnceCell<Result<String, ReadError>>,
}

impl<'a> Tokens<'a> {
    pub fn new(settings: &'a Tenancy) -> Self {
        Tokens { settings, text: OnceCell::new() }
    }

    fn read(&self) -> Result<&str, &ReadError> {
        self.text.get_or_init(|| self.settings.token_file.read()).as_deref()
    }

    /// The key of the organization last logged in to, or why the file cannot be read.
    pub fn current(&self) -> Result<Option<String>, &str> {
        match self.read() {
            Ok(file) => Ok(json::pointer(file, &self.settings.current_org_pointer)
                .and_then(json::string)
                .map(String::from)),
            Err(error) if error.missing => Ok(None),
            Err(error) => Err(&error.text),
        }
    }

    pub fn why_no_current(&self) -> String {
        self.why_nothing_at("currentOrgPointer", &self.settings.current_org_pointer)
    }

    /// The organization's token, which is masked from now on, or why there is none.
    pub fn of(&self, org: &Org) -> Result<String, String> {
        let pointer = self.settings.token_pointer.replace("{key}", &json::pointer_step(&org.key));
        let token = self.read().ok().and_then(|file| json::string(json::pointer(file, &pointer)?));
        let token = token
            .filter(|token| !token.trim().is_empty())
            .ok_or_else(|| self.why_nothing_at("tokenPointer", &pointer))?;
        secrets::register(&token);
        Ok(token.into_owned())
    }

    /// Names the keys where the pointer loses its way, and never a value.
    fn why_nothing_at(&self, setting: &str, pointer: &str) -> String {
        let file = match self.read() {
            Ok(file) => file,
            Err(error) if error.missing => return format!("{} does not exist", self.settings.token_file),
            Err(error) => return error.text.clone(),
        };
        let keys_at = |at: &str| {
            let object = Object::parse(json::pointer(file, at)?)?;
            // A long key may itself be a token.
            let keys = object.iter().map(|(key, _)| if key.len() > 24 { "…".into() } else { key });
            Some(format!("keys at {:?}: {}", if at.is_empty() { "/" } else { at }, text::list(keys, 20)))
        };
        let levels: Vec<_> =
            pointer.match_indices('/').filter_map(|(end, _)| keys_at(&pointer[..end])).collect();
        format!("{setting} {pointer:?} finds no text in {}; {}", self.settings.token_file, levels.join("; "))
    }
}
