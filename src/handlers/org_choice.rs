//! The organizations that a call is for, and their copies of its tool.

use super::org_list::OrgList;
use super::plan::{Effect, Halt};
use super::planner::{Planner, loggable};
use super::resolve::refresh_once;
use super::view::View;
use crate::catalog::{Place, Target, policy};
use crate::config::Org;
use crate::ids::SourceId;
use crate::protocol::json::Object;
use crate::protocol::schema::Parameters;
use crate::secrets;
use crate::tenant::{Choice, Note, ORG_KEY, Tenants, Text, Tokens};

pub fn tokens<'a>(planner: &mut Planner<'a>, tenants: &Tenants) -> Result<&'a Tokens, Halt> {
    let tokens = planner.files(false)?.tokens.as_ref().ok_or("The token file was not read.")?;
    planner.effects.push(Effect::Tenant(Note::Current(tokens.current(&tenants.settings))));
    // A result may hold the token of an organization that has not been called.
    if planner.view.is_recording {
        for token in tenants.settings.orgs.iter().filter_map(|org| tokens.of(&tenants.settings, org).ok()) {
            secrets::register(&token);
        }
    }
    Ok(tokens)
}

/// `named` are raw `orgKey` values from outside the arguments. A fixed one counts as another.
pub fn choose(
    view: View,
    tenants: &Tenants,
    target: &Target,
    named: &[&str],
    arguments: &Object,
    parameters: &Parameters,
    tokens: &Tokens,
) -> Result<Choice, String> {
    let overrides = view.catalog.overrides(target.copies[0]);
    let fixed = policy::fixed(&overrides).filter(|(name, _)| *name == ORG_KEY).map(|(_, raw)| raw);
    let named: Vec<&str> = named.iter().copied().chain(fixed).collect();
    tenants.choose(view.catalog, target, &named, arguments, parameters, tokens)
}

/// The organizations of a list. One wrong key refuses them all.
pub fn choose_each(
    planner: &mut Planner,
    tenants: &Tenants,
    target: &Target,
    list: &OrgList,
    arguments: &str,
) -> Result<Vec<Choice>, Halt> {
    let (view, tokens) = (planner.view, tokens(planner, tenants)?);
    let parameters = Parameters::of(view.catalog.tool(target.copies[0]).schema());
    let mut arguments = Object::parse(arguments).unwrap_or_default();
    arguments.remove(ORG_KEY);
    let mut choices = Vec::new();
    for &key in &list.keys {
        let named = [&[key], &list.others[..]].concat();
        choices.push(choose(view, tenants, target, &named, &arguments, &parameters, tokens)?);
    }
    let orgs: Vec<_> = choices.iter().map(|choice| &tenants.settings.orgs[choice.org]).collect();
    refresh_lacking(planner, target, &orgs)?;
    for org in orgs {
        // A route that is down is that organization's failure, which must hide no other's answer.
        if view.catalog.source(SourceId::of_route(org.route)).trouble().is_none() {
            copy_for(planner, tenants, target, org)?;
        }
    }
    Ok(choices)
}

/// The organization's copy of the tool, if its route has one and its policy allows that.
pub fn copy_for(planner: &mut Planner, tenants: &Tenants, target: &Target, org: &Org) -> Result<Place, Halt> {
    let (catalog, route) = (planner.view.catalog, SourceId::of_route(org.route));
    if let Some(record) = planner.audit() {
        (record.org, record.backend) = (Some(org.key.clone()), loggable(&catalog.source(route).name));
    }
    let cause = match target.copies.iter().find(|place| place.source == route) {
        Some(&place) => match catalog.refusal(place, &org.scope) {
            Some(rule) => tenants.say(Text::NotAllowed(org, &target.name, rule)),
            None => return Ok(place),
        },
        None => {
            refresh_lacking(planner, target, &[org])?;
            let trouble = catalog.source(route).trouble().map(|trouble| tenants.translate(&trouble));
            trouble.unwrap_or_else(|| tenants.say(Text::NotOffered(org, &target.name)))
        }
    };
    Err((cause + &tenants.say(Text::Choices(&tenants.offering(catalog, &target.copies)))).into())
}

/// A route without the tool may have gained it, or not have answered yet.
fn refresh_lacking(planner: &mut Planner, target: &Target, orgs: &[&Org]) -> Result<(), Halt> {
    let catalog = planner.view.catalog;
    let name = &catalog.tool(target.copies[0]).name;
    let routes = orgs.iter().map(|org| SourceId::of_route(org.route));
    let lacking: Vec<_> = routes.filter(|&route| catalog.source(route).position(name).is_none()).collect();
    planner.await_loaded(lacking.iter().copied())?;
    refresh_once(planner, &lacking, None)
}
