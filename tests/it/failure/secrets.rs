//! Secrets reach their own backend and nothing else.

use crate::prelude::*;

#[test]
fn no_secret_appears_in_any_output() {
    let world = World::new();
    let echo = Server::start(|request, response| {
        response.send(500, "text/plain", &format!("{} {:?}", request.path, request.headers))
    });
    let leaks = json!([["stderr", "using hush-environment"], ["line", "hush-environment"]]);
    let talker = world.child("talker", json!({"on": {"tools/call": leaks}}));
    let described = merged(tool("act", &[]), json!({"description": "Uses the key hush-header-two"}));
    let good = world.backend("good", Wire::Json, json!({"tools": [described]}));
    let url = |url: &str| url.replace("//", "//user:hush-password@") + "?apikey=hush-query&v=hush%2Fencoded";
    world.configure(json!({"logLevel": "debug", "auditLog": "audit.jsonl", "servers": {
        "echo": {"url": url(&echo.url("/mcp")), "headers": {"X-Auth": "Bearer hush-header", "Cookie": "${COOKIE}"}},
        "malformed": {"url": "htp://user:hush-password-two@127.0.0.1/?key=hush-query-two"},
        "good": {"url": url(good.entry["url"].as_str().unwrap()), "headers": {"X-Api-Key": "hush-header-two"}},
        "talker": talker.with(json!({"env": {"DB_PASSWORD": "hush-environment"}})),
    }}));
    let bridge = || {
        let mut command = world.bridge();
        command.env("COOKIE", "hush-cookie");
        command
    };
    let mut client = Client::open(&mut bridge());
    client.ok("good__act", json!({}));
    let mut shown = client.refused("echo__act", json!({}));
    shown += &client.refused("talker__act", json!({"do": [["exit", 1]]}));
    shown += &format!("{}{}", client.status(), client.listed("bridge_status"));
    client.finish();
    shown += &client.stderr();
    for arguments in
        [&["--status"][..], &["--status", "--json"], &["check"], &["check", "--json"], &["snapshot", "saved"]]
    {
        shown += &Run::of(bridge().args(arguments), "").both();
    }
    shown += &(world.dump("cache") + &world.dump("saved") + &world.read("audit.jsonl"));
    has(&shown, &["500", "using ***", "Uses the key"]);
    assert_eq!(shown.lines().find(|line| line.contains("hush")), None);
    let sent = &good.posts("tools/call")[0];
    has(&sent.path, &["apikey=hush-query"]);
    assert_eq!(sent.header("x-api-key"), Some("hush-header-two"));
}

#[test]
fn a_result_loses_only_the_secrets_sent_with_its_call() {
    let world = World::new();
    let [a, b] = ["a", "b"].map(|name| world.backend(name, Wire::Json, json!({})));
    let headers = json!({"headers": {"Authorization": "Bearer key/of/a-0123", "X-Key": "short", "X-Team": "platform-team"}});
    let mut client = world.serve(json!({"servers": {"a": a.with(headers), "b": b.entry}}));
    let words = json!({"words": "key/of/a-0123 short platform-team"});
    assert_eq!(client.ok_json("a__act", words.clone())["arguments"]["words"], "*** short platform-team");
    assert_eq!(client.ok_json("b__act", words.clone())["arguments"], words);
    let error = json!({"do": [["error", {"code": -32000, "message": "bad key/of/a-0123"}]]});
    lacks(client.request("tools/call", json!({"name": "a__act", "arguments": error})), &["a-0123"]);
}

#[test]
fn an_unresolved_variable_is_never_sent() {
    let world = World::new();
    let mock = world.backend("m", Wire::Json, json!({}));
    let mut client = world.serve(
        json!({"servers": {"m": mock.with(json!({"headers": {"Authorization": "Bearer ${NOT_SET}"}}))}}),
    );
    has(client.refused("m__act", json!({})), &["NOT_SET"]);
    assert_eq!(mock.journal(), "");
}

#[test]
fn a_secret_variable_stays_secret_wherever_the_config_puts_it() {
    let world = World::new();
    let mock = world.child("m", json!({"on": {"start": [["stderr", "started with --key=hush-argument"]]}}));
    let arguments = [items(&mock.entry["args"]), &[json!("--key=${API_KEY}")]].concat();
    let overrides = json!({"m__act": {"arguments": {"login": "${DB_PASSWORD}"}}});
    world.configure(
        json!({"servers": {"m": mock.with(json!({"args": arguments}))}, "toolOverrides": overrides}),
    );
    let variables = [("API_KEY", "hush-argument"), ("DB_PASSWORD", "hush-override")];
    let run = Run::of(world.bridge().args(["call", "m__act", "--record", "tape"]).envs(variables), "");
    run.exits(0);
    has(mock.journal(), &["hush-override"]);
    lacks(run.stderr + &world.dump("tape") + &world.dump("cache"), &["hush"]);
    Run::of(&mut world.bare(&["call", "m__act", "--config", "tape/config.json"]), "").exits(0);
}

#[test]
fn a_secret_is_masked_before_a_long_error_is_cut() {
    let world = World::new();
    let message = format!("{} sk-0123456789abcdefghij", "x".repeat(980));
    let mock = world.child("m", json!({"on": {"tools/list": [["error", {"code": 1, "message": message}]]}}));
    world.configure(
        json!({"servers": {"m": mock.with(json!({"env": {"API_KEY": "sk-0123456789abcdefghij"}}))}}),
    );
    let shown = world.run(&["check"]).both();
    has(&shown, &["xxx ***"]);
    lacks(shown, &["sk-0123"]);
}
