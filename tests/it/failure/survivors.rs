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

    let all_gone = watch_descendants(&world);
    let mut client =
        world.serve(json!({"servers": {"stubborn": launched(&stubborn), "polite": launched(&polite)}}));
    client.ok("stubborn__act", json!({}));
    client.ok("polite__act", json!({}));
    assert!(all_gone.try_recv().is_err());
    match signal {
        Some(signal) => send_signal(&world, signal, client.pid),
        None => assert!(client.finish().success()),
    }
    assert_eq!(all_gone.recv_timeout(PATIENCE), Ok(true), "a process survived {signal:?}");
    assert_eq!(polite.received("end").len(), 1, "its input was closed first, on {signal:?}");
}

#[test]
fn a_signal_ends_a_bridge_whose_client_has_stopped_reading() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let all_gone = watch_descendants(&world);
    let mut client = world.serve(json!({"servers": {"m": launched(&mock)}}));
    client.begin_call("m__act", json!({"do": [["fill", 1 << 20]]}));
    mock.awaits(1, "tools/call");
    // The reply is larger than the pipe, so by now the bridge is most likely stuck in writing it.
    thread::sleep(std::time::Duration::from_millis(300));
    send_signal(&world, "TERM", client.pid);
    assert_eq!(all_gone.recv_timeout(PATIENCE), Ok(true));
    assert_eq!(mock.received("end").len(), 1, "its input was closed first");
    eventually("the exit", || client.exit_status());
}

#[test]
fn a_command_is_stopped_when_its_call_is_cancelled_or_times_out() {
    let world = World::new();
    let command = json!({"command": "sh", "args": ["-c", "exec 3>alive; : >started; sleep 100 & sleep 100"]});
    for (timeout, cancel) in [(600_000, true), (500, false)] {
        let all_gone = watch_descendants(&world);
        let mut client = world
            .serve(json!({"commands": {"slow": command}, "exposeTools": ["*"], "callTimeoutMs": timeout}));
        let id = client.begin_call("commands__slow", json!({}));
        if cancel {
            eventually("the start", || world.path("started").exists().then_some(()));
            client.notify("notifications/cancelled", json!({"requestId": id}));
        } else {
            has(client.reply(id), &["callTimeoutMs"]);
            // On a loaded machine it may be stopped before it has opened the pipe.
            fs::File::options().read(true).write(true).open(world.path("alive")).unwrap();
        }
        assert_eq!(all_gone.recv_timeout(PATIENCE), Ok(true));
    }
}

/// Makes the named pipe `alive`, for every descendant to hold open. Its end means that all are gone.
fn watch_descendants(world: &World) -> mpsc::Receiver<bool> {
    Run::of(world.command("sh").args(["-c", "rm -f alive; mkfifo alive"]), "").exits(0);
    let (path, (sender, all_gone)) = (world.path("alive"), mpsc::channel());
    thread::spawn(move || sender.send(fs::File::open(path).and_then(|mut pipe| pipe.read(&mut [0])).is_ok()));
    all_gone
}

fn send_signal(world: &World, signal: &str, pid: u32) {
    Run::of(world.command("sh").args(["-c", &format!("kill -{signal} {pid}")]), "").exits(0);
}

/// The mock's entry, behind a launcher with a second child. Both ignore signals, and hold `alive` open.
fn launched(mock: &Backend) -> Value {
    let script = r#"trap '' TERM INT HUP; exec 3>alive; sleep 100 </dev/null >/dev/null 2>&1 & exec "$@""#;
    let arguments = &mock.entry["args"];
    json!({"command": "sh", "args": ["-c", script, "sh", *MOCK, arguments[0], arguments[1]]})
}
