//! What a snapshot holds of a bridge: its backends' lists, and a config that serves them under the same names and
//! policy, with no secret or variable in it.

use std::collections::HashSet;

use super::view::View;
use crate::catalog::{Access, Item, Role, Source, Verdict};
use crate::config::{Language, Org, Policy, Scope, Settings, Tenancy, ToolMode, ToolOverride};
use crate::pin::{Kind, mask_definition};
use crate::protocol::List;
use crate::protocol::json::{self, Object};
use crate::secrets::{self, Secrets};
use crate::snapshot::fixture::{INSTRUCTIONS, SERVER_INFO};
use crate::snapshot::{self, BackendInventory, FORMAT, Inventory, fixture_name};

/// The keys that shape what a client sees, and name no address, program or credential.
const CARRIED: [&str; 22] = [
    "alwaysVisibleTools",
    "codeField",
    "credentialField",
    "directTools",
    "exposeCoreTools",
    "exposeTools",
    "hiddenArgs",
    "hidePrompts",
    "hideResources",
    "hideTools",
    "ignoreArguments",
    "invalidCodeReasons",
    "invalidCodes",
    "loginCommand",
    "maxMessageBytes",
    "maxNameLength",
    "maxResultChars",
    "readOnly",
    "systemName",
    "tenantIdField",
    "tenantLabel",
    "toolsets",
];

/// `current_org` stands in as the default if no call has used one. A recording leaves out what the pin holds
/// back, so that its replay shows no more than the run did.
pub fn inventory(view: View, current_org: Option<String>) -> Inventory {
    let secrets = secrets::known();
    let backend = |source: &Source| {
        // Hidden tools too, since the config carries the policy. Only the rule for `commands` cannot be
        // carried, so that is applied here.
        let is_commands = matches!(source.role, Role::Commands);
        let is_kept = |verdict: &Verdict| match verdict.is_unpinned {
            true => !view.is_recording,
            false => !is_commands || verdict.access != Access::Unreachable,
        };
        let tools = source.tools.iter().zip(&source.verdicts).filter(|(_, verdict)| is_kept(verdict));
        let tools = tools.map(|(tool, _)| mask_definition(tool.as_given(), &secrets));
        let tools = source.has_catalog().then(|| tools.collect());
        BackendInventory { name: source.name.clone(), tools, members: members(view, source, &secrets) }
    };
    let default_org = view.tenants.and_then(|tenants| {
        let key = tenants.history.used_default().map(String::from).or(current_org)?;
        tenants.settings.orgs.iter().any(|org| org.key == key).then_some(key)
    });
    let backends = view.catalog.sources().iter().map(backend).collect();
    Inventory { config: offline_config(view, &secrets), default_org, backends }
}

/// What a fixture holds beside tools and calls. A list that could not be fetched is left out.
fn members(view: View, source: &Source, secrets: &Secrets) -> Vec<(&'static str, Option<String>)> {
    let left_out: HashSet<_> = source.unpinned().filter(|_| view.is_recording).collect();
    let text = |kind, text: &Option<String>| {
        let text = text.as_ref().filter(|_| !left_out.contains(&(kind, "")))?;
        Some(mask_definition(&json::quote(text), secrets))
    };
    let description = text(Kind::Description, &source.given.description);
    let mut members = vec![
        (INSTRUCTIONS, text(Kind::Instructions, &source.given.instructions)),
        (SERVER_INFO, description.map(|raw| Object::new().with("description", raw).to_json())),
    ];
    for list in [List::Prompts, List::Resources, List::Templates] {
        if source.has_list[list as usize] {
            let is_kept =
                |item: &&Item| list != List::Prompts || !left_out.contains(&(Kind::Prompt, &*item.key));
            let items = source.given.items[list as usize].iter().filter(is_kept);
            let masked: Vec<_> = items.map(|item| mask_definition(&item.raw, secrets)).collect();
            members.push((list.member(), (!masked.is_empty()).then(|| json::array(masked))));
        }
    }
    members
}

