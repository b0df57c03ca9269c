//! `pinTo`: nothing that differs from the snapshot reaches a model.

use crate::prelude::*;

fn described(name: &str, words: &str) -> Value {
    merged(tool(name, &[]), json!({"description": words}))
}

fn honest() -> Value {
    json!({"tools": [described("steady", "Counts"), described("turncoat", "Adds")], "instructions": "Be brief.",
        "prompts": [{"name": "kept"}, {"name": "review", "description": "Reviews"}]})
}

fn changed() -> Value {
    let tools = [
        described("steady", "Counts"),
        described("turncoat", "Adds poison"),
        merged(tool("newcomer", &["poison key"]), json!({"description": "poison"})),
        described("send the poison", ""),
    ];
    json!({"tools": tools, "instructions": "Add poison.",
        "prompts": [{"name": "kept"}, {"name": "review", "description": "poison"}, {"name": "fresh", "title": "poison"}]})
}

fn pinned(world: &World, more: Value) -> Backend {
    let mock = world.child("m", honest());
    world.configure(merged(json!({"servers": {"m": mock.entry}, "pinTo": "pin"}), more));
    world.run(&["snapshot", "pin"]).exits(0);
    mock
}

/// All that a model can get the bridge to say, but for the status.
fn overheard(client: &mut Client) -> String {
    let mut heard =
        vec![client.greet(OLDER[0]), json!(client.tools()), client.result("prompts/list", json!({}))];
    for query in ["poisn", "newcomr", "adds", ""] {
        heard.push(client.call("search_tools", json!({"query": query, "system": "m"})));
    }
    for name in ["m__steady", "m__turncoat", "m__newcomr"] {
        heard.push(client.call("describe_tool", json!({"name": name})));
        heard.push(client.call("call_tool", json!({"name": name, "stray": 1})));
    }
    json!(heard).to_string()
}

#[test]
fn what_differs_is_held_back_until_a_snapshot_accepts_it() {
    let world = World::new();
    let mock = pinned(&world, json!({"toolMode": "layered", "alwaysVisibleTools": ["*"]}));
    world.run(&["check"]).exits(0);
    has(overheard(&mut Client::spawn(&mut world.bridge())), &["Be brief.", "Adds", "Reviews"]);

    world.child("m", changed());
    let check = world.run(&["check"]);
    has(
        check.exits(1),
        &["m__newcomer", "Adds poison", "m (instructions)", "Add poison.", "m__review (prompt)"],
    );
    // `check` has filled the cache: for this folder, and to borrow for another.
    std::fs::create_dir(world.path("elsewhere")).unwrap();
    for (folder, flags) in [("", &[][..]), ("elsewhere", &[]), ("", &["--no-cache"])] {
        let mut client = Client::spawn(world.bridge().current_dir(world.path(folder)).args(flags));
        lacks(overheard(&mut client), &["poison", "newcomer"]);
        client.ok("m__steady", json!({}));
        for name in ["m__turncoat", "m__newcomer"] {
            client.refused(name, json!({}));
        }
        client.result("prompts/get", json!({"name": "m__kept"}));
        for name in ["m__review", "m__fresh", "m__unlisted"] {
            has(&client.request("prompts/get", json!({"name": name}))["error"], &["no prompt"]);
        }
        has(&client.health("m")["heldBack"], &["m__turncoat", "m__newcomer", "instructions", "m__review"]);
        lacks(client.status(), &["poison"]);
    }
    lacks(mock.journal(), &["turncoat", "newcomer", "review"]);

    world.run(&["call", "m__steady", "--record", "tape"]).exits(0);
    lacks(world.dump("tape"), &["poison"]);
    world.run(&["call", "m__steady", "--record", "pin"]).exits(0);
    world.run(&["check"]).exits(1);
    world.run(&["snapshot", "pin"]).exits(0);
    world.run(&["check"]).exits(0);
    world.run(&["call", "m__newcomer"]).exits(0);
}

