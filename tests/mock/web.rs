//! The scripted server of `server.rs` behind the HTTP transports, strict about their headers.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use serde_json::{Value, json};

use super::server::{MODERN, Mock, VERSION, find_step};
use crate::support::http::{Request, Response};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Wire {
    Stdio,
    /// Streamable HTTP with JSON replies and no session.
    Json,
    /// Streamable HTTP with SSE replies; in the older era also a session and a standing stream.
    Stream,
    /// The HTTP+SSE transport of 2024-11-05.
    OldSse,
}

pub struct Web {
    pub mock: Arc<Mock>,
    wire: Wire,
    last_session: AtomicU64,
    last_forgotten: AtomicU64,
    old_stream: Mutex<Option<mpsc::Sender<String>>>,
}

impl Web {
    pub fn new(mock: Mock, wire: Wire) -> Web {
        let (last_session, last_forgotten, old_stream) = Default::default();
        Web { mock: Arc::new(mock), wire, last_session, last_forgotten, old_stream }
    }

    pub fn forget_session(&self) {
        self.last_forgotten.store(self.last_session.load(Ordering::SeqCst), Ordering::SeqCst);
        self.mock.listeners.lock().unwrap().clear();
        *self.old_stream.lock().unwrap() = None;
    }

    pub fn handle(&self, request: &Request, response: &mut Response) {
        if self.wire == Wire::OldSse {
            return self.old_sse(request, response);
        }
        let message = request.json();
        let modern = self.mock.speaks(MODERN) && message["params"]["_meta"][VERSION] == MODERN;
        let version = request.header("mcp-protocol-version");
        if modern && (version != Some(MODERN) || request.header("mcp-method") != message["method"].as_str()) {
            return refuse(response, 400, -32020, "Header mismatch");
        }
        if !self.mock.speaks(MODERN) {
            if message["method"] != "initialize" && version.is_some_and(|version| !self.mock.speaks(version))
            {
                return refuse(response, 400, -32000, "Unsupported protocol version");
            }
            if self.wire == Wire::Stream && !self.admits(request, &message, response) {
                return;
            }
        }
        if request.method == "GET" && self.wire == Wire::Stream && !self.mock.speaks(MODERN) {
            response.stream(": open\n\n");
            return self.mock.listen(&Value::Null, &mut |line| response.event(line));
        } else if request.method != "POST" {
            return response.status(405);
        }
        self.mock.record(&request.body);
        if find_step(&message, "forget").is_some() {
            self.forget_session();
        }
        if message.get("id").is_none() || message.get("method").is_none() {
            self.mock.handle(&message, &mut |_| true);
            response.status(202);
        } else if self.wire == Wire::Stream || message["method"] == "subscriptions/listen" {
            self.mock.handle(&message, &mut |line| response.event(line));
        } else {
            let mut reply = String::new();
            self.mock.handle(&message, &mut |line| {
                reply = line.to_owned();
                true
            });
            let unsupported = reply.contains(r#""code":-32022"#);
            if !reply.is_empty() {
                response.send(if unsupported { 400 } else { 200 }, "application/json", &reply);
            }
        }
    }

    fn admits(&self, request: &Request, message: &Value, response: &mut Response) -> bool {
        if message["method"] == "initialize" {
            let session = self.last_session.fetch_add(1, Ordering::SeqCst) + 1;
            response.header("Mcp-Session-Id", &session.to_string());
            return true;
        }
        match request.header("mcp-session-id") {
            Some(session) if session.parse::<u64>().unwrap() > self.last_forgotten.load(Ordering::SeqCst) => {
                return true;
            }
            Some(_) if self.mock.setting("forgottenStatus") != 400 => response.status(404),
            _ => refuse(response, 400, -32000, "Bad Request: No valid session ID provided"),
        }
        false
    }

    fn old_sse(&self, request: &Request, response: &mut Response) {
        if request.method == "GET" {
            let (sender, receiver) = mpsc::channel();
            *self.old_stream.lock().unwrap() = Some(sender);
            response.stream("event: endpoint\ndata: /messages?session=1\n\n");
            while receiver.recv().is_ok_and(|line| response.event(&line)) {}
            return;
        }
        let stream = self.old_stream.lock().unwrap().clone();
        let Some(stream) = stream.filter(|_| request.path == "/messages?session=1") else {
            return response.status(404);
        };
        self.mock.record(&request.body);
        response.status(202);
        let (mock, message) = (Arc::clone(&self.mock), request.json());
        thread::spawn(move || {
            let out = &mut |line: &str| stream.send(line.to_owned()).is_ok();
            match message["method"].as_str() {
                Some("notifications/initialized") => mock.listen(&Value::Null, out),
                _ => mock.handle(&message, out),
            }
        });
    }
}

pub fn refuse(response: &mut Response, status: u16, code: i32, message: &str) {
    let body = json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": message}});
    response.send(status, "application/json", &body.to_string());
}
