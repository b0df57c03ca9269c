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

impl History {
    /// For a call without `orgKey` that is sent.
    pub fn note_default_used(&mut self, key: &str) {
        self.used_default.get_or_insert_with(|| key.into());
    }

    /// For any call that is sent or refused. A change counts even if it is undone later.
    pub fn note_current(&mut self, current: Option<&str>) {
        self.later_default = self.default_change(current).map(|(_, later)| later.into());
    }

    /// For an answer that says that the login has expired.
    pub fn note_expired(&mut self, key: &str, token: &str) {
        self.expired.insert((key.into(), token.into()));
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
