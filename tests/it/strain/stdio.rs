//! The bridge's own stdin, stdout and stderr.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use super::{Running, call_line};
use crate::prelude::*;

const CALL_TIMEOUT_MS: u64 = 4_000;

fn let_the_timeout_pass() {
    thread::sleep(Duration::from_millis(CALL_TIMEOUT_MS + 1_000));
}

#[test]
fn an_unread_stderr_stalls_nothing_and_dropped_lines_are_counted() {
    const LINES: usize = 2_000;
    let world = World::new();
    let mock = world.child("m", json!({}));
    world.configure(json!({"servers": {"m": mock.entry}, "logLevel": "info"}));
    let spawned = world.bridge().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut bridge = Running(spawned.unwrap());
    let mut replies = BufReader::new(bridge.0.stdout.take().unwrap()).lines();
    for arguments in [json!({"do": [["repeat", LINES, ["stderr", "chatter ".repeat(150)]]]}), json!({})] {
        bridge.0.stdin.as_mut().unwrap().write_all(call_line("m__act", arguments).as_bytes()).unwrap();
        let reader = thread::spawn(move || (replies.next().unwrap().unwrap(), replies));
        eventually("the reply", || reader.is_finished().then_some(()));
        let reply;
        (reply, replies) = reader.join().unwrap();
        assert_eq!(parse(&text(&parse(&reply)["result"]))["tool"], "act");
    }

    let log = BufReader::new(bridge.0.stderr.take().unwrap());
    let reader = thread::spawn(move || {
        let (mut shown, mut dropped) = (0, 0);
        for line in log.lines().map(Result::unwrap) {
            match line.split_once(" log lines were dropped") {
                Some((start, _)) => dropped += start.rsplit(' ').next().unwrap().parse::<usize>().unwrap(),
                None => shown += usize::from(line.contains("chatter")),
            }
            if shown + dropped >= LINES {
                break;
            }
        }
        (shown, dropped)
    });
    eventually("each line to be shown or counted", || reader.is_finished().then_some(()));
    let (shown, dropped) = reader.join().unwrap();
    assert!(shown > 0 && dropped > 0, "{shown} shown, {dropped} dropped");
    assert_eq!(shown + dropped, LINES);
}

#[cfg(unix)]
#[test]
fn non_blocking_input_and_output_lose_nothing() {
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    use crate::support::client::PATIENCE;

    let world = World::new();
    world.configure(json!({"servers": {"m": world.child("m", json!({})).entry}}));
    let [(mut input, stdin), (output, stdout)] = [(); 2].map(|()| {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(PATIENCE)).unwrap();
        ours.set_write_timeout(Some(PATIENCE)).unwrap();
        theirs.set_nonblocking(true).unwrap();
        (ours, OwnedFd::from(theirs))
    });
    let _bridge = Running(world.bridge().stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn().unwrap());
    let mut replies = BufReader::new(output).lines();
    // Each is larger than a socket's buffer, and between them the input runs dry.
    for letter in ["a", "b"] {
        let arguments = json!({"blob": letter.repeat(2 << 20)});
        input.write_all(call_line("m__act", arguments.clone()).as_bytes()).unwrap();
        let reply = parse(&replies.next().unwrap().unwrap());
        assert!(parse(&text(&reply["result"]))["arguments"] == arguments);
    }
}

#[cfg(unix)]
#[test]
fn a_reply_that_came_while_the_bridge_was_suspended_counts() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}, "callTimeoutMs": CALL_TIMEOUT_MS}));
    // The reply takes several reads, so one read before the deadline would not do.
    let id = client.begin_call("m__act", json!({"do": [world.gate("go"), ["fill", 800_000]]}));
    mock.awaits(1, "tools/call");
    super::signal(&world, "STOP", client.pid);
    world.write("go", "");
    let_the_timeout_pass();
    super::signal(&world, "CONT", client.pid);
    has(&client.reply(id)["result"], &["xxxxxxxx"]);
}

#[test]
fn a_reply_that_came_while_the_client_was_not_reading_counts() {
    let world = World::new();
    let [slow, bulky] = ["slow", "bulky"].map(|name| world.child(name, json!({})));
    let timed = slow.with(json!({"callTimeoutMs": CALL_TIMEOUT_MS}));
    let mut client = world.serve(json!({"servers": {"slow": timed, "bulky": bulky.entry}}));
    client.names();
    let id = client.begin_call("slow__act", json!({"do": [["sleep", 1_000], ["fill", 800_000]]}));
    slow.awaits(1, "tools/call");
    client.begin_call("bulky__act", json!({"do": [["fill", 2 << 20]]}));
    let_the_timeout_pass();
    has(&client.reply(id)["result"], &["xxxxxxxx"]);
}

/// On Windows only a write shows that the client is gone, so there the call runs to its end.
#[cfg(unix)]
#[test]
fn a_client_that_is_gone_ends_the_bridge_although_a_call_is_open() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    world.configure(json!({"servers": {"m": mock.entry}, "callTimeoutMs": 600_000}));
    let spawned = world.bridge().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut bridge = Running(spawned.unwrap());
    let call = call_line("m__act", json!({"do": [["silent"]]}));
    bridge.0.stdin.as_mut().unwrap().write_all(call.as_bytes()).unwrap();
    mock.awaits(1, "tools/call");
    (bridge.0.stdin, bridge.0.stdout) = (None, None);
    eventually("the exit", || bridge.0.try_wait().unwrap());
    mock.awaits(1, "end");
}
