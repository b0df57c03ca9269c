//! HTTP backends that hang, and a machine that has no more to give.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use crate::prelude::*;

/// Hangs on this method, except at `/good`. Counts the requests that hang.
fn gateway(method: &'static str) -> (Server, Arc<AtomicUsize>) {
    let hung = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&hung);
    let server = Server::start(move |request, response| {
        if request.path == "/good" || request.json()["method"] != method {
            return list_act(request, response);
        }
        counted.fetch_add(1, SeqCst);
        while response.stream(": thinking\n") {
            thread::sleep(Duration::from_millis(200));
        }
    });
    (server, hung)
}

fn config(server: &Server, names: &[&str]) -> Value {
    let servers: Value =
        names.iter().map(|name| (*name, json!({"url": server.url(&format!("/{name}"))}))).collect();
    json!({"servers": servers, "listTimeoutMs": 600_000, "callTimeoutMs": 600_000})
}

#[test]
fn hung_calls_leave_room_for_a_healthy_backend() {
    let (world, (server, hung)) = (World::new(), gateway("tools/call"));
    let mut client = world.serve(config(&server, &["a", "b", "c", "good"]));
    for name in ["a__act", "b__act", "c__act"] {
        for _ in 0..40 {
            client.begin_call(name, json!({}));
        }
    }
    eventually("32 calls to each", || (hung.load(SeqCst) == 96).then_some(()));
    client.ok("good__act", json!({}));
    assert_eq!(hung.load(SeqCst), 96);
}

#[test]
fn hung_lists_leave_room_for_a_healthy_backend() {
    let (world, (server, _)) = (World::new(), gateway("initialize"));
    let settings = json!({"fetchConcurrency": 2, "startupWaitMs": 0});
    world.serve(merged(config(&server, &["a", "b", "c", "d", "good"]), settings)).awaits_tool("good__act");
}

#[cfg(target_os = "linux")]
#[test]
fn a_request_that_gets_no_descriptor_fails_with_that_cause() {
    let (world, (server, _)) = (World::new(), gateway("tools/call"));
    let mut client = world.serve(config(&server, &["a", "good"]));
    client.ok("good__act", json!({}));
    let pid = format!("--pid={}", client.pid);
    let limit = |option: &str| {
        assert!(
            std::process::Command::new("prlimit").args([pid.as_str(), option]).status().unwrap().success()
        );
    };
    limit("--nofile=20:");
    let calls: Vec<_> = (0..30).map(|_| client.begin_call("a__act", json!({}))).collect();
    let refusal = client.wait_for(|message| calls.iter().any(|id| message["id"] == *id));
    has(refusal, &["limit on open files", "not sent"]);
    limit("--nofile=256:");
    client.ok("good__act", json!({}));
}
