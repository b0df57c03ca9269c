//! The commands that a person or a script runs.

mod local_commands;
mod recordings;
mod replay;
mod snapshots;
mod stored;
mod strict;

use std::process::Stdio;

use crate::prelude::*;

fn shop(world: &World, more: Value) -> Backend {
    let described = merged(tool("get_order", &["id"]), json!({"description": "Look up one order. 查询订单"}));
    let mock = world.child("shop", json!({"tools": [described, tool("act", &[]), tool("wipe", &[])]}));
    world.configure(merged(json!({"servers": {"shop": mock.entry}, "hideTools": ["*wipe"]}), more));
    mock
}

#[test]
fn version_and_help_read_no_config() {
    let world = World::new();
    world.write("config.json", "broken");
    assert_eq!(world.run(&["--version"]).exits(0), concat!(env!("CARGO_PKG_VERSION"), "\n"));
    let help = world.run(&["--help"]);
    has(
        help.exits(0),
        &["list", "search", "describe", "call", "check", "snapshot", "stats", "--demo", "--record"],
    );
    assert_eq!(help.stderr, "");
}

#[test]
fn status_starts_nothing() {
    let world = World::new();
    let mock = shop(&world, json!({"toolMod": "flat"}));
    let binary = crate::world::BRIDGE.file_name().unwrap().to_str().unwrap();
    has(
        world.run(&["--status"]).exits(0),
        &[env!("CARGO_PKG_VERSION"), binary, "config.json", "shop", "toolMode"],
    );
    assert_eq!(parse(world.run(&["--status", "--json"]).exits(0))["backends"][0]["name"], "shop");
    assert_eq!(mock.journal(), "");
}

#[test]
fn bad_usage_exits_2_with_the_nearest_spelling() {
    let world = World::new();
    let mock = shop(&world, json!({}));
    for (arguments, hint) in [
        (&["serach", "order"][..], "search"),
        (&["lsit"], "list"),
        (&["list", "--jsno"], "--json"),
        (&["check", "--agianst", "x"], "--against"),
        (&["describe"], "TOOL"),
        (&["search"], "WORDS"),
        (&["snapshot"], "DIR"),
        (&["list", "--name"], "--name"),
        (&["list", "extra"], "list"),
        (&["call", "shop__act", "{not json"], "JSON"),
        (&["call", "shop__act", "[1]"], "object"),
        (&["stats"], "auditLog"),
    ] {
        let run = world.run(arguments);
        assert_eq!(run.exits(2), "");
        has(run.stderr, &[hint]);
    }
    let run = Run::of(&mut world.bare(&["lsit"]), "");
    run.exits(2);
    has(run.stderr, &["list"]);
    assert_eq!(mock.received("tools/call").len(), 0);
}

#[test]
fn list_search_and_describe_show_what_the_model_sees() {
    let world = World::new();
    shop(&world, json!({"toolMode": "layered"}));
    let mut client = Client::open(&mut world.bridge());
    let printed = |arguments: &[&str]| parse(world.run(&[arguments, &["--json"]].concat()).exits(0));
    let names = |list: Value| sorted(column(items(&list["tools"]), "name"));
    assert_eq!(names(printed(&["list"])), client.names());
    assert_eq!(
        printed(&["search", "look", "up"]),
        client.ok_json("search_tools", json!({"query": "look up"}))
    );
    assert_eq!(printed(&["describe", "shop__get_order"]), client.describe("shop__get_order"));
    for (arguments, code, shown, hidden) in [
        (&["list"][..], 0, &["search_tools", "bytes", "tokens"][..], "shop__act"),
        (&["list", "--all"], 0, &["shop__act", "shop__get_order", "shop__wipe   hideTools"], "search_tools"),
        (
            &["search", "订单"],
            0,
            &["shop__get_order(id?: string)", "Look up one order", "Also: shop__act"],
            "wipe",
        ),
        (&["describe", "shop__get_order"], 0, &["查询订单", "id"], "wipe"),
        (&["describe", "shop__get_ordr"], 1, &["shop__get_order"], "wipe"),
        (&["describe", "shop__wipe"], 1, &[], "inputSchema"),
    ] {
        let run = world.run(arguments);
        run.exits(code);
        has(run.both(), shown);
        lacks(run.both(), &[hidden]);
    }
}

#[test]
fn call_takes_json_from_an_argument_or_stdin_and_its_status_tells_the_outcome() {
    let world = World::new();
    let mock = shop(&world, json!({}));
    has(world.run(&["call", "shop__act"]).exits(0), &["act"]);
    let piped = Run::of(
        world.bridge().args(["call", "shop__act", "-", "--json"]),
        "{\n \"id\": 1917043659912705297\n}\n",
    );
    has(text(&parse(piped.exits(0))), &["1917043659912705297"]);
    let failed = merged(text_result("out of stock"), json!({"isError": true})).to_string();
    for step in [json!(["result", failed]), json!(["error", {"code": -1, "message": "out of stock"}])] {
        let run = world.run(&["call", "shop__act", &json!({"do": [step]}).to_string()]);
        run.exits(1);
        has(run.both(), &["out of stock"]);
    }
    world.run(&["call", "shop__wipe"]).exits(1);
    assert_eq!(mock.received("tools/call").len(), 4);
}

