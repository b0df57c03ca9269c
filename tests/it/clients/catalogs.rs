//! Cold starts, and catalogs that were cached in another folder or by another client.

use std::thread;
use std::time::Duration;

use super::*;

/// A child that was cached with the tool `old`. It has `new` instead, and starts once `go` is written.
fn changed_since_cached(world: &World, by_check: bool) -> (Backend, Client) {
    let mock = world.child("m", json!({"tools": tools(&["old"])}));
    world.configure(json!({"servers": {"m": mock.entry}, "listTimeoutMs": 600_000}));
    if by_check {
        world.run(&["check"]).exits(0);
    } else {
        let mut client = Client::open(&mut world.bridge());
        client.names();
        client.finish();
    }
    world.child("m", json!({"tools": tools(&["new"]), "on": {"start": [world.gate("go")]}}));
    let elsewhere = world.write("elsewhere/file", "");
    let mut client = Client::open_as(OLDER[1], world.bridge().current_dir(elsewhere.parent().unwrap()));
    assert_eq!(client.names(), ["bridge_status", "m__old"]);
    (mock, client)
}

#[test]
fn a_borrowed_catalog_is_served_and_then_corrected_unasked() {
    for by_check in [false, true] {
        let world = World::new();
        let (_, mut client) = changed_since_cached(&world, by_check);
        assert_eq!(client.search(json!({"query": "old"})), ["m__old"]);
        world.write("go", "");
        client.hears(TOOLS_CHANGED);
        assert_eq!(client.names(), ["bridge_status", "m__new"]);
    }
}

#[test]
fn calls_are_judged_on_the_live_list_and_not_on_a_borrowed_one() {
    let world = World::new();
    let (mock, mut client) = changed_since_cached(&world, false);
    let [_, new] = ["m__old", "m__new"].map(|name| client.begin_call(name, json!({})));
    client.result("ping", json!({}));
    world.write("go", "");
    has(&client.reply(new)["result"], &["server"]);
    client.finish();
    let called: Vec<_> =
        mock.received("tools/call").iter().map(|call| call["params"]["name"].clone()).collect();
    assert_eq!(called, ["new"]);
}

#[test]
fn a_search_that_finds_nothing_refreshes_a_stale_catalog_once() {
    let world = World::new();
    let mock = world.child("m", json!({"tools": tools(&["apples"])}));
    let config = json!({"servers": {"m": mock.entry}, "toolsTtlMs": 1});
    let mut client = world.serve(config.clone());
    client.names();
    client.finish();
    world.child("m", json!({"tools": tools(&["pears"])}));
    let mut client = world.serve(config);
    assert_eq!(client.names(), ["bridge_status", "m__apples"]);
    assert_eq!(client.search(json!({"query": "pears"})), ["m__pears"]);
    // The catalog is stale again at once, and still the search ends.
    assert!(client.search(json!({"query": "walnuts"})).is_empty());
}

#[test]
fn a_search_that_finds_nothing_leaves_a_fresh_catalog_alone() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    for _ in 0..3 {
        assert!(client.search(json!({"query": "walnuts"})).is_empty());
    }
    assert_eq!(mock.received("tools/list").len(), 1);
}

#[test]
fn backends_that_join_one_by_one_at_a_cold_start_are_announced_together() {
    let world = World::new();
    let names = ["a", "b", "c", "d"];
    let gated = |name| (name, world.child(name, json!({"on": {"tools/list": [world.gate(name)]}})));
    let mocks = names.map(gated);
    let servers: Value = mocks.iter().map(|(name, mock)| (*name, mock.entry.clone())).collect();
    let mut client = world.serve(json!({"servers": servers, "startupWaitMs": 0, "listTimeoutMs": 600_000}));
    client.names();
    for (_, mock) in &mocks {
        mock.awaits(1, "tools/list");
    }
    for name in names {
        world.write(name, "");
        // Further apart than changes that are gathered at any other time.
        thread::sleep(Duration::from_millis(150));
    }
    client.hears(TOOLS_CHANGED);
    has(client.names().join(" "), &["a__act", "b__act", "c__act", "d__act"]);
    assert_eq!(client.heard(TOOLS_CHANGED), 0);
}
