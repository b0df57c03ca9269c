//! Sessions and listening streams that servers lose, each in its own way.

use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use crate::mock::web::refuse;
use crate::prelude::*;

#[derive(Default)]
struct State {
    /// The number of the last session, and of the last that was forgotten.
    opened: u32,
    forgotten: u32,
    runs: u32,
    subscribed_in: u32,
    has_new_tool: bool,
    /// The session of each listening stream so far. Only the last is open, unless it is cut.
    streams: Vec<u32>,
    cut_streams: usize,
    outbox: Vec<String>,
}

/// A server with sessions, whose `quirk` may answer a request first. It is told whether the session is known.
struct Stateful(Server, Arc<Mutex<State>>);

impl Stateful {
    fn start(
        quirk: impl Fn(&Request, &mut Response, bool, &mut State) -> bool + Send + Sync + 'static,
    ) -> Self {
        let shared = Arc::<Mutex<State>>::default();
        let kept = Arc::clone(&shared);
        let server = Server::start(move |request, response| {
            let mut state = shared.lock().unwrap();
            let session = request.header("mcp-session-id").map_or(0, |id| id.parse().unwrap());
            let is_known = session > state.forgotten;
            let result = match request.json()["method"].as_str() {
                Some("initialize") => {
                    state.opened += 1;
                    response.header("Mcp-Session-Id", &state.opened.to_string());
                    let capabilities =
                        json!({"tools": {"listChanged": true}, "resources": {"subscribe": true}});
                    json!({"protocolVersion": OLDER[0], "capabilities": capabilities})
                }
                _ if quirk(request, response, is_known, &mut state) => return,
                _ if !is_known => return response.status(404),
                Some("tools/list") => {
                    json!({"tools": tools(&["act", "new"][..1 + usize::from(state.has_new_tool)])})
                }
                Some("resources/list") => json!({"resources": [{"uri": "x://r", "name": "r"}]}),
                Some("resources/templates/list") => json!({"resourceTemplates": []}),
                Some("resources/subscribe") => {
                    state.subscribed_in = session;
                    json!({})
                }
                Some("tools/call") => {
                    state.runs += 1;
                    text_result("done")
                }
                None if request.method == "GET" => {
                    // As Java servers do, it takes `Last-Event-ID` and says nothing.
                    if request.header("last-event-id").is_some() {
                        drop(state);
                        return thread::sleep(Duration::from_secs(120));
                    }
                    state.streams.push(session);
                    let number = state.streams.len();
                    drop(state);
                    return serve_stream(response, &shared, number);
                }
                _ => return response.status(202),
            };
            response.json(&reply_to(request, result));
        });
        Stateful(server, kept)
    }

    fn serve(&self, world: &World) -> Client {
        world.serve(json!({"servers": {"web": {"url": self.0.url("/mcp")}}}))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.1.lock().unwrap()
    }

    fn awaits(&self, what: &str, holds: impl Fn(&State) -> bool) {
        eventually(what, || holds(&self.state()).then_some(()));
    }
}

fn serve_stream(response: &mut Response, state: &Mutex<State>, number: usize) {
    while response.stream(": open\n\n") && state.lock().unwrap().cut_streams < number {
        for event in state.lock().unwrap().outbox.drain(..) {
            response.stream(&event);
        }
        thread::sleep(Duration::from_millis(10));
    }
}

fn own_error(request: &Request, response: &mut Response, status: u16, message: &str) {
    let error = json!({"code": -32002, "message": message});
    let body = json!({"jsonrpc": "2.0", "id": request.json()["id"], "error": error});
    response.send(status, "application/json", &body.to_string());
}

type Refusal = fn(&Request, &mut Response);

#[test]
fn a_lost_session_is_replaced_and_the_call_repeated_only_on_proof() {
    let cases: [(Refusal, bool); 9] = [
        (|_, response| response.send(401, "text/plain", "Unauthorized: Session not found"), true),
        (|_, response| response.status(401), true),
        (|_, response| response.status(410), true),
        (|_, response| refuse(response, 403, -32000, "Invalid session"), true),
        (|_, response| response.send(422, "text/plain", "Unexpected message"), false),
        (|_, response| response.status(500), false),
        (|_, response| refuse(response, 503, -32001, "MCP session is unknown"), false),
        (|_, response| refuse(response, 200, -32000, "Session not found"), false),
        (|request, response| own_error(request, response, 200, "会话已失效"), false),
    ];
    for (case, (refusal, is_proof)) in cases.into_iter().enumerate() {
        let server = Stateful::start(move |request, response, is_known, _| {
            match request.method.as_str() {
                "GET" => response.status(405),
                _ if !is_known => refusal(request, response),
                _ => return false,
            }
            true
        });
        let world = World::new();
        let mut client = server.serve(&world);
        client.ok("web__act", json!({}));
        client.result("resources/list", json!({}));
        client.result("resources/templates/list", json!({}));
        server.state().forgotten = 1;
        let reply = client.request("tools/call", json!({"name": "web__act"}));
        assert_eq!(reply["result"] == text_result("done"), is_proof, "case {case}: {reply}");
        server.awaits("a new session", |state| state.opened == 2);
        client.ok("web__act", json!({}));
        assert_eq!(server.state().runs, 2 + u32::from(is_proof), "case {case}");
    }
}

