//! A recording holds no secret, and replays without any.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

const KEY: &str = "sk-0123456789abcdefghij";

/// Answers each call with its number, and then the text.
fn counting_server(text: &'static str) -> Server {
    let count = AtomicUsize::new(0);
    http_tool(move |request, response| {
        let count = count.fetch_add(1, Ordering::SeqCst);
        response.json(&reply_to(request, text_result(&format!("{count}{text}"))));
    })
}

fn replay(world: &World) -> Client {
    Client::open(&mut world.bare(&["tape/config.json"]))
}

#[test]
fn calls_that_differ_only_in_a_masked_value_keep_their_own_answers() {
    let (world, server) = (World::new(), counting_server(""));
    let headers = json!({"X-Project-Key": "PLATFORM", "X-Other-Key": "SHIPPING", "X-Api-Key": KEY});
    world.configure(json!({"servers": {"web": {"url": server.url("/mcp"), "headers": headers}}}));
    let calls = [
        json!({"issue": "PLATFORM-12"}),
        json!({"issue": "SHIPPING-12"}),
        json!({"user": "li", "password": "hush-1"}),
        json!({"user": "li", "password": "hush-2"}),
        json!({"logins": [{"DB_PASSWORD": 97531864}]}),
        json!({"body": r#"{"client_secret":"hush-3"}"#}),
        json!({"keys": {KEY: true}}),
        json!({"note": format!("use {KEY} here"), "pageToken": "page-two"}),
    ];
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    let answers = calls.clone().map(|arguments| client.ok("web__act", arguments));
    assert!(client.finish().success());
    lacks(world.dump("tape"), &["hush", "97531864", KEY]);
    has(world.dump("tape"), &["page-two"]);

    let mut replay = replay(&world);
    for (arguments, answer) in calls.into_iter().zip(&answers).rev() {
        assert_eq!(replay.ok("web__act", arguments), *answer);
    }
    for arguments in [
        json!({"issue": "BUILDING-12"}),
        json!({"user": "li", "password": "hush-4"}),
        json!({"user": "li", "password": "***"}),
    ] {
        replay.refused("web__act", arguments);
    }
    assert_eq!(replay.ok("web__act", json!({"note": "use *** here", "pageToken": "page-two"})), answers[7]);
}

#[test]
fn a_recorded_result_keeps_ordinary_values_and_loses_secrets() {
    let world = World::new();
    let env = json!({"JIRA_PROJECT_KEY": "PLATFORM", "APP_KEY": "20240115", "API_KEY": KEY});
    let mock = world.child("m", json!({"tools": tools(&["PLATFORM_search"])}));
    world.configure(json!({"servers": {"m": mock.with(json!({"env": env}))}}));
    // The mock answers with the arguments.
    let calls =
        [json!({"issue": "PLATFORM-12", "qty": 120240115}), json!({"password": "letmein", "note": KEY})];
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    let answers = calls.clone().map(|arguments| client.ok("m__PLATFORM_search", arguments));
    assert!(client.finish().success());
    lacks(world.dump("tape"), &["letmein", KEY]);
    let mut replay = replay(&world);
    assert_eq!(replay.ok("m__PLATFORM_search", calls[0].clone()), answers[0]);
    replay.ok_json("m__PLATFORM_search", calls[1].clone());
}

#[test]
fn replay_needs_none_of_the_configs_variables() {
    let (world, server) = (World::new(), counting_server(" done"));
    let fixed = json!({"password": "${PIN}", "login": {"with": "${API_KEY}"}, "site": "${SITE}"});
    world.configure(json!({"servers": {"web": {"url": server.url("/mcp")}}, "hideTools": ["${HIDDEN}"],
        "toolsets": {"all": ["${SITE}*"]}, "toolOverrides": {"*": {"arguments": fixed}}}));
    // The secrets change between the two runs.
    for (id, pin, key) in [("1", "hush", KEY), ("2", "hushed", "sk-abcdefghij0123456789")] {
        let variables = [("PIN", pin), ("API_KEY", key), ("SITE", "web"), ("HIDDEN", "*wipe")];
        let call = ["call", "web__act", &json!({"id": id}).to_string(), "--record", "tape"];
        Run::of(world.bridge().args(call).envs(variables), "").exits(0);
    }
    lacks(world.dump("tape"), &["hush", "sk-", "${"]);
    let mut replay = replay(&world);
    assert_eq!(["1", "2"].map(|id| replay.ok("web__act", json!({"id": id}))), ["0 done", "1 done"]);
}
