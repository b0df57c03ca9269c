//! From settings to a bridge that has contacted nothing yet.

use std::path::PathBuf;
use std::time::Instant;

use super::state::Bridge;
use crate::backend::{Backend, Backends};
use crate::calls::Calls;
use crate::catalog::{Catalog, Role, Source};
use crate::config::{Connection, Endpoint, Settings};
use crate::context::Context;
use crate::handlers::{CoreTools, Wording};
use crate::ids::{IdVec, SourceId};
use crate::loader::{Cache, Loader};
use crate::pattern;
use crate::peers::Peers;
use crate::tenant::Tenants;

#[derive(Default)]
pub struct Options {
    /// A random number.
    pub run: u64,
    pub folder: PathBuf,
    /// Whether every backend is to be heard, whatever the cache says.
    pub ignores_cache: bool,
    pub is_recording: bool,
    /// For a client that is a person at a shell.
    pub wording: Option<Wording>,
}

impl Bridge {
    pub fn new(mut settings: Settings, options: Options, now: Instant) -> Bridge {
        let core = CoreTools::new(&settings, options.wording);
        let reserved = core.reserved_names();
        for pattern in settings.policy.expose_core.iter().flatten() {
            if !reserved.iter().any(|name| pattern::matches(pattern, name)) {
                settings
                    .warnings
                    .push(format!("exposeCoreTools: {pattern:?} matches none of {}", reserved.join(", ")));
            }
        }
        let (sources, backends) = take_sources(&mut settings, now);
        let in_toolsets = settings.toolsets.iter().flat_map(|(name, patterns)| {
            patterns.iter().map(move |pattern| (format!("toolsets.{name}"), pattern.clone()))
        });
        let catalog = Catalog::new(
            sources,
            std::mem::take(&mut settings.policy),
            settings.max_name_length,
            reserved,
            in_toolsets.collect(),
        );
        let cache = settings
            .cache_dir
            .as_ref()
            .map(|_| Cache { folder: options.folder, is_read: !options.ignores_cache });
        let mut cx = Context::new(now);
        if let Some(tenancy) = &settings.tenancy {
            cx.language = tenancy.language;
        }
        Bridge {
            core,
            started: now,
            peers: Peers { cx, client: Default::default(), backends },
            subscriptions: Default::default(),
            announcer: Default::default(),
            calls: Calls::new(options.run),
            recorded: options.is_recording.then_some(catalog.version()),
            loader: Loader::new(catalog, settings.tools_ttl, cache),
            tenants: settings.tenancy.take().map(Tenants::new),
            memory: Default::default(),
            settings,
        }
    }
}

/// Routes come first, so that a route's number is its source's too.
fn take_sources(settings: &mut Settings, now: Instant) -> (IdVec<SourceId, Source>, Backends) {
    let (mut sources, mut backends) = (IdVec::default(), Backends::default());
    let mut add = |name: &str, description, role: Role, scopes, connections: Vec<Connection>| {
        let is_route = matches!(role, Role::Route(_));
        let ids = connections
            .into_iter()
            .map(|connection| backends.add(|id| Backend::new(id, name, connection, is_route, now)));
        sources.push(Source::new(name, description, role, scopes, ids.collect()));
    };
    if let Some(tenancy) = &settings.tenancy {
        let mut scopes: IdVec<_, _> = tenancy.routes.iter().map(|_| Vec::new()).collect();
        for org in tenancy.orgs.iter() {
            scopes[org.route].push(org.scope.clone());
        }
        for (id, route) in tenancy.routes.enumerate() {
            let scopes = std::mem::take(&mut scopes[id]);
            add(&route.system, None, Role::Route(id), scopes, route.connections.clone());
        }
    }
    for server in std::mem::take(&mut settings.servers) {
        let role = match server.connection.endpoint {
            Endpoint::Commands(_) => Role::Commands,
            _ => Role::Server,
        };
        add(&server.name, server.description, role, vec![server.scope], vec![server.connection]);
    }
    (sources, backends)
}
