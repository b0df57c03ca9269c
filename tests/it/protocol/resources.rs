//! Resources, templates, subscriptions, prompts and completion.

use super::*;

fn library(name: &str) -> Value {
    json!({
        "resources": [{"name": "shared", "uri": "file:///shared"}, {"name": name, "uri": format!("{name}://only")}],
        "resourceTemplates": [{"name": "row", "uriTemplate": format!("{name}://rows/{{id}}")}],
        "prompts": [{"name": "review", "arguments": [{"name": "style"}]}],
    })
}

fn read(client: &mut Client, uri: &str) -> Value {
    client.result("resources/read", json!({"uri": uri}))["contents"][0].take()
}

#[test]
fn resources_prompts_and_completion_are_carried() {
    each_pairing(&EVERY_WIRE, &library("m"), |Pair { client, modern_client, .. }| {
        assert_eq!(read(client, "m://only"), json!({"uri": "m://only", "text": "m"}), "without a list first");
        let resources = client.result("resources/list", json!({}));
        assert_eq!(sorted(column(items(&resources["resources"]), "uri")), ["file:///shared", "m://only"]);
        assert_eq!(resources["ttlMs"].is_u64(), *modern_client);
        assert_eq!(
            client.result("resources/templates/list", json!({}))["resourceTemplates"],
            library("m")["resourceTemplates"]
        );
        assert_eq!(
            client.result("resources/read", json!({"uri": "m://rows/7"}))["ttlMs"].is_u64(),
            *modern_client
        );
        assert_eq!(
            client.result("prompts/list", json!({}))["prompts"],
            json!([{"name": "m__review", "arguments": [{"name": "style"}]}])
        );
        let prompt = client.result("prompts/get", json!({"name": "m__review", "arguments": {"style": "短"}}));
        assert_eq!(prompt["messages"][0]["content"]["text"], r#"["m","review",{"style":"短"}]"#);
        assert_eq!(client.request("prompts/get", json!({"name": "absent__review"}))["error"]["code"], -32602);
    });
}

#[test]
fn what_two_backends_both_offer_stays_apart() {
    let world = World::new();
    let [a, b] = ["a", "b"].map(|name| world.child(name, library(name)));
    let mut client = world.serve(json!({"servers": {"a": a.entry, "b": b.entry}}));
    let uris = column(items(&client.result("resources/list", json!({}))["resources"]), "uri");
    let (own, shared): (Vec<_>, Vec<_>) = uris.iter().partition(|uri| uri.ends_with("://only"));
    assert_eq!(sorted(own), ["a://only", "b://only"]);
    let contents: Vec<_> = shared.iter().map(|uri| read(&mut client, uri)).collect();
    assert_eq!(sorted(column(&contents, "text")), ["a", "b"]);
    for (name, mock) in [("a", &a), ("b", &b)] {
        assert_eq!(mock.received("resources/read")[0]["params"]["uri"], "file:///shared");
        assert_eq!(read(&mut client, &format!("{name}://rows/7"))["text"], name);
        has(
            client.result("prompts/get", json!({"name": format!("{name}__review")})),
            &[&format!(r#"[\"{name}\""#)],
        );
        let template = json!({"type": "ref/resource", "uri": format!("{name}://rows/{{id}}")});
        let prompt = |name: &str| json!({"type": "ref/prompt", "name": name});
        for (ours, theirs) in
            [(prompt(&format!("{name}__review")), prompt("review")), (template.clone(), template)]
        {
            let result = client
                .result("completion/complete", json!({"ref": ours, "argument": {"name": "id", "value": ""}}));
            assert_eq!(result["completion"]["values"], json!([name, theirs.to_string()]));
        }
    }
    assert_eq!(client.request("resources/read", json!({"uri": "nobody://x"}))["error"]["code"], -32002);
}

#[test]
fn a_resource_that_a_result_links_to_is_read_from_that_backend() {
    let world = World::new();
    let [a, b] = ["a", "b"].map(|name| world.child(name, library(name)));
    let mut client = world.serve(json!({"servers": {"a": a.entry, "b": b.entry}}));
    let link = json!({"content": [{"type": "resource_link", "name": "report", "uri": "report://unlisted"}]});
    client.ok("b__act", json!({"do": [["result", link.to_string()]]}));
    assert_eq!(read(&mut client, "report://unlisted")["text"], "b");
}

#[test]
fn a_subscription_brings_updates() {
    each_pairing(&STREAMING, &library("m"), |pair| {
        let (uri, updated) = (json!({"uri": "m://only"}), "notifications/resources/updated");
        let subscription = pair.listen(json!({"resourceSubscriptions": ["m://only"]}));
        if subscription.is_none() {
            pair.client.result("resources/subscribe", uri.clone());
        }
        if !pair.modern_backend {
            assert_eq!(pair.backend.awaits(1, "resources/subscribe")[0]["params"]["uri"], "m://only");
        }
        pair.act(json!([["announce", updated, uri]]));
        let params = pair.client.hears(updated)["params"].take();
        assert_eq!((&params["uri"], &params["_meta"][SUBSCRIPTION]), (&uri["uri"], &json!(subscription)));
        match subscription {
            Some(id) => pair.client.notify("notifications/cancelled", json!({"requestId": id})),
            None => drop(pair.client.result("resources/unsubscribe", uri)),
        }
        if !pair.modern_backend {
            pair.backend.awaits(1, "resources/unsubscribe");
        }
    });
}

#[test]
fn a_restarted_backend_is_subscribed_again() {
    let world = World::new();
    let mock = world.child("m", library("m"));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    client.result("resources/subscribe", json!({"uri": "m://only"}));
    client.refused("m__act", json!({"do": [["exit", 1]]}));
    client.recovers("m__act");
    mock.awaits(2, "resources/subscribe");
}

#[test]
fn a_subscription_wakes_a_newer_child_that_announces_no_lists() {
    let world = World::new();
    let script =
        json!({"versions": [MODERN], "capabilities": {"tools": {}, "resources": {"subscribe": true}}});
    let mock = world.child("m", merged(library("m"), script));
    for run in 1..=2 {
        let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
        client.result("resources/subscribe", json!({"uri": "m://only"}));
        let listen = mock.awaits(run, "subscriptions/listen").remove(run - 1);
        assert_eq!(listen["params"]["notifications"], json!({"resourceSubscriptions": ["m://only"]}));
        assert!(client.finish().success());
    }
}

#[test]
fn a_change_that_the_reply_carries_is_not_announced() {
    let world = World::new();
    let mock = world.backend("m", Wire::Json, library("m"));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    client.result("resources/list", json!({}));
    mock.set("resources", json!([{"name": "new", "uri": "m://new"}]));
    has(client.result("resources/list", json!({})), &["m://new"]);
    client.result("ping", json!({}));
    assert_eq!(client.heard("notifications/resources/list_changed"), 0);
}

#[test]
fn a_broken_resource_list_does_not_make_its_server_down() {
    let world = World::new();
    let failing =
        json!({"on": {"resources/list": [["sleep", 100], ["error", {"code": -32603, "message": "oops"}]]}});
    world.configure(json!({"servers": {"m": world.child("m", failing).entry}}));
    has(world.run(&["check"]).exits(0), &["ready", "oops"]);
}

#[test]
fn subscriptions_share_one_request_and_a_refused_one_is_not_granted() {
    let world = World::new();
    let refusing = json!({"versions": [MODERN], "on": {"subscriptions/listen": [["error", {"code": -32602, "message": "no"}]]}});
    let mock = world.child("m", merged(library("m"), refusing));
    let mut client = world.serve_as(MODERN, json!({"servers": {"m": mock.entry}}));
    client.ok("m__act", json!({}));
    let uris: Vec<_> = (0..50).map(|row| format!("m://rows/{row}")).collect();
    client.begin("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": uris}}));
    assert_eq!(
        client.hears("notifications/subscriptions/acknowledged")["params"]["notifications"],
        json!({})
    );
    assert_eq!(mock.received("subscriptions/listen").len(), 2);
}
