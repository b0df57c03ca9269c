//! The catalog cache on disk, and children that sleep until they are called.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::prelude::*;

/// Lists once and leaves.
fn visit(world: &World, config: &Value) -> Vec<String> {
    let mut client = world.serve(config.clone());
    let names = client.names();
    assert!(client.finish().success());
    names
}

fn starts(mock: &Backend) -> usize {
    mock.received("start").len()
}

#[test]
fn a_second_start_lists_and_searches_without_starting_a_child_that_nobody_wants() {
    let world = World::new();
    let script = json!({"prompts": [{"name": "p"}], "resources": [{"name": "r", "uri": "r://r"}], "instructions": "Take care."});
    let [used, unused, eager] = ["used", "unused", "eager"].map(|name| world.child(name, script.clone()));
    let config = json!({"servers": {"used": used.entry, "unused": unused.entry, "eager": eager.with(json!({"start": "eager"}))}});
    let browse = |client: &mut Client| {
        let lists =
            ["tools/list", "prompts/list", "resources/list"].map(|list| client.result(list, json!({})));
        (lists, client.search(json!({"query": "used__act"})), client.describe("used__act"))
    };
    let mut client = world.serve(config.clone());
    let first = browse(&mut client);
    client.finish();

    let mut client = world.serve(merged(config, json!({"toolsTtlMs": 1})));
    client.result("logging/setLevel", json!({"level": "info"}));
    assert_eq!(browse(&mut client), first);
    client.refused("absent__act", json!({}));
    client.ok("used__act", json!({}));
    eager.awaits(2, "start");
    client.finish();
    assert_eq!([&used, &unused, &eager].map(starts), [2, 1, 2]);
}

#[test]
fn a_slow_resource_list_does_not_keep_the_tools_from_the_cache() {
    let world = World::new();
    let script = json!({"on": {"resources/list": [world.gate("go")]}, "resources": [{"name": "r", "uri": "r://late"}]});
    let mock = world.child("m", script);
    let config = json!({"servers": {"m": mock.entry}});
    visit(&world, &config);
    assert_eq!(world.files("cache").len(), 1);
    world.write("go", "");
    has(world.serve(config).result("resources/list", json!({})), &["r://late"]);
}

#[test]
fn a_woken_child_is_listed_and_policy_applied_before_the_call() {
    let world = World::new();
    let mock =
        world.child("m", json!({"tools": [read_only(tool("was_safe", &[])), read_only(tool("gone", &[]))]}));
    let config = json!({"servers": {"m": mock.entry}, "readOnly": true});
    visit(&world, &config);
    let cached =
        world.files("cache").into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect::<Vec<_>>();
    world.child("m", json!({"tools": [tool("was_safe", &[]), read_only(tool("fresh", &[]))]}));
    for (tool, runs) in [("m__was_safe", false), ("m__gone", false), ("m__fresh", true)] {
        cached.iter().for_each(|(content, path)| fs::write(path, content).unwrap());
        let mut client = world.serve(config.clone());
        assert_eq!(client.names(), ["bridge_status", "m__gone", "m__was_safe"]);
        assert_eq!(client.call(tool, json!({}))["isError"] != true, runs);
        client.hears(TOOLS_CHANGED);
        client.finish();
    }
    assert_eq!(mock.received("tools/call").len(), 1);
    assert_eq!(visit(&world, &config), ["bridge_status", "m__fresh"], "the cache was renewed");
}

#[test]
fn whatever_shapes_the_answer_is_in_the_key() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let longer = [items(&mock.entry["args"]), &[json!("--more")]].concat();
    let changes = [
        json!({}),
        json!({"args": longer}),
        json!({"env": {"API_TOKEN": "first-token"}}),
        json!({"env": {"API_TOKEN": "other-token"}}),
        json!({"cwd": "cache"}),
    ];
    for expected in [1, 0] {
        for change in &changes {
            let before = starts(&mock);
            visit(&world, &json!({"servers": {"m": mock.with(change.clone())}}));
            assert_eq!(starts(&mock) - before, expected, "{change}");
        }
    }
    world.configure(json!({"servers": {"m": mock.entry}}));
    for (started, version) in [(1, OLDER[2]), (2, OLDER[0])] {
        let mut other = Client::spawn(&mut world.bridge());
        other.initialize(version, json!({}));
        mock.awaits(changes.len() + started, "start");
    }

    let web = world.backend("web", Wire::Json, json!({}));
    for user in ["alice", "bob"] {
        web.set("tools", tools(&[user]));
        let config = json!({"servers": {"web": web.with(json!({"headers": {"Authorization": user}}))}});
        assert_eq!(visit(&world, &config), ["bridge_status".to_owned(), format!("web__{user}")]);
    }
}

#[test]
fn a_policy_change_applies_to_a_cached_catalog() {
    let world = World::new();
    let mock = world.child("m", json!({"tools": tools(&["a", "b"])}));
    for (excluded, left) in [("a", "m__b"), ("b", "m__a")] {
        let config = json!({"servers": {"m": mock.with(json!({"excludeTools": [excluded]}))}});
        assert_eq!(visit(&world, &config), ["bridge_status", left]);
    }
}

