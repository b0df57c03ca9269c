//! `select`, `keep` and `$result`: data that does not pass through the model.

use crate::prelude::*;

const REPORT: &str =
    r#"{"code":200,"data":{"total":1.50,"none":[],"list":[{"id":1917043659912705297,"x":"a"},{"x":"b"}]}}"#;

fn serve(world: &World, more: Value) -> (Backend, Client) {
    let save = json!({"name": "save", "inputSchema": {"type": "object",
        "properties": {"text": {"type": "string"}, "json": {"type": "object"}}}});
    let mock = world.child("m", json!({"tools": [read_only(tool("act", &[])), save]}));
    let client = world.serve(merged(json!({"servers": {"m": mock.entry}}), more));
    (mock, client)
}

/// The call tool's arguments for a call that gets this raw result.
fn giving(result: impl ToString, options: Value) -> Value {
    merged(json!({"name": "m__act", "arguments": {"do": [["result", result.to_string()]]}}), options)
}

fn save(arguments: Value) -> Value {
    json!({"name": "m__save", "arguments": arguments})
}

fn rows(count: usize) -> String {
    let row = |number| format!(r#"{{"id":{number},"note":"{}"}}"#, "x".repeat(80));
    format!(r#"{{"total":{count},"rows":[{}]}}"#, (0..count).map(row).collect::<Vec<_>>().join(","))
}

#[test]
fn select_keeps_nesting_and_digits_of_text_and_of_structured_content() {
    let world = World::new();
    let (_mock, mut client) = serve(&world, json!({}));
    let structured =
        format!(r#"{{"content":[{{"type":"text","text":"Done"}}],"structuredContent":{REPORT}}}"#);
    for result in [text_result(REPORT).to_string(), structured] {
        for tool in ["call_tool", "call_read_tool", "bridge_tool_request"] {
            let select = json!({"select": ["data.list[].id", "data.total", "data.none[].id"]});
            let selected = r#"{"data":{"total":1.50,"none":[],"list":[{"id":1917043659912705297},{}]}}"#;
            assert_eq!(client.call(tool, giving(&result, select)), text_result(selected));
        }
        assert_eq!(client.call("call_tool", giving(&result, json!({}))), parse(&result));
    }
}

#[test]
fn a_malformed_option_is_refused_before_the_call_and_an_error_is_never_filtered() {
    let world = World::new();
    let (mock, mut client) = serve(&world, json!({}));
    for select in [json!([""]), json!(["a..b"]), json!(["a[0]"]), json!(["a.*"]), json!([1]), json!({})] {
        has(
            client.refused("call_tool", giving("{}", json!({"select": select}))),
            &["select", "Nothing was run"],
        );
    }
    client.refused("call_tool", giving("{}", json!({"keep": "yes"})));
    assert_eq!(mock.received("tools/call").len(), 0);
    let failed = merged(text_result(REPORT), json!({"isError": true}));
    assert_eq!(client.call("call_tool", giving(&failed, json!({"select": ["code"], "keep": true}))), failed);
}

#[test]
fn a_path_that_matches_nothing_shows_the_outline_and_keeps_the_result() {
    let world = World::new();
    let (mock, mut client) = serve(&world, json!({}));
    let missed =
        client.ok("call_tool", giving(text_result(&rows(9)), json!({"select": ["total", "list[].id"]})));
    let outline = "{total: number, rows: [9 × {id: number, note: string}]}";
    has(missed, &[r#"{"total":9}"#, "The call ran", "nothing at list[].id", "r1", outline]);
    let read = |select| json!({"name": "read_result", "arguments": {"id": "r1"}, "select": [select]});
    assert_eq!(client.ok_json("call_read_tool", read("rows[].id"))["rows"][8], json!({"id": 8}));
    has(client.refused("call_tool", read("nope")), &[outline]);
    has(
        client.ok("read_result", json!({"id": "r1", "select": "total", "keep": true})),
        &["r2", "{total: number}"],
    );
    assert_eq!(mock.received("tools/call").len(), 1);
}

#[test]
fn a_kept_result_stands_in_as_text_or_json_and_fixed_arguments_win() {
    let world = World::new();
    let (mock, mut client) =
        serve(&world, json!({"toolOverrides": {"m__save": {"arguments": {"owner": "me"}}}}));
    let kept = client.ok("call_tool", giving(text_result(REPORT), json!({"keep": true})));
    has(&kept, &["r1", &format!("{} characters", REPORT.len()), "list: [2 × {id: number, x: string}]"]);
    lacks(&kept, &["1917"]);
    let lines = format!("first\n{}last", "line\n".repeat(9));
    let kept = client.ok("call_tool", giving(text_result(&lines), json!({"keep": true})));
    has(&kept, &["r2", "first\nline"]);
    lacks(&kept, &["last"]);

    let [r1, r2] = ["r1", "r2"].map(|id| json!({"$result": id}));
    let code = json!({"$result": "r1", "select": ["code"]});
    let given = json!({"text": r1, "json": r1, "owner": r2, "deep": [{"a": code, "b": r2}]});
    let sent = json!({"text": REPORT, "json": parse(REPORT), "owner": "me", "deep": [{"a": {"code": 200}, "b": lines}]});
    assert_eq!(client.ok_json("call_tool", save(given))["arguments"], sent);
    has(mock.journal(), &[&format!(r#""json":{REPORT}"#)]);
    for wrong in [
        json!({"text": {"$result": "r9"}}),
        json!({"text": {"$result": "r1", "select": ["nope"]}}),
        json!({"text": {"$result": "r1", "path": "code"}}),
        json!({"json": r2}),
        r1.clone(),
    ] {
        has(client.refused("call_tool", save(wrong)), &["Nothing was run"]);
    }
    assert_eq!(mock.received("tools/call").len(), 3);
    assert_eq!(client.ok_json("m__save", json!({"json": r1}))["arguments"]["json"], r1);
}

#[test]
fn a_cut_result_shows_its_outline() {
    let world = World::new();
    let (_mock, mut client) = serve(&world, json!({"maxResultChars": 500}));
    has(client.ok("call_tool", giving(text_result(&rows(50)), json!({}))), &["rows: [50 × ", "read_result"]);
    let selected = client.ok("call_tool", giving(text_result(&rows(99)), json!({"select": ["rows[].id"]})));
    has(&selected, &["{rows: [99 × {id: number}]}"]);
    has(client.ok("read_result", continuation(&selected)), &[r#"{"id":98}]}"#]);
}

#[test]
fn every_option_works_on_10_mb_and_on_endless_nesting() {
    let world = World::new();
    let (_mock, mut client) = serve(&world, json!({}));
    let large = rows(100_000);
    assert!(large.len() > 10_000_000);
    let kept = client.ok("call_tool", giving(text_result(&large), json!({"keep": true})));
    assert!(kept.len() < 300 && kept.contains("[100000 × "), "{kept}");
    let ids = client.ok_json("call_tool", giving(text_result(&large), json!({"select": ["rows[].id"]})));
    assert_eq!(ids["rows"][99_999], json!({"id": 99_999}));
    assert_eq!(client.ok("read_result", json!({"id": "r1", "select": ["total"]})), r#"{"total":100000}"#);
    assert!(client.ok("read_result", json!({"id": "r1"})).len() < 21_000);
    assert!(
        client.ok_json("call_tool", save(json!({"text": {"$result": "r1"}})))["arguments"]["text"] == large
    );

    let deep = format!("{}1{}", r#"{"a":["#.repeat(100_000), "]}".repeat(100_000));
    has(client.ok("call_tool", giving(text_result(&deep), json!({"keep": true}))), &["{a: [1 × ", "…"]);
    assert!(client.ok("read_result", json!({"id": "r2", "select": ["a[].a[]"]})).starts_with(&deep[..9_000]));
    let named = deep.replace('1', r#"{"$result":"r1"}"#);
    has(
        client.call_raw("call_tool", &format!(r#"{{"name":"m__save","arguments":{named}}}"#)),
        &["levels deep"],
    );
}

#[test]
fn the_shell_selects_and_loses_nothing_on_a_miss() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    world.configure(json!({"servers": {"m": mock.entry}}));
    let arguments = json!({"do": [["result", text_result(REPORT).to_string()]]}).to_string();
    let call = |path| world.run(&["call", "m__act", &arguments, "--select", "code", "--select", path]);
    call("data[").exits(2);
    assert_eq!(mock.received("tools/call").len(), 0);
    assert_eq!(call("data.total").exits(0).trim(), r#"{"code":200,"data":{"total":1.50}}"#);
    let missed = call("rows");
    assert_eq!(missed.exits(1).trim(), REPORT);
    has(missed.stderr, &["the call ran", "rows", "total: number"]);
}

#[test]
fn select_holds_for_the_result_of_a_task() {
    let world = World::new();
    let done = json!({"taskId": "t", "status": "completed", "result": text_result(REPORT)}).to_string();
    let mock = world.child("m", json!({"versions": [MODERN], "on": {"tasks/get": [["result", done]]}}));
    let mut client = world.serve_as(MODERN, json!({"servers": {"m": mock.entry}}));
    let started = json!({"resultType": "task", "taskId": "t", "status": "working"});
    let task = client.call("call_tool", giving(started, json!({"select": ["code"]})));
    let status = client.result("tasks/get", json!({"taskId": task["taskId"]}));
    assert_eq!(text(&status["result"]), r#"{"code":200}"#);
}
