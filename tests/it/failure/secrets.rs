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

/// A call that the mock answers with this result.
fn answering(result: Value) -> Value {
    json!({"do": [["result", result.to_string()]]})
}

#[test]
fn ordinary_values_under_suspicious_names_damage_no_data() {
    let world = World::new();
    let record =
        r#"{"rid":"WO20240115-003","qty":120240115,"day":20240115,"by":"zhangsan","in":"PLATFORM-12"}"#;
    let description = "Ask zhangsan about PLATFORM in postgres";
    let script = json!({"tools": [merged(tool("act", &[]), json!({"description": description}))]});
    let (web, child) = (world.backend("web", Wire::Json, script.clone()), world.child("child", script));
    let mut client = world.serve(json!({"servers": {
        "web": web.with(json!({"headers": {"X-Auth-User": "zhangsan", "X-App-Key": "20240115", "X-Issue-Key": "PLATFORM-12"}})),
        "child": child.with(json!({"env": {"JIRA_PROJECT_KEY": "PLATFORM", "DB_PASSWORD": "postgres"}})),
    }}));
    for tool in ["web__act", "child__act"] {
        assert_eq!(client.ok(tool, answering(text_result(record))), record);
    }
    let error = merged(text_result("wrong password postgres"), json!({"isError": true}));
    assert_eq!(client.refused("child__act", answering(error)), "wrong password ***");
    client.finish();
    world.run(&["snapshot", "saved"]).exits(0);
    for folder in ["cache", "saved"] {
        assert_eq!(world.dump(folder).matches(description).count(), 2, "{folder}");
    }
}

#[test]
fn a_result_loses_credentials_as_whole_words_and_its_json_stays_valid() {
    let world = World::new();
    let mock = world.backend("m", Wire::Json, json!({}));
    let url = format!("{}?sig=Zk3vQ9xLm2Pw7RtY5uBn8c", mock.entry["url"].as_str().unwrap());
    let headers = json!({"Authorization": "Bearer 20240115", "Cookie": "theme=darkness; sid=hush-0123"});
    let mut client = world.serve(json!({
        "servers": {"m": {"url": url, "headers": headers}},
        "toolOverrides": {"*": {"arguments": {"password": "hush-fixed"}}},
    }));
    let record = |echo| format!(r#"{{"rid": "WO20240115", "day": 20240115, "echo": "darkness\n{echo}"}}"#);
    let sent = record("20240115 hush-0123 Zk3vQ9xLm2Pw7RtY5uBn8c hush-fixed");
    assert_eq!(client.ok("m__act", answering(text_result(&sent))), record("*** *** *** ***"));
}

#[test]
fn an_error_result_loses_its_backends_secrets_whatever_they_are_called() {
    let world = World::new();
    let keys = [
        "ghp_hushhushhushhush0001",
        "Zk3vQ9xLm2Pw7RtY5uBn8c",
        "9f86d081884c7d659a2feaa0",
        "hush-4",
        "hush-five",
    ];
    let failure =
        json!([["result", merged(text_result(&keys.join(" ")), json!({"isError": true})).to_string()]]);
    let child = world.child("child", json!({"on": {"tools/call": failure}}));
    let arguments = [items(&child.entry["args"]), &[json!(keys[1])]].concat();
    let env = json!({"GITHUB_PAT": keys[0], "DSN": "Server=db;Password=hush-five"});
    let web = world.backend("web", Wire::Json, json!({"on": {"tools/call": failure}}));
    let url = format!("{}/{}?key={}", web.entry["url"].as_str().unwrap(), keys[2], keys[3]);
    let mut client = world
        .serve(json!({"servers": {"child": child.with(json!({"args": arguments, "env": env})), "web": {"url": url}}}));
    for tool in ["child__act", "web__act"] {
        assert_eq!(client.refused(tool, json!({})), "*** *** *** *** ***");
    }
    lacks(client.status(), &keys);
}

#[test]
fn an_error_loses_a_plain_word_that_headers_command_printed_as_a_key() {
    let world = World::new();
    let echo = http_tool(|request, response| {
        response.send(500, "text/plain", &format!("bad key {}", request.header("x-api-key").unwrap()))
    });
    let printed = world.write("headers.json", r#"{"X-Api-Key":"hushhushhush"}"#);
    let web = json!({"url": echo.url("/mcp"), "headersCommand": [*MOCK, "--cat", printed]});
    let mut client = world.serve(json!({"servers": {"web": web}}));
    has(client.refused("web__act", json!({})), &["bad key ***"]);
}