#[test]
fn a_damaged_or_unwritable_cache_costs_only_speed() {
    let world = World::new();
    let mock = world.child("m", json!({"tools": tools(&["first", "second"])}));
    let config = json!({"servers": {"m": mock.entry}});
    let names = visit(&world, &config);
    let damages: [fn(Vec<u8>) -> Vec<u8>; 5] = [
        |_| Vec::new(),
        |bytes| bytes[..bytes.len() / 2].to_vec(),
        |bytes| bytes[..bytes.len() - 30].to_vec(),
        |bytes| bytes.iter().map(|byte| !byte).collect(),
        |_| br#"{"version":999,"tools":[{"name":"foreign"}]}"#.to_vec(),
    ];
    for damage in damages {
        let (files, before) = (world.files("cache"), starts(&mock));
        files.iter().for_each(|path| fs::write(path, damage(fs::read(path).unwrap())).unwrap());
        assert_eq!([visit(&world, &config), visit(&world, &config)], [names.clone(), names.clone()]);
        assert_eq!(starts(&mock), before + 1, "listed again, and then cached again");
    }
    assert_eq!(
        visit(&world, &merged(config, json!({"cacheDir": world.write("a-file", "").join("below")}))),
        names
    );
}

#[test]
fn several_bridges_share_a_cache() {
    let world = World::new();
    let mock = world.child("m", json!({"tools": numbered_tools(500)}));
    let config = json!({"servers": {"m": mock.entry}, "toolMode": "flat"});
    world.configure(config.clone());
    let mut clients: Vec<_> = (0..6).map(|_| Client::open(&mut world.bridge())).collect();
    for client in &mut clients {
        assert_eq!(client.names().len(), 501);
        client.finish();
    }
    let before = starts(&mock);
    assert_eq!((visit(&world, &config).len(), starts(&mock), world.files("cache").len()), (501, before, 1));
}

#[test]
fn the_cache_is_private_can_be_moved_and_can_be_turned_off() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    world.configure(json!({"servers": {"m": mock.entry}}));
    world.run(&["list", "--no-cache"]).exits(0);
    Run::of(world.bridge().arg("list").env("MCP_BRIDGE_CACHE_DIR", world.path("moved")), "").exits(0);
    assert_eq!(["cache", "moved"].map(|folder| world.files(folder).len()), [0, 1]);
    world.assert_private("moved");
    for (arguments, started) in
        [(&["list"][..], 3), (&["list"], 3), (&["list", "--no-cache"], 4), (&["check"], 5)]
    {
        world.run(arguments).exits(0);
        assert_eq!(starts(&mock), started, "{arguments:?}");
    }
}

#[test]
fn abandoned_catalogs_do_not_pile_up_and_nothing_else_is_removed() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let config =
        |round: u32| json!({"servers": {"m": mock.with(json!({"env": {"ROUND": round.to_string()}}))}});
    world.configure(config(0));
    for folder in 0..24 {
        let folder = world.write(format!("project{folder}/file"), "");
        Run::of(world.bridge().arg("list").current_dir(folder.parent().unwrap()), "").exits(0);
    }
    let mut files = world.files("cache");
    assert_eq!(files.len(), 17, "sixteen of one server, and the one just written");
    let foreign = world.write(files[0].with_file_name("notes.txt"), "");
    files.push(foreign.clone());
    let long_ago = SystemTime::now() - Duration::from_secs(400 * 86_400);
    for path in files {
        fs::File::options().write(true).open(path).unwrap().set_modified(long_ago).unwrap();
    }
    visit(&world, &config(12));
    assert!(foreign.exists());
    assert_eq!(world.files("cache").len(), 2);
}

#[test]
fn only_an_idle_timeout_stops_a_child_that_has_served() {
    let world = World::new();
    let [idle, kept] = ["idle", "kept"].map(|name| world.child(name, json!({})));
    let mut client = world
        .serve(json!({"servers": {"idle": idle.with(json!({"idleTimeoutMs": 100})), "kept": kept.entry}}));
    client.ok("kept__act", json!({}));
    client.ok("idle__act", json!({"do": [["sleep", 300]]}));
    idle.awaits(starts(&idle), "end");
    client.listed("idle__act");
    client.ok("idle__act", json!({}));
    assert_eq!(client.health("idle")["errors"], 0);
    assert_eq!((starts(&kept), kept.received("end").len()), (1, 0));
}

#[test]
fn a_sleeping_child_wakes_for_a_resource_or_a_prompt() {
    let world = World::new();
    let mock =
        world.child("m", json!({"prompts": [{"name": "p"}], "resources": [{"name": "r", "uri": "r://r"}]}));
    for _ in 0..2 {
        for (method, params) in
            [("resources/read", json!({"uri": "r://r"})), ("prompts/get", json!({"name": "m__p"}))]
        {
            let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
            client.result(method, params);
            client.finish();
        }
    }
    assert_eq!(starts(&mock), 4);
}

#[test]
fn a_child_that_has_changed_era_since_it_was_cached_still_works() {
    for (before, after) in [(OLDER[0], MODERN), (MODERN, OLDER[3])] {
        let world = World::new();
        let config = json!({"servers": {"m": world.child("m", json!({"versions": [before]})).entry}});
        visit(&world, &config);
        world.child("m", json!({"versions": [after]}));
        world.serve(config).ok("m__act", json!({}));
    }
}

#[test]
fn a_day_old_catalog_wakes_its_child_to_be_listed() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    world.configure(json!({"servers": {"m": mock.entry}, "cacheDir": "cache"}));
    world.run(&["list"]).exits(0);
    world.child("m", json!({"tools": tools(&["newer"])}));
    for (hours, expected) in [(23, "m__act"), (25, "m__newer")] {
        let then = SystemTime::now() - Duration::from_secs(hours * 3_600);
        for file in world.files("cache") {
            fs::File::options().write(true).open(file).unwrap().set_modified(then).unwrap();
        }
        has(world.run(&["list"]).exits(0), &[expected]);
    }
}
