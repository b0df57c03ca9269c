//! What the bridge remembers about organizations during one run.

use std::collections::HashSet;

#[derive(Default)]
pub struct History {
    /// The key of the default that calls have gone to.
    used_default: Option<String>,
    /// The first other default seen since.
    later_default: Option<String>,
    /// Organizations' keys, each with a token that its backend has refused.
    expired: HashSet<(String, String)>,
}

pub enum Note {
    /// A call without `orgKey` goes to this organization.
    DefaultUsed(String),
    /// The default as a call has found it in the token file. A change counts even if it is undone later.
    Current(Option<String>),
    /// An answer says that this login has expired.
    Expired { org: String, token: String },
}

impl History {
    pub fn note(&mut self, note: Note) {
        match note {
            Note::DefaultUsed(key) => _ = self.used_default.get_or_insert(key),
            Note::Current(key) => {
                self.later_default = self.default_change(key.as_deref()).map(|(_, later)| later.into())
            }
            Note::Expired { org, token } => _ = self.expired.insert((org, token)),
        }
    }

    pub fn used_default(&self) -> Option<&str> {
        self.used_default.as_deref()
    }

    /// The default that calls have gone to and the one that replaced it, if one has.
    pub(super) fn default_change<'a>(&'a self, current: Option<&'a str>) -> Option<(&'a str, &'a str)> {
        let used = self.used_default.as_deref()?;
        let later = self.later_default.as_deref().or(current)?;
        (later != used).then_some((used, later))
    }

    pub fn has_expired(&self, key: &str, token: &str) -> bool {
        self.expired.contains(&(key.into(), token.into()))
    }
}
