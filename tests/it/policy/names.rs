//! Aliases for names that clients reject, and repairs to schemas that they reject.

use crate::prelude::*;

#[test]
fn an_illegal_name_gets_a_legal_stable_alias_and_is_called_by_its_own() {
    let world = World::new();
    let (long, longer) = ("x".repeat(70), "x".repeat(70) + "y");
    let originals = ["a.b", "a_b", "a/b", "Get Status", "查询工单", "查询订单", &long, &longer];
    let aliases = |originals: &[&str], limit: usize| {
        let define = |name: &&str| merged(tool(name, &[]), json!({"description": name}));
        let entry = world.fixture("s", originals.iter().map(define).collect());
        let mut client = world.serve(json!({"servers": {"s": entry}, "maxNameLength": limit}));
        let listed = client.tools();
        let mut aliases = Vec::new();
        for original in sorted(originals) {
            let alias =
                listed.iter().find(|tool| tool["description"] == original).unwrap()["name"].as_str().unwrap();
            let legal = alias.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            assert!(legal && alias.len() <= limit, "{alias}");
            for name in [alias, &format!("s__{original}")] {
                assert_eq!(client.ok(name, json!({})), format!("s:{original}"));
                assert_eq!(client.describe(name)["name"], format!("s__{original}"));
            }
            aliases.push(alias.to_owned());
        }
        aliases
    };
    let first = aliases(&originals, 64);
    has(first.join(" ") + " ", &["s__a_b ", "Get_Status"]);
    assert_eq!(aliases(&originals.into_iter().rev().collect::<Vec<_>>(), 64), first);
    assert!(first.contains(&aliases(&["a.b"], 64)[0]), "an alias does not depend on the other tools");
    aliases(&originals, 24);
}

#[test]
fn names_that_collide_across_servers_each_keep_a_way_in() {
    let world = World::new();
    let servers =
        json!({"a": world.fixture("a", tools(&["b__c"])), "a__b": world.fixture("a__b", tools(&["c"]))});
    let mut client = world.serve(json!({"servers": servers}));
    let names = client.names().into_iter().filter(|name| name.contains("__"));
    assert_eq!(sorted(names.map(|name| client.ok(&name, json!({})))), ["a:b__c", "a__b:c"]);
}

#[test]
fn the_order_does_not_depend_on_who_answers_first() {
    let lists = [[150, 0], [0, 150]].map(|delays| {
        let world = World::new();
        let child = |name, delay: u32| {
            world.child(name, json!({"on": {"tools/list": [["sleep", delay]]}})).entry.clone()
        };
        world.serve(json!({"servers": {"a": child("a", delays[0]), "b": child("b", delays[1])}})).tools()
    });
    assert_eq!(lists[0], lists[1]);
}

#[test]
fn only_what_would_lose_the_whole_list_is_repaired() {
    let world = World::new();
    let branch = |name: &str| json!({"type": "object", "properties": {name: {"type": "string"}}, "required": [name], "additionalProperties": false});
    let whole = json!({"name": "whole", "title": "T", "icons": [], "_meta": {"a": 1}, "x-new": [1],
        "outputSchema": {"type": "object"},
        "inputSchema": {"type": "object", "properties": {"a": {"anyOf": [{"type": "string"}, {"type": "null"}]}}}});
    let broken = [
        json!(null),
        json!("object"),
        json!({}),
        json!({"type": "array"}),
        json!({"properties": {"id": {"type": "string"}}}),
        json!({"anyOf": [branch("id"), branch("email")]}),
        json!({"type": "object", "oneOf": [branch("id"), branch("email")]}),
        json!({"type": "object", "properties": {"id": {"type": "array"}}}),
    ];
    let mut tools: Vec<_> = broken
        .iter()
        .enumerate()
        .map(|(at, schema)| json!({"name": format!("t{at}"), "inputSchema": schema}))
        .collect();
    tools.extend([whole.clone(), json!({"name": "bare"}), json!({"description": "no name"}), json!(7)]);
    let mock = world.child("s", json!({"tools": tools}));
    let mut client = world.serve(json!({"servers": {"s": mock.entry}}));
    assert_eq!(client.listed("s__whole"), merged(whole, json!({"name": "s__whole"})));
    assert_eq!(client.listed("s__bare")["inputSchema"]["type"], "object");
    for at in 0..broken.len() {
        let schema = client.listed(&format!("s__t{at}"))["inputSchema"].take();
        assert_eq!(schema["type"], "object");
        for narrowing in ["anyOf", "oneOf", "allOf", "additionalProperties"] {
            assert!(schema.get(narrowing).is_none_or(|value| value == true), "{schema}");
        }
        assert!(items(&schema["required"]).is_empty(), "{schema}");
        assert_eq!(
            client.ok_json(&format!("s__t{at}"), json!({"email": "e"}))["arguments"],
            json!({"email": "e"})
        );
    }
    has(&client.listed("s__t5")["inputSchema"]["properties"], &["id", "email"]);
    assert_eq!(client.listed("s__t7")["inputSchema"]["properties"]["id"]["items"], json!({}));
    assert_eq!(client.describe("s__t5")["inputSchema"], broken[5], "only the list is repaired");
}

#[test]
fn odd_definitions_cost_at_most_themselves() {
    let world = World::new();
    let deep = format!("{}{{}}{}", r#"{"type":"array","items":"#.repeat(3000), "}".repeat(3000));
    let list = [
        r#"{"name":"twice","annotations":{"readOnlyHint":true}}"#,
        r#"{"name":"twice"}"#,
        r#"{"name":"","description":7,"annotations":[]}"#,
        r#"{"name":"surrogate","description":"cut \ud83d","inputSchema":{"properties":{"\ud83d":{}}}}"#,
        &format!(r#"{{"name":"deep","inputSchema":{{"type":"object","properties":{{"a":{deep}}}}}}}"#),
        r#"{"name":"plain"}"#,
    ];
    let mock = world.child(
        "s",
        json!({"on": {"tools/list": [["result", format!(r#"{{"tools":[{}]}}"#, list.join(","))]]}}),
    );
    let mut client = world.serve(json!({"servers": {"s": mock.entry}}));
    client.begin("tools/list", json!({}));
    let mut line = Vec::new();
    client.read_line(&mut line);
    assert_eq!(String::from_utf8(line).unwrap().matches(r#""name":"s__twice"#).count(), 1);
    assert_eq!(client.search(json!({"query": "plain"})), ["s__plain"]);
    for name in ["s__plain", "s__surrogate"] {
        client.ok(name, json!({}));
    }
}
