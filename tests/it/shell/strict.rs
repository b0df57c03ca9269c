//! A replay holds all that a server offers, and says when it has no answer.

use super::*;

fn library(world: &World, more: Value) -> Backend {
    let script = json!({"instructions": "Ask before lending.", "prompts": [{"name": "review"}],
        "resources": [{"uri": "book://1", "name": "One"}],
        "resourceTemplates": [{"uriTemplate": "book://{id}", "name": "Any"}]});
    let mock = world.child("lib", script);
    world.configure(merged(json!({"servers": {"lib": mock.entry}}), more));
    mock
}

fn browse(client: &mut Client) -> Vec<Value> {
    let requests = [
        ("prompts/list", json!({})),
        ("resources/list", json!({})),
        ("resources/templates/list", json!({})),
        ("prompts/get", json!({"name": "lib__review", "arguments": {"tone": "kind"}})),
        ("resources/read", json!({"uri": "book://1"})),
        ("resources/read", json!({"uri": "book://2"})),
        ("resources/subscribe", json!({"uri": "book://1"})),
    ];
    requests.into_iter().map(|(method, params)| client.result(method, params)).collect()
}

fn replay(world: &World, arguments: &[&str]) -> Run {
    Run::of(world.bare(&["--config", "tape/config.json"]).args(arguments), "")
}

#[test]
fn prompts_resources_and_instructions_replay() {
    let world = World::new();
    let mock = library(&world, json!({}));
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    let live = browse(&mut client);
    assert!(client.finish().success());

    let before = mock.journal();
    let mut client = Client::spawn(&mut world.bare(&["tape/config.json", "--strict"]));
    has(client.greet(OLDER[0]), &["Ask before lending."]);
    assert_eq!(browse(&mut client), live);
    assert!(client.finish().success());
    assert_eq!(mock.journal(), before);

    for (method, params) in
        [("resources/read", json!({"uri": "book://3"})), ("prompts/get", json!({"name": "lib__review"}))]
    {
        let mut client = Client::open(&mut world.bare(&["tape/config.json", "--strict"]));
        has(&client.request(method, params)["error"], &["no canned call"]);
        assert_eq!(client.finish().code(), Some(1));
    }
}

#[test]
fn a_snapshot_follows_a_servers_prompts_and_instructions() {
    let world = World::new();
    library(&world, json!({}));
    world.run(&["snapshot", "tape"]).exits(0);
    has(world.read("tape/lib.json"), &["Ask before lending.", "review", "book://1", "book://{id}"]);
    world.child("lib", json!({"prompts": [{"name": "summary"}]}));
    world.run(&["snapshot", "tape"]).exits(0);
    has(world.read("tape/lib.json"), &["summary"]);
    lacks(world.read("tape/lib.json"), &["Ask before", "review", "book:"]);
}

#[test]
fn a_miss_is_logged_with_the_nearest_call_and_fails_a_strict_run() {
    let world = World::new();
    library(&world, json!({}));
    for arguments in [r#"{"id":1,"shelf":"a","day":1}"#, r#"{"id":2,"shelf":"b","day":2}"#] {
        world.run(&["call", "lib__act", arguments, "--record", "tape"]).exits(0);
    }
    let missed = replay(&world, &["call", "lib__act", r#"{"id":2,"shelf":"c","day":2,"password":"hush"}"#]);
    has(&missed.stderr, &[r#"{"day":2,"id":2,"shelf":"b"}"#, r#""shelf" is "c" and was "b""#, "was absent"]);
    lacks(&missed.stderr, &["hush", r#""id" is"#]);

    for (flags, code) in [(&[][..], 0), (&["--strict"], 1)] {
        let mut client = Client::open(world.bare(&["tape/config.json"]).args(flags));
        client.refused("lib__act", json!({"id": 3}));
        client.ok("lib__act", json!({"id": 1, "shelf": "a", "day": 1}));
        assert_eq!(client.finish().code(), Some(code));
    }
    replay(&world, &["list", "--strict"]).exits(2);
}

#[test]
fn ignored_arguments_do_not_count_and_their_calls_replay_in_order() {
    let world = World::new();
    library(&world, json!({"ignoreArguments": ["*Id", "filter.since"]}));
    let call = |number: u32| json!({"requestId": number, "filter": {"since": number, "rows": [{"traceId": number}]}, "since": 1});
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    let [first, second] = [1, 2].map(|number| client.ok("lib__act", call(number)));
    assert!(client.finish().success());

    let mut client = Client::open(&mut world.bare(&["tape/config.json"]));
    assert_eq!([7, 8, 9].map(|number| client.ok("lib__act", call(number))), [&*first, &*second, &*second]);
    client.refused("lib__act", merged(call(1), json!({"since": 2})));

    // A later recording of the call replaces both answers.
    let later = world.run(&["call", "lib__act", &call(3).to_string(), "--record", "tape"]);
    let mut client = Client::open(&mut world.bare(&["tape/config.json"]));
    assert_eq!([7, 8].map(|number| client.ok("lib__act", call(number))), [later.exits(0).trim_end(); 2]);
}

#[test]
fn ignored_arguments_can_be_added_to_a_finished_recording() {
    let world = World::new();
    library(&world, json!({}));
    let mut client = Client::open(world.bridge().args(["--record", "tape"]));
    let answers = [1, 2].map(|time| client.ok("lib__act", json!({"time": time})));
    assert!(client.finish().success());
    let edited = merged(parse(&world.read("tape/config.json")), json!({"ignoreArguments": ["time"]}));
    world.write("tape/config.json", edited.to_string());
    let mut client = Client::open(&mut world.bare(&["tape/config.json"]));
    assert_eq!([8, 9].map(|time| client.ok("lib__act", json!({"time": time}))), answers);
}

#[test]
fn a_kept_result_that_holds_a_secret_replays_as_an_argument() {
    let (world, key) = (World::new(), "sk-0123456789abcdefghij");
    let answer = text_result(&json!({"id": 1, "apiKey": key}).to_string()).to_string();
    let mock = world
        .child("lib", json!({"tools": [tool("act", &["text"])], "on": {"tools/call": [["result", answer]]}}));
    world.configure(json!({"servers": {"lib": mock.with(json!({"env": {"API_KEY": key}}))}}));
    for arguments in [&["config.json", "--record", "tape"][..], &["tape/config.json", "--strict"]] {
        let mut client = Client::open(&mut world.bare(arguments));
        client.ok("call_tool", json!({"name": "lib__act", "keep": true}));
        client.ok("call_tool", json!({"name": "lib__act", "arguments": {"text": {"$result": "r1"}}}));
        assert!(client.finish().success());
    }
    lacks(world.dump("tape"), &[key]);
}