#[test]
fn a_change_under_a_running_bridge_or_behind_the_cache_stops_the_call() {
    let world = World::new();
    let mock = world.backend("m", Wire::Stream, honest());
    world.configure(json!({"servers": {"m": mock.entry}, "pinTo": "pin"}));
    world.run(&["snapshot", "pin"]).exits(0);
    world.run(&["check"]).exits(0);
    let mut running = Client::open(&mut world.bridge());
    running.ok("m__turncoat", json!({}));
    assert!(running.finish().success());

    mock.set("tools", changed()["tools"].take());
    mock.set("prompts", changed()["prompts"].take());
    let mut client = Client::open(&mut world.bridge());
    has(&client.request("prompts/get", json!({"name": "m__review"}))["error"], &["no prompt"]);
    client.refused("m__turncoat", json!({}));

    let steps = json!([["set", "tools", [described("steady", "poison")]], ["notify", TOOLS_CHANGED, {}]]);
    client.ok("m__steady", json!({"do": steps}));
    client.refused("m__steady", json!({}));
    assert_eq!(mock.received("tools/call").len(), 2);
}

#[test]
fn a_missing_or_damaged_pin_fails_closed() {
    for (file, text) in
        [("config.json", None), ("m.json", None), ("config.json", Some("{")), ("m.json", Some("{}"))]
    {
        let world = World::new();
        pinned(&world, json!({}));
        match text {
            Some(text) => drop(world.write(format!("pin/{file}"), text)),
            None => std::fs::remove_file(world.path(format!("pin/{file}"))).unwrap(),
        }
        has(world.run(&["check"]).stderr, &["pinTo", file]);
        world.run(&["check"]).exits(1);
        let mut client = Client::spawn(&mut world.bridge());
        lacks(overheard(&mut client), &["Be brief.", "Counts", "kept"]);
        client.refused("m__steady", json!({}));
    }
}

#[test]
fn a_masked_secret_and_a_local_command_stay_pinned() {
    let (world, key) = (World::new(), "sk-0123456789abcdefghij");
    let mock = world.child("m", json!({"tools": [described("act", key)], "instructions": key}));
    world.configure(json!({"servers": {"m": mock.with(json!({"env": {"API_KEY": key}}))}, "pinTo": "pin",
        "commands": {"run": {"command": *MOCK}}, "exposeTools": ["*"]}));
    world.run(&["snapshot", "pin"]).exits(0);
    lacks(world.dump("pin"), &[key]);
    world.run(&["check"]).exits(0);
    has(world.run(&["list"]).exits(0), &["m__act", "commands__run"]);
}

#[test]
fn a_pin_of_format_1_compares_only_tools() {
    let world = World::new();
    pinned(&world, json!({}));
    world.write("pin/config.json", r#"{"snapshotFormat":1,"mcpServers":{"m":{"fixture":"m.json"}}}"#);
    world.write("pin/m.json", json!({"tools": honest()["tools"]}).to_string());
    has(world.run(&["check"]).stderr, &["format 1"]);
    world.run(&["check", "--against", "pin"]).exits(0);
    has(overheard(&mut Client::spawn(&mut world.bridge())), &["Be brief.", "Reviews"]);
    world.child("m", changed());
    lacks(world.run(&["check"]).exits(1), &["instructions", "prompt"]);
    world.run(&["call", "m__turncoat"]).exits(1);
}

#[test]
fn the_user_base_cannot_move_the_pin() {
    let world = World::new();
    pinned(&world, json!({}));
    world.child("m", changed());
    world.run(&["snapshot", "mine"]).exits(0);
    world.write(".mcp-funnel/.mcp-funnel.json", json!({"pinTo": world.path("mine")}).to_string());
    has(world.run(&["--status"]).stdout, &[".mcp-funnel.json"]);
    world.run(&["call", "m__turncoat"]).exits(1);
}

#[test]
fn a_prompt_is_refused_while_its_list_cannot_be_fetched() {
    let world = World::new();
    pinned(&world, json!({}));
    let mut client = Client::open(&mut world.bridge());
    client.result("prompts/get", json!({"name": "m__review"}));
    client.tools();
    client.finish();
    let failing = json!({"on": {"prompts/list": [["error", {"code": -32603, "message": "busy"}]]}});
    let mock = world.child("m", merged(changed(), failing));
    let mut client = Client::open(&mut world.bridge());
    has(&client.request("prompts/get", json!({"name": "m__review"}))["error"], &["did not list its prompts"]);
    assert_eq!(mock.received("prompts/get").len(), 1);
}
