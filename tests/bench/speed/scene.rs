//! The backends of a workload, and the config that names them.

use std::env;
use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::mock::Gateway;
use crate::support::client::{Client, eventually};
use crate::support::scratch::Scratch;
use crate::{install, tools};

pub const TOKEN: &str = "eyJhbGciOiJIUzI1NiJ9.c2l0ZTA.5mXk2Qw9";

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
    pub json_bytes: usize,
    /// Each with the names of the tools that answer it.
    pub queries: Vec<(String, Vec<String>)>,
    nginx: Option<Nginx>,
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

    pub fn children(count: usize, tools_each: usize, start_ms: usize, resources: usize) -> Scene {
        let child = |n| (format!("site{n}"), child_entry([n, tools_each, start_ms, resources]));
        Scene { servers: (0..count).map(child).collect(), ..Scene::generated(count, tools_each) }
    }

    pub fn child() -> Scene {
        Scene::children(1, 20, 0, 0)
    }

    pub fn http(routes: usize, tools_each: usize, kind: Http) -> Scene {
        let (distinct, delay_ms, tenant) = match kind {
            Http::Json | Http::Sse => (routes, 0, false),
            Http::Routes(delay_ms) => (routes, delay_ms, true),
            Http::TwinRoutes(delay_ms) => (1, delay_ms, true),
        };
        let lists: Vec<_> = (0..routes).map(|n| tools::list(n % distinct, tools_each, tenant)).collect();
        let json_bytes = lists.iter().map(String::len).sum();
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
                scene.tool_count += copies * list["tools"].as_array().unwrap().len();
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

    /// Three real servers from npm. `None` without npm.
    pub fn npm() -> Option<Scene> {
        let programs = install::npm_servers()?;
        let server = |name: &str, args: &[&str]| json!({"command": programs.join(format!("mcp-server-{name}")), "args": args});
        let (everything, memory) = (server("everything", &["stdio"]), server("memory", &[]));
        let servers = json!({"everything": everything, "filesystem": server("filesystem", &["${HOME}"]), "memory": memory});
        Some(Scene { servers, ..Scene::default() })
    }

    pub fn with(mut self, key: &str, value: Value) -> Scene {
        self.settings[key] = value;
        self
    }

    /// Adds a child named `extra`, whose heartbeat tool has the next number.
    pub fn with_child(mut self) -> Scene {
        self.servers["extra"] = child_entry([self.heartbeats, 1, 0, 0]);
        self.heartbeats += 1;
        self
    }

    /// Puts nginx with TLS in front of the gateway. `None` without nginx and openssl.
    pub fn behind_tls(mut self) -> Option<Scene> {
        let plain = self.gateway.as_ref()?.server.url("");
        let nginx = Nginx::start(plain.trim_start_matches("http://"))?;
        let servers = self.servers.to_string().replace(&plain, &format!("https://{}", nginx.address));
        self.servers = serde_json::from_str(&servers).unwrap();
        let certificate = json!(nginx.folder.path("cert.pem"));
        self.nginx = Some(nginx);
        Some(self.with("caFile", certificate))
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

/// This program as a mock child, with the numbers that `mock::child` takes.
fn child_entry(numbers: [usize; 4]) -> Value {
    let args: Vec<_> = ["mock".into()].into_iter().chain(numbers.map(|number| number.to_string())).collect();
    json!({"command": env::current_exe().unwrap(), "args": args})
}

struct Nginx {
    address: String,
    /// Kills it when dropped.
    _process: Client,
    folder: Scratch,
}

impl Nginx {
    fn start(upstream: &str) -> Option<Nginx> {
        let (nginx, openssl, folder) = (install::find("nginx")?, install::find("openssl")?, Scratch::new());
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
            -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
        install::run(folder.command(openssl).args(request.split(' ')));
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;"));
        let config = format!(
            "daemon off; master_process off; pid pid; error_log stderr; events {{}}
            http {{ access_log off; {} upstream mock {{ server {upstream}; keepalive 32; }}
              server {{ listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                location / {{ proxy_pass http://mock; proxy_http_version 1.1; proxy_set_header Connection '';
                  proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 8 64k; }} }} }}",
            temporary.concat()
        );
        let (config, prefix) = (folder.write("nginx.conf", config), folder.path(""));
        let args = [Path::new("-p"), &prefix, Path::new("-c"), &config];
        let process = Client::spawn(folder.command(nginx).args(["-e", "stderr"]).args(args));
        eventually("nginx", || TcpStream::connect(&address).ok());
        Some(Nginx { address, _process: process, folder })
    }
}
