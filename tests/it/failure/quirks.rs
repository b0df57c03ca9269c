//! Handshakes and replies as real servers give them.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crate::mock::web::refuse;
use crate::prelude::*;

fn serve(world: &World, entry: Value) -> Client {
    world.serve(json!({"servers": {"web": entry}}))
}

#[test]
fn each_revision_is_offered_what_it_defines_and_less_after_a_refusal() {
    let full = json!({"roots": {}, "sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}});
    let plain = json!({"roots": {}, "sampling": {}, "elicitation": {}});
    for (version, status, expected) in [
        (OLDER[0], 400, vec![full.clone(), plain.clone()]),
        (OLDER[0], 500, vec![full.clone(), plain.clone()]),
        (OLDER[0], 200, vec![full.clone(), plain.clone()]),
        (OLDER[1], 400, vec![plain.clone()]),
        (OLDER[2], 400, vec![json!({"roots": {}, "sampling": {}})]),
    ] {
        let (world, offers) = (World::new(), Arc::new(Mutex::new(Vec::new())));
        let seen = Arc::clone(&offers);
        let server = Server::start(move |request, response| {
            let message = request.json();
            if message["method"] == "initialize" {
                seen.lock().unwrap().push(message["params"]["capabilities"].clone());
            }
            if !request.body.contains(r#""form""#) {
                return list_act(request, response);
            }
            let error = json!({"code": -32603, "message": "Unrecognized field \"form\""});
            response.send(
                status,
                "application/json",
                &json!({"id": message["id"], "error": error}).to_string(),
            );
        });
        world.configure(json!({"servers": {"web": {"url": server.url("/mcp")}}}));
        let mut client = Client::spawn(&mut world.bridge());
        client.initialize(version, full.clone());
        client.ok("web__act", json!({}));
        assert_eq!(*offers.lock().unwrap(), expected);
    }
}

#[test]
fn a_newer_clients_capabilities_are_offered_to_an_older_backend() {
    let world = World::new();
    let mock = world.child("m", json!({}));
    world.serve_as(MODERN, json!({"servers": {"m": mock.entry}})).ok("m__act", json!({}));
    let expected = json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {}});
    assert_eq!(mock.received("initialize")[0]["params"]["capabilities"], expected);
}

#[test]
fn a_403_keeps_its_reason_and_blames_a_key_only_if_one_was_sent() {
    let server = Server::start(|_, response| refuse(response, 403, -32000, "Invalid Host: mcp.corp.test"));
    for (path, headers, remedy) in [
        ("/mcp", json!({"Accept-Language": "de"}), "no key was sent"),
        ("/mcp", json!({"X-Api-Key": "k"}), "key was refused"),
        ("/mcp?apikey=k", json!({}), "key was refused"),
    ] {
        let world = World::new();
        let error = serve(&world, json!({"url": server.url(path), "headers": headers})).last_error("web");
        has(error, &["HTTP 403", "Invalid Host", remedy]);
    }
}

#[test]
fn replies_are_asked_for_uncompressed_and_a_compressed_one_is_named() {
    let server = http_tool(|request, response| {
        if request.header("accept-encoding") != Some("identity") || request.body.contains("anyway") {
            return response.header("Content-Encoding", "gzip").json("\u{1f}\u{8b}");
        }
        list_act(request, response);
    });
    let world = World::new();
    let mut client = serve(&world, json!({"url": server.url("/mcp")}));
    client.ok("web__act", json!({}));
    has(client.refused("web__act", json!({"anyway": true})), &["compressed (gzip)", "unknown"]);
}

#[test]
fn an_empty_cursor_is_followed_once_whatever_the_server_meant_by_it() {
    // The next page, the first again, and two refusals.
    for (status, page, expected) in [(200, "next", 2), (200, "act", 1), (400, "", 1), (500, "", 1)] {
        let (world, lists) = (World::new(), Arc::new(AtomicUsize::new(0)));
        let counted = Arc::clone(&lists);
        let server = Server::start(move |request, response| {
            if request.json()["method"] != "tools/list" {
                return list_act(request, response);
            }
            counted.fetch_add(1, SeqCst);
            let name = match request.json()["params"]["cursor"].as_str() {
                None => "act",
                Some(_) if status == 200 => page,
                Some(_) => return refuse(response, status, -32602, "Invalid cursor"),
            };
            response.json(&reply_to(request, json!({"tools": tools(&[name]), "nextCursor": ""})));
        });
        let mut client = serve(&world, json!({"url": server.url("/mcp")}));
        assert_eq!(client.names().iter().filter(|name| name.starts_with("web__")).count(), expected);
        assert_eq!(lists.load(SeqCst), 2);
        lacks(client.status(), &["act"]);
    }
}

#[test]
fn a_header_mismatch_is_cured_by_listing_again() {
    let (world, calls) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&calls);
    let server = Server::start(move |request, response| {
        let result = match request.json()["method"].as_str() {
            Some("server/discover") => json!({"supportedVersions": [MODERN], "capabilities": {"tools": {}}}),
            Some("tools/list") => {
                let mut tool = tool("act", &["region"]);
                if counted.load(SeqCst) > 0 {
                    tool["inputSchema"]["properties"]["region"]["x-mcp-header"] = json!("Region");
                }
                json!({"tools": [tool], "ttlMs": 600_000})
            }
            _ => {
                counted.fetch_add(1, SeqCst);
                if request.header("mcp-param-region") != Some("eu") {
                    return refuse(response, 400, -32020, "Header mismatch");
                }
                text_result("done")
            }
        };
        response.json(&reply_to(request, result));
    });
    let mut client = world.serve_as(MODERN, json!({"servers": {"web": {"url": server.url("/mcp")}}}));
    client.ok("web__act", json!({"region": "eu"}));
    assert_eq!(calls.load(SeqCst), 2);
}

#[test]
fn a_reply_is_found_after_noise_without_a_line_break() {
    let world = World::new();
    let mut client = serve(&world, world.child("m", json!({})).entry.clone());
    for noise in [&b"working..."[..], b"\xff[50%] {\"", br#"{"level":"info"}"#] {
        let result = client.ok_json("web__act", json!({"do": [["bytes", noise]], "text": "}\\\"{\\"}));
        assert_eq!(result["arguments"]["text"], "}\\\"{\\");
    }
}

#[test]
fn a_logged_reply_gives_way_to_the_real_one() {
    let world = World::new();
    let steps = json!([["quote", "upstream said"], ["fill", 1, "real"]]);
    let mock = world.child("m", json!({"on": {"tools/call": steps}}));
    assert_eq!(serve(&world, mock.entry.clone()).ok("web__act", json!({})), "real");
}
