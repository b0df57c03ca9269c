//! The one way to a backend's tool. Listed tools, the call tools and the shell all come through `call_tool`.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Bridge;
use super::answers::{Aftercare, Forward, ToolNotes};
use super::dispatch::{Done, Halt, Request, Step, required};
use super::waiting::Reason;
use crate::backend::Call;
use crate::catalog::{Lookup, Place, Target, policy};
use crate::protocol::json::{self, Object};
use crate::protocol::schema::Parameters;
use crate::protocol::{List, headers};
use crate::tenant::{Choice, ORG_KEY, Text, Tokens, resembles_org_key, resembles_tenant_id};
use crate::{secrets, text};

/// How long a name that is nobody's in particular waits for the refreshes that it forces.
const LONGEST_BLIND_WAIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct ToolCall<'a> {
    pub name: &'a str,
    /// Raw JSON, as the client gave it.
    pub arguments: Option<&'a str>,
    /// Raw `orgKey` values given beside the arguments.
    pub org_keys: Vec<&'a str>,
    /// Keys beside the arguments that mean nothing.
    pub strays: Vec<String>,
    /// Whether it came through a call tool, and so from a model that may not have seen the schema.
    pub is_indirect: bool,
    pub must_be_read_only: bool,
}

impl Bridge {
    pub(super) fn on_tools_call(&mut self, request: &Request, params: &Object) -> Step {
        let (name, arguments) = (required(params, "name")?, params.get("arguments"));
        match self.core.callable(&name) {
            Some(core) => self.run_core_tool(request, core, arguments),
            None => self.call_tool(request, ToolCall { name: &name, arguments, ..ToolCall::default() }),
        }
    }

    pub(super) fn call_tool(&mut self, request: &Request, call: ToolCall) -> Step {
        // Keys beside `arguments` pass through, unless a backend could take them for the real thing or they
        // were meant to choose an organization.
        let (mut call, params) = (call, request.message.body());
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
        let target = self.resolve(request, call.name)?;
        let tokens =
            self.tenants_of(target.copies[0]).map(|tenants| Tokens::new(tenants.settings.token_file.read()));
        let step = self.prepare(request, &call, &target, tokens.as_ref());
        if let (Some(tenants), Some(tokens)) = (&mut self.tenants, &tokens)
            && !matches!(step, Err(Halt::Wait(_)))
        {
            tenants.history.note_current(tokens.current(&tenants.settings).as_deref());
        }
        if let (Err(Halt::Refuse(_)), Some(audit)) = (&step, &mut self.audit) {
            audit.refusal(&target.name, &self.catalog.sources[target.copies[0].source].name);
        }
        step
    }

    /// The reachable tool of this name. An unknown name forces one refresh, and is never taken for another.
    pub(super) fn resolve(&mut self, request: &Request, name: &str) -> Result<Target, Halt> {
        if self.loading().next().is_some() {
            let owners = self
                .possible_owners(name)
                .0
                .into_iter()
                .filter(|&source| self.catalog.sources[source].is_loading());
            self.wait_for(
                request,
                Reason::Startup,
                owners.map(|source| (source, List::Tools)),
                self.startup_ends,
            )?;
        }
        match self.catalog.lookup(name) {
            Lookup::Found(target) => Ok(target),
            Lookup::Ambiguous(choices) => Err(self
                .tenants
                .iter()
                .map(|tenants| tenants.say(Text::Ambiguous(name, &choices)))
                .collect::<String>()
                .into()),
            Lookup::Unknown => {
                let (owners, by_prefix) = self.possible_owners(name);
                self.refresh_once(
                    request,
                    &owners,
                    (!by_prefix).then(|| Instant::now() + LONGEST_BLIND_WAIT),
                )?;
                Err(self.explain_unknown(name, &owners).into())
            }
        }
    }

    /// The sources that might have a tool of this name: those with its prefix, or else the routes.
    fn possible_owners(&self, name: &str) -> (Vec<usize>, bool) {
        let sources = &self.catalog.sources;
        let by_prefix: Vec<_> =
            (0..sources.len()).filter(|&number| sources[number].is_prefix_of(name)).collect();
        if by_prefix.is_empty() {
            (sources.iter().filter_map(|source| source.route()).collect(), false)
        } else {
            (by_prefix, true)
        }
    }

