//! Organizations behind a gateway: ten of them on five routes.

mod calls;
mod chinese;
mod gateway;
mod injection;
mod listing;
mod login;
mod right_org;
mod scoped;
mod several;

use gateway::{Gateway, Generation};

use crate::prelude::*;

/// Key, id, and the last segment of the route.
const ORGS: [(&str, u64, &str); 10] = [
    ("test", 1, "mes-mcp-server"),
    ("lab", 2, "mes-mcp-server"),
    ("dev", 3, "mes-mcp-server"),
    ("tc", 7, "tc-mes-mcp-server"),
    ("tc2", 1917043659912705297, "tc-mes-mcp-server"),
    ("sz", 11, "sz-mes-mcp-server"),
    ("sz2", 12, "sz-mes-mcp-server"),
    ("erp", 21, "erp-api"),
    ("erp2", 22, "erp-api"),
    ("wms", 31, "wms"),
];

fn token(key: &str) -> String {
    format!("token-of-{key}-0123456789")
}

/// An id as a gateway gets it.
fn sent_id(id: u64) -> Value {
    if id < 1_000_000 { json!(id) } else { json!(id.to_string()) }
}

fn tenant_tool(name: &str, parameter: &str) -> Value {
    let mut tool = tool(name, &["token", "orgId", parameter]);
    tool["inputSchema"]["required"] = json!(["token", parameter]);
    tool
}

/// Every route has `queryStock`. The MES routes share `searchRidReport`, and have a `search` unlike the ERP's.
fn catalog(route: &str) -> Value {
    let mut tools = vec![tenant_tool("queryStock", "sku"), tool("login", &["password"])];
    tools.extend(match route {
        "erp-api" => vec![tenant_tool("search", "invoice"), tenant_tool("createInvoice", "amount")],
        "wms" => vec![tenant_tool("deleteBin", "bin")],
        _ => vec![tenant_tool("searchRidReport", "rid")],
    });
    tools.extend((route == "sz-mes-mcp-server").then(|| tenant_tool("search", "rid")));
    json!(tools)
}

struct Factory {
    world: World,
    gateway: Gateway,
    config: Value,
}

impl Factory {
    /// Everyone is logged in, `tc` last.
    fn new() -> Factory {
        Factory::behind(Generation::Stepping)
    }

    fn behind(generation: Generation) -> Factory {
        let gateway = Gateway::start(generation);
        let org = |(key, id, route): (&str, u64, &str)| {
            gateway.offer(route, catalog(route));
            json!({"key": key, "orgId": id, "path": format!("/mcp-servers/{route}")})
        };
        let config = json!({"orgs": ORGS.map(org), "gateway": gateway.url()});
        let factory = Factory { world: World::new(), gateway, config };
        factory.log_in("tc", &ORGS.map(|org| org.0));
        factory
    }

    fn log_in(&self, current: &str, keys: &[&str]) {
        let orgs: Value = keys.iter().map(|key| (*key, json!({"token": token(key)}))).collect();
        self.world.write("tokens.json", json!({"current": current, "orgs": orgs}).to_string());
    }

    fn org(&mut self, key: &str) -> &mut Value {
        &mut self.config["orgs"][ORGS.iter().position(|org| org.0 == key).unwrap()]
    }

    fn command(&self, more: Value) -> std::process::Command {
        self.world.configure(merged(self.config.clone(), more));
        self.world.bridge()
    }

    fn serve(&self, more: Value) -> Client {
        Client::open(&mut self.command(more))
    }
}

/// The organizations that a listed tool may be called for, sorted.
fn choices(client: &mut Client, tool: &str) -> Vec<String> {
    let keys = client.listed(tool)["inputSchema"]["properties"]["orgKey"]["enum"].take();
    sorted(items(&keys).iter().map(|key| key.as_str().unwrap()))
}
