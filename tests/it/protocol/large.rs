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
