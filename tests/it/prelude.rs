//! What every topic imports: the bridge's own tools as client methods, and small builders and assertions.

use std::process::Command;

pub use serde_json::{Value, json};

pub use crate::mock::server::{MODERN, OLDER, SUBSCRIPTION, VERSION, items};
pub use crate::mock::web::Wire;
pub use crate::random::Random;
pub use crate::support::client::{Client, eventually};
pub use crate::support::http::{Request, Response, Server};
pub use crate::world::{Backend, MOCK, Run, World};

pub const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

impl Client {
    pub fn open(command: &mut Command) -> Client {
        Client::open_as(OLDER[0], command)
    }

    pub fn open_as(version: &str, command: &mut Command) -> Client {
        let mut client = Client::spawn(command);
        client.greet(version);
        client
    }

    /// Opens the conversation as a client of that revision that can answer every kind of question.
    pub fn greet(&mut self, version: &str) -> Value {
        let capabilities = json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {}});
        if version != MODERN {
            return self.initialize(version, capabilities);
        }
        self.meta.insert(VERSION.into(), json!(MODERN));
        self.meta.insert("io.modelcontextprotocol/clientCapabilities".into(), capabilities);
        self.result("server/discover", json!({}))
    }

    #[track_caller]
    pub fn tools(&mut self) -> Vec<Value> {
        items(&self.result("tools/list", json!({}))["tools"]).to_vec()
    }

    /// The listed names, sorted.
    #[track_caller]
    pub fn names(&mut self) -> Vec<String> {
        sorted(column(&self.tools(), "name"))
    }

    #[track_caller]
    pub fn awaits_tool(&mut self, name: &str) {
        eventually(name, || self.names().iter().any(|listed| listed == name).then_some(()));
    }

    #[track_caller]
    pub fn listed(&mut self, name: &str) -> Value {
        let tools = self.tools();
        let found = tools.iter().find(|tool| tool["name"] == name).cloned();
        found.unwrap_or_else(|| panic!("{name} is not among {:?}", column(&tools, "name")))
    }

    /// The text of a call that must succeed.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments.clone());
        assert!(result["isError"] != true, "{tool} {:.300}: {result}", arguments.to_string());
        text(&result)
    }

    #[track_caller]
    pub fn ok_json(&mut self, tool: &str, arguments: Value) -> Value {
        parse(&self.ok(tool, arguments))
    }

    /// The text of a call that must fail.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments.clone());
        assert!(
            result["isError"] == true,
            "{tool} {:.300}: {:.900}",
            arguments.to_string(),
            result.to_string()
        );
        text(&result)
    }

    /// Calls until the tool's backend is past its backoff.
    #[track_caller]
    pub fn recovers(&mut self, tool: &str) {
        eventually(tool, || (self.call(tool, json!({}))["isError"] != true).then_some(()));
    }

    pub fn begin_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// A call whose arguments and reply are not re-encoded. Returns the reply's line.
    pub fn call_raw(&mut self, tool: &str, arguments: &str) -> String {
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
        self.write(
            format!(r#"{{"jsonrpc":"2.0","id":"raw","method":"tools/call","params":{params}}}"#) + "\n",
        );
        let mut line = Vec::new();
        loop {
            assert!(self.read_line(&mut line), "no reply to {params}");
            let line = String::from_utf8(line.clone()).unwrap();
            if line.contains(r#""id":"raw""#) {
                return line;
            }
        }
    }

    #[track_caller]
    pub fn search(&mut self, arguments: Value) -> Vec<String> {
        column(items(&self.ok_json("search_tools", arguments)["tools"]), "name")
    }

    #[track_caller]
    pub fn describe(&mut self, name: &str) -> Value {
        parse(self.call("describe_tool", json!({"name": name}))["content"][0]["text"].as_str().unwrap())
    }

    #[track_caller]
    pub fn status(&mut self) -> Value {
        self.ok_json("bridge_status", json!({}))
    }

    #[track_caller]
    pub fn health(&mut self, backend: &str) -> Value {
        let status = self.status();
        let found = items(&status["backends"]).iter().find(|entry| entry["name"] == backend).cloned();
        found.unwrap_or_else(|| panic!("no {backend} in {status}"))
    }

    /// Waits until the backend has failed, and returns why.
    #[track_caller]
    pub fn last_error(&mut self, backend: &str) -> String {
        eventually("an error", || self.health(backend)["lastError"].as_str().map(str::to_owned))
    }

    /// Takes the next notification or request with this method.
    #[track_caller]
    pub fn hears(&mut self, method: &str) -> Value {
        self.wait_for(|message| message["method"] == method)
    }

    /// How many such messages have arrived and were not taken.
    pub fn heard(&mut self, method: &str) -> usize {
        self.tools();
        self.inbox.iter().filter(|message| message["method"] == method).count()
    }

    pub fn answer(&mut self, request: &Value, result: &Value) {
        self.send(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }
}

/// A tool with string parameters.
pub fn tool(name: &str, parameters: &[&str]) -> Value {
    let properties: Value = parameters.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}

pub fn tools(names: &[&str]) -> Value {
    names.iter().map(|name| tool(name, &[])).collect()
}

pub fn numbered_tools(count: usize) -> Value {
    (0..count).map(|number| tool(&format!("item{number:03}"), &[])).collect()
}

pub fn read_only(tool: Value) -> Value {
    merged(tool, json!({"annotations": {"readOnlyHint": true}}))
}

pub fn merged(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

pub fn text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// All text blocks of a result.
pub fn text(result: &Value) -> String {
    column(items(&result["content"]), "text").join("\n")
}

/// The arguments for `read_result` that a cut text ends with.
pub fn continuation(text: &str) -> Value {
    parse(&text[text.rfind('{').unwrap()..=text.rfind('}').unwrap()])
}

pub fn column(rows: &[Value], key: &str) -> Vec<String> {
    rows.iter().filter_map(|row| Some(row[key].as_str()?.to_owned())).collect()
}

pub fn sorted(names: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    let mut names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    names.sort();
    names
}

#[track_caller]
pub fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text:.2000}"))
}

#[track_caller]
pub fn has(whole: impl ToString, parts: &[&str]) {
    let whole = whole.to_string();
    for part in parts {
        assert!(whole.contains(part), "no {part:?} in: {whole:.3000}");
    }
}

#[track_caller]
pub fn lacks(whole: impl ToString, parts: &[&str]) {
    let whole = whole.to_string();
    for part in parts {
        assert!(!whole.contains(part), "{part:?} is in: {whole:.3000}");
    }
}

/// A stateless HTTP server with the tool `act`, whose calls `on_call` answers.
pub fn http_tool(on_call: impl Fn(&Request, &mut Response) + Send + Sync + 'static) -> Server {
    Server::start(move |request, response| match request.json()["method"].as_str() {
        Some("tools/call") => on_call(request, response),
        _ => list_act(request, response),
    })
}

/// Answers as a stateless server with the tool `act` does, a call included.
pub fn list_act(request: &Request, response: &mut Response) {
    let result = match request.json()["method"].as_str() {
        Some("initialize") => json!({"protocolVersion": OLDER[1], "capabilities": {"tools": {}},
            "serverInfo": {"name": "plain", "version": "1"}}),
        Some("tools/list") => json!({"tools": tools(&["act"])}),
        Some("tools/call") => text_result("done"),
        Some(_) => return response.status(202),
        None => return response.status(405),
    };
    response.json(&reply_to(request, result));
}

pub fn reply_to(request: &Request, result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": request.json()["id"], "result": result}).to_string()
}
