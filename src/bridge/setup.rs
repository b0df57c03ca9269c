//! From settings to a bridge that has contacted nothing yet.

use std::path::Path;
use std::sync::mpsc;
use std::time::SystemTime;

use super::audit::Audit;
use super::client::Client;
use super::core_tools::CoreTools;
use super::inbox::Inbox;
use super::{Bridge, Event};
use crate::backend::{Backend, Shared};
use crate::catalog::cache::Cache;
use crate::catalog::{Catalog, Role, Source};
use crate::config::{Connection, Endpoint, Settings};
use crate::pattern;
use crate::tenant::Tenants;

/// Few, so that readers wait when the loop does, and a client that stops reading causes no growth.
const QUEUED_EVENTS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// An MCP client on stdin and stdout.
    Serve,
    /// A shell command, which asks through `Bridge::request`.
    Shell,
}

impl Bridge {
    pub fn new(mut settings: Settings, mode: Mode) -> Bridge {
        let (post, events) = mpsc::sync_channel(QUEUED_EVENTS);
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
        let (mut backends, mut source_of, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        let mut add = |name: &str, description, role: Role, connections: &[Connection]| {
            let first = backends.len();
            for connection in connections {
                backends.push(Backend::new(
                    backends.len(),
                    name,
                    connection.clone(),
                    matches!(role, Role::Route(_)),
                ));
                source_of.push(sources.len());
            }
            sources.push(Source::new(name, description, role, first..backends.len()));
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
        let to_loop = post.clone();
        Bridge {
            shared: Shared::new(settings.fetch_concurrency, settings.max_message_bytes, move |delivery| {
                let _ = to_loop.send(Event::Backend(delivery));
            }),
            catalog: Catalog::new(
                sources,
                std::mem::take(&mut settings.policy),
                settings.max_name_length,
                reserved,
                patterns,
            ),
            cache: settings.cache_dir.clone().map(Cache::new),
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
            recording: None,
            is_interrupted: false,
            settings,
            inbox: Inbox::new(events),
            post,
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
