//! No process outlives the bridge.

use std::fs::File;

use super::install_node;
use crate::prelude::*;

/// Three generations: cmd, the mock, and a child of the mock that locks `alive` for as long as it lives.
fn launched(world: &World, mock: &Backend) -> Value {
    let (alive, arguments) = (world.write("alive", ""), &mock.entry["args"]);
    json!({"command": "npx", "args": ["--parent", alive, arguments[0], arguments[1]],
        "env": {"PATH": install_node(world)}})
}

#[track_caller]
fn await_grandchild(world: &World, is_alive: bool) {
    let is_locked = || File::open(world.path("alive")).unwrap().try_lock_shared().is_err();
    eventually("the grandchild's start or end", || (is_locked() == is_alive).then_some(()));
}

#[test]
fn no_child_or_grandchild_survives_however_the_bridge_ends() {
    for is_killed in [false, true] {
        let world = World::new();
        let stubborn = world.child("m", json!({"on": {"end": [["sleep", 100_000]]}}));
        let mut client = world.serve(json!({"servers": {"m": launched(&world, &stubborn)}}));
        client.ok("m__act", json!({}));
        await_grandchild(&world, true);
        if is_killed {
            client.kill();
        } else {
            assert!(client.finish().success());
        }
        await_grandchild(&world, false);
    }
}

#[test]
fn what_a_crashed_child_started_is_stopped() {
    let world = World::new();
    let mut client = world.serve(json!({"servers": {"m": launched(&world, &world.child("m", json!({})))}}));
    client.ok("m__act", json!({}));
    await_grandchild(&world, true);
    has(client.refused("m__act", json!({"do": [["exit", 3]]})), &["exit status"]);
    await_grandchild(&world, false);
}

#[test]
fn a_command_is_stopped_when_its_call_is_cancelled() {
    let world = World::new();
    let slow = launched(&world, &world.child("slow", json!({"on": {"start": [["sleep", 100_000]]}})));
    let mut client =
        world.serve(json!({"commands": {"slow": slow}, "exposeTools": ["*"], "callTimeoutMs": 600_000}));
    let id = client.begin_call("commands__slow", json!({}));
    await_grandchild(&world, true);
    client.notify("notifications/cancelled", json!({"requestId": id}));
    await_grandchild(&world, false);
}
