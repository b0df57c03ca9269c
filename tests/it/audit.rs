//! The audit log misses nothing, and logs of every format stay readable.

use std::fs;

use crate::prelude::*;

const LOG: &str = "logs/calls.jsonl";
const FORMAT_1: &str = include_str!("shell/format-1/audit.jsonl");
const FORMAT_2: &str = include_str!("shell/format-2/audit.jsonl");

fn config(mock: &Backend) -> Value {
    json!({"servers": {"m": mock.entry}, "auditLog": LOG, "hideTools": ["m__hidden"]})
}

/// These fields of each line.
pub fn logged(world: &World, file: &str, keys: &[&str]) -> Value {
    let fields = |line: Value| keys.iter().map(|&key| line[key].clone()).collect::<Value>();
    world.read(file).lines().map(parse).map(fields).collect()
}

/// Each tool's calls and errors, and how many lines were skipped.
fn stats(world: &World) -> (Value, Value) {
    let mut stats = parse(world.run(&["stats", "--json"]).exits(0));
    let row =
        |tool: &Value| (tool["tool"].as_str().unwrap().to_owned(), json!([tool["calls"], tool["errors"]]));
    (items(&stats["tools"]).iter().map(row).collect(), stats["skippedLines"].take())
}

#[test]
fn refused_tools_reads_and_prompts_are_logged_with_their_method() {
    let world = World::new();
    let script = json!({"tools": tools(&["act", "hidden"]), "prompts": [{"name": "brief"}],
        "resources": [{"name": "r", "uri": "r://one"}]});
    let mut client = world.serve(config(&world.child("m", script)));
    client.request("tools/call", json!({"name": "m__hidden"}));
    client.refused("call_tool", json!({"name": "m__absent"}));
    client.ok("m__act", json!({"note": "private words"}));
    client.result("resources/read", json!({"uri": "r://one"}));
    client.result("prompts/get", json!({"name": "m__brief", "arguments": {"note": "private words"}}));
    client.request("prompts/get", json!({"name": "absent"}));
    client.finish();
    let expected = json!([
        ["tools/call", "m__hidden", null, null, "refused"],
        ["tools/call", "m__absent", null, null, "refused"],
        ["tools/call", "m__act", null, null, "started"],
        ["tools/call", "m__act", null, null, "ok"],
        ["resources/read", null, "r://one", null, "started"],
        ["resources/read", null, "r://one", null, "ok"],
        ["prompts/get", null, null, "m__brief", "started"],
        ["prompts/get", null, null, "m__brief", "ok"],
        ["prompts/get", null, null, "absent", "refused"],
    ]);
    assert_eq!(logged(&world, LOG, &["method", "tool", "uri", "prompt", "outcome"]), expected);
    lacks(world.read(LOG), &["private words"]);
    world.assert_private("logs");
}

#[test]
fn a_call_is_logged_before_it_is_sent_and_counted_after_a_kill() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = world.serve(config(&mock));
    client.begin_call("m__act", json!({"do": [["silent"]]}));
    mock.awaits(1, "tools/call");
    let started = json!([["m__act", "m", "started"]]);
    assert_eq!(logged(&world, LOG, &["tool", "backend", "outcome"]), started);
    client.kill();
    assert_eq!(logged(&world, LOG, &["tool", "backend", "outcome"]), started);
    // The next run's first call must not be taken for the end of that one.
    let mut client = world.serve(config(&mock));
    client.ok("m__act", json!({}));
    client.finish();
    assert_eq!(stats(&world), (json!({"m__act": [2, 1]}), json!(0)));
}

#[test]
fn while_the_log_cannot_be_written_nothing_is_sent_and_check_fails() {
    let world = World::new();
    let mock =
        world.child("m", json!({"prompts": [{"name": "p"}], "resources": [{"name": "r", "uri": "r://r"}]}));
    fs::create_dir_all(world.path(LOG)).unwrap();
    let mut client = world.serve(config(&mock));
    has(client.refused("m__act", json!({})), &["auditLog", "not sent"]);
    has(&client.request("resources/read", json!({"uri": "r://r"}))["error"], &["auditLog"]);
    has(&client.request("prompts/get", json!({"name": "m__p"}))["error"], &["auditLog"]);
    world.run(&["call", "m__act"]).exits(1);
    let check = world.run(&["check"]);
    check.exits(1);
    has(check.both(), &["auditLog"]);
    lacks(mock.journal(), &["tools/call", "resources/read", "prompts/get"]);

    fs::remove_dir(world.path(LOG)).unwrap();
    client.ok("m__act", json!({}));
    world.run(&["check"]).exits(0);
}

#[test]
fn a_torn_line_costs_no_other() {
    let world = World::new();
    world.configure(config(&world.child("m", json!({}))));
    world.write(LOG, format!(r#"{FORMAT_1}{{"format":2,"time":"20"#));
    // A refusal has one line only, so nothing would make up for its loss.
    assert_ne!(world.run(&["call", "m__absent"]).code, 0);
    let counts = json!({"queryStock": [3, 1], "shop__count": [3, 1], "m__absent": [1, 1]});
    assert_eq!(stats(&world), (counts, json!(1)));
}

#[test]
fn a_log_of_both_formats_is_counted() {
    let world = World::new();
    world.configure(json!({"servers": {}, "auditLog": LOG}));
    world.write(LOG, [FORMAT_1, FORMAT_2, FORMAT_1].concat());
    let counts = json!({"queryStock": [6, 2], "shop__count": [10, 4], "shop__absent": [1, 1]});
    assert_eq!(stats(&world), (counts, json!(0)));
}

#[test]
fn a_line_of_a_later_format_is_skipped_whatever_its_outcome() {
    let world = World::new();
    world.configure(json!({"servers": {}, "auditLog": LOG}));
    world.write(LOG, FORMAT_2.replace(r#""format":2"#, r#""format":999"#));
    assert_eq!(stats(&world), (json!({}), json!(FORMAT_2.lines().count())));
}