fn offline_config(view: View, secrets: &Secrets) -> String {
    let (settings, policy, sources) = (view.settings, view.catalog.policy(), view.catalog.sources());
    let tenancy = view.tenants.map(|tenants| &tenants.settings);
    let mut config = Object::new().with("snapshotFormat", FORMAT).with("noUserConfig", "true");
    for key in CARRIED {
        if let Some((_, raw)) = settings.as_written.iter().rfind(|(written, _)| written == key) {
            let expanded = raw.contains("${").then(|| resolved(key, settings, policy, tenancy)).flatten();
            config.push(key, expanded.map_or_else(|| raw.clone(), literal));
        }
    }
    // These may come from variables, which replay must not need.
    if settings.tool_mode != ToolMode::Auto && !settings.funnel {
        config = config.with_string("toolMode", &format!("{:?}", settings.tool_mode).to_lowercase());
    }
    if let Some(names) = &settings.resident {
        config.push("resident", json::strings(names));
    }
    if let Some(count) = &settings.resident_count {
        config.push("residentCount", count.to_string());
    }
    let mut overrides = Object::new();
    for rule in &policy.overrides {
        overrides.set(&rule.pattern, tool_override(rule, secrets));
    }
    if !overrides.is_empty() {
        config.set("toolOverrides", overrides.to_json());
    }
    // Malformed policy leaves nothing reachable, in the snapshot too.
    if policy.closed {
        for key in ["hideTools", "hidePrompts", "hideResources"] {
            config.set(key, r#"["*"]"#);
        }
        config.set("alwaysVisibleTools", "[]");
    }
    let mut servers = Object::new();
    for source in sources.iter().filter(|source| source.route().is_none()) {
        servers.push(&source.name, server(source, secrets));
    }
    // `servers` beside `toolsets` is what marks an MCP Funnel file.
    if settings.funnel && config.get("toolsets").is_none() {
        config.set("toolsets", "{}");
    }
    config.set(if settings.funnel { "servers" } else { "mcpServers" }, servers.to_json());
    let Some(tenancy) = tenancy else { return config.to_json() };

    let orgs =
        json::array(tenancy.orgs.iter().map(|org| organization(org, &tenancy.routes[org.route].system)));
    let language = if tenancy.language == Language::Chinese { "zh" } else { "en" };
    config.with_string("language", language).with("orgs", orgs).to_json()
}

/// The raw value of a carried key with its variables expanded, since replay has none of them.
fn resolved(key: &str, settings: &Settings, policy: &Policy, tenancy: Option<&Tenancy>) -> Option<String> {
    Some(match key {
        "alwaysVisibleTools" => json::strings(&policy.always_visible),
        "directTools" => json::strings(&policy.direct),
        "exposeCoreTools" => json::strings(policy.expose_core.as_ref()?),
        "exposeTools" => json::strings(policy.expose.as_ref()?),
        "hidePrompts" => json::strings(&policy.hide_prompts),
        "hideResources" => json::strings(&policy.hide_resources),
        "hideTools" => json::strings(&policy.hide),
        "ignoreArguments" => json::strings(&settings.ignored_arguments),
        "toolsets" => {
            let mut toolsets = Object::new();
            for (name, patterns) in &settings.toolsets {
                toolsets.push(name, json::strings(patterns));
            }
            toolsets.to_json()
        }
        "codeField" => json::quote(&tenancy?.code_field),
        "credentialField" => json::quote(&tenancy?.credential_field),
        "hiddenArgs" => json::strings(&tenancy?.hidden_args),
        "invalidCodes" => json::strings(&tenancy?.invalid_codes),
        "loginCommand" => json::quote(&tenancy?.login_command),
        "systemName" => json::quote(&tenancy?.system_name),
        "tenantIdField" => json::quote(&tenancy?.tenant_id_field),
        "tenantLabel" => json::quote(&tenancy?.tenant_label),
        _ => return None,
    })
}

/// Raw JSON that the config reader takes as it stands, with no variable expanded.
fn literal(raw: String) -> String {
    raw.replace("${", "$${")
}

fn server(source: &Source, secrets: &Secrets) -> String {
    let mut server = Object::new().with_string("fixture", &fixture_name(&source.name));
    if let Some(description) = &source.description {
        server.push("description", json::quote(&secrets.mask(description)));
    }
    with_scope(server, &source.scopes[0])
}

fn with_scope(mut entry: Object, scope: &Scope) -> String {
    if let Some(include) = &scope.include {
        entry.push("includeTools", literal(json::strings(include)));
    }
    if !scope.exclude.is_empty() {
        entry.push("excludeTools", literal(json::strings(&scope.exclude)));
    }
    if scope.read_only {
        entry.push("readOnly", "true");
    }
    entry.to_json()
}

fn organization(org: &Org, system: &str) -> String {
    let mut entry = Object::new().with_string("key", &org.key);
    if let Some(name) = &org.name {
        entry.push("name", json::quote(name));
    }
    if let Some(id) = &org.id {
        entry.push("orgId", literal(id.clone()));
    }
    let entry = entry
        .with_string("system", system)
        .with_string("fixture", &fixture_name(system))
        .with("requiresLogin", "false");
    with_scope(entry, &org.scope)
}

/// As resolved, so that replay needs none of the variables that the original names.
fn tool_override(rule: &ToolOverride, secrets: &Secrets) -> String {
    let mut entry = Object::new();
    if let Some(description) = &rule.description {
        entry.push("description", json::quote(&secrets.mask(description)));
    }
    if !rule.keywords.is_empty() {
        entry.push("keywords", json::strings(rule.keywords.iter().map(|word| secrets.mask(word))));
    }
    if let Some(read_only) = &rule.read_only {
        entry.push("readOnly", read_only.to_string());
    }
    if !rule.arguments.is_empty() {
        entry.push("arguments", literal(snapshot::mask_fixed_arguments(&rule.arguments, secrets)));
    }
    entry.to_json()
}
