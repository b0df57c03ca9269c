//! `snapshot`, `check --against` and `--record`.

use super::*;

#[test]
fn a_snapshot_serves_the_same_tools_offline_and_is_the_same_each_time() {
    let world = World::new();
    let names = ["zeta", "a.b", "查询", "wipe"];
    let (child, web) = (
        world.child("child", json!({"tools": tools(&names)})),
        world.backend("web", Wire::Stream, json!({})),
    );
    let servers = json!({"../Odd/name": child.with(json!({"excludeTools": ["zeta"]})), "config": web.entry, "CONFIG": web.entry});
    let live = world.serve(json!({"servers": servers, "hideTools": ["*wipe"]})).tools();
    world.run(&["snapshot", "saved"]).exits(0);
    let (first, starts) = (world.dump("saved"), child.received("start").len());
    assert_eq!(world.files("saved").len(), 4);
    let mut offline = Client::open(&mut world.bare(&["saved/config.json"]));
    assert_eq!(offline.tools(), live);
    offline.refused("config__act", json!({}));
    assert_eq!((child.received("start").len(), web.received("tools/call").len()), (starts, 0));

    world.child("child", json!({"tools": tools(&names.into_iter().rev().collect::<Vec<_>>())}));
    world.run(&["snapshot", "saved"]).exits(0);
    assert_eq!(world.dump("saved"), first);
}