    fn refresh_once(
        &mut self,
        request: &Request,
        sources: &[usize],
        until: Option<Instant>,
    ) -> Result<(), Halt> {
        if !request.waited.contains(&Reason::Refresh) {
            self.force_refresh(sources);
        }
        self.wait_for(request, Reason::Refresh, sources.iter().map(|&source| (source, List::Tools)), until)
    }

    fn explain_unknown(&self, name: &str, owners: &[usize]) -> String {
        let name = text::shorten(name, 200);
        let mut explanation = format!("There is no tool {name:?}, and nothing was run.");
        let nearest = self.catalog.suggestions(&name);
        if !nearest.is_empty() {
            explanation += &format!(" Nearest names: {}.", nearest.join(", "));
        } else if let Some(search) = self.core.search_name(self.tool_list.has_listed_search) {
            explanation += &format!(" Find one with {search}.");
        }
        let troubles = owners.iter().filter_map(|&number| self.catalog.sources[number].trouble());
        troubles
            .take(3)
            .chain(self.settings.unusable.clone())
            .for_each(|trouble| explanation += &format!("\n{trouble}"));
        explanation
    }

    fn prepare(
        &mut self,
        request: &Request,
        call: &ToolCall,
        target: &Target,
        tokens: Option<&Tokens>,
    ) -> Step {
        let (given, first) = (self.read_arguments(call, target)?, target.copies[0]);
        // Copies merge only if their parameters and fixed arguments are the same, so the first stands for all.
        let tools = Arc::clone(&self.catalog.sources[first.source].tools);
        let is_rewritten = tokens.is_some() || policy::fixed(&self.catalog.overrides(first)).next().is_some();
        let parsed = is_rewritten.then(|| {
            (Object::parse(&given).unwrap_or_default(), Parameters::of(tools[first.position].schema()))
        });
        let (place, choice) = match (&parsed, tokens) {
            (Some((arguments, parameters)), Some(tokens)) => {
                self.choose_copy(request, call, target, arguments, parameters, tokens)?
            }
            _ => (first, None),
        };
        self.confirm(request, place.source)?;
        if call.must_be_read_only && !self.catalog.is_read_only(&target.copies) {
            return Err(format!(
                "{} is not marked read-only, so it was not run. Use call_tool.",
                target.name
            )
            .into());
        }
        let (tool, overrides) = (self.catalog.tool(place), self.catalog.overrides(place));
        let mut backend = self.catalog.sources[place.source].backends.start;
        let tenant = self
            .tenants
            .as_ref()
            .zip(choice)
            .map(|(tenants, choice)| (tenants, &tenants.settings.orgs[choice.org]));
        let mut token = None;
        let arguments: Cow<str> = match parsed {
            None => Cow::Borrowed(&given),
            Some((mut arguments, parameters)) => {
                let fixed = policy::fixed_names(&overrides);
                let own = tenant.map(|(tenants, _)| tenants.own_arguments()).unwrap_or_default();
                parameters.strip(&mut arguments, &[&own[..], &fixed].concat());
                policy::fixed(&overrides).for_each(|(name, raw)| arguments.set(name, raw));
                if let Some(((tenants, org), tokens)) = tenant.zip(tokens) {
                    token =
                        tenants.inject(org, &mut arguments, tool.schema(), &parameters, &fixed, tokens)?;
                    backend += org.connection;
                }
                arguments.to_json().into()
            }
        };
        if let Some(token) = &token {
            secrets::register(token);
        }
        let mirrored = headers::parameters(&headers::mirrored(tool.schema()).unwrap_or_default(), &arguments);
        let notes = ToolNotes {
            name: self.catalog.entries()[target.entry].name.to_string(),
            choice,
            default_note: self
                .tenants
                .as_ref()
                .zip(choice)
                .and_then(|(tenants, choice)| tenants.default_note(choice, &target.copies)),
            token,
            is_indirect: call.is_indirect,
            request_bytes: arguments.len(),
            started: Instant::now(),
        };

        let mut params = request.message.body();
        params.remove(ORG_KEY);
        let params = params.with_string("name", &tool.name).with("arguments", arguments);
        let call =
            Call { mirrored, org: tenant.map(|(_, org)| org.key.clone()), ..Call::new("tools/call", params) };
        Ok(Done::Forward(Box::new(Forward { backend, call, aftercare: Aftercare::Tool(notes) })))
    }

