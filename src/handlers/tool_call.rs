//! The one way to a backend's tool. Listed tools, the call tools and the shell all come through `call`.

use std::borrow::Cow;
use std::rc::Rc;

use super::conversion::convert;
use super::definitions::signature_hint;
use super::org_choice::{choose, choose_each, copy_for, tokens};
use super::org_list;
use super::plan::{Done, Effect, Forward, Halt, Purpose, Reason, Step};
use super::planner::{Planner, loggable};
use super::resolve::resolve;
use super::view::View;
use crate::backend::Request;
use crate::catalog::{Place, Target, policy};
use crate::config::Org;
use crate::ids::SourceId;
use crate::memory::{Shaping, ToolNotes};
use crate::protocol::json::{self, Object};
use crate::protocol::schema::Parameters;
use crate::protocol::{List, headers};
use crate::tenant::{Choice, Note, ORG_KEY, Tenants, resembles_org_key, resembles_tenant_id};
use crate::{secrets, text};

#[derive(Default)]
pub struct ToolCall<'a> {
    pub name: &'a str,
    /// Raw JSON, as the client gave it.
    pub arguments: Option<&'a str>,
    /// Raw `orgKey` values given beside the arguments.
    pub org_keys: Vec<&'a str>,
    /// Keys beside the arguments that mean nothing.
    pub strays: Vec<String>,
    /// The arguments of the call tool, if it came through one.
    pub outer: Option<&'a Object<'a>>,
    pub shaping: Shaping,
    pub must_be_read_only: bool,
}

/// Where a call goes, and with what.
struct Routed<'a> {
    place: Place,
    arguments: Cow<'a, str>,
    choice: Option<Choice>,
    token: Option<String>,
}

pub fn call(planner: &mut Planner, call: ToolCall) -> Step {
    let (view, mut call, params) = (planner.view, call, planner.request.message.body());
    // Keys beside `arguments` pass through, unless a backend could take them for the real thing or they
    // were meant to choose an organization.
    for (key, raw) in params.iter().filter(|(key, _)| !matches!(&**key, "name" | "arguments" | "_meta")) {
        if key == ORG_KEY {
            call.org_keys.push(raw);
        } else if resembles_org_key(&key)
            || resembles_tenant_id(&key)
            || Parameters::default().resembles(&key, &["name", "arguments"])
        {
            call.strays.push(json::quote(&key));
        }
    }
    if let Some(record) = planner.audit() {
        record.tool = loggable(call.name);
    }
    let target = resolve(planner, call.name, call.outer.is_some())?;
    let first = target.copies[0];
    if let Some(record) = planner.audit() {
        record.tool = loggable(&view.catalog.entries()[target.entry].name);
        record.backend = loggable(&view.catalog.source(first.source).name);
    }
    let given = read_arguments(view, &call, &target)?;
    // Before the tenant's checks, so that they see what is sent.
    let converted = match call.outer {
        Some(_) => convert(view, view.catalog.tool(first).schema(), &given)
            .map_err(|problem| format!("Nothing was run. {problem}"))?,
        None => None,
    };
    let arguments = converted.as_deref().unwrap_or(&given);
    let routed = match view.tenants_of(first) {
        Some(tenants)
            if let Some(outer) = call.outer
                && let Some(list) = org_list::find(&call.org_keys, &given)? =>
        {
            let choices = choose_each(planner, tenants, &target, &list, arguments)?;
            let result_id = view.memory.results.next_id();
            planner.effects.push(Effect::ReserveResultId);
            let part = |choice: &Choice| {
                org_list::part(planner.request, outer, &given, &tenants.settings.orgs[choice.org], &result_id)
            };
            return Ok(Done::Parts(choices.iter().map(part).collect::<Result<_, _>>()?));
        }
        Some(tenants) => route_to_tenant(planner, tenants, &call, &target, arguments)?,
        None => {
            admit(planner, &call, &target, first, None)?;
            Routed {
                place: first,
                arguments: with_fixed_arguments(view, first, arguments),
                choice: None,
                token: None,
            }
        }
    };
    Ok(Done::Forward(Box::new(forward(planner, call, &target, routed))))
}

