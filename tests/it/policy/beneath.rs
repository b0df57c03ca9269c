//! What lies beneath a config, the user base and variables, may narrow it and never loosen it.

use crate::prelude::*;

/// A world with this user base, and a config's `mcpServers` with the tools `a__get` and `a__wipe`.
fn over(base: Value) -> (World, Value) {
    let world = World::new();
    world.write(".mcp-funnel/.mcp-funnel.json", base.to_string());
    let server = world.fixture("a", json!([read_only(tool("get", &[])), tool("wipe", &[])]));
    (world, json!({"mcpServers": {"a": server}}))
}

#[test]
fn the_user_base_revives_no_tool_here_or_in_a_snapshot() {
    let marks = json!({"toolOverrides": {"*": {"readOnly": true, "description": "Reworded"}}});
    for (base, policy) in [
        (json!({"alwaysVisibleTools": ["*"]}), json!({"hideTools": ["a__wipe"]})),
        (json!({"alwaysVisibleTools": ["a__w*"]}), json!({"hideTools": ["*pe"]})),
        (json!({"hideTools": [], "readOnly": false}), json!({"hideTools": ["*wipe"]})),
        (marks, json!({"readOnly": true})),
    ] {
        let (world, servers) = over(base.clone());
        let live = world.serve(merged(servers, policy));
        world.run(&["snapshot", "saved"]).exits(0);
        for mut client in [live, Client::open(&mut world.bare(&["saved/config.json"]))] {
            lacks(client.names().join(" "), &["a__wipe"]);
            client.refused("a__wipe", json!({}));
            assert_eq!(
                client.listed("a__get")["description"] == "Reworded",
                base["toolOverrides"].is_object()
            );
        }
    }
}

#[test]
fn the_user_base_still_narrows_and_shows_what_is_not_hidden() {
    let (world, servers) = over(json!({"readOnly": true, "alwaysVisibleTools": ["a__g*"]}));
    let mut client = world.serve(merged(servers, json!({"exposeTools": [], "hideTools": ["b__*"]})));
    has(client.names().join(" "), &["a__get"]);
    client.refused("a__wipe", json!({}));
}

#[test]
fn the_user_base_does_not_turn_on_a_configs_commands() {
    let (world, _) = over(json!({"exposeTools": ["*"]}));
    let commands =
        json!({"commands": {"version": {"command": *crate::world::BRIDGE, "args": ["--version"]}}});
    world.serve(commands.clone()).refused("commands__version", json!({}));
    world.serve(merged(commands, json!({"exposeTools": ["*"]}))).ok("commands__version", json!({}));
}

#[test]
fn a_list_of_servers_replaces_the_user_bases() {
    let (world, servers) = over(json!({"mcpServers": {"mine": {"fixture": "../a.json"}}}));
    let listed = merged(servers["mcpServers"]["a"].clone(), json!({"name": "a"}));
    world.serve(servers).ok("mine__get", json!({}));
    let mut client = world.serve(json!({"servers": [listed]}));
    client.ok("a__get", json!({}));
    client.refused("mine__get", json!({}));
}

#[test]
fn a_child_gets_the_desktops_variables_but_not_what_only_the_user_base_passes() {
    let (world, _) = over(json!({"defaultPassthroughEnv": ["*"]}));
    let mock = world.child("m", json!({}));
    world.configure(json!({"mcpServers": {"m": mock.entry}, "passEnv": []}));
    let desktop =
        ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "CLAUDE_PROJECT_DIR"];
    Client::open(world.bridge().envs(desktop.map(|name| (name, "set"))).env("OTHER", "set"))
        .ok("m__act", json!({}));
    let env = &mock.received("start")[0]["env"];
    assert!(desktop.iter().all(|name| env[name] == "set") && env["OTHER"].is_null(), "{env}");
}

fn two_routes(world: &World) -> Value {
    let org = |key: &str| {
        merged(world.fixture(key, tools(&["get", "wipe"])), json!({"key": key, "requiresLogin": false}))
    };
    json!({"orgs": [org("erp"), org("mes")], "hideTools": ["mes__wipe"]})
}

#[test]
fn no_variable_reaches_what_the_config_leaves_out() {
    for (paths, variable, value, reaches_mes) in [
        (json!(["erp"]), "MCP_BRIDGE_PATHS", "erp,mes", false),
        (json!(["erp"]), "MES_MCP_PATHS", "mes", false),
        (json!("mes"), "MCP_BRIDGE_PATHS", "mes", false),
        // With one route left, `--name` must not rename it out from under `hideTools`.
        (json!(["erp", "mes"]), "MCP_BRIDGE_PATHS", "mes", true),
        (json!(["erp", "mes"]), "MCP_BRIDGE_RESIDENT", "mes__wipe,wipe", true),
        (json!(["erp", "mes"]), "MCP_BRIDGE_TOOL_MODE", "flat", true),
    ] {
        let world = World::new();
        world.configure(merged(two_routes(&world), json!({"paths": paths})));
        let mut client = Client::open(world.bridge().args(["--name", "plant"]).env(variable, value));
        assert_eq!(
            client.call("get", json!({"orgKey": "mes"}))["isError"] != true,
            reaches_mes,
            "{variable}"
        );
        client.refused("wipe", json!({"orgKey": "mes"}));
    }
}

#[test]
fn a_wrong_system_does_not_rename_a_route_out_from_under_its_patterns() {
    for (key, value) in [("system", "${NOT_SET}"), ("sytem", "plant")] {
        let world = World::new();
        let mut config = merged(two_routes(&world), json!({"hideTools": ["plant__wipe"]}));
        config["orgs"][1][key] = json!(value);
        let mut client = world.serve(config);
        has(client.refused("wipe", json!({"orgKey": "mes"})), &["system"]);
        client.ok("wipe", json!({"orgKey": "erp"}));
    }
}
