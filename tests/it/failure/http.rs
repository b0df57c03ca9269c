//! HTTP backends: sessions, broken connections, odd streams, keys, redirects and proxy variables.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::prelude::*;

fn serve(world: &World, server: &Server, more: Value) -> Client {
    world.serve(json!({"servers": {"web": merged(json!({"url": server.url("/mcp")}), more)}}))
}

/// A server that answers everything, and counts what it was asked.
fn bystander() -> (Server, Arc<AtomicUsize>) {
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&requests);
    let server = Server::start(move |request, response| {
        counted.fetch_add(1, SeqCst);
        list_act(request, response);
    });
    (server, requests)
}

#[test]
fn a_forgotten_session_is_opened_once_for_all_its_calls() {
    for status in [404, 400] {
        let world = World::new();
        let mock = world.backend("m", Wire::Stream, json!({"forgottenStatus": status}));
        let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
        client.ok("m__act", json!({}));
        mock.forget_session();
        let ids: Vec<_> =
            (0..8).map(|number| client.begin_call("m__act", json!({"number": number}))).collect();
        for (number, id) in ids.into_iter().enumerate() {
            assert_eq!(parse(&text(&client.reply(id)["result"]))["arguments"]["number"], number);
        }
        assert_eq!(["initialize", "tools/call"].map(|method| mock.received(method).len()), [2, 9]);
    }
}

#[test]
fn a_call_that_may_have_run_is_never_sent_again() {
    let breakages: [fn(&mut Response); 5] = [
        |response| response.hang_up(),
        |response| _ = response.stream("id: 1\nretry: 1\ndata: {\"jsonrpc\":"),
        |response| {
            response.stream(": working\n\n");
            response.hang_up();
        },
        |response| response.send(502, "text/html", "<h1>Bad Gateway</h1>"),
        |response| response.json("{\"jsonrpc\":\"2.0\",\"id\""),
    ];
    for (case, breakage) in breakages.into_iter().enumerate() {
        let (world, writes) = (World::new(), Arc::new(AtomicUsize::new(0)));
        let counted = Arc::clone(&writes);
        let server = http_tool(move |request, response| match counted.fetch_add(1, SeqCst) {
            1 => breakage(response),
            _ => list_act(request, response),
        });
        let mut client = serve(&world, &server, json!({}));
        client.ok("web__act", json!({}));
        has(client.refused("web__act", json!({})), &["web", "unknown"]);
        client.ok("web__act", json!({}));
        assert_eq!(writes.load(SeqCst), 3, "case {case}");
    }
}

#[test]
fn a_reply_is_forwarded_as_soon_as_it_is_whole_however_it_is_framed() {
    let world = World::new();
    let server = http_tool(|request, response| {
        let pretty = format!("{:#}", parse(&reply_to(request, text_result("好\n"))));
        if request.body.contains("plain") {
            return response.send(200, "Application/JSON; charset=utf-8", &pretty.replace('\n', "\r\n"));
        }
        let data: String = pretty.lines().map(|line| format!("data:{line}\r\n")).collect();
        let stream =
            format!("\u{feff}: hello\r\n\r\nid: 0\r\ndata:\r\n\r\nevent: other\r\ndata: x\r\n\r\n{data}\r\n");
        for piece in stream.split_inclusive('\r') {
            response.stream(piece);
            thread::sleep(Duration::from_millis(1));
        }
        while response.stream(": still here\n") {
            thread::sleep(Duration::from_millis(50));
        }
    });
    let mut client = serve(&world, &server, json!({}));
    for form in ["stream", "plain", "stream"] {
        assert_eq!(client.ok("web__act", json!({"form": form})), "好\n");
    }
    assert!(client.finish().success());
}

#[test]
fn a_refused_key_is_named_as_that() {
    for (status, body) in [(401, ""), (401, "<html><body>Nope</body></html>"), (403, "")] {
        let (world, server) =
            (World::new(), Server::start(move |_, response| response.send(status, "text/html", body)));
        let mut client = serve(&world, &server, json!({"headers": {"X-Api-Key": "a-wrong-key"}}));
        has(client.refused("web__act", json!({})), &["web", "key was refused"]);
    }
}

#[test]
fn a_headers_command_runs_again_once_after_a_401() {
    let (world, valid) = (World::new(), Arc::new(Mutex::new("Bearer first-token")));
    let (demanded, calls) = (Arc::clone(&valid), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&calls);
    let server = Server::start(move |request, response| {
        counted.fetch_add(usize::from(request.body.contains("tools/call")), SeqCst);
        match request.header("authorization") == Some(*demanded.lock().unwrap()) {
            true => list_act(request, response),
            false => response.status(401),
        }
    });
    let issue = |token: &str| world.write("headers.json", json!({"Authorization": token}).to_string());
    let mut client =
        serve(&world, &server, json!({"headersCommand": [*MOCK, "--cat", issue("Bearer first-token")]}));
    client.ok("web__act", json!({}));
    *valid.lock().unwrap() = "Bearer second-token";
    issue("Bearer second-token");
    client.ok("web__act", json!({}));
    *valid.lock().unwrap() = "Bearer third-token";
    lacks(client.refused("web__act", json!({})), &["second-token"]);
    assert!((4..=5).contains(&calls.load(SeqCst)));
}

