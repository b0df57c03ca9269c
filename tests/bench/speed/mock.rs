//! Backends that do as little as they can: lists and long texts are encoded once.

use std::collections::BTreeMap;
use std::io::{Write, stdin, stdout};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::support::http::Server;
use crate::tools;

#[derive(Deserialize)]
struct Request<'a> {
    id: Option<Value>,
    method: &'a str,
    #[serde(default)]
    params: Params<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Params<'a> {
    protocol_version: &'a str,
    arguments: Arguments<'a>,
}

/// A call answers with `bytes` of text in a `style`, else the size of `upload`, else `text`.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Arguments<'a> {
    text: &'a str,
    style: &'a str,
    bytes: usize,
    upload: Option<&'a RawValue>,
    /// Echoed in a second block, for the bridge to mask.
    token: Option<&'a str>,
    sleep_ms: u64,
}

fn encoded(style: &str, bytes: usize) -> Arc<str> {
    static TEXTS: Mutex<BTreeMap<(String, usize), Arc<str>>> = Mutex::new(BTreeMap::new());
    let encode = || json!(tools::text(style, bytes)).to_string().into();
    Arc::clone(TEXTS.lock().unwrap().entry((style.into(), bytes)).or_insert_with(encode))
}

/// The reply as one line.
fn answer(request: &Request, tools: &str) -> Option<String> {
    let (id, Params { protocol_version, arguments }) = (request.id.as_ref()?, &request.params);
    let reply = |parts: &[&str]| {
        Some(
            [&[r#"{"jsonrpc":"2.0","id":"#, &id.to_string(), r#","result":"#], parts, &["}\n"]]
                .concat()
                .concat(),
        )
    };
    match request.method {
        "initialize" => {
            let capabilities = json!({"tools": {"listChanged": true}});
            let info = json!({"name": "mock", "version": "1"});
            let result = json!({"protocolVersion": protocol_version, "capabilities": capabilities, "serverInfo": info});
            reply(&[&result.to_string()])
        }
        "tools/list" => reply(&[r#"{"tools":"#, tools, "}"]),
        "tools/call" => {
            let text = match arguments.upload {
                _ if arguments.bytes > 0 => encoded(arguments.style, arguments.bytes),
                Some(upload) => format!("\"{}\"", upload.get().len()).into(),
                None => format!("\"{}\"", arguments.text).into(),
            };
            let echo = arguments.token.map(|token| format!(r#",{{"type":"text","text":"signed {token}"}}"#));
            reply(&[r#"{"content":[{"type":"text","text":"#, &text, "}", &echo.unwrap_or_default(), "]}"])
        }
        "ping" => reply(&["{}"]),
        _ => Some(format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "unknown"}})
        )),
    }
}

/// Serves on stdin and stdout.
pub fn child(backend: usize, tool_count: usize, start_ms: usize) {
    thread::sleep(Duration::from_millis(start_ms as u64));
    let tools = tools::list(backend, tool_count, false);
    let send = |line: &str| drop(stdout().lock().write_all(line.as_bytes()));
    let mut line = String::new();
    while stdin().read_line(&mut line).is_ok_and(|length| length > 0) {
        let request: Request = serde_json::from_str(&line).expect("a request");
        match (answer(&request, &tools), request.params.arguments.sleep_ms) {
            (None, _) => {}
            (Some(reply), 0) => send(&reply),
            (Some(reply), sleep_ms) => drop(thread::spawn(move || {
                thread::sleep(Duration::from_millis(sleep_ms));
                send(&reply);
            })),
        }
        line.clear();
    }
}

/// Stateless HTTP backends on one port. Backend N has a path that holds the number N.
pub struct Gateway {
    pub server: Server,
    pub counts: Arc<Counts>,
}

#[derive(Default)]
pub struct Counts {
    pub lists: AtomicUsize,
    pub peak_at_once: AtomicUsize,
    at_once: AtomicUsize,
}

impl Gateway {
    pub fn start(lists: Vec<String>, delay_ms: u64, sse: bool) -> Gateway {
        let counts = Arc::new(Counts::default());
        let seen = Arc::clone(&counts);
        let server = Server::start(move |http, response| {
            let Ok(request) = serde_json::from_str::<Request>(&http.body) else {
                return response.status(405);
            };
            let backend: usize = http.path.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
            seen.peak_at_once.fetch_max(seen.at_once.fetch_add(1, SeqCst) + 1, SeqCst);
            thread::sleep(Duration::from_millis(delay_ms + request.params.arguments.sleep_ms));
            let reply = answer(&request, &lists[backend]);
            seen.lists.fetch_add(usize::from(request.method == "tools/list"), SeqCst);
            seen.at_once.fetch_sub(1, SeqCst);
            match reply {
                None => response.status(202),
                Some(reply) if sse => drop(response.event(reply.trim_end())),
                Some(reply) => response.json(reply.trim_end()),
            }
        });
        Gateway { server, counts }
    }
}