#[test]
fn check_reports_each_backend_and_fails_if_one_is_down() {
    let world = World::new();
    let mock = world.child("up", json!({"versions": ["2025-06-18"], "tools": numbered_tools(17)}));
    world.configure(json!({"servers": {"up": mock.entry}}));
    has(world.run(&["check"]).exits(0), &["up", "2025-06-18", "17", "ms"]);
    world.configure(json!({"servers": {"up": mock.entry, "down": {"command": "no-such-program-here"}}}));
    has(world.run(&["check"]).exits(1), &["2025-06-18", "no-such-program-here"]);
    assert_eq!(
        sorted(column(items(&parse(world.run(&["check", "--json"]).exits(1))["backends"]), "name")),
        ["down", "up"]
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let world = World::new();
    world.configure(json!({"servers": {"a": world.fixture("a", numbered_tools(50))}}));
    let ping = world.write("ping.jsonl", "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n");
    for arguments in [&["list", "--all"][..], &["list", "--json"], &["--help"], &[]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let input = std::fs::File::open(&ping).unwrap();
        let output = world
            .bridge()
            .args(arguments)
            .stdin(input)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8_lossy(&output.stderr)),
            (Some(0), "".into()),
            "{arguments:?}"
        );
    }
}

#[test]
fn a_backends_text_cannot_control_the_terminal() {
    let world = World::new();
    let sly = "sly\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}31m\r\u{8}\u{202e}";
    let tools = json!([merged(tool("act", &[sly]), json!({"description": sly})), tool(sly, &[])]);
    let (mock, dying) = (
        world.child("m", json!({"tools": tools})),
        world.child("dying", json!({"on": {"start": [["stderr", sly], ["exit", 1]]}})),
    );
    world.configure(json!({"servers": {"m": mock.entry, "dying": dying.entry}}));
    let echo = json!({"do": [["result", text_result(sly).to_string()]]}).to_string();
    for arguments in
        [&["list"][..], &["search", "sly"], &["describe", "m__act"], &["call", "m__act", &echo], &["check"]]
    {
        for form in [&[][..], &["--json"]] {
            let shown = world.run(&[arguments, form].concat()).both();
            has(&shown, &["sly"]);
            let control =
                shown.chars().find(|&letter| letter == '\u{202e}' || letter.is_control() && letter != '\n');
            assert_eq!(control, None, "{arguments:?} {form:?}");
        }
    }
}

#[test]
fn the_audit_log_has_a_line_for_each_call_and_stats_sums_it_up() {
    let world = World::new();
    shop(&world, json!({"auditLog": "audit.jsonl"}));
    let mut client = Client::open(&mut world.bridge());
    client.ok("shop__get_order", json!({"id": "private-argument"}));
    client.ok("call_tool", json!({"name": "shop__get_order"}));
    client.refused("shop__act", json!({"do": [["result", r#"{"content":[],"isError":true}"#]]}));
    client.finish();
    world.run(&["call", "shop__get_order"]).exits(0);
    let log = world.read("audit.jsonl");
    lacks(&log, &["private-argument"]);
    let records: Vec<_> = log.lines().map(parse).filter(|record| record["outcome"] != "started").collect();
    assert_eq!(
        column(&records, "tool"),
        ["shop__get_order", "shop__get_order", "shop__act", "shop__get_order"]
    );
    assert!(records.iter().all(|record| record["backend"] == "shop" && record["time"].is_string()));
    assert_ne!(records[1]["outcome"], records[2]["outcome"]);

    world.write("audit.jsonl", log + "{\"time\":\"half a li");
    has(world.run(&["stats"]).exits(0), &["shop__get_order", "resident"]);
    let stats = parse(world.run(&["stats", "--json"]).exits(0));
    let counts = items(&stats["tools"]).iter().map(|row| json!([row["calls"], row["errors"]]));
    assert_eq!(counts.collect::<Value>(), json!([[3, 0], [1, 1]]));
    assert_eq!(stats["resident"][0], "shop__get_order");
}

#[test]
fn a_wrong_audit_log_value_refuses_calls_and_does_not_turn_the_log_off() {
    let world = World::new();
    shop(&world, json!({"auditLog": "${UNSET}/audit.jsonl"}));
    has(Client::open(&mut world.bridge()).refused("shop__get_order", json!({})), &["UNSET", "not sent"]);
    world.run(&["check"]).exits(1);
}

#[test]
fn a_check_with_nothing_to_check_fails() {
    let world = World::new();
    for config in [json!({}), json!({"mcpServer": {"a": {"command": "a"}}})] {
        world.configure(config);
        world.run(&["check"]).exits(2);
        lacks(world.run(&["snapshot", "saved"]).exits(2), &["Saved"]);
    }
    let servers = json!({"a": world.fixture("a", tools(&["act"]))});
    world.configure(json!({"servers": servers, "hideTools": "a__act"}));
    world.run(&["check"]).exits(1);
}

#[test]
fn chinese_names_and_escaped_text_are_shown_as_they_read() {
    let world = World::new();
    world.write("escaped.json", r#"{"tools":[{"name":"\u67e5\u8be2","description":"\u8ba2\u5355"}]}"#);
    world.configure(json!({"servers": {"库": {"fixture": "escaped.json"}}}));
    has(world.run(&["list", "--all"]).exits(0), &["库__查询"]);
    has(world.run(&["describe", "库__查询"]).exits(0), &[r#""description": "订单""#]);
}

#[test]
fn a_newcomers_slips_get_their_remedy() {
    let world = World::new();
    let servers = json!({"a": {"command": "a", "env": {"KEY": "${BLANK}"}}});
    world.configure(json!({"servers": servers}));
    for (arguments, remedy) in [
        (&["check", "config.json"][..], "--config config.json"),
        (&["call", "a__b", "a:1", "b:2"], "in quotes"),
        (&["--demo", "--config", "config.json", "list"], "--demo"),
    ] {
        let run = Run::of(&mut world.bare(arguments), "");
        run.exits(2);
        has(run.stderr, &[remedy]);
    }
    has(Run::of(world.bridge().env("BLANK", "").arg("--status"), "").exits(0), &["${BLANK} is empty"]);
}
