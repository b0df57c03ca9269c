//! The loop as a client meets it: opening, bad lines, the end of input, bad configs and dead backends.

use crate::prelude::*;

#[test]
fn opens_in_every_revision_without_waiting_for_a_backend() {
    let world = World::new();
    let stuck =
        world.child("stuck", json!({"on": {"initialize": [["silent"]], "server/discover": [["silent"]]}}));
    world.configure(json!({"servers": {"stuck": stuck.entry}, "startupWaitMs": 600_000}));
    for (offered, agreed) in
        OLDER.map(|version| (version, version)).into_iter().chain([("1999-01-01", OLDER[0])])
    {
        let mut client = Client::spawn(&mut world.bridge());
        let result = client.greet(offered);
        assert_eq!(result["protocolVersion"], agreed);
        assert_eq!(result["serverInfo"]["version"], env!("CARGO_PKG_VERSION"));
        assert_eq!(result["capabilities"]["tools"]["listChanged"], true);
        has(&result["capabilities"], &["resources", "prompts", "logging"]);
        assert_eq!(client.result("ping", json!({})), json!({}));
    }
    let mut client = Client::spawn(&mut world.bridge());
    let result = client.greet(MODERN);
    has(&result["supportedVersions"], &[MODERN]);
    has(&result["capabilities"], &["tools", "resources", "prompts", "completions", "logging"]);
    assert_eq!(result["capabilities"]["extensions"], json!({"io.modelcontextprotocol/tasks": {}}));
    client.meta[VERSION] = json!("2099-01-01");
    let error = &client.request("tools/list", json!({}))["error"];
    assert_eq!(error["code"], -32022);
    has(&error["data"]["supported"], &[MODERN]);
}

