//! From settings to a bridge that has contacted nothing yet.

use std::path::Path;
use std::time::SystemTime;

use super::Bridge;
use super::audit::Audit;
use super::client::Client;
use super::core_tools::CoreTools;
use crate::backend::{Backend, Backends};
use crate::catalog::{Catalog, Role, Source};
use crate::config::{Connection, Endpoint, Settings};
use crate::context::Context;
use crate::ids::IdVec;
use crate::pattern;
use crate::tenant::Tenants;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// An MCP client on stdin and stdout.
    Serve,
    /// A shell command, which asks through `Bridge::request`.
    Shell,
}

impl Bridge {
    pub fn new(mut settings: Settings, mode: Mode) -> Bridge {
        let now = std::time::Instant::now();
        let core = CoreTools::new(&settings, mode);
        let reserved = core.reserved_names();
        let idle = settings
            .policy
            .expose_core
            .iter()
            .flatten()
            .filter(|pattern| !reserved.iter().any(|name| pattern::matches(pattern, name)));
        settings.warnings.extend(
            idle.map(|pattern| {
                format!("exposeCoreTools: {pattern:?} matches none of {}", reserved.join(", "))
            }),
        );
        let tenants = settings.tenancy.take().map(Tenants::new);
        let (mut backends, mut source_of, mut sources) = (Backends::default(), IdVec::default(), Vec::new());
        let mut add = |name: &str, description, role: Role, connections: &[Connection]| {
            let mut ids = Vec::new();
            for connection in connections {
                let is_route = matches!(role, Role::Route(_));
                ids.push(backends.add(|id| Backend::new(id, name, connection.clone(), is_route, now)));
                source_of.push(sources.len());
            }
            sources.push(Source::new(name, description, role, ids));
        };
        // Routes come first, so that a route's number is its source's too.
        for (number, route) in tenants.iter().flat_map(|tenants| tenants.settings.routes.iter().enumerate()) {
            add(&route.system, None, Role::Route(number), &route.connections);
        }
        for server in std::mem::take(&mut settings.servers) {
            let role = match server.connection.endpoint {
                Endpoint::Commands(_) => Role::Commands,
                _ => Role::Server { include: server.include_tools, exclude: server.exclude_tools },
            };
            add(&server.name, server.description, role, &[server.connection]);
        }
        let in_toolsets = settings.toolsets.iter().flat_map(|(name, patterns)| {
            patterns.iter().map(move |pattern| (format!("toolsets.{name}"), pattern.clone()))
        });
        let patterns = in_toolsets.collect();
        Bridge {
            cx: Context::new(now),
            identity: Default::default(),
            log_level: None,
            catalog: Catalog::new(
                sources,
                std::mem::take(&mut settings.policy),
                settings.max_name_length,
                reserved,
                patterns,
            ),
            cache_loads: 0,
            audit: None,
            config_stamps: settings.files.iter().map(|file| stamp(file)).collect(),
            client: Client::new(mode),
            startup_ends: None,
            tool_list: Default::default(),
            parked: Vec::new(),
            forwarded: Default::default(),
            questions: Default::default(),
            subscriptions: Default::default(),
            links: Default::default(),
            overflow: Default::default(),
            recorder: None,
            settings,
            backends,
            source_of,
            core,
            tenants,
        }
    }

    /// For runs that may call tools. A log that cannot be opened is a config warning.
    pub fn open_audit_log(&mut self) {
        match self.settings.audit_log.as_deref().map(Audit::open).transpose() {
            Ok(audit) => self.audit = audit,
            Err(cause) => self.settings.warnings.push(cause),
        }
    }

    pub(super) fn config_has_changed(&self) -> bool {
        !self.settings.files.iter().map(|file| stamp(file)).eq(self.config_stamps.iter().copied())
    }
}

fn stamp(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
