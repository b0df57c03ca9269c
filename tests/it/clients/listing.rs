//! What the model is told at the start, and which tools the client's own rules get to see.

use super::*;

const ALWAYS_LOAD: &str = "anthropic/alwaysLoad";

fn layered(world: &World, tools: Value, more: Value) -> Client {
    let config = json!({"servers": {"m": world.fixture("m", tools)}, "toolMode": "layered"});
    world.serve(merged(config, more))
}

#[test]
fn instructions_name_the_backends_and_the_way_in_within_2048_bytes() {
    for count in [3, 40, 300] {
        let world = World::new();
        let entry =
            merged(world.fixture("m", tools(&["act"])), json!({"description": "仓库与订单 ".repeat(60)}));
        let names: Vec<_> = (0..count).map(|number| format!("warehouse{number:03}")).collect();
        world
            .configure(json!({"servers": names.iter().map(|name| (name, entry.clone())).collect::<Value>()}));
        for version in [OLDER[0], MODERN] {
            let greeting = Client::spawn(&mut world.bridge()).greet(version);
            let instructions = greeting["instructions"].as_str().unwrap();
            assert!(instructions.len() <= 2_048, "{instructions}");
            has(instructions, &["search_tools", "call_tool"]);
            has(instructions, &names.iter().take(40).map(String::as_str).collect::<Vec<_>>());
            match count {
                3 => has(instructions, &["仓库与订单"]),
                300 => has(instructions, &["offset"]),
                _ => {}
            }
        }
    }
}

#[test]
fn servers_own_instructions_share_the_room_that_is_left() {
    let world = World::new();
    let entry = |name, own: String| world.child(name, json!({"instructions": own})).entry.clone();
    let servers = json!({"a": entry("a", "甲".repeat(3_000)), "b": entry("b", "乙".repeat(3_000)),
        "c": entry("c", "Take care.".into())});
    let mut client = world.serve(json!({"servers": servers}));
    client.names();
    client.finish();
    let greeting = Client::spawn(&mut world.bridge()).greet(OLDER[0]);
    let instructions = greeting["instructions"].as_str().unwrap();
    assert!(instructions.len() <= 2_048, "{instructions}");
    has(instructions, &["search_tools", "甲甲", "乙乙", "Take care."]);
}

#[test]
fn core_tools_and_residents_are_always_loaded() {
    let tools = json!([tool("named", &[]), tool("plain", &[]), marked("own", json!({ALWAYS_LOAD: true}))]);
    let world = World::new();
    let mut client = layered(&world, tools, json!({"resident": ["m__named"]}));
    for name in ["search_tools", "describe_tool", "call_tool", "m__named", "m__own"] {
        assert_eq!(client.listed(name)["_meta"][ALWAYS_LOAD], true, "{name}");
    }
    lacks(client.names().join(" "), &["m__plain"]);
}

#[test]
fn call_read_tool_is_listed_when_an_unlisted_tool_is_read_only() {
    let world = World::new();
    let tools = json!([read_only(tool("stock_count", &[])), tool("stock_move", &[])]);
    for (more, is_listed) in [
        (json!({}), true),
        (json!({"resident": ["m__stock_count"]}), false),
        (json!({"hideTools": ["m__stock_count"]}), false),
        (json!({"toolMode": "flat"}), false),
    ] {
        let mut client = layered(&world, tools.clone(), more.clone());
        client.search(json!({"query": "stock"}));
        assert_eq!(client.names().contains(&"call_read_tool".into()), is_listed, "{more}");
    }
    let found = layered(&world, tools, json!({})).ok_json("search_tools", json!({"query": "stock"}));
    let is_marked = |hit: &Value| (hit["name"].as_str().unwrap().to_owned(), hit["readOnly"] == true);
    let marks: Value = items(&found["tools"]).iter().map(is_marked).collect();
    assert_eq!(marks, json!({"m__stock_count": true, "m__stock_move": false}));
}

#[test]
fn a_direct_tool_is_always_listed_and_runs_only_under_its_own_name() {
    let world = World::new();
    let asks = read_only(marked("asks", json!({"anthropic/requiresUserInteraction": true})));
    let tools = json!([read_only(tool("pay", &[])), tool("pay_hidden", &[]), tool("plain", &[]), asks]);
    let mut client = layered(&world, tools, json!({"directTools": ["m__pay*"], "hideTools": ["*hidden"]}));
    for name in ["m__pay", "m__asks"] {
        client.listed(name);
        client.ok(name, json!({}));
        for via in ["call_tool", "call_read_tool"] {
            has(client.refused(via, json!({"name": name})), &["called directly"]);
        }
    }
    assert_eq!(client.listed("m__asks")["_meta"]["anthropic/requiresUserInteraction"], true);
    lacks(client.names().join(" "), &["m__pay_hidden", "m__plain"]);
    lacks(client.request("tools/call", json!({"name": "m__pay_hidden"})), &["m:pay_hidden"]);
    client.ok("call_tool", json!({"name": "m__plain"}));
}
