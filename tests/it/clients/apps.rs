//! MCP Apps of several servers behind one bridge.

use super::*;

const UI: &str = "io.modelcontextprotocol/ui";

/// A server whose app is at `uri`, which it does not list. Only apps may call `refresh` and `NAME_only`.
fn app_server(world: &World, name: &str, uri: &str) -> Backend {
    let for_apps = |name: &str| marked(name, json!({"ui": {"visibility": ["app"]}}));
    let show = marked("show", json!({"ui": {"resourceUri": uri}, "ui/resourceUri": uri}));
    world.child(name, json!({"tools": [show, for_apps("refresh"), for_apps(&format!("{name}_only"))]}))
}

fn host(world: &World, config: Value) -> Client {
    world.configure(merged(config, json!({"toolMode": "layered"})));
    let mut client = Client::spawn(&mut world.bridge());
    client.initialize(OLDER[0], json!({"extensions": {UI: {"mimeTypes": ["text/html;profile=mcp-app"]}}}));
    // A search waits for every backend.
    client.search(json!({"query": "show"}));
    client
}

#[test]
fn each_tool_leads_to_its_own_servers_page_even_if_unlisted_or_shared() {
    let world = World::new();
    let apps = [("a", "ui://app/main"), ("b", "ui://app/main"), ("c", "ui://app/other")];
    let mocks = apps.map(|(name, uri)| app_server(&world, name, uri));
    let servers = json!({"a": mocks[0].entry, "b": mocks[1].entry, "c": mocks[2].entry});
    let mut client = host(&world, json!({"servers": servers}));
    for ((name, own_uri), mock) in apps.into_iter().zip(&mocks) {
        has(&mock.received("initialize")[0], &[UI]);
        let meta = client.listed(&format!("{name}__show"))["_meta"].take();
        let uri = meta["ui"]["resourceUri"].as_str().unwrap();
        assert!(uri.starts_with("ui://") && meta["ui/resourceUri"] == uri, "{meta}");
        assert_eq!(uri == own_uri, name == "c");
        let page = client.result("resources/read", json!({"uri": uri}));
        assert_eq!(page["contents"], json!([{"uri": uri, "text": name}]));
        assert_eq!(mock.received("resources/read")[0]["params"]["uri"], own_uri);
    }
    has(&client.request("resources/read", json!({"uri": "ui://app/main"}))["error"], &["No single server"]);
}

#[test]
fn an_app_calls_by_a_bare_name_unless_that_is_ambiguous_or_hidden() {
    let world = World::new();
    let [a, b] = ["a", "b"].map(|name| app_server(&world, name, &format!("ui://{name}")));
    let mut client =
        host(&world, json!({"servers": {"a": a.entry, "b": b.entry}, "hideTools": ["b__b_only"]}));
    has(client.request("tools/call", json!({"name": "refresh"})), &["a__refresh", "b__refresh"]);
    client.request("tools/call", json!({"name": "b_only"}));
    for name in ["a_only", "a__a_only"] {
        client.refused("call_tool", json!({"name": name}));
    }
    lacks(a.journal() + &b.journal(), &["tools/call"]);
    lacks(client.search(json!({"query": "refresh only"})).join(" "), &["refresh", "only"]);

    assert_eq!(client.listed("a_only")["_meta"]["ui"]["visibility"], json!(["app"]));
    assert_eq!(client.ok_json("a_only", json!({}))["server"], "a");
}

#[test]
fn a_client_without_apps_is_not_shown_their_tools() {
    let world = World::new();
    let mut client = world.serve(json!({"servers": {"a": app_server(&world, "a", "ui://a").entry}}));
    assert_eq!(client.names(), ["a__show", "bridge_status"]);
}
