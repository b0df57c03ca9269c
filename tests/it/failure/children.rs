//! Child processes: their environment, their noise and their deaths.

use crate::prelude::*;

#[test]
fn a_death_fails_pending_calls_with_the_cause_and_the_next_use_restarts() {
    let world = World::new();
    let (mock, other) = (world.child("frail", json!({})), world.child("other", json!({})));
    let mut client = world.serve(json!({"servers": {"frail": mock.entry, "other": other.entry}}));
    let pending = client.begin_call("frail__act", json!({"do": [["silent"]]}));
    mock.awaits(1, "tools/call");
    let fatal = client.refused("frail__act", json!({"do": [["stderr", "out of widgets"], ["exit", 42]]}));
    for error in [fatal, text(&client.reply(pending)["result"])] {
        has(error, &["frail", "42", "out of widgets", "unknown"]);
    }
    client.ok("other__act", json!({}));
    assert_eq!(mock.received("start").len(), 1, "nothing has used it since");
    client.recovers("frail__act");
    assert_eq!(mock.received("tools/call").len(), 3, "no call was sent again");
    assert_eq!(client.health("frail")["restarts"], 1);
}

#[test]
fn a_child_that_cannot_start_is_not_started_for_every_call() {
    let world = World::new();
    let mock = world.child("m", json!({"on": {"start": [["stderr", "no licence"], ["exit", 1]]}}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    for _ in 0..40 {
        has(client.refused("m__act", json!({})), &["no licence"]);
    }
    assert!(mock.received("start").len() < 12);
}

#[test]
fn a_child_that_never_answers_times_out_by_name() {
    let world = World::new();
    let mock =
        world.child("mute", json!({"on": {"initialize": [["silent"]], "server/discover": [["silent"]]}}));
    let mut client = world.serve(json!({"servers": {"mute": mock.with(json!({"listTimeoutMs": 100}))}}));
    has(client.refused("mute__act", json!({})), &["mute", "listTimeoutMs"]);
}

#[test]
fn noise_is_logged_and_work_goes_on() {
    let world = World::new();
    let noise = json!([
        ["line", "Server v1 ready!"],
        ["line", r#"{"level":"info","msg":"listening","id":1}"#],
        ["line", r#"{"jsonrpc":"2.0","id":987654,"result":{}}"#],
        ["bytes", [0xd6, 0xd0, 0xce, 0xc4, 13, 10]],
        ["repeat", 256, ["stderr", "e".repeat(1024)]],
        ["stderr", "\u{1b}[2Jlast words"],
    ]);
    let mock = world.child("m", json!({"on": {"start": noise, "tools/call": noise}}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    assert_eq!(client.ok_json("m__act", json!({}))["tool"], "act");
    assert!(client.finish().success());
    assert_eq!(client.inbox, [] as [Value; 0]);
    has(client.stderr(), &["Server v1 ready!", "listening", "\n[m] eeee", "last words"]);
    lacks(client.stderr(), &["\u{1b}"]);
}

#[test]
fn a_reply_that_breaks_the_protocol_costs_only_its_request() {
    let world = World::new();
    let (odd, listless) = (
        world.child("odd", json!({})),
        world.child("listless", json!({"on": {"tools/list": [["result", r#"{"tools":7}"#]]}})),
    );
    let mut client = world.serve(json!({"servers": {"odd": odd.entry, "listless": listless.entry}}));
    for step in [json!(["result", "null"]), json!(["result", "[1]"]), json!(["error", "just text"])] {
        has(client.refused("odd__act", json!({"do": [step]})), &["odd"]);
    }
    client.ok("odd__act", json!({}));
    has(client.last_error("listless"), &["tools"]);
}

#[test]
fn a_child_that_stops_reading_freezes_nothing() {
    let world = World::new();
    let [deaf, other] = ["deaf", "other"].map(|name| world.child(name, json!({})));
    let mut client = world
        .serve(json!({"servers": {"deaf": deaf.with(json!({"callTimeoutMs": 500})), "other": other.entry}}));
    let first = client.begin_call("deaf__act", json!({"do": [["deaf"]]}));
    deaf.awaits(1, "tools/call");
    let large = client.begin_call("deaf__act", json!({"blob": "x".repeat(1 << 20)}));
    client.ok("other__act", json!({}));
    for id in [first, large] {
        assert_eq!(client.reply(id)["result"]["isError"], true);
    }
    assert!(client.finish().success());
}

#[test]
fn a_child_gets_the_base_environment_and_only_what_is_meant_for_it() {
    let world = World::new();
    let [a, b] = ["a", "b"].map(|name| world.child(name, json!({})));
    world.write("工作/a.env", "FROM_FILE=file\nBOTH=file\n");
    let own = json!({"env": {"BOTH": "env", "A_KEY": "${OUTER_KEY}", "PORT": "${NOT_SET:-80}"}, "envFile": "工作/a.env",
        "passEnv": ["AWS_*"], "cwd": "工作"});
    world.configure(json!({"servers": {"a": a.with(own), "b": b.entry}}));
    let outer =
        [("OUTER_KEY", "outer-secret"), ("AWS_REGION", "north"), ("LANG", "C"), ("NO_PROXY", "corp.example")];
    Client::open(world.bridge().envs(outer)).names();
    let [a, b] = [a, b].map(|mock| mock.awaits(1, "start").remove(0));
    let values = |start: &Value, names: &[&str]| {
        names.iter().map(|name| start["env"][name].clone()).collect::<Value>()
    };
    let names = ["FROM_FILE", "BOTH", "A_KEY", "PORT", "AWS_REGION", "OUTER_KEY", "LANG", "NO_PROXY"];
    assert_eq!(
        values(&a, &names),
        json!(["file", "env", "outer-secret", "80", "north", null, "C", "corp.example"])
    );
    assert_eq!(values(&b, &names), json!([null, null, null, null, null, null, "C", "corp.example"]));
    assert!(b["env"]["PATH"].is_string() && b["env"]["HOME"].is_string());
    assert!(a["cwd"].as_str().unwrap().ends_with("工作"));
}

#[test]
fn an_absolute_commands_folder_joins_its_path_and_a_miss_says_where_it_looked() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    world.configure(json!({"servers": {"m": mock.entry, "lost": {"command": "npx"}}}));
    let mut client = Client::open(world.bridge().env("PATH", world.path("empty-folder")));
    has(client.last_error("lost"), &["npx", "empty-folder"]);
    let path = mock.awaits(1, "start")[0]["env"]["PATH"].take();
    assert!(std::env::split_paths(path.as_str().unwrap()).any(|folder| Some(&*folder) == MOCK.parent()));
}

#[test]
fn an_entry_that_would_start_the_bridge_again_is_skipped() {
    let world = World::new();
    let itself = json!({"command": *crate::world::BRIDGE, "args": ["--config", world.path("config.json")]});
    let servers = json!({"itself": itself, "a": world.fixture("a", tools(&["x"]))});
    assert_eq!(world.serve(json!({"mcpServers": servers})).names(), ["a__x", "bridge_status"]);
}

#[test]
fn logs_have_levels_and_a_json_form() {
    let world = World::new();
    let mock = world.child("m", json!({"on": {"tools/call": [["stderr", "said \"hi\""]]}}));
    let log = |more: Value, variable: Option<&str>| {
        world.configure(merged(json!({"servers": {"m": mock.entry}, "toolsTtlMs": "wrong"}), more));
        let mut client = Client::open(world.bridge().envs(variable.map(|level| ("MCP_BRIDGE_LOG", level))));
        client.ok("m__act", json!({}));
        client.finish();
        client.stderr()
    };
    has(log(json!({}), None), &["[m] said \"hi\"\n", "toolsTtlMs"]);
    assert_eq!(log(json!({"logLevel": "debug"}), Some("error")), "");
    let records: Vec<_> =
        log(json!({"logFormat": "json", "logLevel": "debug"}), None).lines().map(parse).collect();
    assert!(records.iter().all(|record| record["time"].is_string()));
    assert!(records.iter().any(|record| record["backend"] == "m" && record["message"] == "said \"hi\""));
    has(column(&records, "level").join(" "), &["warn", "info", "debug"]);
}
