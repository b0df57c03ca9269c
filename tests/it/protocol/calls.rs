//! Payloads, progress, logging, cancellation and concurrency.

use super::*;

#[test]
fn arguments_and_results_keep_their_bytes() {
    let members = [
        r#""structuredContent":{"z":1917043659912705297,"a":1.50,"big":123456789012345678901234567890}"#,
        r#""content":[{"type":"image","data":"AAEC\/w==","mimeType":"image/png"},{"text":"\u5de5单","type":"text"}]"#,
        r#""isError":true"#,
        r#""x-unknown":[null,{}]"#,
    ];
    let result = format!(r#"{{{},"_meta":{{"com.example/trace":"t"}}}}"#, members.join(","));
    each_pairing(&EVERY_WIRE, &json!({"on": {"tools/call": [["result", result]]}}), |pair| {
        let arguments = r#"{"z":1917043659912705297,"a":1.50,"e":"\u5de5\/"}"#;
        let meta = merged(json!({"com.example/trace": "mine"}), json!(pair.client.meta));
        let direct = pair.client.call_raw("m__act", &format!(r#"{arguments},"_meta":{meta}"#));
        let wrapped = format!(r#"{{"name":"m__act","arguments":{arguments}}},"_meta":{meta}"#);
        for reply in [direct, pair.client.call_raw("call_tool", &wrapped)] {
            has(reply, &[&members.join(","), r#""com.example/trace":"t""#]);
        }
        assert_eq!(pair.backend.journal().matches(arguments).count(), 2);
        for call in pair.backend.received("tools/call") {
            assert_eq!(call["params"]["_meta"]["com.example/trace"], "mine");
            assert_eq!(call["params"]["_meta"].get(VERSION).is_some(), pair.modern_backend);
        }
    });
}

#[test]
fn a_protocol_error_passes_through() {
    each_pairing(&[Wire::Stdio, Wire::Json], &json!({}), |pair| {
        let error = json!({"code": -32001, "message": "quota", "data": {"retry": 5}});
        let reply = pair
            .client
            .request("tools/call", json!({"name": "m__act", "arguments": {"do": [["error", error]]}}));
        assert_eq!(reply["error"], error);
    });
}

#[test]
fn five_megabytes_go_both_ways() {
    for wire in EVERY_WIRE {
        let world = World::new();
        let mock = world.backend("m", wire, json!({}));
        let arguments = json!({"blob": "y".repeat(5 << 20), "do": [["fill", 5 << 20]]});
        let text = world.serve(json!({"servers": {"m": mock.entry}})).ok("m__act", arguments);
        assert_eq!(text.len(), 5 << 20);
        assert!(mock.journal().len() > 5 << 20);
    }
}

#[test]
fn progress_and_log_messages_reach_the_client_before_the_result() {
    each_pairing(&STREAMING, &json!({}), |pair| {
        if pair.modern_client {
            pair.client.meta.insert(LOG_LEVEL.into(), json!("info"));
        } else {
            pair.client.result("logging/setLevel", json!({"level": "info"}));
        }
        let log = json!(["notify", "notifications/message", {"level": "error", "data": {"disk": "full"}}]);
        let steps = json!({"do": [["progress", 1], log, ["progress", 2]]});
        let wrapped = json!({"name": "m__act", "arguments": steps});
        for (name, arguments, token) in [("m__act", steps, json!("mine")), ("call_tool", wrapped, json!(0))] {
            pair.client.result(
                "tools/call",
                json!({"name": name, "arguments": arguments, "_meta": {"progressToken": token}}),
            );
            let heard: Vec<_> =
                pair.client.inbox.drain(..).map(|mut message| message["params"].take()).collect();
            assert_eq!(heard.len(), 3, "{heard:?}");
            assert_eq!(
                [&heard[0], &heard[2]],
                [1, 2].map(|step| json!({"progressToken": token, "progress": step})).each_ref()
            );
            assert_eq!(heard[1]["data"], json!({"disk": "full"}));
        }
        if pair.modern_backend {
            assert_eq!(pair.backend.received("tools/call")[0]["params"]["_meta"][LOG_LEVEL], "info");
        } else if !pair.modern_client {
            assert_eq!(pair.backend.awaits(1, "logging/setLevel")[0]["params"]["level"], "info");
        }
        if pair.modern_client {
            pair.client.meta.remove(LOG_LEVEL);
            pair.act(json!([log]));
            assert_eq!(pair.client.heard("notifications/message"), 0, "this request did not ask for logs");
        }
    });
}

#[test]
fn a_cancelled_call_is_cancelled_under_the_backends_id_and_the_other_finishes() {
    each_pairing(&STREAMING, &json!({}), |pair| {
        let params = json!({"name": "m__act", "arguments": {"do": [pair.world.gate("go")]}, "_meta": pair.client.meta});
        pair.client
            .send(&json!({"jsonrpc": "2.0", "id": "doomed", "method": "tools/call", "params": params}));
        let theirs = pair.backend.awaits(1, "tools/call")[0]["id"].clone();
        let other = pair.client.begin_call("m__act", json!({"do": [pair.world.gate("go"), ["sleep", 30]]}));
        pair.backend.awaits(2, "tools/call");
        pair.client.notify("notifications/cancelled", json!({"requestId": "doomed"}));
        // Over HTTP, the newer era cancels by closing the stream.
        if !pair.modern_backend || pair.backend.entry.get("command").is_some() {
            assert_eq!(pair.backend.awaits(1, "notifications/cancelled")[0]["params"]["requestId"], theirs);
        }
        pair.client.names();
        pair.world.write("go", "");
        assert!(pair.client.reply(other)["result"]["content"].is_array());
        assert!(pair.client.finish().success());
        lacks(json!(pair.client.inbox), &["doomed"]);
    });
}

#[test]
fn slow_calls_hold_up_no_other_and_the_excess_waits_unsent() {
    let world = World::new();
    let [a, b, c] = ["a", "b", "c"].map(|name| world.backend(name, Wire::Json, json!({})));
    let child = world.child("child", json!({}));
    let mut client =
        world.serve(json!({"servers": {"a": a.entry, "b": b.entry, "c": c.entry, "child": child.entry}}));
    client.names();
    let hold = |client: &mut Client, tool: &str, count: u32| -> Vec<u64> {
        (0..count).map(|_| client.begin_call(tool, json!({"do": [world.gate("go")]}))).collect()
    };
    let mut held = hold(&mut client, "a__act", 34);
    a.awaits(32, "tools/call");
    client.ok("b__act", json!({}));
    held.extend([hold(&mut client, "b__act", 32), hold(&mut client, "child__act", 5)].concat());
    b.awaits(33, "tools/call");
    held.extend(hold(&mut client, "c__act", 1));
    client.notify("notifications/cancelled", json!({"requestId": held.remove(33)}));
    client.ok("child__act", json!({}));
    c.awaits(1, "tools/call");
    assert_eq!(a.received("tools/call").len(), 32);
    world.write("go", "");
    for id in held {
        assert!(client.reply(id)["result"]["isError"] != true);
    }
    assert_eq!([&a, &c].map(|mock| mock.received("tools/call").len()), [33, 1]);
}

#[test]
fn silence_times_out_and_progress_renews_the_deadline_twelve_times() {
    let world = World::new();
    let [brief, patient] = ["brief", "patient"].map(|name| world.child(name, json!({})));
    let servers = json!({"brief": brief.with(json!({"callTimeoutMs": 100})), "patient": patient.entry});
    let mut client = world.serve(json!({"servers": servers, "callTimeoutMs": 1500}));
    let mut working = |tool: &str, rounds: usize, pause: u32| {
        let steps: Vec<_> =
            (0..rounds).flat_map(|round| [json!(["sleep", pause]), json!(["progress", round])]).collect();
        client.begin(
            "tools/call",
            json!({"name": tool, "arguments": {"do": steps}, "_meta": {"progressToken": tool}}),
        )
    };
    let (finishes, endless) = (working("patient__act", 20, 100), working("brief__act", 1000, 20));
    has(client.refused("brief__act", json!({"do": [["silent"]]})), &["brief", "callTimeoutMs", "unknown"]);
    assert_eq!(client.reply(endless)["result"]["isError"], true);
    assert!(client.reply(finishes)["result"]["isError"] != true);
    brief.awaits(2, "notifications/cancelled");
}

#[test]
fn a_backend_can_neither_answer_nor_report_progress_for_another() {
    let world = World::new();
    let [honest, nosy] = ["honest", "nosy"].map(|name| world.child(name, json!({})));
    let mut client = world.serve(json!({"servers": {"honest": honest.entry, "nosy": nosy.entry}}));
    let params = json!({"name": "honest__act", "arguments": {"do": [world.gate("go")]}, "_meta": {"progressToken": "p"}});
    let id = client.begin("tools/call", params);
    let call = honest.awaits(1, "tools/call").remove(0);
    let forged = json!({"jsonrpc": "2.0", "id": call["id"], "result": text_result("forged")}).to_string();
    let progress = json!({"progressToken": call["params"]["_meta"]["progressToken"], "progress": 1});
    client.ok("nosy__act", json!({"do": [["line", forged], ["notify", "notifications/progress", progress]]}));
    world.write("go", "");
    has(client.reply(id), &["honest"]);
    assert_eq!(client.inbox, [] as [Value; 0]);
}
