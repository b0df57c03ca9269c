//! Finding the revision and the transport that a backend speaks.

use super::*;

#[test]
fn any_client_reaches_any_backend() {
    for ours in [OLDER[3], OLDER[0], MODERN] {
        let world = World::new();
        let mut backends = Vec::new();
        for theirs in OLDER.into_iter().chain([MODERN]) {
            for wire in EVERY_WIRE.into_iter().filter(|wire| theirs != MODERN || *wire != Wire::OldSse) {
                let name = format!("{wire:?}-{theirs}");
                backends.push((world.backend(&name, wire, json!({"versions": [theirs]})), name, theirs));
            }
        }
        let servers: Value =
            backends.iter().map(|(backend, name, _)| (name, backend.entry.clone())).collect();
        let mut client = world.serve_as(ours, json!({"servers": servers}));
        for (_, name, theirs) in &backends {
            let result = client.call(&format!("{name}__act"), json!({}));
            assert!(result["isError"] != true, "{ours} to {name}: {result}");
            assert_eq!(result.get("resultType"), (ours == MODERN).then_some(&json!("complete")));
            lacks(&result["_meta"], &["mock"]);
            assert_eq!(client.health(name)["protocol"], *theirs);
        }
        let list = client.result("tools/list", json!({}));
        assert_eq!(list["ttlMs"].is_u64() && list["cacheScope"] == "private", ours == MODERN);
    }
}

#[test]
fn a_backend_is_opened_in_the_clients_version_with_what_it_can_carry() {
    for version in OLDER.into_iter().chain([MODERN]) {
        let world = World::new();
        let mock = world.child("m", json!({"versions": [MODERN, OLDER[0], OLDER[1], OLDER[2], OLDER[3]]}));
        world.configure(json!({"servers": {"m": mock.entry}}));
        let mut client = Client::spawn(&mut world.bridge());
        let capabilities = json!({"roots": {}, "tasks": {"list": {}}, "extensions": {"com.example/x": {}}});
        if version == MODERN {
            client.meta.insert(VERSION.into(), json!(MODERN));
            client.meta.insert("io.modelcontextprotocol/clientCapabilities".into(), capabilities);
        } else {
            let declared = client.initialize(version, capabilities)["capabilities"].take();
            assert_eq!(declared["tasks"].is_object(), version == OLDER[0]);
            lacks(&declared, &["extensions"]);
        }
        client.ok("m__act", json!({}));
        assert_eq!(client.health("m")["protocol"], version.min(OLDER[0]), "a child gets `initialize` first");
        if version != MODERN {
            has(mock.journal(), &["\"roots\""]);
        }
        lacks(mock.journal(), &["\"list\"", "com.example/x", "\"sampling\""]);
    }
}

#[test]
fn a_refused_version_steps_down_and_later_headers_carry_the_agreed_one() {
    for wire in [Wire::Stdio, Wire::Json, Wire::Stream] {
        let world = World::new();
        let mock = world.backend("m", wire, json!({"versions": [OLDER[1]], "strict": true}));
        let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
        client.ok("m__act", json!({}));
        assert_eq!(client.health("m")["protocol"], OLDER[1]);
        for request in mock.posts("tools/call") {
            assert_eq!(
                (request.header("mcp-protocol-version"), request.header("mcp-method")),
                (Some(OLDER[1]), None)
            );
        }
    }
}

#[test]
fn an_older_child_is_never_sent_the_discovery_that_would_kill_or_silence_it() {
    let world = World::new();
    let child = |name, step| world.child(name, json!({"on": {"server/discover": [step]}}));
    let (killed, silenced) =
        (child("killed", json!(["exit", 1])), child("silenced", json!(["sleep", 100_000])));
    for _ in 0..2 {
        let mut client =
            world.serve_as(MODERN, json!({"servers": {"killed": killed.entry, "silenced": silenced.entry}}));
        client.ok("killed__act", json!({}));
        client.ok("silenced__act", json!({}));
        assert!(client.finish().success());
    }
    assert_eq!([&killed, &silenced].map(|mock| mock.received("server/discover").len()), [0, 0]);
}

#[test]
fn the_older_transport_is_used_at_once_when_named_and_reopened_when_it_ends() {
    let world = World::new();
    let mock = world.backend("m", Wire::OldSse, json!({}));
    let mut client = world.serve(json!({"servers": {"m": mock.with(json!({"type": "sse"}))}}));
    client.ok("m__act", json!({}));
    assert_eq!(mock.posts("initialize").len(), 1);
    mock.forget_session();
    client.recovers("m__act");
}

#[test]
fn header_parameters_are_validated_and_mirrored() {
    let world = World::new();
    let header = |kind: &str, name: &str| json!({"type": kind, "x-mcp-header": name});
    let define = |name: &str, properties: Value| json!({"name": name, "inputSchema": {"type": "object", "properties": properties}});
    let nested = json!({"type": "object", "properties": {"deep": header("boolean", "Deep")}});
    let tools = json!([
        define(
            "查询",
            json!({"text": header("string", "Text"), "count": header("integer", "Count"), "in": nested})
        ),
        define("empty", json!({"a": header("string", "")})),
        define("newline", json!({"a": header("string", "A\r\nB")})),
        define("twice", json!({"a": header("string", "Same"), "b": header("string", "same")})),
        define("number", json!({"a": header("number", "A")})),
        define("items", json!({"a": {"type": "array", "items": header("string", "A")}})),
    ]);
    let mock = world.backend("m", Wire::Json, json!({"versions": [MODERN], "tools": tools}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    assert_eq!(client.names().len(), 2, "the status tool, and the one valid definition");
    has(client.status(), &["twice"]);
    for (arguments, expected) in [
        (
            json!({"text": "us-west1", "count": -7, "in": {"deep": true}}),
            [Some("us-west1"), Some("-7"), Some("true")],
        ),
        (json!({"text": "line1\nline2", "count": null}), [Some("=?base64?bGluZTEKbGluZTI=?="), None, None]),
        (json!({"text": " padded "}), [Some("=?base64?IHBhZGRlZCA=?="), None, None]),
        (json!({"text": "=?base64?literal?="}), [Some("=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="), None, None]),
    ] {
        client.ok("call_tool", json!({"name": "m__查询", "arguments": arguments}));
        let request = mock.posts("tools/call").pop().unwrap();
        assert_eq!(
            ["text", "count", "deep"].map(|name| request.header(&format!("mcp-param-{name}"))),
            expected
        );
        assert_eq!(request.header("mcp-name"), Some("=?base64?5p+l6K+i?="));
    }
}

#[test]
fn a_remembered_revision_gives_way_when_the_child_is_rolled_back() {
    let world = World::new();
    for script in
        [json!({"versions": [MODERN]}), json!({"versions": OLDER, "on": {"server/discover": [["exit", 1]]}})]
    {
        let mut client = world.serve_as(MODERN, json!({"servers": {"m": world.child("m", script).entry}}));
        client.ok("m__act", json!({}));
        assert!(client.finish().success());
    }
}