/// The arguments as a raw object. What cannot be passed on is refused, never dropped.
fn read_arguments<'a>(view: View, call: &ToolCall<'a>, target: &Target) -> Result<Cow<'a, str>, String> {
    let problem = match as_object(call.arguments) {
        _ if !call.strays.is_empty() => format!(
            "Unexpected beside \"arguments\": {}. Put the tool's own arguments inside \"arguments\"",
            text::list(&call.strays, 10)
        ),
        _ if view.tenants_of(target.copies[0]).is_none()
            && call.org_keys.iter().any(|raw| *raw != "null") =>
        {
            "This tool takes no orgKey".into()
        }
        Some(arguments) => return Ok(arguments),
        None => "\"arguments\" must be a JSON object".into(),
    };
    Err(format!("{problem}. Nothing was run. {}", signature_hint(view, target)))
}

/// Models also give an object as a string, and no arguments as null or as an empty string.
pub fn as_object(arguments: Option<&str>) -> Option<Cow<'_, str>> {
    match arguments {
        None | Some("null" | r#""""#) => Some("{}".into()),
        Some(raw) if raw.starts_with('{') => Some(raw.into()),
        Some(raw) => json::string(raw)
            .filter(|text| Object::parse(text).is_some())
            .map(|text| json::compact(&text).into()),
    }
}

fn with_fixed_arguments<'a>(view: View, place: Place, given: &'a str) -> Cow<'a, str> {
    if policy::fixed(&view.catalog.overrides(place)).next().is_none() {
        return given.into();
    }
    let mut arguments = Object::parse(given).unwrap_or_default();
    fix_arguments(view, place, &mut arguments, &Parameters::of(view.catalog.tool(place).schema()));
    arguments.to_json().into()
}

fn fix_arguments(view: View, place: Place, arguments: &mut Object, parameters: &Parameters) {
    let overrides = view.catalog.overrides(place);
    parameters.strip(arguments, &policy::fixed_names(&overrides));
    for (name, raw) in policy::fixed(&overrides) {
        arguments.set(name, raw.to_owned());
    }
}

fn route_to_tenant(
    planner: &mut Planner,
    tenants: &Tenants,
    call: &ToolCall,
    target: &Target,
    given: &str,
) -> Result<Routed<'static>, Halt> {
    let (view, first) = (planner.view, target.copies[0]);
    let tokens = tokens(planner, tenants)?;
    // Copies merge only if their parameters and fixed arguments are the same, so the first stands for all.
    let (tool, overrides) = (view.catalog.tool(first), view.catalog.overrides(first));
    let (mut arguments, parameters) =
        (Object::parse(given).unwrap_or_default(), Parameters::of(tool.schema()));
    let choice = choose(view, tenants, target, &call.org_keys, &arguments, &parameters, tokens)?;
    let org = &tenants.settings.orgs[choice.org];
    let place = copy_for(planner, tenants, target, org)?;
    admit(planner, call, target, place, Some(org))?;
    parameters.strip(&mut arguments, &tenants.own_arguments());
    fix_arguments(view, place, &mut arguments, &parameters);
    let (schema, fixed) = (view.catalog.tool(place).schema(), policy::fixed_names(&overrides));
    let token = tenants.inject(org, &mut arguments, schema, &parameters, &fixed, tokens)?;
    if let Some(token) = &token {
        secrets::register(token);
    }
    if choice.is_default {
        planner.effects.push(Effect::Tenant(Note::DefaultUsed(org.key.clone())));
    }
    Ok(Routed { place, arguments: arguments.to_json().into(), choice: Some(choice), token })
}

/// Lets a call through only if the way that it came by is allowed, by what the backend lists now.
fn admit(
    planner: &mut Planner,
    call: &ToolCall,
    target: &Target,
    place: Place,
    org: Option<&Org>,
) -> Result<(), Halt> {
    let catalog = planner.view.catalog;
    confirm(planner, place.source, rests_on_definition(planner.view, call, place, org))?;
    if call.outer.is_some() && catalog.is_direct(&target.copies) {
        let entry = &catalog.entries()[target.entry];
        let listed = entry.alias.as_ref().unwrap_or(&entry.name);
        return Err(format!(
            "{listed} is in your tool list, and runs only when called directly. Nothing was run."
        )
        .into());
    }
    if call.must_be_read_only && !catalog.is_read_only(&target.copies) {
        return Err(
            format!("{} is not marked read-only, so it was not run. Use call_tool.", target.name).into()
        );
    }
    Ok(())
}

