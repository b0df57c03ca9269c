//! What users have stored opens whole in every later release. The files in `format-1` and `format-2` were
//! written by the first release with that format: never edit or regenerate them.

use super::*;

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/shell/format-1");
const FORMAT_2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/shell/format-2");

#[test]
fn a_recording_of_format_1_replays() {
    let (world, config) = (World::new(), format!("{FORMAT_1}/config.json"));
    let mut client = Client::open(&mut world.bare(&[&config]));
    assert_eq!(client.names(), ["login", "queryStock", "shop__count"]);
    assert_eq!(client.status()["warnings"], json!([]));
    assert_eq!([(); 3].map(|()| client.ok("shop__count", json!({}))), ["1", "2", "2"]);
    let refused = client.request("tools/call", json!({"name": "shop__count", "arguments": {"shop": "none"}}));
    assert_eq!(refused["error"]["message"], "No such shop");
    assert_eq!(
        [json!({}), json!({"orgKey": "sz"})].map(|org| client.ok("queryStock", org)),
        ["太仓\n[No orgKey was given. Answered by the default organization: tc]", "苏州"]
    );
    Run::of(&mut world.bare(&["--config", &config, "check", "--against", FORMAT_1]), "").exits(0);
}

#[test]
fn a_snapshot_of_format_1_takes_a_change_and_loses_nothing() {
    let world = World::new();
    let original = |name: &str| std::fs::read_to_string(format!("{FORMAT_1}/{name}")).unwrap();
    for name in ["config.json", "mes.json", "shop.json", "tokens.json"] {
        world.write(name, original(name));
        world.write(format!("saved/{name}"), original(name));
    }
    assert_eq!(world.run(&["snapshot", "saved"]).stderr, "");
    assert_eq!(world.files("saved").len(), 4);

    world.write("saved/config.json", original("config.json"));
    world.write("config.json", original("config.json").replace("*wipe", "*other"));
    world.run(&["snapshot", "saved"]).exits(0);
    has(world.read("saved/config.json"), &["*other"]);
    assert_eq!(world.read("saved/config.previous.json"), original("config.json"));
    assert_eq!(world.read("saved/shop.json"), original("shop.json"));
}

#[test]
fn an_audit_log_of_format_1_is_counted() {
    let world = World::new();
    world.configure(json!({"servers": {}, "auditLog": format!("{FORMAT_1}/audit.jsonl")}));
    let stats = parse(world.run(&["stats", "--json"]).exits(0));
    let counts =
        items(&stats["tools"]).iter().map(|tool| json!([tool["tool"], tool["calls"], tool["errors"]]));
    assert_eq!(counts.collect::<Value>(), json!([["queryStock", 3, 1], ["shop__count", 3, 1]]));
    assert_eq!(stats["skippedLines"], 0);
}

#[test]
fn a_recording_of_format_2_replays() {
    let (world, config) = (World::new(), format!("{FORMAT_2}/config.json"));
    let mut client = Client::spawn(&mut world.bare(&[&config, "--strict"]));
    has(client.greet(OLDER[0]), &["Ask before lending.", "A lending library"]);
    assert_eq!(client.status()["warnings"], json!([]));
    assert_eq!(client.ok("library__lend", json!({"book": 1, "requestId": "new"})), "Due in May");
    for (method, params, expected) in [
        ("prompts/list", json!({}), "library__review"),
        ("resources/list", json!({}), "book://1"),
        ("resources/templates/list", json!({}), "book://{id}"),
        (
            "prompts/get",
            json!({"name": "library__review", "arguments": {"tone": "kind"}}),
            "Review it kindly",
        ),
        ("resources/read", json!({"uri": "book://1"}), "第一章"),
    ] {
        has(client.result(method, params), &[expected]);
    }
    assert!(client.finish().success());
    Run::of(&mut world.bare(&["--config", &config, "check", "--against", FORMAT_2]), "").exits(0);
}
