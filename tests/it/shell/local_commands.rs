//! Local programs as `commands__` tools.

use crate::prelude::*;

fn commands() -> Value {
    let schema = json!({"type": "object", "properties": {"word": {"type": "string"}, "count": {"type": "integer"}}, "required": ["word", "count"]});
    json!({
        "show": {"command": *MOCK, "args": ["--print", "{word}", "--count={count}"], "description": "Shows words", "inputSchema": schema},
        "fail": {"command": *MOCK, "args": ["--cat", "no-such-file"]},
    })
}

#[test]
fn a_command_is_reachable_only_through_expose_tools() {
    let world = World::new();
    for (more, reachable) in [
        (json!({}), false),
        (json!({"alwaysVisibleTools": ["*"]}), false),
        (json!({"exposeTools": ["commands__fail"]}), false),
        (json!({"exposeTools": ["commands__*"], "hideTools": ["*show"], "alwaysVisibleTools": ["*"]}), false),
        (json!({"exposeTools": ["commands__*"]}), true),
    ] {
        let mut client = world.serve(merged(json!({"commands": commands()}), more.clone()));
        let result = client
            .call("call_tool", json!({"name": "commands__show", "arguments": {"word": "w", "count": 1}}));
        assert_eq!(result["isError"] != true, reachable, "{more}");
        assert_eq!(client.names().contains(&"commands__show".into()), reachable, "{more}");
    }
}

#[test]
fn a_value_stays_one_argument_and_never_becomes_an_option() {
    let world = World::new();
    let mut client = world.serve(json!({"commands": commands(), "exposeTools": ["commands__*"]}));
    for word in ["two words", "; echo $(hi) `there` > file", "\"'\\\n", "{count}", "", "查询 *"] {
        assert_eq!(
            client.ok_json("commands__show", json!({"word": word, "count": -3})),
            json!([word, "--count=-3"])
        );
    }
    for word in ["--force", "-r", "a\0b"] {
        client.refused("commands__show", json!({"word": word, "count": 1}));
    }
    has(client.refused("commands__show", json!({"count": 1})), &["word"]);
    has(client.refused("commands__fail", json!({})), &["NotFound", "1"]);
}

#[test]
fn funnels_npm_commands_get_a_warning() {
    let world = World::new();
    let mut client =
        world.serve(json!({"servers": {}, "commands": {"enabled": true, "list": ["ts-validate"]}}));
    has(&client.listed("bridge_status")["description"], &["commands.enabled", "npm"]);
}

#[test]
fn a_command_can_neither_read_the_clients_input_nor_flood_the_bridge() {
    let world = World::new();
    let commands = json!({"read": {"command": *MOCK, "args": ["--cat"]}, "flood": {"command": *MOCK, "args": ["--flood"]}});
    let mut client =
        world.serve(json!({"commands": commands, "exposeTools": ["*"], "maxMessageBytes": 100_000}));
    assert_eq!(client.ok("commands__read", json!({})), "");
    has(client.refused("commands__flood", json!({})), &["100000"]);
}

#[test]
fn a_missing_optional_value_never_shifts_another_into_its_place() {
    let world = World::new();
    let schema = json!({"type": "object", "properties": {"flag": {}, "out": {}, "input": {}}});
    let copy = json!({"command": *MOCK, "args": ["--print", "--flag={flag}", "{out}", "{input}"], "inputSchema": schema});
    let mut client = world.serve(json!({"commands": {"copy": copy}, "exposeTools": ["*"]}));
    assert_eq!(client.ok_json("commands__copy", json!({"out": "o"})), json!(["o"]));
    has(client.refused("commands__copy", json!({"input": "data.csv"})), &["out"]);
}