#[test]
fn a_snapshot_destroys_nothing() {
    let world = World::new();
    shop(&world, json!({}));
    for file in ["notes/todo.txt", "project/config.json"] {
        world.write(file, r#"{"servers":{}}"#);
        let folder = file.split('/').next().unwrap();
        let before = world.dump(folder);
        for arguments in [&["snapshot", folder][..], &["call", "shop__act", "--record", folder]] {
            assert_ne!(world.run(arguments).code, 0);
            assert_eq!(world.dump(folder), before);
        }
    }
    world.run(&["snapshot", "saved"]).exits(0);
    let before = world.dump("saved");
    world.child("shop", json!({"on": {"start": [["exit", 1]]}}));
    world.run(&["snapshot", "saved"]).exits(1);
    assert_eq!(world.dump("saved"), before, "a backend that is down loses none of its saved tools");
}

#[test]
fn edits_to_a_snapshots_config_are_kept_or_the_snapshot_is_refused() {
    let world = World::new();
    shop(&world, json!({}));
    world.run(&["snapshot", "saved"]).exits(0);
    let written = world.read("saved/config.json");
    world.write("saved/mine.json", r#"{"tools":[]}"#);
    for edited in [
        written.replace("*wipe", "*act"),
        format!("// Reviewed.\n{written}"),
        written.replace(r#""shop": {"#, r#""mine": {"fixture": "mine.json"}, "shop": {"#),
    ] {
        shop(&world, json!({}));
        world.write("saved/config.json", &edited);
        let before = world.dump("saved");
        world.run(&["snapshot", "saved"]).exits(0);
        assert_eq!(world.dump("saved"), before);

        shop(&world, json!({"readOnly": true}));
        world.child("shop", json!({}));
        let refused = world.run(&["snapshot", "saved"]);
        refused.exits(1);
        has(refused.stderr, &["config.json has edits", r#"{"snapshotFormat":2}"#]);
        assert_eq!(world.dump("saved"), before);
    }
    // Neither the remedy nor a checkout with other line ends counts as an edit.
    for text in [r#"{"snapshotFormat":1}"#.into(), written.replace('\n', "\r\n")] {
        world.write("saved/config.json", text);
        world.run(&["snapshot", "saved"]).exits(0);
        has(world.read("saved/config.json"), &["readOnly"]);
    }
}

#[test]
fn a_kill_in_any_write_leaves_a_folder_that_the_next_run_can_use() {
    let world = World::new();
    shop(&world, json!({}));
    let (blank, fixture) = (("config.json", r#"{"snapshotFormat":1}"#), ("shop.json", r#"{"tools":[]}"#));
    let draft = |name| (name, "{");
    let remains = [
        &[draft("config.json.1.tmp")][..],
        &[blank, draft("shop.json.1.tmp")],
        &[blank, fixture, draft("config.json.1.tmp")],
    ];
    for (number, files) in remains.into_iter().enumerate() {
        for command in [&["snapshot"][..], &["call", "shop__act", "--record"]] {
            let folder = format!("{}{number}", command[0]);
            for (name, text) in files {
                world.write(format!("{folder}/{name}"), text);
            }
            world.run(&[command, &[&folder]].concat()).exits(0);
            world.run(&["check", "--against", &folder]).exits(0);
            // Windows cannot lock the folder, so there a draft may be another bridge's.
            let kept_drafts = usize::from(cfg!(windows));
            assert_eq!(world.files(&folder).len(), 2 + kept_drafts, "drafts are cleared away");
        }
    }
}

/// A shell keeps its process id when it becomes the bridge.
#[cfg(unix)]
#[test]
fn a_draft_left_under_the_same_process_id_blocks_nothing() {
    let world = World::new();
    shop(&world, json!({}));
    let script =
        r#"mkdir saved; : > saved/config.json.$$.tmp; exec "$0" --config config.json snapshot saved"#;
    Run::of(world.command("/bin/sh").args(["-c", &format!("/bin/{script}")]).arg(&*crate::world::BRIDGE), "")
        .exits(0);
    world.run(&["check", "--against", "saved"]).exits(0);
}

#[test]
fn check_against_shows_what_was_added_removed_or_changed() {
    let world = World::new();
    let offer = |words: &str, other: &str| {
        world.child("m", json!({"tools": [merged(tool("reworded", &[]), json!({"description": words})), tool("steady", &[]), tool(other, &[])]}))
    };
    world.configure(json!({"servers": {"m": offer("Old words", "dropped").entry}}));
    world.run(&["snapshot", "saved"]).exits(0);
    world.run(&["check", "--against", "saved"]).exits(0);
    offer("New words", "newcomer");
    let run = world.run(&["check", "--against", "saved"]);
    has(run.exits(1), &["newcomer", "dropped", "reworded", "Old words", "New words"]);
    lacks(run.stdout, &["steady"]);
    has(
        parse(world.run(&["check", "--against", "saved", "--json"]).exits(1)),
        &["newcomer", "dropped", "reworded"],
    );
    world.run(&["check", "--against", "no-such-folder"]).exits(2);
}

#[test]
fn recorded_calls_replay_with_the_same_answers() {
    let world = World::new();
    let mock = shop(&world, json!({}));
    // The call with fewer arguments comes first, and must not answer for the others.
    let calls = [
        json!({}),
        json!({"id": 1}),
        json!({"id": 1, "full": true}),
        json!({"do": [["error", {"code": -1, "message": "no"}]]}),
    ];
    let play = |client: &mut Client| {
        calls.each_ref().map(|arguments| {
            client.request("tools/call", json!({"name": "shop__act", "arguments": arguments}))
        })
    };
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    let answers = play(&mut client);
    assert!(client.finish().success());
    let call = ["call", "shop__get_order", r#"{"id":1917043659912705297}"#];
    let printed = world.run(&[&call[..], &["--record", "tape"]].concat());
    world.assert_private("tape");

    let before = mock.journal();
    assert_eq!(play(&mut Client::open(&mut world.bare(&["tape/config.json"]))), answers);
    let replay = |call: &[&str]| Run::of(world.bare(&["--config", "tape/config.json"]).args(call), "");
    assert_eq!(replay(&call).exits(0), printed.exits(0));
    replay(&[call[0], call[1], r#"{"id":1917043659912705298}"#]).exits(1);
    assert_eq!(mock.journal(), before);
}

#[test]
fn recorded_calls_outlive_an_absent_backend_and_another_recorder() {
    let world = World::new();
    let (a, b) = (world.child("a", json!({})), world.child("b", json!({})));
    let config = json!({"servers": {"a": a.entry, "b": b.entry}});
    world.configure(config.clone());
    let mut other = Client::open(world.bridge().args(["--record", "tape"]));
    other.ok("a__act", json!({"by": "client"}));
    let call = |by: &'static str| ["call".into(), "a__act".into(), json!({"by": by}).to_string()];
    Run::of(world.bridge().args(["--record", "tape"]).args(call("shell")), "").exits(0);
    assert!(other.finish().success());
    for config in [json!({"servers": {"b": b.entry}}), config] {
        world.configure(config);
        world.run(&["snapshot", "tape"]).exits(0);
    }
    for by in ["client", "shell"] {
        has(Run::of(world.bare(&["--config", "tape/config.json"]).args(call(by)), "").exits(0), &[by]);
    }
    let before = world.dump("tape");
    Run::of(&mut world.bare(&["--config", "tape/config.json", "snapshot", "tape"]), "").exits(2);
    assert_eq!(world.dump("tape"), before, "the config in use is never written");
}

#[test]
fn a_snapshot_hides_secrets_and_keeps_names_that_a_query_repeats() {
    let world = World::new();
    let server = Server::start(list_act);
    let overrides = json!({"*": {"arguments": {"api_key": "sk-0123456789"}}});
    let servers = json!({"acme-prod": {"url": server.url("/mcp?project=acme-prod")}});
    world.configure(json!({"servers": servers, "toolOverrides": overrides}));
    let live = world.run(&["call", "acme-prod__act", "--record", "tape"]);
    lacks(world.dump("tape"), &["sk-0123456789"]);
    let replay = Run::of(&mut world.bare(&["--config", "tape/config.json", "call", "acme-prod__act"]), "");
    assert_eq!(replay.exits(0), live.exits(0));
}

#[test]
fn a_changing_answer_is_replayed_in_order() {
    let world = World::new();
    let count = std::sync::atomic::AtomicUsize::new(0);
    let server = http_tool(move |request, response| {
        let count = count.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        response.json(&reply_to(request, text_result(&count.to_string())));
    });
    world.configure(json!({"servers": {"web": {"url": server.url("/mcp")}}}));
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    assert_eq!([(); 2].map(|()| client.ok("web__act", json!({}))), ["0", "1"]);
    assert!(client.finish().success());
    let mut replay = Client::open(&mut world.bare(&["tape/config.json"]));
    assert_eq!([(); 3].map(|()| replay.ok("web__act", json!({}))), ["0", "1", "1"]);
}
