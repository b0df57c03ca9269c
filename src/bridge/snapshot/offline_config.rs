//! The `config.json` that serves a snapshot under the same tool names and policy, with no secret in it.

use super::folder::{CONFIG, FORMAT, Folder, fixture_name};
use crate::bridge::Bridge;
use crate::catalog::{Role, Source};
use crate::config::{Language, Org, ToolMode, ToolOverride};
use crate::protocol::json::{self, Object};
use crate::secrets;
use crate::tenant::Tokens;

/// The keys that shape what a client sees, and name no address, program or credential.
const CARRIED: [&str; 18] = [
    "alwaysVisibleTools",
    "codeField",
    "credentialField",
    "exposeCoreTools",
    "exposeTools",
    "hiddenArgs",
    "hideTools",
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

pub fn write(bridge: &Bridge, sources: &[&Source], folder: &Folder) -> Result<(), String> {
    let settings = &bridge.settings;
    let mut config = Object::new().with("snapshotFormat", FORMAT).with("noUserConfig", "true");
    for key in CARRIED {
        settings
            .as_written
            .iter()
            .filter(|(written, _)| written == key)
            .for_each(|(_, raw)| config.set(key, raw.as_str()));
    }
    // These may come from variables, which replay must not need.
    if settings.tool_mode != ToolMode::Auto && !settings.funnel {
        config = config.with_string("toolMode", &format!("{:?}", settings.tool_mode).to_lowercase());
    }
    settings.resident.iter().for_each(|names| config.push("resident", json::strings(names)));
    settings.resident_count.iter().for_each(|count| config.push("residentCount", count.to_string()));
    let overrides = bridge
        .catalog
        .policy()
        .overrides
        .iter()
        .fold(Object::new(), |all, rule| all.with(&rule.pattern, tool_override(rule)));
    if !overrides.is_empty() {
        config.set("toolOverrides", overrides.to_json());
    }
    // Malformed policy leaves no tool reachable, in the snapshot too.
    if bridge.catalog.policy().closed {
        config = config.with("hideTools", r#"["*"]"#).with("alwaysVisibleTools", "[]");
    }
    let mut servers = Object::new();
    sources
        .iter()
        .filter(|source| source.route().is_none())
        .for_each(|source| servers.push(&source.name, server(source)));
    // `servers` beside `toolsets` is what marks an MCP Funnel file.
    if settings.funnel && config.get("toolsets").is_none() {
        config.set("toolsets", "{}");
    }
    config.set(if settings.funnel { "servers" } else { "mcpServers" }, servers.to_json());
    let Some(tenants) = &bridge.tenants else { return folder.write(CONFIG, &config.to_json(), false) };

    let orgs = tenants.on_routes(sources.iter().filter_map(|source| source.route()));
    let orgs = json::array(
        orgs.into_iter().map(|org| organization(org, &tenants.settings.routes[org.route].system)),
    );
    let language = if tenants.settings.language == Language::Chinese { "zh" } else { "en" };
    folder.write(CONFIG, &config.with_string("language", language).with("orgs", orgs).to_json(), false)?;
    // Only the key of the default organization, so that a call without orgKey replays too.
    let current = Tokens::new(tenants.settings.token_file.read()).current(&tenants.settings);
    match current.filter(|key| tenants.settings.orgs.iter().any(|org| org.key == *key)) {
        Some(key) => {
            folder.write("tokens.json", &Object::new().with_string("current", &key).to_json(), false)
        }
        None => Ok(()),
    }
}

/// Raw JSON that the config reader takes as it stands, with no variable expanded.
fn literal(raw: String) -> String {
    raw.replace("${", "$${")
}

fn server(source: &Source) -> String {
    let mut server = Object::new().with_string("fixture", &fixture_name(&source.name));
    source
        .description
        .iter()
        .for_each(|description| server.push("description", json::quote(&secrets::mask(description))));
    if let Role::Server { include, exclude } = &source.role {
        include.iter().for_each(|include| server.push("includeTools", json::strings(include)));
        if !exclude.is_empty() {
            server.push("excludeTools", json::strings(exclude));
        }
    }
    server.to_json()
}

fn organization(org: &Org, system: &str) -> String {
    let mut entry = Object::new().with_string("key", &org.key);
    org.name.iter().for_each(|name| entry.push("name", json::quote(name)));
    org.id.iter().for_each(|id| entry.push("orgId", literal(id.clone())));
    entry
        .with_string("system", system)
        .with_string("fixture", &fixture_name(system))
        .with("requiresLogin", "false")
        .to_json()
}

/// As resolved, so that replay needs none of the variables that the original names.
fn tool_override(rule: &ToolOverride) -> String {
    let mut entry = Object::new();
    rule.description.iter().for_each(|description| entry.push("description", json::quote(description)));
    if !rule.keywords.is_empty() {
        entry.push("keywords", json::strings(&rule.keywords));
    }
    rule.read_only.iter().for_each(|read_only| entry.push("readOnly", read_only.to_string()));
    if !rule.arguments.is_empty() {
        entry.push(
            "arguments",
            literal(
                rule.arguments
                    .iter()
                    .fold(Object::new(), |all, (name, raw)| all.with(name, raw.as_str()))
                    .to_json(),
            ),
        );
    }
    secrets::known().mask_json(entry.to_json().into()).into_owned()
}
