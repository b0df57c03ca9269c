//! From the merged top level to the settings.

use std::collections::HashSet;
use std::time::Duration;

use super::context::Source;
use super::defaults::Defaults;
use super::routes::Naming;
use super::section::{Entry, Section};
use super::value::Value;
use super::{Selection, Settings, ToolMode, commands, keys, overrides, policy, servers, tenancy};
use crate::log::{Format, Level};
use crate::protocol::json::{self, Object};

const MODES: &[(&str, ToolMode)] =
    &[("auto", ToolMode::Auto), ("layered", ToolMode::Layered), ("flat", ToolMode::Flat)];
const FORMATS: &[(&str, Format)] = &[("text", Format::Text), ("json", Format::Json)];
const LEVELS: &[(&str, Level)] = &[
    ("off", Level::Off),
    ("error", Level::Error),
    ("warn", Level::Warn),
    ("warning", Level::Warn),
    ("info", Level::Info),
    ("debug", Level::Debug),
];

/// Leaves `files`, `unusable` and `warnings` to the caller.
pub fn settings<'a>(
    top: &Section<'a>,
    variables: &'a Source<'a>,
    selection: &Selection,
    funnel: bool,
) -> Settings {
    let context = top.context;
    let strays = keys::TOP.strays(top);
    let defaults = Defaults::of(top);
    let commands = commands::resolve(top, &defaults);
    let reserved = commands.as_ref().map(|server| server.name.as_str());
    let naming = Naming { instance: selection.name.as_deref(), reserved };
    let tenancy = tenancy::resolve(top, variables, &defaults, &strays, &naming);
    if tenancy.is_none() {
        for stray in strays.iter().filter(|stray| stray.meant == "paths") {
            context.warn(stray.problem.clone());
        }
        for value in top.all(&["gateway", "headers", "paths"]) {
            context.warn(value.problem("applies only to `orgs`, and there are none; it is ignored"));
        }
    }

    // Renaming either side would let its tools slip out from under the patterns written for them.
    let routes = tenancy.iter().flat_map(|tenancy| tenancy.routes.iter());
    let taken: HashSet<&str> = routes.map(|route| route.system.as_str()).chain(reserved).collect();
    let mut servers = servers::resolve(top, &defaults);
    for server in servers.extract_if(.., |server| taken.contains(server.name.as_str())) {
        let owner = if Some(server.name.as_str()) == reserved { "`commands`" } else { "a route" };
        context
            .warn(format!("server {} is left out, because {owner} has that prefix; rename it", server.name));
    }

    servers.extend(commands);
    servers.sort_unstable_by(|a, b| a.name.cmp(&b.name));

    let single = |name| overrides::single(variables, name);
    let funnel = funnel && !top.has("orgs") && !top.has("toolMode");
    let tool_mode = overridden(top, "toolMode", single("MCP_BRIDGE_TOOL_MODE"), |mode| mode.choice(MODES));
    let cache_dir = overridden(top, "cacheDir", single("MCP_BRIDGE_CACHE_DIR"), Value::path);
    top.tolerant("noUserConfig", Value::flag);
    let audit_log = top.strict("auditLog", Value::path).transpose();
    if let Some(Err(problem)) = &audit_log {
        context.warn(format!("calls are refused until this is corrected: {problem}"));
    }
    Settings {
        files: Vec::new(),
        unusable: None,
        warnings: Vec::new(),
        as_written: as_written(top),
        servers,
        policy: policy::resolve(top, &strays),
        tenancy,
        funnel,
        tool_mode: tool_mode.unwrap_or(if funnel { ToolMode::Flat } else { ToolMode::Auto }),
        resident_count: overridden(top, "residentCount", single("MCP_BRIDGE_RESIDENT_COUNT"), |count| {
            count.count(0, 100_000)
        }),
        resident: overridden(
            top,
            "resident",
            overrides::list(variables, "MCP_BRIDGE_RESIDENT"),
            Value::texts,
        ),
        toolsets: policy::toolsets(top),
        max_name_length: top.tolerant("maxNameLength", |length| length.count(16, 1024)).unwrap_or(64),
        tools_ttl: overridden(top, "toolsTtlMs", single("MCP_BRIDGE_TOOLS_TTL_MS"), Value::delay)
            .unwrap_or(Duration::from_secs(300)),
        fetch_concurrency: overridden(
            top,
            "fetchConcurrency",
            single("MCP_BRIDGE_FETCH_CONCURRENCY"),
            |count| count.count(1, 1024),
        )
        .unwrap_or(16),
        startup_wait: top.tolerant("startupWaitMs", Value::delay).unwrap_or(Duration::from_secs(5)),
        cache_dir: cache_dir
            .or_else(|| context.environment.cache_dir())
            .filter(|_| !selection.no_cache && !selection.demo),
        log_level: overridden(top, "logLevel", single("MCP_BRIDGE_LOG"), |level| level.choice(LEVELS))
            .unwrap_or_default(),
        log_format: top.tolerant("logFormat", |format| format.choice(FORMATS)).unwrap_or_default(),
        audit_log,
        ignored_arguments: top.tolerant("ignoreArguments", Value::texts).unwrap_or_default(),
        max_message_bytes: top
            .tolerant("maxMessageBytes", |bytes| bytes.count(1024, 1 << 31))
            .unwrap_or(64 << 20),
        max_result_chars: top.tolerant("maxResultChars", |chars| chars.count(1, 1 << 31)),
    }
}

/// The variable's value if it is right, else the file's.
fn overridden<'a, T>(
    top: &Section<'a>,
    key: &str,
    variable: Option<Value<'a>>,
    read: impl Fn(&Value<'a>) -> Result<T, String>,
) -> Option<T> {
    let written = top.tolerant(key, &read);
    top.context.tolerate(variable.as_ref().map(read).transpose()).or(written)
}

fn as_written(top: &Section) -> Vec<(String, String)> {
    let mut seen = HashSet::new();
    let mut merged = Vec::new();
    for (key, value) in top.members.iter().rev().filter(|(key, _)| seen.insert(key)) {
        if key == "directTools" {
            let patterns = top.all(&["directTools"]).flat_map(|patterns| json::one_or_many(&patterns.raw));
            merged.push((key.clone(), json::array(patterns)));
            continue;
        }
        let is_map =
            ["servers", "mcpServers", "commands", "toolsets", "toolOverrides"].contains(&key.as_str());
        if !is_map || top.all(&[key]).count() == 1 {
            merged.push((key.clone(), value.raw.clone()));
            continue;
        }
        let mut object = Object::new();
        for entry in Entry::gather(top.all(&[key]), Some("name")).0 {
            object.push(&entry.name, entry.value.raw);
        }
        merged.push((key.clone(), object.to_json()));
    }
    merged.reverse();
    merged
}
