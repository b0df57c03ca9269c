//! Input past each limit is refused, and the next request works. On Linux, memory is capped and measured.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use super::usage;
use crate::prelude::*;
use crate::world::BRIDGE;

const MEBIBYTE: usize = 1 << 20;

/// The cap on data also counts thread stacks, so the tests check the peak in use as well.
fn capped(world: &World, mut config: Value) -> Client {
    config["servers"]["good"] = world.fixture("good", tools(&["x"]));
    world.configure(config);
    if !cfg!(target_os = "linux") {
        return Client::open(&mut world.bridge());
    }
    let mut command = world.command("sh");
    Client::open(command.args(["-c", r#"ulimit -d 262144 && exec "$0" config.json"#]).arg(&*BRIDGE))
}

#[track_caller]
fn still_works(client: &mut Client, peak_mebibytes: u64) {
    assert_eq!(client.ok("good__x", json!({})), "good:x");
    if cfg!(target_os = "linux") {
        let peak = usage(client.pid, "VmHWM").unwrap() / 1024;
        assert!(peak < peak_mebibytes, "peak of {peak} MiB");
    }
}

#[test]
fn an_endless_line_from_the_client() {
    let world = World::new();
    let mut client = capped(&world, json!({"maxMessageBytes": MEBIBYTE}));
    client.write(r#"{"jsonrpc":"2.0","id":"huge","method":"ping","params":{"blob":""#);
    let piece = "x".repeat(MEBIBYTE);
    (0..300).for_each(|_| client.write(&piece));
    client.write("\"}}\n");
    has(&client.wait_for(|_| true)["error"], &["maxMessageBytes"]);
    still_works(&mut client, 24);
}

#[test]
fn a_reply_that_is_too_large() {
    for wire in [Wire::Stdio, Wire::Json, Wire::Stream, Wire::OldSse] {
        let world = World::new();
        let mock = world.backend("large", wire, json!({}));
        let mut client =
            capped(&world, json!({"servers": {"large": mock.entry}, "maxMessageBytes": MEBIBYTE}));
        assert_eq!(client.ok("large__act", json!({"do": [["fill", MEBIBYTE - 200]]})).len(), MEBIBYTE - 200);
        has(
            client.refused("large__act", json!({"do": [["fill", 24 * MEBIBYTE]]})),
            &["large", "maxMessageBytes"],
        );
        client.recovers("large__act");
        still_works(&mut client, 24);
    }
}

#[test]
fn an_event_that_never_ends() {
    let world = World::new();
    let server = http_tool(|_, response| while response.stream(&format!("data: {}\n", "x".repeat(9999))) {});
    let mut client =
        capped(&world, json!({"servers": {"web": {"url": server.url("/")}}, "maxMessageBytes": MEBIBYTE}));
    has(client.refused("web__act", json!({})), &["web", "maxMessageBytes"]);
    still_works(&mut client, 24);
}

#[test]
fn too_many_tools_and_too_many_pages() {
    let world = World::new();
    let names: Vec<_> = (0..100_001).map(|number| format!(r#"{{"name":"t{number}"}}"#)).collect();
    let list = format!(r#"{{"tools":[{}]}}"#, names.join(","));
    let many = world.backend("many", Wire::Json, json!({"on": {"tools/list": [["result", list]]}}));
    let endless = world.child("endless", json!({"cursor": "endless", "pageSize": 1}));
    let mut client = capped(&world, json!({"servers": {"many": many.entry, "endless": endless.entry}}));
    has(client.last_error("many").replace(',', ""), &["100000", "tools"]);
    has(client.last_error("endless").replace(',', ""), &["1000", "pages"]);
    still_works(&mut client, 100);
}

#[test]
fn too_many_calls_in_flight() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = capped(&world, json!({"servers": {"m": mock.entry}}));
    client.names();
    let held: Vec<_> = (0..1024).map(|_| client.begin_call("m__act", json!({"do": [["silent"]]}))).collect();
    let excess = client.request("tools/call", json!({"name": "m__act"}));
    has(excess.to_string().replace(',', ""), &["1024"]);
    assert_eq!(client.inbox, [] as [Value; 0], "the others are still running");
    client.notify("notifications/cancelled", json!({"requestId": held[0]}));
    client.ok("m__act", json!({}));
    still_works(&mut client, 24);
}

#[test]
fn cut_results_are_kept_in_bounded_memory() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = capped(&world, json!({"servers": {"m": mock.entry}, "maxResultChars": 100}));
    let cuts: Vec<_> =
        (0..18).map(|_| client.ok("m__act", json!({"do": [["fill", 4 * MEBIBYTE]]}))).collect();
    client.refused("read_result", continuation(&cuts[0]));
    client.ok("read_result", continuation(&cuts[17]));
    still_works(&mut client, 140);
}

#[test]
fn a_client_that_stops_reading_causes_back_pressure() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    let mut client = capped(&world, json!({"servers": {"m": mock.entry}}));
    client.names();
    let (count, padding) = (2000, "x".repeat(40_000));
    let flood = json!([
        "repeat",
        count,
        [
            "line",
            format!(
                r#"{{"jsonrpc":"2.0","method":"notifications/message","params":{{"level":"error","data":"{padding}"}}}}"#
            )
        ]
    ]);
    client.begin_call("m__act", json!({"do": [flood]}));
    let ping = json!({"jsonrpc": "2.0", "id": padding, "method": "ping"}).to_string() + "\n";
    let (mut stdin, written) = (client.stdin.take().unwrap(), &AtomicUsize::new(0));
    thread::scope(|scope| {
        let writer = scope.spawn(move || {
            for _ in 0..count {
                stdin.write_all(ping.as_bytes()).unwrap();
                written.fetch_add(1, SeqCst);
            }
            stdin
        });
        let stalled_at = eventually("the writer to stall", || {
            let before = written.load(SeqCst);
            thread::sleep(Duration::from_millis(300));
            (written.load(SeqCst) == before).then_some(before)
        });
        let mut line = Vec::new();
        (0..2 * count + 1).for_each(|_| assert!(client.read_line(&mut line)));
        client.stdin = Some(writer.join().unwrap());
        assert!(stalled_at < count, "the bridge read everything while nothing was taken from it");
    });
    still_works(&mut client, 60);
}
