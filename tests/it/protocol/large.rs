//! Messages and definitions with very many parts.

use super::*;

#[test]
fn a_batch_past_the_limit_gets_one_refusal() {
    let world = World::new();
    let mut client = world.serve(json!({"servers": {"m": world.child("m", json!({})).entry}}));
    let pings = |count| (0..count).map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"})).collect();
    client.send(&pings(1_024));
    assert_eq!(items(&client.wait_for(Value::is_array)).len(), 1_024);
    for line in [pings(1_025).to_string(), format!("[{}1]", "1,".repeat(12_000_000))] {
        client.write(line + "\n");
        has(client.wait_for(|reply| reply["error"]["code"] == -32600), &["more than 1024 items"]);
        client.result("ping", json!({}));
        assert!(client.inbox.is_empty());
    }
}

#[test]
fn a_backends_array_of_other_things_is_logged_once() {
    let rows: Value = (0..500).map(|id| json!({"id": id, "level": "info"})).collect();
    for line in [json!(vec![1; 100_000]), json!(vec![1; 1_000]), rows] {
        let world = World::new();
        let mut client = world.serve(json!({"servers": {"m": world.child("m", json!({})).entry}}));
        client.ok("m__act", json!({"do": [["line", line.to_string()]]}));
        client.finish();
        assert_eq!(client.stderr().matches("not a message").count(), 1);
    }
}

/// Work that grew with the square of these sizes would outlast the client's patience.
#[test]
fn a_definition_with_very_many_parts_is_listed() {
    const COUNT: usize = 100_000;
    let keys: Vec<_> = (0..COUNT).map(|number| format!(r#""k{number}":{{}}"#)).collect();
    let (keys, steps) = (keys.join(","), "/a".repeat(COUNT));
    let nest = format!("{}1{}", r#"{"a":"#.repeat(COUNT), "}".repeat(COUNT));
    let tools = format!(
        r##"{{"tools":[{{"name":"long","inputSchema":{{"$ref":"#{steps}","a":{nest}}}}},
        {{"name":"wide","inputSchema":{{"$ref":"#/$defs/a","$defs":{{"a":{{{keys}}}}}}}}},
        {{"name":"hints","annotations":{{{keys}}}}}]}}"##
    );
    let world = World::new();
    let fixture = world.write("m.json", tools);
    let mut client = world.serve(json!({"servers": {"m": {"fixture": fixture}}}));
    client.begin("tools/list", json!({}));
    let mut line = Vec::new();
    client.read_line(&mut line);
    has(String::from_utf8(line).unwrap(), &["m__long", "m__wide", "m__hints"]);
}

/// Each argument resembles a fixed one, so each is looked up among the tool's parameters.
#[test]
fn a_call_with_very_many_arguments_is_sent() {
    const FIXED: &str = "abcdefghijklmnopq";
    let spell = |bits: u32| -> String {
        let case = |(at, letter): (usize, char)| match bits >> at & 1 {
            1 => letter.to_ascii_uppercase(),
            _ => letter,
        };
        FIXED.char_indices().map(case).collect()
    };
    let parameters: Value = (1..=50_000).map(|bits| (spell(bits), json!({}))).collect();
    let arguments: Value = (50_000..100_000).map(|bits| (spell(bits), json!(1))).collect();
    let world = World::new();
    let mock =
        world.child("m", json!({"tools": [{"name": "act", "inputSchema": {"properties": parameters}}]}));
    let overrides = json!({"m__act": {"arguments": {FIXED: 0}}});
    let mut client = world.serve(json!({"servers": {"m": mock.entry}, "toolOverrides": overrides}));
    assert_eq!(client.ok_json("m__act", arguments)["arguments"], json!({spell(50_000): 1, FIXED: 0}));
}

#[test]
fn a_tool_that_mirrors_too_many_headers_is_left_out() {
    let marked = |count: usize| {
        let mark = |at| (format!("p{at}"), json!({"type": "string", "x-mcp-header": format!("H{at}")}));
        json!({"name": format!("t{count}"), "inputSchema": {"properties": (0..count).map(mark).collect::<Value>()}})
    };
    let world = World::new();
    let mock =
        world.backend("m", Wire::Json, json!({"versions": [MODERN], "tools": [marked(100), marked(101)]}));
    let mut client = world.serve_as(MODERN, json!({"servers": {"m": mock.entry}}));
    assert_eq!(client.names(), ["bridge_status", "m__t100"]);
    has(client.status(), &["t101", "more than 100 times"]);
}
