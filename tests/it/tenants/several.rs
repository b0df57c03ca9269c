//! `orgKey` as a list.

use super::{Factory, sent_id, token};
use crate::prelude::*;

fn stock(keys: Value, more: Value) -> Value {
    merged(json!({"name": "queryStock", "arguments": {"sku": "A"}, "orgKey": keys}), more)
}

fn parts(result: &Value) -> Vec<String> {
    column(items(&result["content"]), "text")
}

/// Two organizations without logins, each on a scripted server of its own.
fn scripted(world: &World, version: &str, script: Value) -> ([Backend; 2], Client) {
    let mocks = ["a", "b"].map(|name| world.backend(name, Wire::Stream, script.clone()));
    let org = |key, mock: &Backend| json!({"key": key, "gateway": mock.entry["url"].as_str().unwrap().strip_suffix("/mcp"), "path": "/mcp", "system": key});
    world.write(
        "tokens.json",
        json!({"orgs": {"a": {"token": token("a")}, "b": {"token": token("b")}}}).to_string(),
    );
    let client = world.serve_as(version, json!({"orgs": [org("a", &mocks[0]), org("b", &mocks[1])]}));
    (mocks, client)
}

fn act(step: Value) -> Value {
    json!({"name": "act", "orgKey": ["a", "b"], "arguments": {"do": [step]}})
}

