//! Children that hang, do not read, or write a great deal.

use crate::prelude::*;

#[test]
fn a_deadlocked_child_is_replaced_and_one_that_answers_pings_is_not() {
    let world = World::new();
    let [stuck, busy] = ["stuck", "busy"].map(|name| world.child(name, json!({})));
    let mut client =
        world.serve(json!({"servers": {"stuck": stuck.entry, "busy": busy.entry}, "callTimeoutMs": 1_000}));
    client.names();
    for _ in 0..3 {
        let slow = client.begin_call("busy__act", json!({"do": [["silent"]]}));
        client.refused("stuck__act", json!({"do": [["deaf"]]}));
        has(client.reply(slow), &["callTimeoutMs"]);
    }
    has(client.last_error("stuck"), &["hangs"]);
    client.recovers("stuck__act");
    client.recovers("busy__act");
    assert_eq!([&stuck, &busy].map(|mock| mock.received("start").len()), [2, 1]);
}

#[test]
fn what_waits_for_a_child_that_does_not_read_is_bounded() {
    let world = World::new();
    let [deaf, other] = ["deaf", "other"].map(|name| world.child(name, json!({})));
    let servers = json!({"deaf": deaf.entry, "other": other.entry});
    let mut client =
        world.serve(json!({"servers": servers, "callTimeoutMs": 600_000, "maxMessageBytes": 4 << 20}));
    client.begin_call("deaf__act", json!({"do": [["deaf"]]}));
    deaf.awaits(1, "tools/call");
    // Five of these fit in 16 MiB.
    let arguments = json!({"blob": "x".repeat(3 << 20)});
    let calls = [(); 6].map(|()| client.begin_call("deaf__act", arguments.clone()));
    has(client.reply(calls[5]), &["not reading its input", "not sent"]);
    client.ok("other__act", json!({}));
    assert!(client.inbox.iter().all(|message| message.get("id").is_none()), "the others still wait");
}

#[test]
fn a_small_message_does_not_overtake_a_large_one() {
    let world = World::new();
    let mut client = world.serve(json!({"servers": {"m": world.child("m", json!({})).entry}}));
    let sizes = [3 << 19, 1, 5 << 18, 3 << 19, 2];
    let log = |size| json!(["notify", "notifications/message", {"level": "error", "data": "x".repeat(size)}]);
    let steps = [&sizes.map(log)[..], &[json!(["fill", 1])]].concat();
    client.ok("m__act", json!({"do": steps}));
    let heard: Vec<_> =
        client.inbox.iter().filter_map(|message| Some(message["params"]["data"].as_str()?.len())).collect();
    assert_eq!(heard, sizes);
}

#[test]
fn a_broken_reply_leaves_the_other_calls_to_that_child_open() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}, "callTimeoutMs": 600_000}));
    let open = client.begin_call("m__act", json!({"do": [world.gate("go"), ["fill", 3]]}));
    mock.awaits(1, "tools/call");
    for padding in [0, 2 << 20] {
        let broken = format!(r#"{{"content":["{}",]}}"#, "x".repeat(padding));
        client.refused("m__act", json!({"do": [["result", broken]]}));
    }
    world.write("go", "");
    assert_eq!(client.reply(open)["result"], text_result("xxx"));
    assert_eq!(mock.received("start").len(), 1);
}

#[test]
fn a_question_is_withdrawn_when_its_call_is_cancelled_or_times_out() {
    for version in [OLDER[0], MODERN] {
        for (timeout, cancels) in [(600_000, true), (3_000, false)] {
            let world = World::new();
            let mock = world.child("m", json!({"versions": [version]}));
            let mut client = world.serve(json!({"servers": {"m": mock.entry}, "callTimeoutMs": timeout}));
            let ask = json!(["ask", "elicitation/create", {"message": "Sure?"}]);
            let id = client.begin_call("m__act", json!({"do": [ask]}));
            let question = client.hears("elicitation/create");
            if cancels {
                client.notify("notifications/cancelled", json!({"requestId": id}));
            } else {
                has(client.reply(id), &["callTimeoutMs"]);
            }
            assert_eq!(client.hears("notifications/cancelled")["params"]["requestId"], question["id"]);
            client.answer(&question, &json!({"action": "accept", "content": {"answer": "too late"}}));
            client.recovers("m__act");
            lacks(mock.journal(), &["too late"]);
        }
    }
}