#[test]
fn a_malformed_line_gets_an_error_and_the_loop_goes_on() {
    let world = World::new();
    let mut client = world.serve(json!({"servers": {}}));
    let deep = "[".repeat(100_000);
    let cases: [(&[u8], i32, Value); 11] = [
        (b"not json", -32700, json!(null)),
        (br#"{"jsonrpc":"2.0","id":1,"method":"ping""#, -32700, json!(1)),
        (b"{\"method\":\"\xff\xfe\"}", -32700, json!(null)),
        (deep.as_bytes(), -32600, json!(null)),
        (b"42", -32600, json!(null)),
        (b"[]", -32600, json!(null)),
        (br#"{"jsonrpc":"2.0","id":"a","method":7}"#, -32600, json!("a")),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600, json!(null)),
        (br#"{"jsonrpc":"2.0","id":"b","method":"no/such"}"#, -32601, json!("b")),
        (br#"{"jsonrpc":"2.0","id":"c","method":"tools/call"}"#, -32602, json!("c")),
        (br#"{"jsonrpc":"2.0","id":"d","method":"tools/call","params":{"name":7}}"#, -32602, json!("d")),
    ];
    for (line, code, id) in cases {
        client.write([line, b"\n"].concat());
        let reply = client.wait_for(|_| true);
        assert_eq!(
            (&reply["error"]["code"], &reply["id"]),
            (&json!(code), &id),
            "{:.80}",
            String::from_utf8_lossy(line)
        );
    }
    client.write("\n  \r\n{\"jsonrpc\":\"2.0\",\"method\":\"no/such\"}\n{\"jsonrpc\":\"2.0\",\"id\":99,\"result\":{}}\n");
    assert_eq!(client.names(), ["bridge_status"]);
    assert_eq!(client.inbox, [] as [Value; 0], "blank lines, notifications and stray replies get no answer");
}

#[test]
fn ids_come_back_as_they_were_sent() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    let mut line = Vec::new();
    for id in ["0", "-5", "18446744073709551616123", r#""""#, r#""工单\"7""#] {
        client.write(
            format!(r#"{{"id":{id},"params":{{"name":"m__act"}},"method":"tools\/call","jsonrpc":"2.0"}}"#)
                + "\r\n",
        );
        assert!(client.read_line(&mut line));
        has(String::from_utf8_lossy(&line), &[&format!(r#""id":{id}"#), "act"]);
    }
}

#[test]
fn a_batch_is_answered_as_one() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = world.serve_as("2025-03-26", json!({"servers": {"m": mock.entry}}));
    client.send(&json!([
        {"jsonrpc": "2.0", "id": "call", "method": "tools/call", "params": {"name": "m__act"}},
        {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"},
        {"jsonrpc": "2.0", "id": "ping", "method": "ping"},
        7,
    ]));
    let replies = client.wait_for(Value::is_array);
    assert_eq!(items(&replies).len(), 3, "{replies}");
    assert_eq!(sorted(column(items(&replies), "id")), ["call", "ping"]);
    has(replies, &["-32600", "act"]);
}

#[test]
fn the_end_of_input_answers_what_was_read_and_fails_open_questions() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    let asking = client.begin_call("m__act", json!({"do": [["ask", "roots/list", {}]]}));
    client.hears("roots/list");
    let slow = client.begin_call("m__act", json!({"do": [["sleep", 200]]}));
    client.write(r#"{"jsonrpc":"2.0","id":900,"method":"ping"}"#);
    assert!(client.finish().success());
    has(text(&client.reply(asking)["result"]), &["error"]);
    assert_eq!(parse(&text(&client.reply(slow)["result"]))["tool"], "act");
    assert_eq!(client.reply(900)["result"], json!({}), "a last line needs no newline");
    assert_eq!(mock.received("end").len(), 1, "the child saw its input close");
}

#[test]
fn the_demo_answers_its_file_of_requests() {
    let requests = include_str!("../../fixtures/requests.jsonl");
    let world = World::new();
    let run = Run::of(&mut world.bare(&["--demo"]), requests);
    let replies: Vec<_> = run.exits(0).lines().map(parse).collect();
    let ids = |messages: &[Value]| sorted(messages.iter().filter_map(|message| message.get("id")));
    assert_eq!(ids(&replies), ids(&requests.lines().map(parse).collect::<Vec<_>>()));
    assert!(replies.iter().all(|reply| reply.get("error").is_none()), "{}", run.stdout);
    has(&run.stdout, &["search_tools", "orgKey"]);
    assert_eq!(world.files(""), [] as [std::path::PathBuf; 0], "the demo writes nothing");
}

#[test]
fn without_a_usable_config_the_status_tool_says_why() {
    let utf16: Vec<u8> = "{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Option<&[u8]>, &[&str]); 5] = [
        (None, &["config.json"]),
        (Some(b"{\n  \"servers\": {\n    oops\n"), &["config.json", "line 3", "column"]),
        (Some(b"[1]"), &["config.json"]),
        (Some(b"{\"systemName\": \"\xd6\xd0\"}"), &["config.json", "UTF-8"]),
        (Some(&utf16), &["config.json", "save it as UTF-8"]),
    ];
    for (content, words) in cases {
        let world = World::new();
        content.map(|content| world.write("config.json", content));
        let mut client = Client::open(&mut world.bridge());
        assert_eq!(client.names(), ["bridge_status"]);
        has(&client.listed("bridge_status")["description"], words);
        has(client.status(), words);
        assert!(client.finish().success());
        assert_eq!(world.run(&["list"]).code, 2);
    }
}

#[test]
fn a_wrong_value_or_key_warns_where_the_user_will_see_it() {
    let world = World::new();
    let servers = json!({"a": world.fixture("a", tools(&["one"]))});
    let mut client = world
        .serve(json!({"servers": servers, "toolsTtlMs": "soon", "toolMod": "flat", "hideTools": ["zz*"]}));
    let words = ["toolsTtlMs", "toolMode", "zz*"];
    has(&client.listed("bridge_status")["description"], &words);
    has(&client.status()["warnings"], &words);
    assert_eq!(client.ok("a__one", json!({})), "a:one");
    client.finish();
    has(client.stderr(), &words);
}

#[test]
fn the_config_is_read_once_and_a_change_is_reported() {
    let world = World::new();
    let servers = json!({"a": world.fixture("a", tools(&["one", "two"]))});
    let mut client = world.serve(json!({"servers": servers, "hideTools": ["a__two"]}));
    lacks(client.status(), &["changed"]);
    world.configure(json!({"servers": servers}));
    has(client.status(), &["changed"]);
    client.refused("a__two", json!({}));
}

#[test]
fn broken_backends_are_explained_and_cost_only_themselves() {
    let world = World::new();
    let exits =
        world.child("exits", json!({"on": {"start": [["stderr", "set DATABASE_URL first"], ["exit", 7]]}}));
    let (hangs_up, html) =
        (Server::start(|_, _| {}), Server::start(|_, out| out.send(200, "text/html", "<p>Hi")));
    let mut client = world.serve(json!({"servers": {
        "good": world.fixture("good", tools(&["one"])),
        "absent": {"command": "no-such-program-here"},
        "exits": exits.entry,
        "hangs-up": {"url": hangs_up.url("/")},
        "html": {"url": html.url("/")},
        "no-file": {"fixture": "gone.json"},
        "unset": {"command": *MOCK, "env": {"A": "${NOT_SET_ANYWHERE}"}},
        "off": {"command": "no-such-program-here", "disabled": true},
    }}));
    assert_eq!(client.ok("good__one", json!({})), "good:one");
    let causes: [(&str, &[&str]); 6] = [
        ("absent", &["no-such-program-here"]),
        ("exits", &["set DATABASE_URL first", "7"]),
        ("hangs-up", &[]),
        ("html", &[]),
        ("no-file", &["gone.json"]),
        ("unset", &["NOT_SET_ANYWHERE"]),
    ];
    for (name, words) in causes {
        has(client.last_error(name), words);
        has(client.refused(&format!("{name}__act"), json!({})), &[&[name], words].concat());
    }
    has(&client.ok_json("search_tools", json!({"query": "one"}))["note"], &["absent"]);
    assert!(client.finish().success());
}

#[test]
fn a_slow_backend_joins_when_it_can() {
    for wire in [Wire::Stdio, Wire::Json] {
        let world = World::new();
        let slow = world.backend("slow", wire, json!({"on": {"tools/list": [world.gate("ready")]}}));
        let servers = json!({"slow": slow.with(json!({"listTimeoutMs": 60_000})), "a": world.fixture("a", tools(&["one"]))});
        let mut client = world.serve(json!({"servers": servers, "startupWaitMs": 50}));
        assert_eq!(client.ok("a__one", json!({})), "a:one");
        assert_eq!(
            client.names(),
            ["a__one", "bridge_status", "call_read_tool", "call_tool", "describe_tool", "search_tools"]
        );
        has(&client.ok_json("search_tools", json!({"query": "act"}))["note"], &["slow"]);
        let early = client.begin_call("slow__act", json!({}));
        world.write("ready", "");
        client.hears(TOOLS_CHANGED);
        assert_eq!(parse(&text(&client.reply(early)["result"]))["tool"], "act");
        has(client.names().join(" "), &["slow__act", "search_tools", "describe_tool", "call_tool"]);
    }
}

#[test]
fn a_fixture_answers_with_its_first_match_and_invents_nothing() {
    let world = World::new();
    let fixture = json!({"tools": tools(&["get"]), "calls": [
        {"tool": "get", "arguments": {"id": 7, "full": true}, "result": text_result("full")},
        {"tool": "get", "arguments": {"id": 7}, "result": text_result("brief")},
        {"tool": "get", "arguments": {"id": 8}, "error": {"code": -32001, "message": "gone away"}},
        {"tool": "get", "arguments": {"id": 9}, "result": text_result("late"), "delayMs": 600_000},
    ]});
    world.write("f.json", fixture.to_string());
    let mut client = world.serve(json!({"servers": {"f": {"fixture": "f.json"}}}));
    let late = client.begin_call("f__get", json!({"id": 9}));
    assert_eq!(client.ok("f__get", json!({"full": true, "id": 7})), "full");
    assert_eq!(client.ok("f__get", json!({"id": 7, "other": 1})), "brief");
    has(client.request("tools/call", json!({"name": "f__get", "arguments": {"id": 8}})), &["gone away"]);
    has(client.refused("f__get", json!({"id": 4711})), &["4711"]);
    client.notify("notifications/cancelled", json!({"requestId": late}));
    assert!(client.finish().success());
    assert_eq!(client.inbox, [] as [Value; 0]);
}