/// Whether the call is allowed only because the tool is as pinned, or the backend says that it is read-only.
fn rests_on_definition(view: View, call: &ToolCall, place: Place, org: Option<&Org>) -> bool {
    let policy = view.catalog.policy();
    let scope = org.map_or_else(|| &view.catalog.source(place.source).scopes[0], |org| &org.scope);
    let must_be_read_only = call.must_be_read_only || policy.read_only || scope.read_only;
    policy.pin.is_some()
        || must_be_read_only && policy::read_only_mark(&view.catalog.overrides(place)).is_none()
}

/// Makes sure that policy has judged the tools that the backend has now, not those of an earlier time.
fn confirm(planner: &mut Planner, id: SourceId, is_strict: bool) -> Result<(), Halt> {
    let view = planner.view;
    let source = view.catalog.source(id);
    let is_overtaken = is_strict && planner.has_waited(Reason::Confirm) && source.has_announced_change();
    let reason = if is_overtaken { Reason::Reconfirm } else { Reason::Confirm };
    let has_waited = planner.has_waited(reason);
    let is_confirmed = if is_strict {
        let may_have_changed =
            source.is_stale(view.now) || source.is_fetching(List::Tools) || source.has_announced_change();
        source.is_live() && source.failure.is_none() && (has_waited || !may_have_changed)
    } else if view.lister(id).is_child() {
        // A new child may be another version, with other tools.
        source.is_live()
    } else {
        // A gateway whose list is out of order may still take calls.
        source.is_recent(view.now) || source.failure.is_some()
    };
    if is_confirmed {
        if source.is_stale(view.now) && !has_waited {
            planner.effects.push(Effect::RefreshIfStale(id));
        }
        return Ok(());
    }
    if !has_waited {
        planner.effects.push(Effect::Fetch(id));
    }
    planner.wait_once(reason, [(id, List::Tools)], None)?;
    let cause = source.failure.as_deref().unwrap_or("it stopped").trim_end_matches('.');
    Err(format!("{}: {cause}. The call was not sent.", source.name).into())
}

fn forward(planner: &mut Planner, call: ToolCall, target: &Target, routed: Routed) -> Forward {
    let (view, Routed { place, arguments, choice, token }) = (planner.view, routed);
    let (source, tool) = (view.catalog.source(place.source), view.catalog.tool(place));
    let tenant = view.tenants.zip(choice);
    let org = tenant.map(|(tenants, choice)| &tenants.settings.orgs[choice.org]);
    let id = source.backends[org.map_or(0, |org| org.connection)];
    let backend = &view.backends[id];
    if let Some(record) = planner.audit() {
        (record.backend, record.request_bytes) = (loggable(&source.name), arguments.len());
    }
    let mirrored = match backend.is_http() {
        true => headers::parameters(&headers::mirrored(tool.schema()).unwrap_or_default(), &arguments),
        false => Vec::new(),
    };
    let mut params = planner.request.message.body();
    params.remove(ORG_KEY);
    if params.get("task").is_some() && (planner.request.is_modern() || !backend.session().declares("tasks")) {
        params.remove("task");
    }
    let request = Request {
        mirrored,
        org: org.map(|org| org.key.clone()),
        is_bound_to_session: backend.is_child() || rests_on_definition(view, &call, place, org),
        ..Request::new("tools/call", params.with_string("name", &tool.name).with("arguments", arguments))
    };
    let notes = ToolNotes {
        name: view.catalog.entries()[target.entry].name.to_string(),
        source: place.source,
        choice,
        default_note: tenant.and_then(|(tenants, choice)| tenants.default_note(choice, &target.copies)),
        token,
        is_indirect: call.outer.is_some(),
        shaping: call.shaping,
    };
    Forward { backend: id, request, purpose: Purpose::Tool(Rc::new(notes)) }
}
