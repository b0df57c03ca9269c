//! Tenancy, a step on the call path: choose the organization, then put its credentials in the call.

mod expiry;
mod texts;
mod tokens;

pub use texts::Text;
pub use tokens::Tokens;

use crate::config::{Org, Tenancy};
use crate::protocol::json::{self, Object};
use crate::protocol::schema::{self, Parameters};
use crate::text;

pub const ORG_KEY: &str = "orgKey";

pub struct Tenants {
    pub settings: Tenancy,
    /// Places in `settings.orgs`, by route.
    by_route: Vec<Vec<usize>>,
}

impl Tenants {
    pub fn new(settings: Tenancy) -> Tenants {
        let mut by_route = vec![Vec::new(); settings.routes.len()];
        settings.orgs.iter().enumerate().for_each(|(place, org)| by_route[org.route].push(place));
        Tenants { settings, by_route }
    }

    pub fn on_route(&self, route: usize) -> impl Iterator<Item = &Org> {
        self.by_route[route].iter().map(|&place| &self.settings.orgs[place])
    }

    /// The organizations on these routes, in the config's order.
    pub fn on_routes(&self, routes: impl Iterator<Item = usize>) -> Vec<&Org> {
        let mut places: Vec<usize> = routes.flat_map(|route| &self.by_route[route]).copied().collect();
        places.sort_unstable();
        places.into_iter().map(|place| &self.settings.orgs[place]).collect()
    }

    /// The arguments that are the bridge's to set or drop, never the client's.
    pub fn own_arguments(&self) -> Vec<&str> {
        let Tenancy { credential_field, tenant_id_field, hidden_args, .. } = &self.settings;
        hidden_args
            .iter()
            .chain([credential_field, tenant_id_field])
            .map(String::as_str)
            .chain([ORG_KEY])
            .collect()
    }

    /// A gateway tool's input schema as the client sees it.
    pub fn present(&self, input_schema: &str, offering: &[&Org]) -> String {
        let hidden: Vec<&str> =
            self.settings.hidden_args.iter().map(String::as_str).chain([ORG_KEY]).collect();
        let visible = schema::without(input_schema, &hidden);
        let visible = Object::parse(&visible).unwrap_or_default();
        let org_key = Object::new()
            .with_string("type", "string")
            .with("enum", json::strings(offering.iter().map(|org| &org.key)))
            .with_string("description", &self.say(Text::OrgKeyDescription(offering)));
        let properties =
            visible.object("properties").unwrap_or_default().with(ORG_KEY, org_key.to_json()).to_json();
        visible.with("properties", properties).to_json()
    }

    /// The place of the organization that a call is for. `named` are raw `orgKey` values from outside
    /// the arguments. Any doubt is a refusal, since the default would be another company's data.
    pub fn choose(
        &self,
        named: &[&str],
        arguments: &Object,
        parameters: &Parameters,
        tokens: &Tokens,
        offering: &[&Org],
    ) -> Result<usize, String> {
        let refuse = |text| Err(format!("{}{}", self.say(text), self.say(Text::Choices(offering))));
        let mut named = named.to_vec();
        for (key, raw) in arguments.iter() {
            if key == ORG_KEY {
                named.push(raw);
            } else if resembles_org_key(&key)
                && !parameters.declares(&key)
                && !self.own_arguments().iter().any(|own| own.eq_ignore_ascii_case(&key) && *own != ORG_KEY)
            {
                return refuse(Text::NearSpelling(&key));
            }
        }
        let key = match named[..] {
            [] if self.settings.sole_org && self.settings.orgs.len() == 1 => return Ok(0),
            [] => match tokens.current() {
                Ok(Some(key)) => key,
                Ok(None) => {
                    return refuse(Text::NoDefault(tokens.why_no_current(), offering.first().copied()));
                }
                Err(cause) => return refuse(Text::Unreadable(cause)),
            },
            [first, ..] => match named.iter().find(|other| !json::equal(first, other)) {
                Some(other) => return refuse(Text::TwoKeys(first, other)),
                None => match json::string(first) {
                    Some(key) => key.into_owned(),
                    None => return refuse(Text::UnknownOrg(first)),
                },
            },
        };
        if let Some((_, reason)) =
            self.settings.unavailable.iter().find(|(unavailable, _)| *unavailable == key)
        {
            return refuse(Text::Unavailable(&key, reason));
        }
        match self.settings.orgs.iter().position(|org| org.key == key) {
            Some(place) => Ok(place),
            // The value stays unsaid: a wrong pointer may have found a token.
            None if named.is_empty() => refuse(Text::UnknownDefault),
            None => refuse(Text::UnknownOrg(&json::quote(&key))),
        }
    }

    /// Completes arguments from which `own_arguments` have been stripped. Returns the token if it was put in.
    pub fn inject(
        &self,
        org: &Org,
        arguments: &mut Object,
        parameters: &Parameters,
        tokens: &Tokens,
    ) -> Result<Option<String>, String> {
        let Tenancy { credential_field, tenant_id_field, routes, .. } = &self.settings;
        let takes_id = parameters.declared.iter().any(|name| name.eq_ignore_ascii_case(tenant_id_field));
        if org.id.is_none() && routes[org.route].shared && takes_id {
            return Err(self.say(Text::NoTenantId(org)));
        }
        let token = org.requires_login.then(|| tokens.of(org)).transpose();
        let token = token.map_err(|cause| self.say(Text::NotLoggedIn(org, &cause)))?;
        arguments.remove(ORG_KEY);
        let fits = |field: &str| !parameters.closed || parameters.declares(field);
        let token = token.filter(|_| fits(credential_field));
        if let Some(token) = &token {
            arguments.set(credential_field, json::quote(token));
        }
        if let Some(id) = org.id.clone().filter(|_| fits(tenant_id_field)) {
            arguments.set(tenant_id_field, id);
        }
        Ok(token)
    }
}

/// Whether a model that wrote this key probably meant to choose an organization.
pub fn resembles_org_key(key: &str) -> bool {
    const STEMS: [&str; 5] = ["org", "organization", "organisation", "tenant", "组织"];
    let letters: Vec<char> =
        key.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).take(32).collect();
    let word: String = letters.iter().collect();
    STEMS
        .iter()
        .filter_map(|stem| word.strip_prefix(stem))
        .any(|rest| ["", "key", "code", "name"].contains(&rest))
        || text::edit_distance(&letters, &['o', 'r', 'g', 'k', 'e', 'y'], 1).is_some()
}
