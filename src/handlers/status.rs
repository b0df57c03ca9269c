//! The status tool, whose report `--status` and `check` print too.

use std::time::Duration;

use serde::Serialize;

use super::plan::{Halt, Reason};
use super::planner::Planner;
use super::view::View;
use super::warnings;
use crate::action::Files;
use crate::backend::{Backend, Opening};
use crate::catalog::Source;
use crate::config::{Endpoint, Org};
use crate::pin::Kind;
use crate::protocol::{List, item};
use crate::tenant::{Tenants, Tokens};
use crate::{invisible, secrets};

/// Long enough for a wrong command or a refused connection to show, right after the start.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub version: &'static str,
    pub config_files: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<String>,
    pub backends: Vec<BackendStatus>,
    pub organizations: Vec<OrgStatus>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BackendStatus {
    pub name: String,
    pub kind: &'static str,
    pub state: &'static str,
    pub protocol: Option<&'static str>,
    pub tools: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub organizations: Vec<String>,
    /// What differs from `pinTo`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_back: Vec<String>,
    /// How long the first listing took, with the start and the handshake.
    pub list_ms: Option<u64>,
    pub restarts: u32,
    pub calls: u64,
    pub errors: u64,
    /// The mean of its calls.
    pub latency_ms: Option<f64>,
    pub last_error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login_command: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OrgStatus {
    pub key: String,
    pub name: Option<String>,
    pub system: Option<String>,
    pub state: &'static str,
    pub current: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login_command: Option<String>,
}

pub(super) fn status_tool(planner: &mut Planner) -> Result<String, Halt> {
    let view = planner.view;
    planner.await_loaded(view.catalog.sources().ids())?;
    let until = view.started + PATIENCE.min(view.settings.startup_wait);
    planner.wait_once(Reason::Startup, view.loading(), Some(until))?;
    planner.await_logins()?;
    let report = serde_json::to_string(&status(view, planner.files(true)?)).unwrap_or_default();
    Ok(secrets::mask_json(report.into()).into_owned())
}

/// Not yet masked.
pub fn status(view: View, files: &Files) -> Status {
    let mut warnings = warnings::all(view);
    if files.has_config_changed {
        let warning = "the config has changed since it was read; restart the bridge to apply it";
        warnings.push(view.language().translate(warning));
    }
    let tenants = view.tenants.zip(files.tokens.as_ref());
    // It also names the default organization, so it matters even where none needs a login.
    warnings.extend(tenants.and_then(|(tenants, tokens)| Some(tenants.translate(tokens.problem()?))));
    Status {
        version: env!("CARGO_PKG_VERSION"),
        config_files: view.settings.files.iter().map(|file| file.display().to_string()).collect(),
        gateway: view.tenants.and_then(|tenants| tenants.settings.gateway.clone()),
        backends: view.catalog.sources().iter().map(|source| backend_status(view, source)).collect(),
        organizations: tenants.map(|(tenants, tokens)| organizations(tenants, tokens)).unwrap_or_default(),
        warnings,
    }
}

fn backend_status(view: View, source: &Source) -> BackendStatus {
    let backends: Vec<_> = source.backends.iter().map(|&id| &view.backends[id]).collect();
    let lister = &view.backends[source.lister];
    let total = |count: fn(&Backend) -> u64| backends.iter().copied().map(count).sum::<u64>();
    let (calls, microseconds) = (
        total(|backend| backend.statistics().calls),
        total(|backend| backend.statistics().time_in_calls.as_micros() as u64),
    );
    BackendStatus {
        name: source.name.clone(),
        kind: match lister.endpoint() {
            Endpoint::Process(_) => "process",
            Endpoint::Http(_) if source.route().is_some() => "route",
            Endpoint::Http(_) => "http",
            Endpoint::Fixture(_) => "fixture",
            Endpoint::Commands(_) => "commands",
            Endpoint::Broken(_) => "invalid",
        },
        state: match source.has_catalog() {
            _ if source.failure.is_some() || lister.is_down() => "down",
            false if source.is_loading() => "loading",
            false => "not started",
            true if lister.is_asleep() => "asleep",
            true => "ready",
        },
        protocol: match lister
            .opening()
            .filter(|_| source.has_catalog() && (lister.is_child() || lister.is_http()))
        {
            Some(Opening::Handshake { revision, .. }) => Some(revision.name()),
            opening => opening.map(|_| "no handshake"),
        },
        tools: source.reachable().count(),
        organizations: view.orgs_of(source).map(|org| org.key.clone()).collect(),
        held_back: held_back(view, source),
        list_ms: source.freshness[List::Tools as usize].took.map(|took| took.as_millis() as u64),
        restarts: backends.iter().map(|backend| backend.statistics().starts.saturating_sub(1)).sum(),
        calls,
        errors: total(|backend| backend.statistics().errors),
        latency_ms: microseconds.checked_div(calls).map(|mean| mean as f64 / 1e3),
        login_command: lister.login_command().map(String::from),
        last_error: source
            .failure
            .clone()
            .or_else(|| backends.iter().find_map(|backend| backend.last_error().map(String::from)))
            .map(|error| view.language().translate(&error)),
    }
}

/// A new name is new text too, so it is given only if it is short and plain.
fn held_back(view: View, source: &Source) -> Vec<String> {
    const MAX_NAMES: usize = 50;
    let Some(pin) = &view.catalog.policy().pin else { return Vec::new() };
    let label = |(kind, name): (Kind, &str)| match name {
        "" => kind.name().into(),
        _ if item::is_legal_parameter(name) || pin.has_name(&source.name, kind, name) => {
            format!("{} {}", kind.name(), source.qualify(&invisible::strip(name)))
        }
        _ => format!("a new {}, whose name `check` shows", kind.name()),
    };
    let mut labels: Vec<_> = source.unpinned().take(MAX_NAMES).map(label).collect();
    labels.extend(source.unpinned().nth(MAX_NAMES).map(|_| "and more".into()));
    labels
}

fn organizations(tenants: &Tenants, tokens: &Tokens) -> Vec<OrgStatus> {
    let settings = &tenants.settings;
    let current = tokens.current(settings);
    let usable = |org: &Org| {
        let (state, cause): (_, Option<String>) = match org.requires_login.then(|| tokens.of(settings, org)) {
            None => ("no login needed", None),
            Some(Err(cause)) => ("not logged in", Some(cause)),
            Some(Ok(token)) if tenants.history.has_expired(&org.key, &token) => {
                ("expired", Some("the backend has refused this token".into()))
            }
            Some(Ok(_)) => ("logged in", None),
        };
        OrgStatus {
            key: org.key.clone(),
            name: org.name.clone(),
            system: Some(settings.routes[org.route].system.clone()),
            state,
            current: current.as_ref() == Some(&org.key),
            login_command: cause.is_some().then(|| tenants.login_command(org)),
            cause: cause.map(|cause| tenants.translate(&cause)),
        }
    };
    let unusable = |(key, reason): &(String, String)| OrgStatus {
        key: key.clone(),
        name: None,
        system: None,
        state: "unavailable",
        current: current.as_ref() == Some(key),
        cause: Some(tenants.translate(reason)),
        login_command: None,
    };
    settings.orgs.iter().map(usable).chain(settings.unavailable.iter().map(unusable)).collect()
}
