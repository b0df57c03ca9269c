//! Pages, list changes and the lifetime of a catalog.

use super::*;

#[test]
fn all_pages_come_in_and_one_goes_out() {
    for cursor in ["ends", "repeats"] {
        let prompts = json!([{"name": "p1"}, {"name": "p2"}, {"name": "p3"}, {"name": "p4"}]);
        let script =
            json!({"tools": numbered_tools(10), "prompts": prompts, "pageSize": 3, "cursor": cursor});
        each_pairing(&[Wire::Stdio, Wire::Json], &script, |pair| {
            for (kind, count) in [("tools", 11), ("prompts", 4)] {
                let list = pair.client.result(&format!("{kind}/list"), json!({}));
                assert_eq!((items(&list[kind]).len(), list.get("nextCursor")), (count, None), "{cursor}");
            }
        });
    }
}

#[test]
fn a_list_change_reaches_the_client() {
    each_pairing(&STREAMING, &json!({}), |pair| {
        let filter =
            json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true});
        let subscription = pair.listen(filter);
        for (kind, entries) in [
            ("tools", tools(&["act", "fresh"])),
            ("prompts", json!([{"name": "fresh"}])),
            ("resources", json!([{"name": "fresh", "uri": "file:///f"}])),
        ] {
            let (list, changed) = (format!("{kind}/list"), format!("notifications/{kind}/list_changed"));
            lacks(pair.client.result(&list, json!({})), &["fresh"]);
            pair.client.inbox.clear();
            pair.act(json!([["set", kind, entries], ["announce", changed]]));
            assert_eq!(pair.client.hears(&changed)["params"]["_meta"][SUBSCRIPTION], json!(subscription));
            has(pair.client.result(&list, json!({})), &["fresh"]);
        }
        assert!(pair.client.finish().success());
        if let Some(id) = subscription {
            assert_eq!(
                pair.client.reply(id)["result"]["_meta"][SUBSCRIPTION],
                id,
                "the end of input closes it"
            );
        }
    });
}

#[test]
fn a_newer_client_hears_only_what_it_subscribed_to() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = world.serve_as(MODERN, json!({"servers": {"m": mock.entry}}));
    client.begin("subscriptions/listen", json!({"notifications": {"promptsListChanged": true}}));
    let cancelled =
        client.begin("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    client.notify("notifications/cancelled", json!({"requestId": cancelled}));
    client.ok("m__act", json!({"do": [["set", "tools", tools(&["fresh"])], ["announce", TOOLS_CHANGED]]}));
    client.awaits_tool("m__fresh");
    assert_eq!(client.heard(TOOLS_CHANGED), 0);
}

#[test]
fn a_storm_of_changes_is_coalesced_and_the_last_is_not_lost() {
    let world = World::new();
    let nag = json!(["notify", TOOLS_CHANGED]);
    let (stormy, nagging) =
        (world.child("stormy", json!({})), world.child("nagging", json!({"on": {"tools/list": [nag]}})));
    let started = std::time::Instant::now();
    let mut client = world.serve(json!({"servers": {"stormy": stormy.entry, "nagging": nagging.entry}}));
    client.names();
    client.ok(
        "stormy__act",
        json!({"do": [["repeat", 200, nag], ["sleep", 50], ["set", "tools", tools(&["last"])], nag]}),
    );
    client.hears(TOOLS_CHANGED);
    client.listed("stormy__last");
    nagging.awaits(2, "tools/list");
    for mock in [&stormy, &nagging] {
        let lists = mock.received("tools/list").len();
        assert!(lists as u128 <= 3 + started.elapsed().as_millis() / 100, "{lists} lists");
    }
    assert_eq!(client.heard(TOOLS_CHANGED), 0, "the list changed only once");
}

#[test]
fn a_stale_catalog_is_served_while_it_refreshes_and_kept_if_that_fails() {
    for (script, ttl) in [(json!({}), 50), (json!({"versions": [MODERN], "ttlMs": 50}), 600_000)] {
        let world = World::new();
        let mock = world.backend("m", Wire::Json, script);
        let mut client = world
            .serve(json!({"servers": {"m": mock.with(json!({"listTimeoutMs": 60_000}))}, "toolsTtlMs": ttl}));
        client.listed("m__act");
        mock.set(
            "on",
            json!({"tools/list": [world.gate("fail"), ["error", {"code": -32603, "message": "overloaded"}]]}),
        );
        let before = mock.received("tools/list").len();
        eventually("a refresh", || {
            client.listed("m__act");
            (mock.received("tools/list").len() > before).then_some(())
        });
        client.ok("m__act", json!({}));
        world.write("fail", "");
        eventually("the failure", || {
            client.listed("m__act");
            client.status().to_string().contains("overloaded").then_some(())
        });
        mock.set("tools", tools(&["fresh"]));
        mock.set("on", json!({}));
        client.awaits_tool("m__fresh");
    }
}

#[test]
fn a_fresh_catalog_is_not_fetched_again_and_results_are_never_cached() {
    each_pairing(&[Wire::Json], &json!({"ttlMs": 0}), |pair| {
        for _ in 0..5 {
            pair.client.names();
            pair.act(json!([]));
        }
        assert_eq!(["tools/list", "tools/call"].map(|method| pair.backend.received(method).len()), [1, 5]);
    });
}

#[test]
fn a_client_that_ignores_list_changes_reaches_a_new_tool_through_the_core_tools() {
    let world = World::new();
    let mock = world.backend("m", Wire::Json, json!({}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    client.names();
    mock.set("tools", tools(&["fresh"]));
    assert_eq!(client.ok_json("call_tool", json!({"name": "m__fresh"}))["tool"], "fresh");
    assert_eq!(client.search(json!({"query": "fresh"})), ["m__fresh"]);
}

#[test]
fn instructions_reach_the_describe_tool() {
    each_pairing(&[Wire::Stdio], &json!({"instructions": "Always look before you act."}), |pair| {
        has(pair.client.ok("describe_tool", json!({"name": "m__act"})), &["Always look before you act."]);
    });
}
