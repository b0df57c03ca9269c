//! The bridge's own tools, under both of their vocabularies.

use crate::prelude::*;

fn shop(world: &World) -> Backend {
    let create = json!({"name": "create_order", "description": "Create an order.\n\nLong notes follow here.",
        "inputSchema": {"type": "object", "required": ["sku"],
            "properties": {"comment": {"type": "string"}, "sku": {"type": "string"}}},
        "x-vendor": {"kept": true}});
    let weather = merged(tool("forecast", &["city"]), json!({"description": "查询天气预报"}));
    let tools = json!([create, read_only(tool("list_orders", &[])), tool("sendMail", &["to"]), weather]);
    world.child("shop", json!({"tools": tools}))
}

fn layered(world: &World, shop: &Backend) -> Client {
    let servers = json!({"shop": shop.with(json!({"description": "Orders and mail"})),
        "bulk": world.fixture("bulk", numbered_tools(30))});
    world.serve(json!({"servers": servers, "toolMode": "layered"}))
}

#[test]
fn search_describe_and_call_work_under_both_vocabularies() {
    let world = World::new();
    let shop = shop(&world);
    let mut client = layered(&world, &shop);
    assert_eq!(
        client.names(),
        ["bridge_status", "call_read_tool", "call_tool", "describe_tool", "search_tools"]
    );
    has(&client.listed("search_tools")["description"], &["shop", "Orders and mail", "bulk"]);
    for [search, words, describe, call, name] in [
        ["search_tools", "query", "describe_tool", "call_tool", "name"],
        ["discover_tools_by_words", "words", "get_tool_schema", "bridge_tool_request", "tool"],
    ] {
        let found = client.ok_json(search, json!({words: "create order"}));
        let first = &found["tools"][0];
        assert_eq!(first["name"], "shop__create_order");
        has(&first["summary"], &["Create an order"]);
        has(&first["params"], &["sku", "comment"]);
        assert!(first["params"].to_string().find("sku") < first["params"].to_string().find("comment"));
        lacks(&found, &["inputSchema", "\\n"]);
        let definition = client.ok_json(describe, json!({name: "shop__create_order"}));
        assert_eq!(definition["inputSchema"]["required"], json!(["sku"]));
        assert_eq!(definition["x-vendor"], json!({"kept": true}));
        let seen = client.ok_json(call, json!({name: "shop__create_order", "arguments": {"sku": "A"}}));
        assert_eq!((&seen["tool"], &seen["arguments"]), (&json!("create_order"), &json!({"sku": "A"})));
    }
    assert_eq!(shop.received("tools/call").len(), 2, "search and describe run nothing");
    assert_eq!(client.ok("bulk__item007", json!({})), "bulk:item007", "an unlisted tool answers to its name");
}

#[test]
fn search_finds_pages_browses_and_explains_a_miss() {
    let world = World::new();
    let mut client = layered(&world, &shop(&world));
    for (query, first) in [
        ("查询北京的天气", "shop__forecast"),
        ("send email", "shop__sendMail"),
        ("order", "shop__list_orders"),
        ("bulk__item012", "bulk__item012"),
        ("forcast", "shop__forecast"),
    ] {
        assert_eq!(client.search(json!({"query": query}))[0], first, "{query}");
    }
    has(&client.ok_json("search_tools", json!({"query": "forcast"}))["note"], &["forecast"]);
    let ten = client.search(json!({"query": "item", "limit": 99}));
    assert_eq!(ten.len(), 10);
    assert_eq!(client.search(json!({"query": "item"})), ten[..5]);
    assert_eq!(client.search(json!({"query": "item", "limit": 3, "offset": 4})), ten[4..7]);
    assert_eq!(client.search(json!({"system": "shop"})).len(), 4);
    for miss in
        [json!({"query": "zebra"}), json!({"query": "item", "system": "shop"}), json!({"query": "🙂"})]
    {
        let found = client.ok_json("search_tools", miss);
        assert_eq!(found["tools"], json!([]));
        assert!(found["note"].is_string());
    }
    has(text(&client.call("search_tools", json!({"system": "shpo"}))), &["shop"]);
    for (words, names) in [
        (json!({"and": ["order", "create"]}), &["shop__create_order"][..]),
        (json!({"or": ["mail", "forecast"]}), &["shop__forecast", "shop__sendMail"]),
    ] {
        let found = client.ok_json("discover_tools_by_words", json!({"words": words}));
        assert_eq!(sorted(column(items(&found["tools"]), "name")), names);
    }
}

#[test]
fn the_directory_of_backends_is_bounded() {
    let world = World::new();
    let entry =
        merged(world.fixture("f", tools(&["one"])), json!({"description": "Does many things. ".repeat(20)}));
    let servers: Value = (0..300).map(|number| (format!("server-{number}"), entry.clone())).collect();
    let search = world.serve(json!({"servers": servers})).listed("search_tools");
    let description = search["description"].as_str().unwrap();
    assert!(description.chars().count() <= 2000);
    has(description, &["server-0"]);
}

