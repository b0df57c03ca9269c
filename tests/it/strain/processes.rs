//! Orphans, daemons, and the limits on descriptors and processes.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use super::{Running, call_line, signal};
use crate::prelude::*;
use crate::world::BRIDGE;

/// The mock's entry, behind a shell that first runs `setup`.
fn launched(mock: &Backend, setup: &str) -> Value {
    let (script, arguments) = (format!("{setup}\nexec \"$@\""), &mock.entry["args"]);
    json!({"command": "sh", "args": ["-c", script, "sh", *MOCK, arguments[0], arguments[1]]})
}

/// The bridge on `config.json`, started by a shell that has run `setup`.
fn bridge_after(world: &World, setup: &str) -> Command {
    let mut command = world.command("sh");
    command.args(["-c", &format!(r#"{setup} && exec "$0" --config config.json"#)]).arg(&*BRIDGE);
    command
}

fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_signal_in_the_first_moments_leaves_no_orphan() {
    let world = World::new();
    // It would outlive the end of its input.
    let mock = world.child("m", json!({"on": {"end": [["sleep", 100_000]]}}));
    world.configure(json!({"servers": {"m": launched(&mock, "echo $$ >>pids")}}));
    let mut bridges = Vec::new();
    for delay in [0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64] {
        for is_kill in [true, false] {
            let spawned =
                world.bridge().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
            let mut bridge = Running(spawned.unwrap());
            bridge.0.stdin.as_mut().unwrap().write_all(call_line("m__act", json!({})).as_bytes()).unwrap();
            thread::sleep(Duration::from_millis(delay));
            if is_kill {
                bridge.0.kill().unwrap()
            } else {
                signal(&world, "TERM", bridge.0.id())
            }
            bridges.push(bridge);
        }
    }
    for bridge in &mut bridges {
        eventually("the exit", || bridge.0.try_wait().unwrap());
    }
    let mut next = Client::open(&mut world.bridge());
    next.ok("m__act", json!({}));
    next.finish();
    eventually("every child's end", || (!world.read("pids").lines().any(is_running)).then_some(()));
}

#[test]
fn after_an_idle_stop_the_new_child_starts_once_the_old_has_ended() {
    let world = World::new();
    let mock = world.child("m", json!({"on": {"end": [["sleep", 100_000]]}}));
    let setup = r#"if [ -f pid ] && [ -d "/proc/$(cat pid)" ]; then : >overlap; fi; echo $$ >pid"#;
    let entry = merged(launched(&mock, setup), json!({"idleTimeoutMs": 200}));
    let mut client = world.serve(json!({"servers": {"m": entry}}));
    client.ok("m__act", json!({}));
    let starts = mock.received("start").len();
    mock.awaits(starts, "end");
    client.ok("m__act", json!({}));
    assert!(mock.received("start").len() > starts);
    assert!(!world.path("overlap").exists());
    client.finish();
}

#[test]
fn a_daemon_that_keeps_a_dead_childs_pipes_holds_up_and_leaks_nothing() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    // It ends when the test's folder is removed.
    let daemon = "setsid sh -c ': >detached; while [ -e config.json ]; do sleep 0.2; done' &
        until [ -e detached ]; do sleep 0.01; done; rm detached";
    let mut client =
        world.serve(json!({"servers": {"m": launched(&mock, daemon)}, "callTimeoutMs": 600_000}));
    let folder = format!("/proc/{}/fd", client.pid);
    let descriptors = || fs::read_dir(&folder).unwrap().count();
    client.ok("m__act", json!({}));
    let before = descriptors();
    for _ in 0..4 {
        has(client.refused("m__act", json!({"do": [["exit", 3]]})), &["exit status 3"]);
        client.recovers("m__act");
    }
    eventually("the pipes to be closed", || (descriptors() <= before).then_some(()));
    assert!(client.finish().success());
}

#[test]
fn a_low_limit_on_open_files_is_raised_or_else_named() {
    let world = World::new();
    let names: Vec<_> = (0..16).map(|number| format!("s{number}")).collect();
    let servers: Value =
        names.iter().map(|name| (name, world.child(name, json!({})).entry.clone())).collect();
    world.configure(json!({"servers": servers}));
    let failures = |setup| {
        let mut client = Client::open(&mut bridge_after(&world, setup));
        let results = names.iter().map(|name| client.call(&format!("{name}__act"), json!({})));
        results.filter(|result| result["isError"] == true).collect::<Vec<_>>()
    };
    assert_eq!(failures("ulimit -S -n 40"), [] as [Value; 0]);
    let failed = failures("ulimit -n 40");
    assert!((1..names.len()).contains(&failed.len()), "{failed:?}");
    for failure in failed {
        has(failure, &["open files"]);
    }
}

#[test]
fn a_call_that_gets_no_process_fails_with_that_cause() {
    const NOBODY: u32 = 65_534;
    let world = World::new();
    let greet = json!({"command": "sh", "args": ["-c", "echo hello"]});
    world.configure(json!({"commands": {"greet": greet}, "exposeTools": ["*"]}));
    // The limit does not bind root, and another user may be unable to reach the build folder.
    let is_root = world.path("config.json").metadata().unwrap().uid() == 0;
    let unprivileged = |program: &std::path::Path| {
        let mut command = world.command(program);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };
    Run::of(world.command("cp").arg(&*BRIDGE).arg("bridge"), "").exits(0);
    Run::of(world.command("chmod").args(["-R", "a+rX", "."]), "").exits(0);
    let mut client = Client::open(unprivileged(&world.path("bridge")).args(["--config", "config.json"]));
    let pid = format!("--pid={}", client.pid);
    let prlimit = |options: &[&str]| {
        Run::of(unprivileged("prlimit".as_ref()).arg(&pid).args(options), "").exits(0).trim().to_owned()
    };
    has(client.ok("commands__greet", json!({})), &["hello"]);
    let usual = prlimit(&["--nproc", "--output=SOFT", "--noheadings"]);
    prlimit(&["--nproc=0:"]);
    has(client.refused("commands__greet", json!({})), &["processes"]);
    prlimit(&[&format!("--nproc={usual}:")]);
    has(client.ok("commands__greet", json!({})), &["hello"]);
}
