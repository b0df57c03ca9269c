//! What a child needs before it can serve.

use std::thread;
use std::time::Duration;

use super::*;

#[test]
fn a_woken_child_has_its_roots_before_its_first_call() {
    for version in [OLDER[0], MODERN] {
        let world = World::new();
        let mock = world.child("m", asking_early("roots/list", json!({})));
        let config = json!({"servers": {"m": mock.entry}});
        let mut client = world.serve_as(version, config.clone());
        client.names();
        client.finish();

        let mut client = world.serve_as(version, config);
        client.names();
        assert_eq!(mock.received("start").len(), 1, "it sleeps");
        let (call, roots) = (json!({"name": "m__act"}), json!({"roots": [{"uri": "file:///project"}]}));
        let mut id = client.begin("tools/call", call.clone());
        if version == MODERN {
            let asked = client.reply(id)["result"].take();
            id = client.begin("tools/call", retry(&call, &asked, roots));
        } else {
            let question = client.hears("roots/list");
            // Time for a call that is not held back to show itself.
            thread::sleep(Duration::from_millis(300));
            client.answer(&question, &roots);
        }
        has(&client.reply(id)["result"], &["server"]);
        assert_answered_before_the_call(&mock, "file:///project");
    }
}

#[test]
fn a_slow_child_is_started_once() {
    let pairings = [(OLDER[0], OLDER[0]), (OLDER[0], MODERN), (MODERN, OLDER[0]), (MODERN, MODERN)];
    let waiting = pairings.map(|(ours, theirs)| {
        let world = World::new();
        let mock = world.child("m", json!({"versions": [theirs], "on": {"start": [world.gate("consent")]}}));
        let config = json!({"servers": {"m": mock.entry}, "listTimeoutMs": 600_000});
        let mut client = world.serve_as(ours, config);
        let id = client.begin_call("m__act", json!({}));
        mock.awaits(1, "start");
        (client, id, mock, world)
    });
    // Longer than any probe for its era would wait.
    thread::sleep(Duration::from_secs(6));
    for (mut client, id, mock, world) in waiting {
        world.write("consent", "");
        has(&client.reply(id)["result"], &["server"]);
        assert_eq!(mock.received("start").len(), 1);
    }
}

#[test]
fn a_child_that_misses_a_withheld_variable_is_pointed_to_pass_env() {
    let world = World::new();
    let failing = |name, variable| {
        world.child(
            name,
            json!({"on": {"start": [["stderr", format!("{variable} is not set")], ["exit", 1]]}}),
        )
    };
    let servers = json!({
        "withheld": failing("withheld", "SHOP_REGION").entry,
        "passed": failing("passed", "SHOP_REGION").with(json!({"passEnv": ["SHOP_*"]})),
        "unset": failing("unset", "SHOP_FLOOR").entry,
    });
    world.configure(json!({"servers": servers}));
    let mut client = Client::open(world.bridge().env("SHOP_REGION", "far-north"));
    client.names();
    let error = client.last_error("withheld");
    has(&error, &["The bridge has SHOP_REGION", "passEnv"]);
    lacks(error, &["far-north"]);
    for name in ["passed", "unset"] {
        let error = client.last_error(name);
        has(&error, &["is not set"]);
        lacks(error, &["passEnv"]);
    }
}