#[test]
fn a_tools_own_failure_costs_neither_the_session_nor_a_second_run() {
    let cases: [Refusal; 4] = [
        |request, response| own_error(request, response, 200, "Session not found"),
        |request, response| own_error(request, response, 401, "booked, but the mail server wants a login"),
        |_, response| response.send(403, "text/plain", "repo is archived"),
        |_, response| response.status(500),
    ];
    for failure in cases {
        let server = Stateful::start(move |request, response, _, state| {
            let fails = request.body.contains("fail");
            if fails {
                state.runs += 1;
                failure(request, response);
            }
            fails
        });
        let world = World::new();
        let mut client = server.serve(&world);
        for _ in 0..3 {
            client.request("tools/call", json!({"name": "web__act", "arguments": {"fail": true}}));
            client.ok("web__act", json!({}));
        }
        let state = server.state();
        assert_eq!((state.opened, state.runs), (1, 6));
    }
}

#[test]
fn updates_go_on_after_the_listening_stream_is_refused() {
    // A restarted server answers 404. The C# SDK answers 400 to a session's second GET.
    for restarts in [true, false] {
        let server = Stateful::start(move |request, response, _, state| {
            let is_second = request.method == "GET" && !restarts && state.streams.contains(&state.opened);
            if is_second {
                refuse(response, 400, -32000, "This server does not support multiple GET requests.");
            }
            is_second
        });
        let world = World::new();
        let mut client = server.serve(&world);
        client.tools();
        client.result("resources/list", json!({}));
        client.result("resources/subscribe", json!({"uri": "x://r"}));
        server.awaits("the stream", |state| state.streams == [1]);
        let mut state = server.state();
        (state.forgotten, state.has_new_tool, state.cut_streams) = (u32::from(restarts), true, 1);
        drop(state);
        server.awaits("a new subscription", |state| state.subscribed_in == 2 && state.streams == [1, 2]);
        let update = json!({"jsonrpc": "2.0", "method": "notifications/resources/updated", "params": {"uri": "x://r"}});
        server.state().outbox.push(format!("data: {update}\n\n"));
        client.hears("notifications/resources/updated");
        client.awaits_tool("web__new");
    }
}

#[test]
fn a_server_that_ignores_last_event_id_is_listened_to_afresh_and_a_cut_call_ends() {
    let server = Stateful::start(|request, response, _, _| {
        request.json()["method"] == "tools/call" && response.stream("id: 9\nretry: 1\ndata:\n\n")
    });
    let world = World::new();
    let mut client = server.serve(&world);
    client.tools();
    server.state().outbox.push("id: 1\nretry: 1\ndata:\n\n".into());
    server.awaits("the event", |state| state.outbox.is_empty());
    let mut state = server.state();
    (state.has_new_tool, state.cut_streams) = (true, 1);
    drop(state);
    has(client.refused("web__act", json!({})), &["pick it up", "unknown"]);
    client.awaits_tool("web__new");
    server.awaits("a new stream in the same session", |state| state.streams == [1, 1]);
}

#[test]
fn after_a_202_the_reply_is_awaited_only_if_a_stream_can_bring_it() {
    for has_stream in [true, false] {
        let server = Stateful::start(move |request, response, _, state| {
            if request.json()["method"] == "tools/call" {
                response.status(202);
                thread::sleep(Duration::from_millis(100));
                state.outbox.push(format!("data: {}\n\n", reply_to(request, text_result("late"))));
            } else if request.method == "GET" && !has_stream {
                response.status(405);
            } else {
                return false;
            }
            true
        });
        let world = World::new();
        let result = server.serve(&world).call("web__act", json!({}));
        has(text(&result), &[if has_stream { "late" } else { "202 without a reply" }]);
    }
}

#[test]
fn a_cancelled_listen_is_opened_again_and_the_lists_are_refreshed() {
    let world = World::new();
    let mock = world.child("m", json!({"versions": [MODERN], "ttlMs": 600_000}));
    let mut client = world.serve(json!({"servers": {"m": mock.entry}}));
    client.tools();
    let id = &mock.awaits(1, "subscriptions/listen")[0]["id"];
    let steps = json!([["set", "tools", tools(&["act", "new"])], ["notify", "notifications/cancelled", {"requestId": id}]]);
    client.ok("m__act", json!({"do": steps}));
    mock.awaits(2, "subscriptions/listen");
    client.awaits_tool("m__new");
}

#[test]
fn a_load_balancers_cookie_goes_back_for_that_backend_alone() {
    let server = Server::start(|request, response| {
        let own = if request.path == "/a" { "own=1; " } else { "" };
        let node = format!("node={}", &request.path[1..]);
        if request.json()["method"] == "initialize" {
            response.header("Set-Cookie", &format!("{node}; Path=/; HttpOnly"));
            list_act(request, response.header("Set-Cookie", "old=1; Max-Age=0"));
        } else if request.header("cookie") == Some(&format!("{own}{node}")) {
            list_act(request, response);
        } else {
            response.status(404);
        }
    });
    let world = World::new();
    let a = json!({"url": server.url("/a"), "headers": {"Cookie": "own=1"}});
    let mut client = world.serve(json!({"servers": {"a": a, "b": {"url": server.url("/b")}}}));
    for tool in ["a__act", "b__act", "a__act"] {
        client.ok(tool, json!({}));
    }
}
