//! A seeded run of calls through backends that crash, hang, stop reading, flood, drop connections and forget
//! sessions. `MCP_BRIDGE_FAULT_CALLS` sets its length.

use std::collections::{HashMap, HashSet};
use std::{env, fs};

use super::usage;
use crate::prelude::*;

const BACKENDS: [(&str, Wire, &str); 6] = [
    ("child", Wire::Stdio, OLDER[0]),
    ("newer-child", Wire::Stdio, MODERN),
    ("json", Wire::Json, OLDER[1]),
    ("stream", Wire::Stream, OLDER[0]),
    ("newer-stream", Wire::Stream, MODERN),
    ("old-sse", Wire::OldSse, OLDER[3]),
];
const IN_FLIGHT: usize = 48;

fn fault(random: &mut Random, wire: Wire) -> Value {
    let log = json!(["notify", "notifications/message", {"level": "info", "data": "flood"}]);
    match (random.below(1000), wire) {
        (0..2, Wire::Stdio) => json!([["exit", 1]]),
        (2, Wire::Stdio) => json!([["deaf", 700]]),
        (0..3, Wire::Stream | Wire::OldSse) => json!([["forget"]]),
        // Over HTTP this drops the connection, or ends the stream.
        (3..10, _) => json!([["silent"]]),
        (10..14, _) => json!([["sleep", 700]]),
        (14..20, _) => json!([["repeat", 100, log], ["repeat", 100, ["line", "noise"]]]),
        (20..30, _) => json!([["progress", 1], ["fill", 100_000]]),
        _ => json!([]),
    }
}

/// Threads, descriptors, and resident memory in MiB.
fn footprint(pid: u32) -> Option<[u64; 3]> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count() as u64;
    Some([usage(pid, "Threads")?, descriptors, usage(pid, "VmRSS")? / 1024])
}

#[test]
fn every_request_gets_its_own_reply_once_and_no_call_runs_twice() {
    let total = env::var("MCP_BRIDGE_FAULT_CALLS").map_or(2000, |count| count.parse().unwrap());
    let (world, random) = (World::new(), &mut Random(6));
    let mocks =
        BACKENDS.map(|(name, wire, version)| world.backend(name, wire, json!({"versions": [version]})));
    let servers: Value =
        BACKENDS.iter().zip(&mocks).map(|(backend, mock)| (backend.0, mock.entry.clone())).collect();
    let mut client = world.serve(json!({"servers": servers, "callTimeoutMs": 500, "logLevel": "error"}));
    client.names();

    let (mut open, mut cancelled) = (HashMap::new(), HashSet::new());
    let (mut succeeded, mut failed, mut footprints) = (0, 0, Vec::new());
    for serial in 0..total {
        let (name, wire, _) = *random.pick(&BACKENDS);
        let id =
            client.begin_call(&format!("{name}__act"), json!({"serial": serial, "do": fault(random, wire)}));
        if random.one_in(30) {
            client.notify("notifications/cancelled", json!({"requestId": id}));
            cancelled.insert(id);
        } else {
            open.insert(id, (name, serial));
        }
        while open.len() > if serial + 1 < total { IN_FLIGHT } else { 0 } {
            let reply = client.wait_for(|_| true);
            let Some(id) = reply["id"].as_u64().filter(|id| !cancelled.remove(id)) else { continue };
            let (name, serial) =
                open.remove(&id).unwrap_or_else(|| panic!("a second or stray reply: {reply}"));
            let answer = text(&reply["result"]);
            if reply["result"]["isError"] == true {
                has(answer, &[name]);
                failed += 1;
            } else if !answer.starts_with('x') {
                let seen = parse(&answer);
                assert_eq!((&seen["server"], &seen["arguments"]["serial"]), (&json!(name), &json!(serial)));
                succeeded += 1;
            }
        }
        if (serial + 1) % (total / 10) == 0 {
            footprints.extend(footprint(client.pid));
        }
    }
    BACKENDS.iter().for_each(|backend| client.recovers(&format!("{}__act", backend.0)));
    assert!(client.finish().success());
    let mut late = client.inbox.iter().filter_map(|message| message["id"].as_u64());
    assert_eq!(late.find(|id| !cancelled.remove(id)), None, "a second reply");

    let mut ran = HashSet::new();
    for call in mocks.iter().flat_map(|mock| mock.received("tools/call")) {
        assert!(
            call["params"]["arguments"]["serial"].as_u64().is_none_or(|serial| ran.insert(serial)),
            "ran twice: {call}"
        );
    }
    println!(
        "{succeeded} succeeded, {failed} failed; threads, descriptors and MiB at each tenth: {footprints:?}"
    );
    assert!(succeeded > total / 4 && failed > 0);
    // Bounds that follow from the calls in flight, and hold for a run of any length.
    for [threads, descriptors, mebibytes] in footprints {
        assert!(threads < 130 && descriptors < 250 && mebibytes < 64);
    }
}