#[test]
fn call_arguments_are_taken_whole_or_refused_with_the_schema() {
    let world = World::new();
    let shop = shop(&world);
    let mut client = layered(&world, &shop);
    let schema = client.listed("call_tool")["inputSchema"].take();
    assert_eq!(schema["properties"]["arguments"]["additionalProperties"], true);
    let call = |name: &str, more| merged(json!({"name": name}), more);
    for stray in [
        json!({"params": {"sku": "A"}}),
        json!({"sku": "A"}),
        json!({"arguments": {"sku": "A"}, "comment": "x"}),
        json!({"arguments": ["A"]}),
        json!({"arguments": 7}),
        json!({"arguments": "sku=A"}),
        json!({"arguments": "[1]"}),
    ] {
        has(client.refused("call_tool", call("shop__create_order", stray)), &["sku", "required"]);
    }
    client.refused("call_tool", json!({}));
    assert_eq!(shop.received("tools/call").len(), 0);
    for (given, sent) in [
        (json!({"arguments": "{\n\"id\":1}"}), json!({"id": 1})),
        (json!({"arguments": null}), json!({})),
        (json!({}), json!({})),
    ] {
        assert_eq!(client.ok_json("call_tool", call("shop__list_orders", given))["arguments"], sent);
    }
}

#[test]
fn an_error_about_missing_arguments_carries_the_schema() {
    let world = World::new();
    let shop = shop(&world);
    let mut client = layered(&world, &shop);
    let failed = merged(text_result("Invalid arguments"), json!({"isError": true})).to_string();
    for step in
        [json!(["error", {"code": -32602, "message": "Invalid arguments"}]), json!(["result", failed])]
    {
        let arguments = json!({"name": "shop__create_order", "arguments": {"do": [step]}});
        let reply = client.request("tools/call", json!({"name": "call_tool", "arguments": arguments}));
        has(reply, &["sku", "properties"]);
    }
}

#[test]
fn an_unknown_name_gets_the_nearest_and_runs_nothing() {
    let world = World::new();
    let shop = shop(&world);
    let mut client = layered(&world, &shop);
    for wrong in ["shop__create_ordr", "create_order", "SHOP__CREATE_ORDER"] {
        has(client.refused(wrong, json!({})), &["shop__create_order"]);
        has(client.refused("call_tool", json!({"name": wrong})), &["shop__create_order"]);
        has(client.refused("describe_tool", json!({"name": wrong})), &["shop__create_order"]);
    }
    assert_eq!(shop.received("tools/call").len(), 0);
}

#[test]
fn call_read_tool_runs_only_what_is_declared_read_only() {
    let world = World::new();
    let mock = world.child(
        "m",
        json!({"tools": [read_only(tool("peek", &[])), tool("get_all", &[]), tool("vouched", &[])]}),
    );
    let mut client = world
        .serve(json!({"servers": {"m": mock.entry}, "toolOverrides": {"m__vouched": {"readOnly": true}}}));
    client.ok("call_read_tool", json!({"name": "m__peek"}));
    client.ok("call_read_tool", json!({"name": "m__vouched"}));
    client.refused("call_read_tool", json!({"name": "m__get_all"}));
    client.refused("call_read_tool", json!({"name": "call_tool", "arguments": {"name": "m__get_all"}}));
    assert_eq!(mock.received("tools/call").len(), 2);
}

#[test]
fn the_status_tool_counts_calls_and_errors() {
    let world = World::new();
    let mock = world.child("m", json!({"versions": ["2025-03-26"]}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    client.ok("m__act", json!({}));
    client.refused("m__act", json!({"do": [["result", r#"{"content":[],"isError":true}"#]]}));
    let health = client.health("m");
    let facts = ["protocol", "tools", "restarts", "calls", "errors"].map(|key| health[key].clone());
    assert_eq!(json!(facts), json!(["2025-03-26", 1, 0, 2, 1]));
}

#[test]
fn a_long_result_is_cut_and_read_back_without_a_second_run() {
    let world = World::new();
    let typed = merged(tool("typed", &[]), json!({"outputSchema": {"type": "object", "required": ["rows"]}}));
    let mock = world.child("m", json!({"tools": [tool("act", &[]), typed]}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}, "maxResultChars": 500}));
    client.listed("read_result");
    assert_eq!(client.ok("m__act", json!({"do": [["fill", 500, "界"]]})), "界".repeat(500));
    let long = format!("{}needle{}", "界".repeat(1200), "尾".repeat(100));
    let cut = client.ok("m__act", json!({"do": [["result", text_result(&long).to_string()]]}));
    assert_eq!(cut.matches('界').count(), 500);
    has(&cut, &["read_result"]);
    let second = client.ok("read_result", continuation(&cut));
    let third = client.ok("read_result", continuation(&second));
    assert_eq!([&second, &third].map(|page| page.matches('界').count()), [500, 200]);
    assert_eq!(third.matches('尾').count(), 100);
    has(client.ok("read_result", json!({"id": continuation(&cut)["id"], "find": "needle"})), &["界needle尾"]);
    client.refused("read_result", json!({"id": "no-such-result"}));
    assert_eq!(mock.received("tools/call").len(), 2);

    // A client demands structuredContent of a tool that declares outputSchema, and then may show only that.
    let structured = merged(text_result(&long), json!({"structuredContent": {"rows": long}})).to_string();
    let result = client.call("m__typed", json!({"do": [["result", structured]]}));
    has(text(&result), &["read_result"]);
    assert_eq!(result.get("structuredContent"), None);
    assert!(result["isError"] == true || client.listed("m__typed").get("outputSchema").is_none());
}
