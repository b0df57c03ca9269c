//! An older backend's questions, put to a 2026-07-28 client.

use super::*;

fn form() -> Value {
    json!({"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}})
}

fn accept(name: &str) -> Value {
    json!({"action": "accept", "content": {"name": name}})
}

fn asking_call(tool: &str, label: &str) -> Value {
    json!({"name": tool, "arguments": {"label": label, "do": [["ask", "elicitation/create", form()]]}})
}

fn answers(result: &Value) -> Value {
    parse(&text(result))["answers"].take()
}

#[track_caller]
fn assert_resumes_nothing(client: &mut Client, retry: &Value) {
    has(client.request("tools/call", retry.clone()), &["requestState has expired", "nothing was done"]);
}

#[test]
fn a_call_runs_once_however_often_it_asks() {
    for wire in [Wire::Stdio, Wire::Stream, Wire::OldSse] {
        let world = World::new();
        let mock = world.backend("m", wire, json!({}));
        let mut client = world.serve_as(MODERN, json!({"servers": {"m": mock.entry}}));
        let steps = json!([["repeat", 3, ["ask", "elicitation/create", form()]]]);
        let call = json!({"name": "m__act", "arguments": {"do": steps}});
        let mut result = client.result("tools/call", call.clone());
        let given = ["a", "b", "c"].map(accept);
        for answer in &given {
            result = client.result("tools/call", retry(&call, &result, answer.clone()));
        }
        assert_eq!(answers(&result), json!(given));
        assert_eq!(mock.received("tools/call").len(), 1);
    }
}

#[test]
fn a_request_state_resumes_only_its_own_call_and_only_once() {
    let world = World::new();
    let [a, b] = ["a", "b"].map(|name| world.child(name, json!({})));
    let config = json!({"servers": {"a": a.entry, "b": b.entry}});
    let [mut client, mut other_run] = [(); 2].map(|()| world.serve_as(MODERN, config.clone()));
    let [to_a, to_b] = ["a__act", "b__act"].map(|tool| asking_call(tool, "first"));
    let foreign = other_run.result("tools/call", to_a.clone());
    let [from_a, from_b] = [&to_a, &to_b].map(|call| client.result("tools/call", call.clone()));

    for (call, asked) in [(&to_a, &foreign), (&to_a, &from_b), (&asking_call("a__act", "second"), &from_a)] {
        assert_resumes_nothing(&mut client, &retry(call, asked, accept("misplaced")));
    }
    for (call, asked, name) in [(&to_a, &from_a, "for a"), (&to_b, &from_b, "for b")] {
        let retry = retry(call, asked, accept(name));
        assert_eq!(answers(&client.result("tools/call", retry.clone())), json!([accept(name)]));
        assert_resumes_nothing(&mut client, &retry);
    }
    lacks(a.journal() + &b.journal(), &["misplaced"]);
    assert_eq!([&a, &b].map(|mock| mock.received("tools/call").len()), [2, 1]);
}

#[test]
fn an_abandoned_question_expires_and_its_call_is_cancelled() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = world.serve_as(MODERN, json!({"servers": {"m": mock.entry}, "callTimeoutMs": 3_000}));
    let call = asking_call("m__act", "");
    let asked = client.result("tools/call", call.clone());
    mock.awaits(1, "notifications/cancelled");
    assert_resumes_nothing(&mut client, &retry(&call, &asked, accept("too late")));
    client.ok("m__act", json!({}));
    has(mock.journal(), &["withdrawn"]);
    lacks(mock.journal(), &["too late"]);
}

#[test]
fn a_question_outside_a_call_is_answered_before_the_next_call_is_sent() {
    let world = World::new();
    let mock = world.child("m", asking_early("elicitation/create", form()));
    let mut client = world.serve_as(MODERN, json!({"servers": {"m": mock.entry}}));
    client.names();
    let call = json!({"name": "m__act", "arguments": {}});
    let asked = client.result("tools/call", call.clone());
    has(&asked, &["Who?"]);
    has(client.result("tools/call", retry(&call, &asked, accept("Ada"))), &["server"]);
    assert_answered_before_the_call(&mock, "Ada");
    assert_eq!(mock.received("tools/call").len(), 1);
}

#[test]
fn progress_after_a_retry_comes_under_the_retrys_token() {
    let world = World::new();
    let mut client = world.serve_as(MODERN, json!({"servers": {"m": world.child("m", json!({})).entry}}));
    let steps = json!([["progress", 1], ["ask", "elicitation/create", form()], ["progress", 2]]);
    let call =
        |token| json!({"name": "m__act", "arguments": {"do": steps}, "_meta": {"progressToken": token}});
    let asked = client.result("tools/call", call("first"));
    client.result("tools/call", retry(&call("second"), &asked, accept("Ada")));
    for (token, progress) in [("first", 1), ("second", 2)] {
        let heard = client.hears("notifications/progress");
        assert_eq!(heard["params"], json!({"progressToken": token, "progress": progress}));
    }
}

#[test]
fn an_error_that_demands_a_visit_becomes_a_question() {
    let world = World::new();
    let visit =
        json!({"mode": "url", "url": "https://login.example/", "message": "Sign in", "elicitationId": "e"});
    let error = json!({"code": -32042, "message": "Sign in first", "data": {"elicitations": [visit]}});
    let mock = world.backend("m", Wire::Json, json!({"on": {"tools/call": [["error", error]]}}));
    let (config, call) = (json!({"servers": {"m": mock.entry}}), json!({"name": "m__act", "arguments": {}}));
    assert_eq!(world.serve(config.clone()).request("tools/call", call.clone())["error"], error);

    let mut client = world.serve_as(MODERN, config);
    let asked = client.result("tools/call", call.clone());
    has(&asked["inputRequests"], &["elicitation/create", "https://login.example/"]);
    let declined = client.request("tools/call", retry(&call, &asked, json!({"action": "decline"})));
    has(&declined["error"], &["Sign in first"]);
    mock.set("on", json!({}));
    has(client.result("tools/call", retry(&call, &asked, json!({"action": "accept"}))), &["server"]);
}
