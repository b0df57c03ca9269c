//! Tenancy, a step on the call path: choose the organization, then put its credentials in the call.
//! Nothing here does I/O, and choosing and injecting change nothing.

mod choice;
mod definition;
mod expiry;
mod history;
mod injection;
mod spelling;
mod texts;
mod tokens;

pub use choice::Choice;
use history::History;
pub use history::Note;
pub use spelling::{resembles_org_key, resembles_tenant_id};
pub use texts::Text;
pub use tokens::Tokens;

use crate::catalog::{Catalog, Place};
use crate::config::{Org, Tenancy};
use crate::ids::{IdVec, OrgId, RouteId};
use crate::protocol::json::{self, Object};

pub const ORG_KEY: &str = "orgKey";
/// The key in a content block's `_meta` that marks it as the bridge's note on who answered.
const NOTE_KEY: &str = "mcp-multi-bridge/defaultOrg";

pub struct Tenants {
    pub settings: Tenancy,
    pub history: History,
    by_route: IdVec<RouteId, Vec<OrgId>>,
    /// How each route's tools do not fit the config.
    problems: IdVec<RouteId, Vec<injection::Problem>>,
}

impl Tenants {
    pub fn new(settings: Tenancy) -> Tenants {
        let mut by_route: IdVec<_, _> = settings.routes.iter().map(|_| Vec::new()).collect();
        for (id, org) in settings.orgs.enumerate() {
            by_route[org.route].push(id);
        }
        let problems = by_route.iter().map(|_| Vec::new()).collect();
        Tenants { settings, history: History::default(), by_route, problems }
    }

    pub fn on_route(&self, route: RouteId) -> impl Iterator<Item = &Org> {
        self.by_route[route].iter().map(|&id| &self.settings.orgs[id])
    }

    /// The organizations that offer these copies of a route's tool, and may use them.
    pub fn offering(&self, catalog: &Catalog, copies: &[Place]) -> Vec<&Org> {
        let mut ids = Vec::<OrgId>::new();
        for &copy in copies {
            let is_allowed = |id: &&OrgId| catalog.refusal(copy, &self.settings.orgs[**id].scope).is_none();
            ids.extend(self.by_route[copy.source.as_route()].iter().filter(is_allowed));
        }
        ids.sort_unstable();
        ids.into_iter().map(|id| &self.settings.orgs[id]).collect()
    }

    /// Whether or not policy lets them use it.
    pub fn count_offering(&self, copies: &[Place]) -> usize {
        copies.iter().map(|place| self.by_route[place.source.as_route()].len()).sum()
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

    /// The content block that says who answered, if the call named nobody and others offer the tool too.
    pub fn default_note(&self, choice: Choice, copies: &[Place]) -> Option<String> {
        let org = &self.settings.orgs[choice.org];
        (choice.is_default && self.count_offering(copies) > 1).then(|| {
            Object::new()
                .with_string("type", "text")
                .with_string("text", &self.say(Text::AnsweredBy(org)))
                .with("_meta", Object::new().with_string(NOTE_KEY, &org.key).to_json())
                .to_json()
        })
    }
}

/// Whether a raw content block is one that `Tenants::default_note` made.
pub fn is_default_note(block: &str) -> bool {
    json::pointer(block, &format!("/_meta/{}", json::pointer_step(NOTE_KEY))).is_some()
}
