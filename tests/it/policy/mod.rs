//! Which tools are listed, which are reachable, and under what names.

mod beneath;
mod funnel;
mod invisible;
mod model;
mod names;
mod pinned;
mod scoped;

use crate::prelude::*;

const SEARCHING: [&str; 3] = ["call_tool", "describe_tool", "search_tools"];

#[test]
fn the_mode_follows_the_number_of_reachable_tools_unless_it_is_set() {
    for (count, more, variable, flat) in [
        (40, json!({}), "", true),
        (41, json!({}), "", false),
        (41, json!({"hideTools": ["a__item040"]}), "", true),
        (41, json!({"toolMode": "flat"}), "", true),
        (41, json!({"toolMode": "sideways"}), "", false),
        (2, json!({"toolMode": "layered"}), "", false),
        (2, json!({"toolMode": "flat"}), "layered", false),
    ] {
        let world = World::new();
        let hidden = usize::from(more.get("hideTools").is_some());
        world
            .configure(merged(json!({"mcpServers": {"a": world.fixture("a", numbered_tools(count))}}), more));
        let variable = Some(("MCP_BRIDGE_TOOL_MODE", variable)).filter(|(_, value)| !value.is_empty());
        let names = Client::open(world.bridge().envs(variable)).names();
        assert_eq!(names.len(), if flat { 1 + count - hidden } else { 4 }, "{count} {variable:?}: {names:?}");
    }
}

#[test]
fn resident_settings_get_one_note_in_flat_mode() {
    let world = World::new();
    let mut client =
        world.serve(json!({"servers": {"a": world.fixture("a", tools(&["x"]))}, "resident": ["a__x"]}));
    has(&client.listed("bridge_status")["description"], &["resident", "flat"]);
    client.names();
    client.finish();
    assert_eq!(client.stderr().lines().filter(|line| line.contains("resident")).count(), 1);
}

#[test]
fn malformed_policy_makes_its_scope_unreachable() {
    for (of_server, key, value) in [
        (false, "hideTools", json!("a__x")),
        (false, "hideTools", json!(["a__x", 7])),
        (false, "directTools", json!("a__x")),
        (false, "directTool", json!(["a__x"])),
        (false, "readOnly", json!("yes")),
        (false, "toolOverrides", json!([])),
        (false, "toolOverrides", json!({"*": {"arguments": "x"}})),
        (true, "includeTools", json!("x")),
        (true, "excludeTools", json!({"x": true})),
        (true, "disabled", json!("true")),
    ] {
        let world = World::new();
        let [a, b] = ["a", "b"].map(|name| world.fixture(name, tools(&["x"])));
        let mut config = json!({"servers": {"a": a, "b": b}, "alwaysVisibleTools": ["*"]});
        *if of_server { &mut config["servers"]["a"][key] } else { &mut config[key] } = value;
        let mut client = world.serve(config);
        client.refused("a__x", json!({}));
        assert_eq!(client.call("b__x", json!({}))["isError"] != true, of_server, "{key}");
        has(&client.listed("bridge_status")["description"], &[key]);
    }
}

#[test]
fn expose_core_tools_is_the_exact_choice() {
    let world = World::new();
    let servers = json!({"a": world.fixture("a", tools(&["x"]))});
    let serve = |patterns: Value| world.serve(json!({"servers": servers, "exposeCoreTools": patterns}));
    let mut client = serve(json!(["discover_*", "call_read_tool"]));
    assert_eq!(client.names(), ["a__x", "call_read_tool", "discover_tools_by_words"]);
    assert_eq!(client.search(json!({"query": "x"})), ["a__x"], "one of its names matches");
    for core in ["call_tool", "describe_tool", "bridge_status"] {
        client.refused(core, json!({"name": "a__x"}));
    }
    client.refused("bridge_tool_request", json!({"tool": "a__x"}));
    assert_eq!(serve(json!([])).names(), ["a__x"]);
    serve(json!("call_tool")).refused("call_tool", json!({"name": "a__x"}));
}

#[test]
fn overrides_reword_add_keywords_and_force_arguments() {
    let world = World::new();
    let mut query = tool("query", &["sql", "database"]);
    query["inputSchema"]["required"] = json!(["sql", "database"]);
    let mock = world.child("db", json!({"tools": [query]}));
    let overrides = json!({"db__q*": {"description": "Ask the replica", "keywords": ["warehouse"], "arguments": {"database": "replica"}}});
    let mut client = world.serve(json!({"servers": {"db": mock.entry}, "toolOverrides": overrides}));
    for definition in [client.listed("db__query"), client.describe("db__query")] {
        assert_eq!(definition["description"], "Ask the replica");
        lacks(definition, &["database"]);
    }
    assert_eq!(client.search(json!({"query": "warehouse"})), ["db__query"]);
    client.call_raw("db__query", r#"{"database":"main","sql":"1","d\u0061tabase":"main"}"#);
    client.ok("call_tool", json!({"name": "db__query", "arguments": {"sql": "1"}}));
    for call in mock.awaits(2, "tools/call") {
        assert_eq!(call["params"]["arguments"], json!({"sql": "1", "database": "replica"}));
    }
    lacks(mock.journal(), &["\"main\""]);
}

#[test]
fn a_toolset_joins_the_list_but_never_for_a_client_whose_list_may_not_change() {
    for version in [OLDER[0], MODERN] {
        let world = World::new();
        let servers =
            json!({"git": world.fixture("git", tools(&["pr_open", "pr_merge", "pr_wipe", "log", "blame"]))});
        let config = json!({"servers": servers, "toolMode": "layered", "hideTools": ["*wipe"], "toolsets": {"review": ["git__pr_*"]}});
        let mut client = world.serve_as(version, config);
        let core = [&SEARCHING[..], &["bridge_status", "load_toolset"]].concat();
        assert_eq!(client.names(), sorted(&core));
        has(client.refused("load_toolset", json!({"name": "reviw"})), &["review"]);
        let loaded = client.ok("load_toolset", json!({"name": "review"}))
            + &client.ok("load_toolset", json!({"tools": ["git__log"]}))
            + &client.ok("discover_tools_by_words", json!({"words": "blame", "enable": true}));
        let wanted = ["git__pr_open", "git__pr_merge", "git__log", "git__blame"];
        has(&loaded, &wanted);
        lacks(&loaded, &["wipe"]);
        if version == MODERN {
            assert_eq!(loaded.matches("inputSchema").count(), 4);
            assert_eq!((client.names(), client.heard(TOOLS_CHANGED)), (sorted(&core), 0));
        } else {
            client.hears(TOOLS_CHANGED);
            assert_eq!(client.names(), sorted([&core[..], &wanted].concat()));
            client.inbox.clear();
            client.ok("load_toolset", json!({"name": "review"}));
            assert_eq!(client.heard(TOOLS_CHANGED), 0, "the list is as it was");
        }
    }
}