#[test]
fn each_organization_is_called_once_as_itself_and_answers_in_the_order_asked() {
    for version in [OLDER[0], MODERN] {
        let factory = Factory::new();
        factory.gateway.answer(text_result(r#"{"code":200,"data":[1]}"#));
        let log = factory.world.path("audit.jsonl");
        let mut client = Client::open_as(version, &mut factory.command(json!({"auditLog": log})));
        let result = client.call("call_tool", stock(json!(["wms", "tc", "sz"]), json!({"select": ["data"]})));
        assert_eq!(
            parts(&result),
            ["wms", "tc", "sz"].map(|key| format!("[orgKey {key}]\n{{\"data\":[1]}}"))
        );
        let sent = factory.gateway.requests("tools/call");
        let sent = sent.iter().map(|call| call.json()["params"]["arguments"].take());
        let expected = [("wms", 31), ("tc", 7), ("sz", 11)]
            .map(|(key, id)| json!({"sku": "A", "token": token(key), "orgId": sent_id(id)}));
        assert_eq!(sorted(sent), sorted(expected));
        client.finish();
        let lines: Vec<_> = factory.world.read("audit.jsonl").lines().map(parse).collect();
        let ended: Vec<_> = lines.into_iter().filter(|line| line["outcome"] == "ok").collect();
        assert_eq!((ended.len(), sorted(column(&ended, "org"))), (3, sorted(["wms", "tc", "sz"])));
    }
}

#[test]
fn a_wrong_key_refuses_all_before_any_is_sent() {
    let mut factory = Factory::new();
    factory.org("lab")["disabled"] = json!(true);
    let fixed = json!({"searchRidReport": {"arguments": {"orgKey": "tc"}}});
    let mut client = factory.serve(json!({"toolOverrides": fixed}));
    for (keys, more) in [
        (json!([]), json!({})),
        (json!(["tc", "nobody"]), json!({})),
        (json!(["tc", "lab"]), json!({})),
        (json!(["tc", null]), json!({})),
        (json!(["tc", ["sz"]]), json!({})),
        (json!(["tc", "sz", "tc"]), json!({})),
        (json!(["wms", "tc"]), json!({"name": "deleteBin"})),
        (json!(["tc", "sz"]), json!({"name": "searchRidReport"})),
        (json!(["tc", "sz"]), json!({"arguments": {"orgKey": "tc"}})),
        (json!(["tc", "sz"]), json!({"arguments": {"filter": {"orgId": 7}}})),
        (json!(["tc", "sz"]), json!({"arguments": {"sku": {"$result": "r1"}}})),
    ] {
        lacks(client.refused("call_tool", stock(keys, more)), &["[orgKey"]);
    }
    client.refused("queryStock", json!({"orgKey": ["tc", "sz"]}));
    assert_eq!(factory.gateway.calls(), 0);
}

#[test]
fn one_failure_hides_no_other_answer() {
    let mut factory = Factory::new();
    factory.org("wms")["path"] = json!("/mcp-servers/gone");
    factory.log_in("tc", &["tc", "erp", "wms"]);
    let mut client = factory.serve(json!({}));
    let inside = json!({"orgKey": ["sz", "tc", "wms", "erp"]});
    let result = client.call("call_tool", json!({"name": "queryStock", "arguments": inside, "keep": true}));
    assert_eq!(result.get("isError"), None);
    let [sz, tc, wms, erp] = &parts(&result)[..] else { panic!("{result}") };
    has(sz, &["[orgKey sz: failed]", "--org sz"]);
    has(wms, &["[orgKey wms: failed]", "404"]);
    has(tc, &["[orgKey tc]\n[Kept as r1.tc:"]);
    has(erp, &["Kept as r1.erp:"]);
    client.ok("read_result", json!({"id": "r1.erp"}));
    has(client.ok("call_tool", stock(json!("tc"), json!({"keep": true}))), &["Kept as r2:"]);
    factory.gateway.answer(text_result(r#"{"code":401}"#));
    has(client.refused("call_tool", stock(json!(["tc", "erp"]), json!({}))), &["--org tc", "--org erp"]);
}

#[test]
fn the_calls_run_side_by_side_and_cancelling_reaches_all() {
    let world = World::new();
    let (mocks, mut client) = scripted(&world, OLDER[0], json!({}));
    let id = client.begin_call("call_tool", act(world.gate("open")));
    for mock in &mocks {
        mock.awaits(1, "tools/call");
    }
    client.notify("notifications/cancelled", json!({"requestId": id}));
    for mock in &mocks {
        mock.awaits(1, "notifications/cancelled");
    }
    world.write("open", "");
    client.tools();
    assert!(client.inbox.iter().all(|message| message["id"] != id));
}

#[test]
fn a_part_says_so_when_it_needs_input_or_becomes_a_task() {
    let question = json!(["ask", "elicitation/create", {"message": "Sure?"}]);
    let task = json!(["result", r#"{"resultType":"task","taskId":"t","status":"working"}"#]);
    for (version, step, said) in
        [(OLDER[0], &question, "needs input"), (MODERN, &question, "needs input"), (MODERN, &task, "a task")]
    {
        let world = World::new();
        let (_mocks, mut client) = scripted(&world, MODERN, json!({"versions": [version]}));
        let result = client.call("call_tool", act(step.clone()));
        assert_eq!(parts(&result).len(), 2, "{result}");
        for part in parts(&result) {
            has(part, &["failed]", said, "alone"]);
        }
    }
}

#[test]
fn a_refused_list_is_logged_with_the_organization_and_route_at_fault() {
    let mut factory = Factory::new();
    factory.org("wms")["excludeTools"] = json!(["queryStock"]);
    factory.org("sz")["readOnly"] = json!(true);
    let mut client = factory.serve(json!({"auditLog": factory.world.path("audit.jsonl")}));
    client.refused("call_tool", stock(json!(["tc", "wms", "sz"]), json!({})));
    client.finish();
    let line = parse(&factory.world.read("audit.jsonl"));
    assert_eq!((&line["outcome"], &line["org"]), (&json!("refused"), &json!("wms")));
    has(&line["backend"], &["wms"]);
}

#[test]
fn a_recording_holds_no_token_of_an_organization_that_was_not_called() {
    let factory = Factory::new();
    factory.gateway.answer(text_result(&format!("sessions: {}", token("sz"))));
    Run::of(factory.command(json!({})).args(["call", "queryStock", "--record", "tape"]), "").exits(0);
    has(factory.world.dump("tape"), &["sessions: ***"]);
    lacks(factory.world.dump("tape"), &[&token("sz")]);
}

#[test]
fn a_direct_call_with_a_list_is_pointed_to_call_tool() {
    let world = World::new();
    let (mocks, mut client) = scripted(&world, OLDER[0], json!({}));
    has(client.refused("act", json!({"orgKey": ["a", "b"]})), &["list only in call_tool"]);
    assert!(mocks.iter().all(|mock| mock.received("tools/call").is_empty()));
}
