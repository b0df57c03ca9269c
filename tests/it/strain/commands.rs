//! What goes wrong with one run of a command concerns that call alone.

use crate::prelude::*;

/// With `show`, which prints its argument.
fn serve(world: &World, commands: Value) -> Client {
    let commands = merged(commands, json!({"show": {"command": *MOCK, "args": ["--print", "{word}"]}}));
    world.serve(json!({"commands": commands, "exposeTools": ["*"], "callTimeoutMs": 600_000}))
}

/// A command that runs until the file `go` is written.
fn waiting(world: &World) -> Backend {
    world.child("wait", json!({"on": {"start": [world.gate("go")]}}))
}

#[test]
fn a_failed_command_does_not_make_its_backend_down() {
    let world = World::new();
    let slow = waiting(&world).with(json!({"callTimeoutMs": 200}));
    let mut client = serve(&world, json!({"slow": slow, "absent": {"command": "no-such-program"}}));
    client.ok("commands__show", json!({"word": "w"}));
    let healthy = client.health("commands")["state"].take();
    assert!(healthy.is_string());
    for (name, cause) in
        [("show", "\"word\" is missing"), ("absent", "no-such-program"), ("slow", "callTimeoutMs")]
    {
        // More often than would have a server replaced.
        for _ in 0..4 {
            has(client.refused(&format!("commands__{name}"), json!({})), &[cause]);
            assert_eq!(client.health("commands")["state"], healthy, "after {name}");
        }
        client.ok("commands__show", json!({"word": "w"}));
    }
}

#[test]
fn only_so_many_commands_run_at_once() {
    let world = World::new();
    let wait = waiting(&world);
    let mut client = serve(&world, json!({"wait": wait.entry}));
    let calls = [(); 32].map(|()| client.begin_call("commands__wait", json!({})));
    wait.awaits(calls.len(), "start");
    has(client.refused("commands__show", json!({"word": "w"})), &["32 commands are running", "not sent"]);
    client.notify("notifications/cancelled", json!({"requestId": calls[0]}));
    client.ok("commands__show", json!({"word": "w"}));
    world.write("go", "");
    for &id in &calls[1..] {
        assert_ne!(client.reply(id)["result"]["isError"], true);
    }
}
