//! Which organization a call is for. Any doubt is a refusal, since the default may be another company.

use super::spelling::{letters, resembles_org_key};
use super::{ORG_KEY, Tenants, Text, Tokens};
use crate::catalog::{Catalog, Target};
use crate::config::Org;
use crate::ids::{Id, OrgId};
use crate::protocol::json::{self, Object};
use crate::protocol::schema::Parameters;

/// How far into the arguments a tenant id is looked for. Each level scans its text again.
const MAX_DEPTH: usize = 3;

#[derive(Clone, Copy)]
pub struct Choice {
    pub org: OrgId,
    /// Whether the call named no organization.
    pub is_default: bool,
}

impl Tenants {
    /// `named` are raw `orgKey` values from outside the arguments.
    pub fn choose(
        &self,
        catalog: &Catalog,
        target: &Target,
        named: &[&str],
        arguments: &Object,
        parameters: &Parameters,
        tokens: &Tokens,
    ) -> Result<Choice, String> {
        let choice = match self.named_key(named, arguments, parameters) {
            Ok(Some(key)) => self
                .find(&key, Text::UnknownOrg(&json::quote(&key)))
                .map(|org| Choice { org, is_default: false }),
            Ok(None) => self.default_for(catalog, target, tokens).map(|org| Choice { org, is_default: true }),
            Err(refusal) => Err(refusal),
        };
        let choice =
            choice.and_then(|choice| self.check_mentions(choice, arguments, parameters, 0).map(|()| choice));
        choice.map_err(|refusal| refusal + &self.say(Text::Choices(&self.offering(catalog, &target.copies))))
    }

    fn named_key(
        &self,
        named: &[&str],
        arguments: &Object,
        parameters: &Parameters,
    ) -> Result<Option<String>, String> {
        let mut named = named.to_vec();
        for (key, raw) in arguments.iter() {
            if key == ORG_KEY {
                named.push(raw);
            } else if resembles_org_key(&key)
                && !parameters.declares(&key)
                && !self.own_arguments().iter().any(|own| own.eq_ignore_ascii_case(&key) && *own != ORG_KEY)
            {
                return Err(self.say(Text::NearSpelling(&key)));
            }
        }
        let Some(first) = named.first() else { return Ok(None) };
        if let Some(other) = named.iter().find(|other| !json::equal(first, other)) {
            return Err(self.say(Text::TwoKeys(first, other)));
        }
        match json::string(first) {
            Some(key) => Ok(Some(key.into_owned())),
            None if first.starts_with('[') => Err(self.say(Text::ListInDirectCall)),
            None => Err(self.say(Text::UnknownOrg(first))),
        }
    }

    fn find(&self, key: &str, if_unknown: Text) -> Result<OrgId, String> {
        if let Some((_, reason)) = self.settings.unavailable.iter().find(|(known, _)| known == key) {
            return Err(self.say(Text::Unavailable(key, reason)));
        }
        let orgs = &self.settings.orgs;
        orgs.ids().find(|&id| orgs[id].key == key).ok_or_else(|| self.say(if_unknown))
    }

    fn default_for(&self, catalog: &Catalog, target: &Target, tokens: &Tokens) -> Result<OrgId, String> {
        if self.settings.sole_org && self.settings.orgs.len() == 1 {
            return Ok(OrgId::new(0));
        }
        if let Some(combined) = self.combined_descriptions(catalog, &target.copies) {
            let description = json::pointer(&combined, "/description").and_then(json::string);
            return Err(self.say(Text::DescriptionsDiffer(&target.name, &description.unwrap_or_default())));
        }
        let current = tokens.current(&self.settings);
        if let Some((used, later)) = self.history.default_change(current.as_deref()) {
            return Err(self.say(Text::DefaultChanged(used, later)));
        }
        if let Some(cause) = tokens.problem() {
            return Err(self.say(Text::Unreadable(cause)));
        }
        match current {
            Some(key) => self.find(&key, Text::UnknownDefault),
            None => {
                let example = self.offering(catalog, &target.copies).first().copied();
                Err(self.say(Text::NoDefault(tokens.why_no_current(&self.settings), example)))
            }
        }
    }

    /// Refuses arguments that show that the model has another organization in mind.
    fn check_mentions(
        &self,
        choice: Choice,
        arguments: &Object,
        parameters: &Parameters,
        depth: usize,
    ) -> Result<(), String> {
        let (settings, chosen) = (&self.settings, &self.settings.orgs[choice.org]);
        for (key, raw) in arguments.iter() {
            let is_id = self.is_id_name(&key);
            let is_choice = if choice.is_default {
                is_id || resembles_org_key(&key)
            } else {
                // Injection overwrites the id at the top level only.
                depth > 0 && letters(&key).eq(letters(&settings.tenant_id_field))
            };
            // The ids of unavailable organizations are not known, so any id may be one of theirs.
            let may_be_unavailable = is_id
                && choice.is_default
                && !settings.unavailable.is_empty()
                && (key == settings.tenant_id_field || !parameters.declares(&key));
            for value in json::one_or_many(raw) {
                if value.starts_with('{') {
                    if depth < MAX_DEPTH
                        && let Some(inner) = Object::parse(value)
                    {
                        self.check_mentions(choice, &inner, parameters, depth + 1)?;
                    }
                } else if is_choice && value != "null" {
                    let text = as_text(value);
                    let is_other = may_be_unavailable
                        || settings.orgs.iter().any(|org| is_called(org, &text))
                        || settings.unavailable.iter().any(|(key, _)| key.eq_ignore_ascii_case(&text));
                    if is_other && !text.is_empty() && !is_called(chosen, &text) {
                        return Err(self.say(Text::OtherOrgMeant(&key, value, chosen)));
                    }
                }
            }
        }
        Ok(())
    }
}

/// One spelling for `12`, `12.0` and `"12"`.
fn as_text(raw: &str) -> String {
    json::string(raw).map_or_else(|| json::canonical(raw), |text| text.trim().into())
}

fn is_called(org: &Org, text: &str) -> bool {
    org.key.eq_ignore_ascii_case(text)
        || org.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(text))
        || org.id.as_ref().is_some_and(|id| as_text(id) == text)
}