    /// The arguments as a raw object. What cannot be passed on is refused, never dropped.
    fn read_arguments<'a>(&self, call: &ToolCall<'a>, target: &Target) -> Result<Cow<'a, str>, String> {
        let problem = match as_object(call.arguments) {
            _ if !call.strays.is_empty() => {
                format!(
                    "Unexpected beside \"arguments\": {}. Put the tool's own arguments inside \"arguments\"",
                    text::list(&call.strays, 10)
                )
            }
            _ if self.tenants_of(target.copies[0]).is_none()
                && call.org_keys.iter().any(|raw| *raw != "null") =>
            {
                "This tool takes no orgKey".into()
            }
            Some(arguments) => return Ok(arguments),
            None => "\"arguments\" must be a JSON object".into(),
        };
        Err(format!("{problem}. Nothing was run. {}", self.schema_hint(target)))
    }

    pub(super) fn schema_hint(&self, target: &Target) -> String {
        let definition = self.definition(&target.name, &target.copies);
        format!(
            "The input schema of {} is: {}",
            target.name,
            json::readable(definition.get("inputSchema").unwrap_or("{}"))
        )
    }

    /// The copy that the call goes to and, on a route, the organization that it is for.
    fn choose_copy(
        &mut self,
        request: &Request,
        call: &ToolCall,
        target: &Target,
        arguments: &Object,
        parameters: &Parameters,
        tokens: &Tokens,
    ) -> Result<(Place, Option<Choice>), Halt> {
        let first = target.copies[0];
        let Some(tenants) = self.tenants_of(first) else { return Ok((first, None)) };
        let (tool, overrides) = (self.catalog.tool(first), self.catalog.overrides(first));
        let fixed_keys = policy::fixed(&overrides).filter(|(name, _)| *name == ORG_KEY).map(|(_, raw)| raw);
        let named: Vec<&str> = call.org_keys.iter().copied().chain(fixed_keys).collect();
        let choice = tenants.choose(&self.catalog, target, &named, arguments, parameters, tokens)?;
        let org = &tenants.settings.orgs[choice.org];
        if let Some(&place) = target.copies.iter().find(|place| place.source == org.route) {
            return Ok((place, Some(choice)));
        }
        let (route, source) = (org.route, &self.catalog.sources[org.route]);
        let cause = source.trouble().unwrap_or_else(|| tenants.say(Text::NotOffered(org, &target.name)));
        let refusal = cause + &tenants.say(Text::Choices(&tenants.offering(&target.copies)));
        // The organization's route may have gained the tool, or not have answered yet.
        if source.position(&tool.name).is_none() {
            self.refresh_once(request, &[route], None)?;
        }
        Err(refusal.into())
    }

    /// Makes sure that policy has judged the tools that the backend has now, not those of an earlier run.
    fn confirm(&mut self, request: &Request, number: usize) -> Result<(), Halt> {
        if self.catalog.sources[number].is_confirmed {
            self.refresh_stale([number]);
            return Ok(());
        }
        if !request.waited.contains(&Reason::Confirm) {
            self.fetch_all(number, Instant::now());
        }
        self.wait_for(request, Reason::Confirm, [(number, List::Tools)], None)?;
        let source = &self.catalog.sources[number];
        Err(format!(
            "{}: {}. The call was not sent.",
            source.name,
            source.failure.as_deref().unwrap_or("it stopped").trim_end_matches('.')
        )
        .into())
    }
}

/// Models also give an object as a string, and no arguments as null.
pub fn as_object(arguments: Option<&str>) -> Option<Cow<'_, str>> {
    match arguments {
        None | Some("null") => Some("{}".into()),
        Some(raw) if raw.starts_with('{') => Some(raw.into()),
        Some(raw) => json::string(raw)
            .filter(|text| Object::parse(text).is_some())
            .map(|text| json::compact(&text).into()),
    }
}
