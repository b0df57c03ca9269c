//! What becomes of requests when a session is lost. The tests under `tests/` cover the rest.

use std::time::{Duration, Instant};

use super::{Backend, BackendEvent, Request};
use crate::action::Action;
use crate::config::{Connection, Endpoint, Http};
use crate::context::Context;
use crate::ids::{BackendId, RequestId};
use crate::link::{Command, Failure, Reach, Report};
use crate::protocol::List;
use crate::protocol::json::Object;
use crate::protocol::message::Reply;

struct Scene {
    cx: Context,
    backend: Backend,
    calls_sent: usize,
    /// The `tools/list` requests so far.
    pages: Vec<(RequestId, String)>,
}

impl Scene {
    fn new() -> Scene {
        let endpoint = Endpoint::Http(Http::plain("http://127.0.0.1/mcp".into()));
        let (now, time) = (Instant::now(), Duration::from_secs(1));
        let connection = Connection { endpoint, list_timeout: time, call_timeout: time };
        let backend = Backend::new(BackendId::default(), "web", connection, false, now);
        Scene { cx: Context::new(now), backend, calls_sent: 0, pages: Vec::new() }
    }

    fn call(&mut self) -> RequestId {
        let request = Request { is_bound_to_session: true, ..Request::new("tools/call", Object::new()) };
        self.backend.call(&mut self.cx, request)
    }

    fn report(&mut self, report: Report) {
        self.backend.on_report(&mut self.cx, self.backend.link.id, report);
    }

    fn refuse(&mut self, request: RequestId, status: u16, body: &str) {
        let reach = Reach::Status { status, body: body.into(), challenge: None };
        self.report(Report::Failed { request, failure: Failure::new(reach, "refused") });
    }

    fn answer_page(&mut self, result: &str) {
        self.run();
        let message = Reply::Result(result.into()).as_received(self.pages.last().unwrap().0.0).unwrap();
        self.report(Report::Message { message, during: None });
    }

    /// Plays the server's part in handshakes, and returns the calls that were handed back.
    fn run(&mut self) -> Vec<RequestId> {
        while let Some(action) = self.cx.next_action() {
            let Action::Link(_, Command::Send(outgoing)) = action else { continue };
            let request = outgoing.request.unwrap();
            if outgoing.text.contains("tools/call") {
                self.calls_sent += 1;
            } else if outgoing.text.contains("tools/list") {
                self.pages.push((request, outgoing.text));
            } else if outgoing.text.contains("initialized") {
                self.report(Report::Delivered(request));
            } else {
                self.report(Report::Session { request, id: "s".into() });
                let message = Reply::empty().as_received(request.0).unwrap();
                self.report(Report::Message { message, during: None });
            }
        }
        let handed_back = |event| match event {
            BackendEvent::Answered { id, answer: Err(failure), .. } if failure.is_outdated => Some(id),
            _ => None,
        };
        self.backend.events.drain(..).filter_map(handed_back).collect()
    }
}

#[test]
fn a_call_bound_to_a_session_never_reaches_the_next() {
    let mut scene = Scene::new();
    let refused = scene.call();
    assert_eq!(scene.run(), []);
    scene.refuse(refused, 404, "");
    let waiting = scene.call();
    assert_eq!((scene.run(), scene.calls_sent), (vec![refused, waiting], 1));
}

#[test]
fn a_header_mismatch_is_handed_back() {
    let mut scene = Scene::new();
    let call = scene.call();
    scene.run();
    scene.refuse(call, 400, r#"{"error":{"code":-32020,"message":"Header mismatch"}}"#);
    assert_eq!((scene.run(), scene.calls_sent), (vec![call], 1));
}

#[test]
fn a_list_starts_again_in_a_new_session() {
    let mut scene = Scene::new();
    scene.backend.list(&mut scene.cx, List::Tools);
    scene.answer_page(r#"{"tools":[{"name":"old"}],"nextCursor":"2"}"#);
    scene.run();
    scene.refuse(scene.pages[1].0, 404, "");
    scene.answer_page(r#"{"tools":[{"name":"new"}]}"#);
    assert!(scene.pages[1].1.contains("cursor") && !scene.pages[2].1.contains("cursor"));
    let Some(BackendEvent::Listed { listing: Ok(listing), .. }) = scene.backend.events.pop_back() else {
        panic!("no list")
    };
    assert_eq!(listing.items, [r#"{"name":"new"}"#.into()]);
}

#[test]
fn a_list_that_always_loses_its_session_fails() {
    let mut scene = Scene::new();
    scene.backend.list(&mut scene.cx, List::Tools);
    for _ in 0..3 {
        scene.answer_page(r#"{"tools":[],"nextCursor":"2"}"#);
        scene.run();
        scene.refuse(scene.pages.last().unwrap().0, 404, "");
    }
    assert!(matches!(scene.backend.events.back(), Some(BackendEvent::Listed { listing: Err(_), .. })));
}