#[test]
fn a_redirect_is_followed_only_within_the_origin() {
    let (elsewhere, strays) = bystander();
    for (status, location, followed) in [
        (307, "/moved".to_owned(), true),
        (307, elsewhere.url("/moved"), false),
        (302, elsewhere.url("/"), false),
        (308, "/mcp".to_owned(), false),
    ] {
        let server = Server::start(move |request, response| match request.path.as_str() {
            "/moved" if request.header("x-api-key").is_some() => list_act(request, response),
            _ => response.header("Location", &location).status(status),
        });
        let world = World::new();
        let result =
            serve(&world, &server, json!({"headers": {"X-Api-Key": "k"}})).call("web__act", json!({}));
        assert_eq!(result["isError"] != true, followed, "{result}");
    }
    assert_eq!(strays.load(SeqCst), 0);
}

#[test]
fn loopback_is_proxied_only_when_the_config_says_so() {
    let (world, (server, _), (proxy, proxied)) = (World::new(), bystander(), bystander());
    let variables =
        ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "ALL_PROXY"].map(|name| (name, proxy.url("")));
    world.configure(json!({"servers": {"web": {"url": server.url("/mcp")}}}));
    Client::open(world.bridge().envs(variables)).ok("web__act", json!({}));
    assert_eq!(proxied.load(SeqCst), 0);
    serve(&world, &server, json!({"proxy": proxy.url("")})).call("web__act", json!({}));
    assert!(proxied.load(SeqCst) > 0);
}

#[test]
fn a_backend_that_was_down_joins_later() {
    let (world, up) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let switch = Arc::clone(&up);
    let server = Server::start(move |request, response| {
        if switch.load(SeqCst) == 1 {
            list_act(request, response);
        }
    });
    let mut client = serve(&world, &server, json!({}));
    client.last_error("web");
    up.store(1, SeqCst);
    client.awaits_tool("web__act");
    client.ok("web__act", json!({}));
}

#[test]
fn a_server_that_changes_era_while_in_use_is_opened_anew() {
    for (before, after) in [(MODERN, OLDER[1]), (OLDER[0], MODERN), (OLDER[0], OLDER[2])] {
        let world = World::new();
        let mock = world.backend("m", Wire::Json, json!({"versions": [before]}));
        let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
        client.ok("m__act", json!({}));
        mock.set("versions", json!([after]));
        client.ok("m__act", json!({}));
        assert_eq!(client.health("m")["protocol"], after);
    }
}

#[test]
fn a_server_that_never_answers_times_out_and_holds_up_no_exit() {
    let (world, server) = (
        World::new(),
        Server::start(|_, response| {
            while response.stream(": thinking\n") {
                thread::sleep(Duration::from_millis(20));
            }
        }),
    );
    has(serve(&world, &server, json!({"listTimeoutMs": 100})).last_error("web"), &["listTimeoutMs"]);
    assert!(serve(&world, &server, json!({"listTimeoutMs": 600_000})).finish().success());
}

#[test]
fn a_failed_handshake_does_not_touch_a_call_in_flight() {
    let (world, stage) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&stage);
    let server = Server::start(move |request, response| match seen.load(SeqCst) {
        0 if request.json()["method"] == "tools/call" => {
            seen.store(1, SeqCst);
            eventually("the other call's end", || (seen.load(SeqCst) == 2).then_some(()));
            list_act(request, response);
        }
        0 => list_act(request, response.header("Mcp-Session-Id", "s")),
        _ => response.status(404),
    });
    let mut client = serve(&world, &server, json!({"type": "http"}));
    let slow = client.begin_call("web__act", json!({}));
    eventually("the first call", || (stage.load(SeqCst) == 1).then_some(()));
    has(client.refused("web__act", json!({})), &["404", "not sent"]);
    stage.store(2, SeqCst);
    assert_eq!(client.reply(slow)["result"], text_result("done"));
}

#[test]
fn a_refused_chore_starts_no_handshake() {
    let (world, handshakes) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let (counted, refused) = (Arc::clone(&handshakes), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&refused);
    let server = Server::start(move |request, response| match request.json()["method"].as_str() {
        Some("initialize") => {
            counted.fetch_add(1, SeqCst);
            let result = json!({"protocolVersion": OLDER[1], "capabilities": {"tools": {}, "logging": {}}});
            response.header("Mcp-Session-Id", "s").json(&reply_to(request, result));
        }
        Some("logging/setLevel") => {
            response.status(404);
            seen.fetch_add(1, SeqCst);
        }
        _ => list_act(request, response),
    });
    let mut client = serve(&world, &server, json!({}));
    client.result("logging/setLevel", json!({"level": "info"}));
    eventually("the refusal", || (refused.load(SeqCst) > 0).then_some(()));
    (0..5).for_each(|_| drop(client.ok("web__act", json!({}))));
    assert_eq!(handshakes.load(SeqCst), 1);
}

#[test]
fn a_late_refusal_of_an_old_session_opens_a_new_one() {
    // 0: well; 1: a call is held; 2: the session is gone, and handshakes fail; 3: well again.
    let (world, stage) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&stage);
    let server = Server::start(move |request, response| {
        match (seen.load(SeqCst), request.json()["method"].as_str()) {
            (0, Some("tools/call")) => {
                seen.store(1, SeqCst);
                eventually("recovery", || (seen.load(SeqCst) == 3).then_some(()));
                response.status(404);
            }
            (2, method) => response.status(if method == Some("initialize") { 503 } else { 404 }),
            _ => list_act(request, response.header("Mcp-Session-Id", "s")),
        }
    });
    let mut client = serve(&world, &server, json!({}));
    let held = client.begin_call("web__act", json!({}));
    eventually("the held call", || stage.compare_exchange(1, 2, SeqCst, SeqCst).ok());
    has(client.refused("web__act", json!({})), &["503"]);
    stage.store(3, SeqCst);
    assert_eq!(client.reply(held)["result"], text_result("done"));
}
