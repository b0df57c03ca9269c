//! A gateway that behaves like Higress: stateless, plain JSON, and particular about versions and headers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::value::RawValue;

use crate::mock::web::refuse;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Generation {
    /// Refuses an unknown version in `initialize`, and ends each list with an empty cursor.
    Refusing,
    /// Answers `initialize` with a version that it knows.
    Stepping,
    /// Also speaks 2026-07-28, and answers an unknown version header with HTTP 400.
    Newest,
}

#[derive(Default)]
struct State {
    /// By the last segment of the path.
    routes: HashMap<String, Value>,
    requests: Vec<Request>,
    answer: Option<Value>,
    keys: Vec<&'static str>,
}

pub struct Gateway {
    server: Server,
    state: Arc<Mutex<State>>,
}

impl Gateway {
    pub fn start(generation: Generation) -> Gateway {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let server = Server::start(move |request, response| {
            shared.lock().unwrap().serve(generation, request, response)
        });
        Gateway { server, state }
    }

    pub fn url(&self) -> String {
        self.server.url("")
    }

    pub fn offer(&self, route: &str, tools: Value) {
        self.state.lock().unwrap().routes.insert(route.into(), tools);
    }

    /// The result of every call from now on.
    pub fn answer(&self, result: Value) {
        self.state.lock().unwrap().answer = Some(result);
    }

    /// Demands one of these as `X-Api-Key`.
    pub fn demand(&self, keys: &[&'static str]) {
        self.state.lock().unwrap().keys = keys.to_vec();
    }

    pub fn requests(&self, method: &str) -> Vec<Request> {
        let state = self.state.lock().unwrap();
        state.requests.iter().filter(|request| envelope(&request.body)["method"] == method).cloned().collect()
    }

    pub fn calls(&self) -> usize {
        self.requests("tools/call").len()
    }

    pub fn last_call(&self) -> Request {
        self.state
            .lock()
            .unwrap()
            .requests
            .iter()
            .rfind(|request| request.body.contains("tools/call"))
            .unwrap()
            .clone()
    }

    pub fn last_arguments(&self) -> Value {
        self.last_call().json()["params"]["arguments"].take()
    }
}

impl State {
    fn serve(&mut self, generation: Generation, request: &Request, response: &mut Response) {
        self.requests.push(request.clone());
        if !self.keys.is_empty() && !request.header("x-api-key").is_some_and(|key| self.keys.contains(&key)) {
            return response.status(if request.header("x-api-key").is_some() { 403 } else { 401 });
        }
        let Some(tools) = self.routes.get(request.path.rsplit('/').next().unwrap()) else {
            return response.status(404);
        };
        if request.method != "POST" {
            return response.status(405);
        }
        // Only the envelope is decoded, since arguments may be JSON that `Value` cannot hold.
        let message = envelope(&request.body);
        let (method, params) = (message["method"].as_str().unwrap_or(""), &message["params"]);
        let known = &OLDER[if generation == Generation::Refusing { 2 } else { 1 }..];
        let version = request.header("mcp-protocol-version");
        let modern = generation == Generation::Newest && version == Some(MODERN);
        if generation == Generation::Newest {
            let headers_fit = match modern {
                true => {
                    params["_meta"][VERSION] == MODERN
                        && request.header("mcp-method") == Some(method)
                        && request.header("mcp-name") == params["name"].as_str()
                }
                false => request.header("mcp-method").is_none(),
            };
            if !headers_fit {
                return refuse(response, 400, -32020, "Header mismatch");
            } else if !modern && version.is_some_and(|version| !known.contains(&version)) {
                return refuse(response, 400, -32602, "Unsupported protocol version");
            }
        }
        let error = |code: i32| {
            let id = message.get("id").unwrap_or(&json!(0)).clone();
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": "Refused"}}).to_string()
        };
        let mut result = match method {
            "initialize" if !modern => {
                let offered = params["protocolVersion"].as_str().filter(|version| known.contains(version));
                if offered.is_none() && generation == Generation::Refusing {
                    return response.json(&error(-32602));
                }
                json!({"protocolVersion": offered.unwrap_or(known[0]), "capabilities": {"tools": {}},
                    "serverInfo": {"name": "gateway", "version": "1"}})
            }
            "server/discover" if modern => {
                json!({"supportedVersions": [MODERN], "capabilities": {"tools": {}}})
            }
            "notifications/initialized" | "notifications/cancelled" => return response.status(202),
            "tools/list" if generation == Generation::Refusing => json!({"tools": tools, "nextCursor": ""}),
            "tools/list" => json!({"tools": tools}),
            "tools/call" => self.answer.clone().unwrap_or(text_result(r#"{"code":200}"#)),
            _ => return response.send(if modern { 404 } else { 200 }, "application/json", &error(-32601)),
        };
        if modern {
            result["resultType"] = json!("complete");
        }
        response.json(&json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string());
    }
}

/// A message without its arguments.
fn envelope(object: &str) -> Value {
    let members: HashMap<String, &RawValue> = serde_json::from_str(object).unwrap_or_default();
    let decode = |(key, raw): (String, &RawValue)| match key.as_str() {
        "arguments" => (key, Value::Null),
        "params" => (key, envelope(raw.get())),
        _ => (key, parse(raw.get())),
    };
    members.into_iter().map(decode).collect()
}
