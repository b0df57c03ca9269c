//! A random config, built without reading one.

use std::time::Duration;

use super::tools::Tools;
use crate::config::{
    Connection, Endpoint, Http, HttpFlavor, JsonFile, Language, Org, Policy, Process, Program, Route, Scope,
    Server, Settings, Tenancy, ToolMode,
};
use crate::ids::{Id, RouteId};
use crate::pin::{Definitions, Kind, Pin};
use crate::random::Random;

/// Each behaves as its name says.
pub const SERVERS: [&str; 4] = ["new-child", "new-http", "old-child", "old-http"];
pub const ROUTES: [&str; 2] = ["mes", "wms"];
/// Each organization's key, route, and connection on that route. Its id is its place here.
pub const ORGS: [(&str, usize, usize); 4] = [("a", 0, 0), ("b", 0, 0), ("c", 0, 1), ("d", 1, 0)];

pub fn token(org: usize) -> String {
    format!("token-of-organization-{org}")
}

pub fn token_file(default: usize) -> String {
    let tokens: Vec<_> =
        (0..ORGS.len()).map(|org| format!(r#""{}":"{}""#, ORGS[org].0, token(org))).collect();
    format!(r#"{{"current":"{}","tokens":{{{}}}}}"#, ORGS[default].0, tokens.join(","))
}

pub fn gateway_headers(route: usize, connection: usize) -> Vec<(String, String)> {
    vec![("X-Door".into(), format!("{route}-{connection}"))]
}

/// Few backends, so that what happens in one short schedule happens to the same one.
pub fn random(random: &mut Random) -> Settings {
    let tenancy = random.one_in(5).then(tenancy);
    let count = usize::from(tenancy.is_none()) + usize::from(random.one_in(6));
    let mut names: Vec<_> = (0..count).map(|_| *random.pick(&SERVERS)).collect();
    names.sort_unstable();
    names.dedup();
    Settings {
        files: Vec::new(),
        unusable: None,
        warnings: Vec::new(),
        as_written: Vec::new(),
        servers: names.into_iter().map(|name| server(name, random)).collect(),
        tenancy,
        policy: if random.one_in(4) { pinned() } else { Policy::default() },
        funnel: false,
        tool_mode: ToolMode::Layered,
        resident_count: None,
        resident: None,
        toolsets: Vec::new(),
        max_name_length: 64,
        tools_ttl: Duration::from_secs(*random.pick(&[1, 300])),
        fetch_concurrency: 8,
        startup_wait: Duration::from_secs(2),
        cache_dir: random.one_in(2).then(|| "cache".into()),
        log_level: Default::default(),
        log_format: Default::default(),
        audit_log: random.one_in(2).then(|| Ok("audit".into())),
        max_message_bytes: 1 << 20,
        max_result_chars: None,
        ignored_arguments: Vec::new(),
    }
}

/// Every backend is pinned to the tools that it starts with, and all that are reachable are listed.
fn pinned() -> Policy {
    let tools = Tools::new();
    let saved = tools.0.keys().map(|name| name.to_string()).zip(tools.definitions());
    let definitions = Definitions::from([(Kind::Tool, saved.collect())]);
    let backends = SERVERS.into_iter().chain(ROUTES).map(|name| (name.into(), definitions.clone()));
    let pin = Pin { backends: backends.collect(), problem: None };
    Policy { pin: Some(pin), always_visible: vec!["*".into()], ..Policy::default() }
}

fn server(name: &str, random: &mut Random) -> Server {
    let connection = if name.ends_with("child") {
        let program = Program {
            command: name.into(),
            args: Vec::new(),
            env: Vec::new(),
            cwd: None,
            bridge_variables: Default::default(),
        };
        let idle_timeout = random.one_in(2).then_some(Duration::from_secs(1));
        connection(Endpoint::Process(Process { program, eager: false, idle_timeout }))
    } else {
        http(name, Vec::new())
    };
    Server { name: name.into(), description: None, scope: Scope::default(), connection }
}

fn connection(endpoint: Endpoint) -> Connection {
    Connection { endpoint, list_timeout: Duration::from_secs(3), call_timeout: Duration::from_secs(5) }
}

fn http(name: &str, headers: Vec<(String, String)>) -> Connection {
    connection(Endpoint::Http(Http {
        flavor: Some(HttpFlavor::Streamable),
        headers,
        ..Http::plain(format!("http://{name}.test/"))
    }))
}

fn tenancy() -> Tenancy {
    let route = |route: usize, connections: usize| Route {
        system: ROUTES[route].into(),
        connections: (0..connections)
            .map(|place| http(ROUTES[route], gateway_headers(route, place)))
            .collect(),
        shared: connections > 1,
    };
    let orgs = ORGS.iter().enumerate().map(|(id, &(key, route, connection))| Org {
        key: key.into(),
        name: None,
        id: Some(id.to_string()),
        requires_login: true,
        scope: Scope::default(),
        route: RouteId::new(route),
        connection,
    });
    Tenancy {
        home: "home".into(),
        gateway: None,
        routes: [route(0, 2), route(1, 1)].into_iter().collect(),
        orgs: orgs.collect(),
        unavailable: Vec::new(),
        sole_org: false,
        has_malformed_org: false,
        token_file: JsonFile::Path("tokens".into()),
        token_pointer: "/tokens/{key}".into(),
        current_org_pointer: "/current".into(),
        language: Language::English,
        system_name: "system".into(),
        tenant_label: "organization".into(),
        credential_field: "token".into(),
        tenant_id_field: "orgId".into(),
        hidden_args: Vec::new(),
        code_field: "code".into(),
        invalid_codes: Vec::new(),
        invalid_code_reasons: Vec::new(),
        login_command: "login".into(),
    }
}
