//! Roots, elicitation and sampling, as requests and as `input_required`.

use super::*;

/// Method, parameters and answer.
fn questions() -> [(&'static str, Value, Value); 3] {
    let form = json!({"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}});
    let sample = json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Paris"}});
    [
        ("roots/list", json!({}), json!({"roots": [{"uri": "file:///work"}]})),
        ("elicitation/create", form, json!({"action": "accept", "content": {"name": "甲"}})),
        ("sampling/createMessage", json!({"messages": [], "maxTokens": 9}), sample),
    ]
}

#[test]
fn a_backends_questions_are_answered_by_the_client() {
    each_pairing(&STREAMING, &json!({}), |Pair { client, modern_client, .. }| {
        let steps = questions().map(|(method, params, _)| json!(["ask", method, params]));
        let mut call =
            json!({"name": "call_tool", "arguments": {"name": "m__act", "arguments": {"do": steps}}});
        let mut id = client.begin("tools/call", call.clone());
        for (method, params, answer) in questions() {
            if *modern_client {
                let result = client.reply(id)["result"].take();
                assert_eq!(result["resultType"], "input_required");
                let (key, question) = result["inputRequests"].as_object().unwrap().iter().next().unwrap();
                assert_eq!(
                    merged(json!({"params": {}}), question.clone()),
                    json!({"method": method, "params": params})
                );
                call = merged(
                    call,
                    json!({"inputResponses": {key: answer}, "requestState": result["requestState"]}),
                );
                id = client.begin("tools/call", call.clone());
            } else {
                let question = client.hears(method);
                assert_eq!(question["params"], params);
                client.answer(&question, &answer);
            }
        }
        let seen = parse(&text(&client.reply(id)["result"]));
        assert_eq!(seen["answers"], json!(questions().map(|question| question.2)));
    });
}

#[test]
fn two_backends_that_use_the_same_id_each_get_their_own_answer() {
    let world = World::new();
    let [a, b] = ["a", "b"].map(|name| world.child(name, json!({})));
    let mut client = world.serve(json!({"servers": {"a": a.entry, "b": b.entry}}));
    let asked = ["a", "b"].map(|name| {
        let id = client.begin_call(
            &format!("{name}__act"),
            json!({"do": [["ask", "elicitation/create", {"message": name}]]}),
        );
        (name, id, client.hears("elicitation/create"))
    });
    assert_ne!(asked[0].2["id"], asked[1].2["id"]);
    for (name, id, question) in asked.into_iter().rev() {
        client.answer(&question, &json!({"action": "accept", "content": {"for": name}}));
        assert_eq!(parse(&text(&client.reply(id)["result"]))["answers"][0]["content"]["for"], name);
    }
}

#[test]
fn a_question_before_the_first_answer_is_no_deadlock() {
    let world = World::new();
    let mock =
        world.child("m", json!({"on": {"tools/list": [["ask", "ping", {}], ["ask", "roots/list", {}]]}}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    let list = client.begin("tools/list", json!({}));
    let question = client.hears("roots/list");
    client.answer(&question, &json!({"roots": []}));
    has(client.reply(list), &["m__act"]);
    client.notify("notifications/roots/list_changed", json!({}));
    mock.awaits(1, "notifications/roots/list_changed");
    has(world.run(&["list", "--no-cache"]).exits(0), &["m__act"]);
}

#[test]
fn a_refusal_by_the_client_ends_the_call() {
    for versions in [OLDER[0], MODERN] {
        let world = World::new();
        let mock = world.child("m", json!({"versions": [versions]}));
        let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
        let id = client.begin_call("m__act", json!({"do": [["ask", "sampling/createMessage", {}]]}));
        let question = client.hears("sampling/createMessage");
        client.send(&json!({"jsonrpc": "2.0", "id": question["id"], "error": {"code": -1, "message": "user said no"}}));
        has(client.reply(id), &["user said no"]);
    }
}

#[test]
fn a_malformed_answer_fails_its_question_and_gets_no_reply() {
    let world = World::new();
    let mut client = world.serve(json!({"servers": {"m": world.child("m", json!({})).entry}}));
    let call = client.begin_call("m__act", json!({"do": [["ask", "roots/list", {}]]}));
    let question = client.hears("roots/list");
    client.answer(&question, &Value::Null);
    has(client.reply(call), &["not read"]);
    assert_eq!(client.inbox, [] as [Value; 0]);
}

#[test]
fn a_question_of_an_expired_session_is_withdrawn() {
    let world = World::new();
    let mock = world.backend("m", Wire::Stream, json!({}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    client.begin_call("m__act", json!({"do": [["ask", "roots/list", {}]]}));
    let question = client.hears("roots/list");
    mock.forget_session();
    client.ok("m__act", json!({}));
    assert_eq!(client.hears("notifications/cancelled")["params"]["requestId"], question["id"]);
}
