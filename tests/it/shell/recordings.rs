//! What `--record` does to a folder.

use super::*;

fn record(world: &World, tool: &str, arguments: Value) -> Run {
    world.run(&["call", tool, &arguments.to_string(), "--record", "tape"])
}

fn replay(world: &World, tool: &str, arguments: Value) -> Run {
    Run::of(&mut world.bare(&["--config", "tape/config.json", "call", tool, &arguments.to_string()]), "")
}

#[test]
fn only_snapshot_accepts_a_change() {
    let world = World::new();
    let offer = |words: &str, other: &str| {
        let act = merged(tool("act", &[]), json!({"description": words}));
        world.child("m", json!({"tools": [act, tool(other, &[])]})).entry.clone()
    };
    world.configure(json!({"servers": {"m": offer("Old words", "dropped")}}));
    world.run(&["snapshot", "tape"]).exits(0);
    let config = world.read("tape/config.json");
    let extra = world.child("extra", json!({})).entry.clone();
    world.configure(json!({"servers": {"m": offer("New words", "newcomer"), "extra": extra}}));
    let called = ["m__act", "m__newcomer", "extra__act"];
    for tool in called {
        let run = record(&world, tool, json!({}));
        run.exits(0);
        has(run.stderr, &["differs in", "`snapshot`"]);
    }
    assert_eq!(world.read("tape/config.json"), config);
    has(
        world.run(&["check", "--against", "tape"]).exits(1),
        &["New words", "dropped", "newcomer", "extra__act"],
    );

    world.run(&["snapshot", "tape"]).exits(0);
    world.run(&["check", "--against", "tape"]).exits(0);
    for tool in called {
        replay(&world, tool, json!({})).exits(0);
    }
}

#[test]
fn recording_some_routes_leaves_the_others_alone() {
    let world = World::new();
    let org = |key: &str| {
        let fixture = world.fixture(key, tools(&[key]));
        merged(fixture, json!({"key": key, "path": format!("/{key}"), "system": key, "requiresLogin": false}))
    };
    let config = json!({"orgs": [org("mes"), org("wms")]});
    world.configure(config.clone());
    world.run(&["snapshot", "tape"]).exits(0);
    let others = || ["tape/config.json", "tape/wms.json"].map(|file| world.read(file));
    let before = others();
    world.configure(merged(config, json!({"paths": ["/mes"]})));
    record(&world, "mes", json!({"orgKey": "mes"})).exits(0);
    assert_eq!(others(), before);
    assert_eq!(replay(&world, "mes", json!({"orgKey": "mes"})).exits(0), "mes:mes\n");
}

#[test]
fn what_a_person_wrote_in_a_fixture_stays() {
    let world = World::new();
    shop(&world, json!({}));
    world.run(&["snapshot", "tape"]).exits(0);
    let catch_all = json!({"tool": "act", "arguments": {}, "result": text_result("by hand")});
    let fixture = merged(parse(&world.read("tape/shop.json")), json!({"calls": [catch_all], "note": "mine"}));
    world.write("tape/shop.json", fixture.to_string());
    let live = record(&world, "shop__act", json!({}));
    assert_eq!(replay(&world, "shop__act", json!({})).exits(0), live.exits(0));
    assert_eq!(replay(&world, "shop__act", json!({"id": 1})).exits(0), "by hand\n");
    has(world.read("tape/shop.json"), &["mine"]);
}

#[test]
fn recording_stops_before_a_file_is_too_large_to_read() {
    let world = World::new();
    shop(&world, json!({}));
    record(&world, "shop__act", json!({})).exits(0);
    let fixture = world.read("tape/shop.json");
    let padding = "x".repeat((256 << 20) - fixture.len() - 2_000);
    world.write("tape/shop.json", fixture.replacen('{', &format!(r#"{{"padding":"{padding}","#), 1));
    let run = record(&world, "shop__act", json!({"do": [["fill", 5_000]]}));
    run.exits(1);
    has(run.stderr, &["recording stopped", "shop.json", "256 MiB"]);
    replay(&world, "shop__act", json!({})).exits(0);
}

#[test]
fn a_failed_write_is_logged_once_and_made_good_later() {
    let world = World::new();
    shop(&world, json!({}));
    world.run(&["snapshot", "tape"]).exits(0);
    let fixture = world.read("tape/shop.json");
    world.write("tape/shop.json", "{");
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    let first = client.ok("shop__act", json!({"id": 1}));
    eventually("the error", || client.stderr().contains("shop.json").then_some(()));
    client.ok("shop__act", json!({"id": 2}));
    let mended = world.write("mended.json", fixture);
    // Windows may refuse while the bridge reads the file.
    eventually("the repair", || std::fs::rename(&mended, world.path("tape/shop.json")).ok());
    eventually("the retry", || world.read("tape/shop.json").contains("calls").then_some(()));
    assert!(client.finish().success());
    assert_eq!(client.stderr().matches("shop.json").count(), 1);
    assert_eq!(replay(&world, "shop__act", json!({"id": 1})).exits(0).trim_end(), first);
    replay(&world, "shop__act", json!({"id": 2})).exits(0);
}

#[cfg(unix)]
#[test]
fn a_lock_that_is_never_released_stalls_neither_calls_nor_the_exit() {
    let world = World::new();
    shop(&world, json!({}));
    world.run(&["snapshot", "tape"]).exits(0);
    let lock = std::fs::File::open(world.path("tape")).unwrap();
    lock.lock().unwrap();
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    eventually("the error", || {
        client.ok("shop__act", json!({}));
        client.stderr().contains("keeps it locked").then_some(())
    });
    assert_eq!(client.finish().code(), Some(1));
}

#[test]
fn answers_keep_their_order_across_writes() {
    let world = World::new();
    let count = std::sync::atomic::AtomicUsize::new(0);
    let server = http_tool(move |request, response| {
        let count = count.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        response.json(&reply_to(request, text_result(&format!("answer {count}"))));
    });
    world.configure(json!({"servers": {"web": {"url": server.url("/mcp")}}}));
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    let live = [(); 3].map(|()| {
        let answer = client.ok("web__act", json!({}));
        let is_saved =
            |file, text: &str| std::fs::read_to_string(world.path(file)).is_ok_and(|all| all.contains(text));
        eventually("the write", || {
            (is_saved("tape/web.json", &answer) && is_saved("tape/config.json", "web")).then_some(())
        });
        answer
    });
    // The recording bridge is still running, so this is what a kill would leave.
    let mut replay = Client::open(&mut world.bare(&["tape/config.json"]));
    assert_eq!([(); 3].map(|()| replay.ok("web__act", json!({}))), live);
}
