//! Puts an organization's token and id in a call, and finds the tools for which that cannot be done right.

use std::collections::BTreeMap;

use super::spelling::{letters, resembles_tenant_id};
use super::{ORG_KEY, Tenants, Text, Tokens};
use crate::catalog::{Catalog, Place, policy};
use crate::config::{Endpoint, Org, Tenancy};
use crate::ids::{RouteId, SourceId};
use crate::protocol::json::{self, Object};
use crate::protocol::schema::Parameters;
use crate::text;

/// Higress reads every number as a 64-bit float, which rounds above this,
const MAX_EXACT_ID: u64 = (1 << 53) - 1;
/// and above this writes one that is not declared as a number with an exponent.
const MAX_UNTYPED_ID: u64 = 999_999;

/// A mismatch between the config and a route's tools.
pub struct Problem {
    pub text: String,
    pub refuses_calls: bool,
}

impl Tenants {
    /// Completes arguments from which `own_arguments` have been stripped. Returns the token if it was put in.
    pub fn inject(
        &self,
        org: &Org,
        arguments: &mut Object,
        schema: &str,
        parameters: &Parameters,
        fixed: &[&str],
        tokens: &Tokens,
    ) -> Result<Option<String>, String> {
        let Tenancy { credential_field, tenant_id_field, routes, .. } = &self.settings;
        if let Some(name) = self.unmanaged_id(org.route, parameters, fixed) {
            return Err(self.say(Text::UnmanagedId(name)));
        }
        if org.id.is_none() && routes[org.route].shared && parameters.declares(tenant_id_field) {
            return Err(self.say(Text::NoTenantId(org)));
        }
        let token = org.requires_login.then(|| tokens.of(&self.settings, org)).transpose();
        let token = token.map_err(|cause| self.say(Text::NotLoggedIn(org, &cause)))?;
        // A lenient backend may read an undeclared `org_id` or `tenantId` as the tenant.
        let is_stray_id =
            |key: &str| self.is_id_name(key) && !parameters.declares(key) && !fixed.contains(&key);
        arguments.retain(|key| key != ORG_KEY && !is_stray_id(key));
        let fits = |field: &str| !parameters.closed || parameters.declares(field);
        let token = token.filter(|_| fits(credential_field));
        if let Some(token) = &token {
            arguments.set(credential_field, json::quote(token));
        }
        if let Some(id) = org.id.as_ref().filter(|_| fits(tenant_id_field)) {
            let is_intact = self.arrives_intact(org, id, schema);
            arguments.set(tenant_id_field, if is_intact { id.clone() } else { json::quote(id) });
        }
        Ok(token)
    }

    fn arrives_intact(&self, org: &Org, id: &str, schema: &str) -> bool {
        let endpoint = &self.settings.routes[org.route].connections[org.connection].endpoint;
        if id.starts_with('"') || matches!(endpoint, Endpoint::Fixture(_)) {
            return true;
        }
        match id.trim_start_matches('-').parse::<u64>() {
            Ok(..=MAX_UNTYPED_ID) => true,
            Ok(size) if size <= MAX_EXACT_ID => {
                let at = format!("/properties/{}/type", json::pointer_step(&self.settings.tenant_id_field));
                let types = json::one_or_many(json::pointer(schema, &at).unwrap_or_default());
                types.iter().any(|kind| matches!(*kind, r#""integer""# | r#""number""#))
            }
            _ => false,
        }
    }

    /// A sent call's params with the id as the config has it, which is how a fixture is asked.
    pub fn with_id_as_written<'a>(&self, org: &Org, params: &'a str) -> Object<'a> {
        let (params, field) = (Object::parse(params).unwrap_or_default(), &self.settings.tenant_id_field);
        let arguments = params.object("arguments").filter(|arguments| arguments.get(field).is_some());
        match arguments.zip(org.id.clone()).map(|(arguments, id)| arguments.with(field, id).to_json()) {
            Some(arguments) => params.with("arguments", arguments),
            None => params,
        }
    }

    pub(super) fn is_id_name(&self, name: &str) -> bool {
        resembles_tenant_id(name) || letters(name).eq(letters(&self.settings.tenant_id_field))
    }

    /// A parameter that chooses the tenant, and that the bridge does not set.
    fn unmanaged_id<'a>(
        &self,
        route: RouteId,
        parameters: &'a Parameters,
        fixed: &[&str],
    ) -> Option<&'a str> {
        let field = &self.settings.tenant_id_field;
        let takes_field = parameters.declares(field);
        let is_org = |name: &str| letters(name).take(3).eq("org".chars());
        let is_harmless = |name: &str| {
            // Beside a tenant's id, an `orgId` is a department of that tenant.
            let is_department = takes_field && is_org(name) && !is_org(field);
            // Hiding or fixing the only id would send all who share the route to one tenant.
            let is_withheld = (fixed.contains(&name) || self.own_arguments().contains(&name))
                && (takes_field || !self.settings.routes[route].shared);
            is_department || is_withheld
        };
        let mut declared = parameters.declared.iter().map(|name| &**name);
        declared.find(|name| name != field && self.is_id_name(name) && !is_harmless(name))
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().flatten()
    }

    /// Finds the problems of a route whose tools have changed.
    pub fn review(&mut self, catalog: &Catalog, id: RouteId) {
        let (mut problems, field) = (Vec::new(), &self.settings.tenant_id_field);
        let (route, source) = (&self.settings.routes[id], SourceId::of_route(id));
        let without_id: Vec<&Org> = self.on_route(id).filter(|org| org.id.is_none()).collect();
        let (mut unmanaged, mut taking_id) = (BTreeMap::<String, Vec<&str>>::new(), Vec::new());
        for (position, tool) in catalog.source(source).reachable() {
            let is_suspect = |name: &str| match name == field {
                true => !without_id.is_empty(),
                false => self.is_id_name(name),
            };
            // The names are at hand, so most schemas need no parsing.
            if !tool.parameter_names().any(is_suspect) {
                continue;
            }
            let overrides = catalog.overrides(Place { source, position });
            let parameters = Parameters::of(tool.schema());
            if let Some(name) = self.unmanaged_id(id, &parameters, &policy::fixed_names(&overrides)) {
                unmanaged.entry(name.into()).or_default().push(&tool.name);
            }
            if parameters.declares(field) {
                taking_id.push(&tool.name);
            }
        }
        for (name, tools) in unmanaged {
            let (tools, cause) = (text::list(tools, 3), self.say(Text::UnmanagedId(&name)));
            problems
                .push(Problem { text: format!("{}: {tools}: {cause}", route.system), refuses_calls: true });
        }
        if !without_id.is_empty() && !taking_id.is_empty() {
            let text = format!(
                "{}: no orgId is set for {}, but {field} is taken by {}, so {}; set orgId",
                route.system,
                text::list(without_id.iter().map(|org| &org.key), 10),
                text::list(taking_id, 3),
                if route.shared { "such calls are refused" } else { "the gateway picks the tenant" }
            );
            problems.push(Problem { text, refuses_calls: route.shared });
        }
        self.problems[id] = problems;
    }
}
