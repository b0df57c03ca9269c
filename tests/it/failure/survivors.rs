//! No process outlives the bridge.

use std::io::Read;
use std::sync::mpsc;
use std::{fs, thread};

use crate::prelude::*;
use crate::support::client::PATIENCE;

#[test]
fn no_child_or_grandchild_survives_however_the_bridge_ends() {
    // Each ending waits out the grace periods, so they run side by side.
    thread::scope(|scope| {
        for signal in [None, Some("TERM"), Some("INT"), Some("HUP"), Some("KILL")] {
            scope.spawn(move || ends_everything(signal));
        }
    });
}

fn ends_everything(signal: Option<&str>) {
    let world = World::new();
    let stubborn = world.child("stubborn", json!({"on": {"end": [["sleep", 100_000]]}}));
    let polite = world.child("polite", json!({}));

    // Every descendant holds this pipe open, so its end means that all are gone, reaped or not.
    Run::of(world.command("mkfifo").arg("alive"), "").exits(0);
    let (path, (sender, all_gone)) = (world.path("alive"), mpsc::channel());
    thread::spawn(move || sender.send(fs::File::open(path).and_then(|mut pipe| pipe.read(&mut [0])).is_ok()));
    let launched = |mock: &Backend| {
        let script =
            r#"trap '' TERM INT HUP; exec 3>alive; sleep 100 </dev/null >/dev/null 2>&1 & exec "$@""#;
        let arguments = &mock.entry["args"];
        json!({"command": "sh", "args": ["-c", script, "sh", *MOCK, arguments[0], arguments[1]]})
    };

    let mut client =
        world.serve(json!({"servers": {"stubborn": launched(&stubborn), "polite": launched(&polite)}}));
    client.ok("stubborn__act", json!({}));
    client.ok("polite__act", json!({}));
    assert!(all_gone.try_recv().is_err());
    match signal {
        Some(signal) => assert!(
            world
                .command("sh")
                .args(["-c", &format!("kill -{signal} {}", client.pid)])
                .status()
                .unwrap()
                .success()
        ),
        None => assert!(client.finish().success()),
    }
    assert_eq!(all_gone.recv_timeout(PATIENCE), Ok(true), "a process survived {signal:?}");
    assert_eq!(polite.received("end").len(), 1, "its input was closed first, on {signal:?}");
}
