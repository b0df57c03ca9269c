//! The backends of a workload, and the config that names them.

use std::env;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::mock::Gateway;
use crate::support::client::PATIENCE;
use crate::support::scratch::Scratch;
use crate::{install, tools};

pub const TOKEN: &str = "eyJhbGciOiJIUzI1NiJ9.c2l0ZTA.5mXk2Qw9";
/// Sets of real catalogs that have 1,199 tools together.
pub const REAL: &[&str] = &["popular", "livemcp", "more"];

#[derive(Default)]
pub struct Scene {
    /// The `mcpServers` that every contestant gets. The first is `site0`.
    pub servers: Value,
    /// More keys for the bridge alone. With `orgs`, they take the place of the servers.
    pub settings: Value,
    pub gateway: Option<Gateway>,
    /// How many different heartbeat tools there are, and how many lists the gateway has.
    pub heartbeats: usize,
    pub routes: usize,
    pub tool_count: usize,
    /// The size of the distinct lists.
    pub json_bytes: usize,
    /// Each with the names of the tools that answer it.
    pub queries: Vec<(String, Vec<String>)>,
}

/// What HTTP backends are like.
#[derive(Clone, Copy, PartialEq)]
pub enum Http {
    Json,
    Sse,
    /// Gateway routes with an organization each, that take this many milliseconds a request.
    Routes(u64),
    /// The same, with the same tools on every route.
    TwinRoutes(u64),
}

impl Scene {
    fn generated(backends: usize, tools_each: usize) -> Scene {
        let topics = tools::topics().take(backends * tools_each).enumerate();
        // The last topic of each backend gives way to its heartbeat tool.
        let topics =
            topics.filter(|(n, _)| (n + 1) % tools_each != 0).step_by(backends * tools_each / 200 + 1);
        let queries = topics.map(|(_, topic)| (topic.join(" "), vec![topic.join("_")])).collect();
        Scene { heartbeats: backends, tool_count: backends * tools_each, queries, ..Scene::default() }
    }

    pub fn children(count: usize, tools_each: usize, start_ms: usize) -> Scene {
        let child = |n| (format!("site{n}"), child_entry(n, tools_each, start_ms));
        Scene { servers: (0..count).map(child).collect(), ..Scene::generated(count, tools_each) }
    }

    pub fn http(routes: usize, tools_each: usize, kind: Http) -> Scene {
        let (distinct, delay_ms, tenant) = match kind {
            Http::Json | Http::Sse => (routes, 0, false),
            Http::Routes(delay_ms) => (routes, delay_ms, true),
            Http::TwinRoutes(delay_ms) => (1, delay_ms, true),
        };
        let lists: Vec<_> = (0..routes).map(|n| tools::list(n % distinct, tools_each, tenant)).collect();
        let json_bytes = lists[..distinct].iter().map(String::len).sum();
        let gateway = Gateway::start(lists, delay_ms, kind == Http::Sse);
        let path = |n| format!("/mcp-servers/site{n}-mcp-server");
        // Without some such header, both peers would start OAuth.
        let headers = json!({"Authorization": "Bearer gateway-key-for-benchmarks"});
        let server = |n| json!({"type": "http", "url": gateway.server.url(&path(n)), "headers": headers});
        let servers = (0..routes).map(|n| (format!("site{n}"), server(n))).collect();
        let org = |n| json!({"key": format!("org{n}"), "name": format!("Plant {n}"), "orgId": n + 1, "path": path(n)});
        let orgs: Value = (0..routes).map(org).collect();
        let tenancy = json!({"gateway": gateway.server.url(""), "headers": headers, "orgs": orgs});
        let settings = if tenant { tenancy } else { Value::Null };
        Scene {
            servers,
            settings,
            gateway: Some(gateway),
            routes,
            json_bytes,
            ..Scene::generated(distinct, tools_each)
        }
    }

    /// Real catalogs as fixtures, each `copies` times, with the queries of the first set. `None` without the data.
    pub fn fixtures(sets: &[&str], copies: usize) -> Option<Scene> {
        let data = fs::canonicalize(env::var_os("MCP_BRIDGE_TEST_DATA")?).expect("MCP_BRIDGE_TEST_DATA");
        let mut scene = Scene::default();
        for set in sets {
            for file in
                fs::read_dir(data.join(set).join("catalog")).unwrap().map(|entry| entry.unwrap().path())
            {
                let list: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
                let is_for_model = |tool: &&Value| tool["_meta"]["ui"]["visibility"] != json!(["app"]);
                scene.tool_count +=
                    copies * list["tools"].as_array().unwrap().iter().filter(is_for_model).count();
                for copy in 0..copies {
                    let name = format!("{}-{set}{copy}", file.file_stem().unwrap().display());
                    scene.servers[name] = json!({"fixture": file});
                }
            }
        }
        for line in fs::read_to_string(data.join(sets[0]).join("queries.jsonl")).unwrap().lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let names =
                case["relevant"].as_array().unwrap().iter().map(|pair| pair[1].as_str().unwrap().into());
            scene.queries.push((case["query"].as_str().unwrap().into(), names.collect()));
        }
        Some(scene)
    }

    /// Real servers: three programs in turn, named `everything0`, `filesystem1`, `memory2`, `everything3` and so
    /// on. `None` without npm.
    pub fn npm(count: usize) -> Option<Scene> {
        let (programs, mut scene) = (install::npm_servers()?, Scene::default());
        let kinds = [("everything", &["stdio"][..]), ("filesystem", &["${HOME}"]), ("memory", &[])];
        for (n, (kind, args)) in kinds.iter().cycle().take(count).enumerate() {
            let command = programs.join(format!("mcp-server-{kind}"));
            // The variable keeps copies of one program from counting as one server.
            let entry = json!({"command": command, "args": args, "env": {"COPY": n.to_string()}});
            scene.servers[format!("{kind}{n}")] = entry;
        }
        // However slowly they start, a list or a search waits for all of them.
        Some(scene.with("startupWaitMs", json!(PATIENCE.as_millis())))
    }

    pub fn flat(self) -> Scene {
        self.with("toolMode", json!("flat"))
    }

    fn with(mut self, key: &str, value: Value) -> Scene {
        self.settings[key] = value;
        self
    }

    /// Adds a child named `extra`, whose heartbeat tool has the next number.
    pub fn with_child(mut self) -> Scene {
        self.servers["extra"] = child_entry(self.heartbeats, 1, 0);
        self.heartbeats += 1;
        self
    }

    pub fn has_tenants(&self) -> bool {
        self.settings.get("orgs").is_some()
    }

    pub fn write_config(&self, home: &Scratch, for_bridge: bool) -> PathBuf {
        let mut config = if for_bridge { self.settings.clone() } else { Value::Null };
        if for_bridge && self.has_tenants() {
            home.write(
                "tokens.json",
                json!({"current": "org0", "orgs": {"org0": {"token": TOKEN}}}).to_string(),
            );
        } else {
            config["mcpServers"] = self.servers.clone();
        }
        home.write("config.json", config.to_string())
    }
}

/// This program as a mock child.
fn child_entry(backend: usize, tool_count: usize, start_ms: usize) -> Value {
    let args = ["mock".into(), backend.to_string(), tool_count.to_string(), start_ms.to_string()];
    json!({"command": env::current_exe().unwrap(), "args": args})
}
