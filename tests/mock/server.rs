//! An MCP server of either era that does what a script says, over any transport.
//!
//! The script is a JSON object, all of whose keys are optional:
//! - `versions` it speaks; `strict` refuses others in `initialize` and does not step down;
//! - `tools` (default: `act`), `resources`, `resourceTemplates`, `prompts`, `instructions`, `ttlMs`;
//! - `capabilities` (default: all);
//! - `pageSize`; `cursor`, which is `"repeats"` or `"endless"`;
//! - `on`: steps by method, run before the answer. `start` and `end` stand for the process's.
//!
//! A call brings its own steps in the argument `do`; see [`Mock::step`]. By default its result is the JSON
//! text of what arrived. Every message received is appended to a journal.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{process, thread};

use serde_json::{Value, json};

pub const MODERN: &str = "2026-07-28";
pub const OLDER: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// Takes one message for the client. False once the client is gone.
pub type Outlet<'a> = &'a mut dyn FnMut(&str) -> bool;

/// A standing stream. Its request is `subscriptions/listen`, or null in the older era.
pub struct Listener {
    request: Value,
    sender: mpsc::Sender<Value>,
}

pub struct Mock {
    pub script: Mutex<Value>,
    pub listeners: Mutex<Vec<Listener>>,
    journal: File,
    journal_lock: PathBuf,
    questions: Mutex<HashMap<u64, mpsc::Sender<Value>>>,
    last_question: AtomicU64,
}

enum Outcome {
    Proceed,
    Silent,
    /// `result` or `error`, and its raw JSON.
    Reply(&'static str, String),
}

impl Mock {
    pub fn new(mut script: Value, journal: &Path) -> Mock {
        let tools = json!([{"name": "act", "inputSchema": {"type": "object"}}]);
        for (key, default) in [("versions", json!(OLDER)), ("tools", tools)] {
            script.as_object_mut().unwrap().entry(key).or_insert(default);
        }
        let journal_lock = journal.with_extension("lock");
        let journal = File::options().create(true).append(true).open(journal).unwrap();
        let (listeners, questions, last_question) = Default::default();
        Mock { script: Mutex::new(script), listeners, journal, journal_lock, questions, last_question }
    }

    pub fn setting(&self, key: &str) -> Value {
        self.script.lock().unwrap()[key].clone()
    }

    pub fn speaks(&self, version: &str) -> bool {
        items(&self.setting("versions")).contains(&json!(version))
    }

    pub fn record(&self, line: &str) {
        // Under Wine, two appends at once overwrite each other. A lock on the journal would keep readers out.
        let _turn = cfg!(windows).then(|| File::create(&self.journal_lock).inspect(|file| drop(file.lock())));
        let _ = (&self.journal).write_all(format!("{line}\n").as_bytes());
    }

    /// Answers one message. This blocks for as long as its steps take.
    pub fn handle(&self, message: &Value, out: Outlet) {
        let Some(method) = message["method"].as_str() else {
            let asker = self.questions.lock().unwrap().remove(&message["id"].as_u64().unwrap_or(0));
            return drop(asker.map(|asker| asker.send(message.clone())));
        };
        if method == "notifications/cancelled" {
            let cancelled = &message["params"]["requestId"];
            self.listeners.lock().unwrap().retain(|listener| listener.request["id"] != *cancelled);
        }
        let (scripted, mut answers) = (self.setting("on"), Vec::new());
        let mut steps = items(&scripted[method]).iter().chain(items(&message["params"]["arguments"]["do"]));
        let outcome = steps.find_map(|step| match self.step(step, message, &mut answers, out) {
            Outcome::Proceed => None,
            outcome => Some(outcome),
        });
        let Some(id) = message.get("id") else { return };
        let outcome = outcome.unwrap_or_else(|| self.answer(method, message, answers, out));
        if let Outcome::Reply(kind, body) = outcome {
            out(&format!(r#"{{"jsonrpc":"2.0","id":{id},"{kind}":{body}}}"#));
        }
    }

    /// A step is an array: a verb, then its operands.
    fn step(&self, step: &Value, request: &Value, answers: &mut Vec<Value>, out: Outlet) -> Outcome {
        let (word, number) = (step[1].as_str().unwrap_or(""), step[1].as_u64().unwrap_or(0));
        let bytes = || serde_json::from_value::<Vec<u8>>(step[1].clone()).unwrap();
        match step[0].as_str().unwrap() {
            "sleep" => thread::sleep(Duration::from_millis(number)),
            "await" => until(|| Path::new(word).exists()),
            "exit" => process::exit(number as i32),
            "stderr" if step[1].is_array() => {
                std::io::stderr().write_all(&[bytes(), vec![b'\n']].concat()).unwrap()
            }
            "stderr" => eprintln!("{word}"),
            "line" => drop(out(word)),
            "bytes" => std::io::stdout().write_all(&bytes()).unwrap(),
            "quote" => {
                let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": {}});
                out(&format!("{word} {reply}"));
            }
            "set" => self.script.lock().unwrap()[word] = step[2].clone(),
            "repeat" => (0..number).for_each(|_| drop(self.step(&step[2], request, answers, out))),
            "notify" => drop(out(&notification(word, &step[2]).to_string())),
            "progress" => {
                let token = &request["params"]["_meta"]["progressToken"];
                let params = json!({"progressToken": token, "progress": number});
                out(&notification("notifications/progress", &params).to_string());
            }
            "announce" => until(|| self.announce(word, &step[2])),
            "ask" if request["params"]["_meta"][VERSION] == MODERN => {
                let key = format!("q{}", answers.len());
                let earlier = request["params"]["requestState"].as_str().unwrap_or("[]");
                let earlier: Vec<Value> = serde_json::from_str(earlier).unwrap();
                match earlier.get(answers.len()).or(request["params"]["inputResponses"].get(&key)) {
                    Some(answer) => answers.push(answer.clone()),
                    None => {
                        let result = json!({"resultType": "input_required",
                            "inputRequests": {key: {"method": word, "params": step[2]}},
                            "requestState": json!(answers).to_string()});
                        return Outcome::Reply("result", result.to_string());
                    }
                }
            }
            "ask" => {
                let id = self.last_question.fetch_add(1, Ordering::Relaxed) + 1;
                let (sender, receiver) = mpsc::channel();
                self.questions.lock().unwrap().insert(id, sender);
                out(&json!({"jsonrpc": "2.0", "id": id, "method": word, "params": step[2]}).to_string());
                let reply: Value = receiver.recv().unwrap();
                answers.push(reply.get("result").cloned().unwrap_or(json!({"error": reply["error"]})));
            }
            "silent" => return Outcome::Silent,
            "result" => return Outcome::Reply("result", word.to_owned()),
            "error" => return Outcome::Reply("error", step[1].to_string()),
            "fill" => {
                let text = step[2].as_str().unwrap_or("x").repeat(number as usize);
                return Outcome::Reply(
                    "result",
                    format!(r#"{{"content":[{{"type":"text","text":"{text}"}}]}}"#),
                );
            }
            // The transport's own, which it has seen to.
            "deaf" | "forget" => {}
            other => panic!("unknown step {other}"),
        }
        Outcome::Proceed
    }

    fn answer(&self, method: &str, request: &Value, answers: Vec<Value>, out: Outlet) -> Outcome {
        let (params, versions, name) = (&request["params"], self.setting("versions"), self.setting("name"));
        let modern = params["_meta"][VERSION] == MODERN && self.speaks(MODERN);
        let changing = json!({"listChanged": true});
        let capabilities = json!({"tools": changing, "prompts": changing, "completions": {}, "logging": {},
            "resources": {"listChanged": true, "subscribe": true}});
        let capabilities =
            Some(self.setting("capabilities")).filter(Value::is_object).unwrap_or(capabilities);
        let info = json!({"name": "mock", "version": "1"});
        let newest_older = OLDER.iter().find(|version| self.speaks(version));
        let refuse = |code: i32, message: &str| {
            let error = json!({"code": code, "message": message, "data": {"supported": versions}});
            Outcome::Reply("error", error.to_string())
        };
        let mut result = match method {
            _ if !modern && newest_older.is_none() => return refuse(-32022, "Unsupported protocol version"),
            "initialize" => {
                let offered = params["protocolVersion"].as_str().filter(|version| self.speaks(version));
                if offered.is_none() && self.setting("strict") == true {
                    return Outcome::Reply(
                        "error",
                        r#"{"code":-32602,"message":"Unsupported version"}"#.into(),
                    );
                }
                let version = offered.or(newest_older.copied());
                json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": info})
            }
            "server/discover" if modern => {
                json!({"supportedVersions": versions, "capabilities": capabilities})
            }
            "subscriptions/listen" if modern => {
                self.listen(request, out);
                return Outcome::Silent;
            }
            "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" if !modern => {
                json!({})
            }
            "tools/list" => self.page("tools", params),
            "prompts/list" => self.page("prompts", params),
            "resources/list" => self.page("resources", params),
            "resources/templates/list" => self.page("resourceTemplates", params),
            "resources/read" => json!({"contents": [{"uri": params["uri"], "text": name}]}),
            "prompts/get" => {
                let text = json!([name, params["name"], params["arguments"]]).to_string();
                json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]})
            }
            "completion/complete" => json!({"completion": {"values": [name, params["ref"].to_string()]}}),
            "tools/call" => {
                let seen = json!({"server": name, "tool": params["name"], "arguments": params["arguments"],
                    "answers": answers});
                json!({"content": [{"type": "text", "text": seen.to_string()}]})
            }
            _ => return Outcome::Reply("error", r#"{"code":-32601,"message":"Method not found"}"#.into()),
        };
        if matches!(method, "initialize" | "server/discover") && self.setting("instructions").is_string() {
            result["instructions"] = self.setting("instructions");
        }
        if modern {
            result["resultType"] = json!("complete");
            result["_meta"] = json!({"io.modelcontextprotocol/serverInfo": info});
            if ["/list", "/read", "/discover"].iter().any(|end| method.ends_with(end)) {
                result["ttlMs"] = json!(self.setting("ttlMs").as_u64().unwrap_or(0));
                result["cacheScope"] = json!("private");
            }
        }
        Outcome::Reply("result", result.to_string())
    }

    fn page(&self, kind: &str, params: &Value) -> Value {
        let script = self.script.lock().unwrap();
        let all = items(&script[kind]);
        let size = script["pageSize"].as_u64().map_or(all.len(), |size| size as usize);
        let start = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let mut page = json!({kind: all.iter().skip(start).take(size).collect::<Vec<_>>()});
        if start + size < all.len() || (kind == "tools" && script["cursor"] == "endless") {
            page["nextCursor"] = json!((start + size).to_string());
        } else if script["cursor"] == "repeats" {
            page["nextCursor"] = json!(start.to_string());
        }
        page
    }

    /// Serves a standing stream until it is cancelled or its client is gone.
    pub fn listen(&self, request: &Value, out: Outlet) {
        let (sender, receiver) = mpsc::channel();
        if let Some(id) = request.get("id") {
            let params =
                json!({"_meta": {SUBSCRIPTION: id}, "notifications": request["params"]["notifications"]});
            out(&notification("notifications/subscriptions/acknowledged", &params).to_string());
        }
        self.listeners.lock().unwrap().push(Listener { request: request.clone(), sender });
        while receiver.recv().is_ok_and(|message| out(&message.to_string())) {}
    }

    /// Whether some standing stream wanted the notification.
    fn announce(&self, method: &str, params: &Value) -> bool {
        let mut heard = false;
        for Listener { request, sender } in self.listeners.lock().unwrap().iter() {
            let filter = &request["params"]["notifications"];
            let wanted = match method.split('/').collect::<Vec<_>>()[..] {
                [_, kind, "list_changed"] => filter[format!("{kind}ListChanged")] == true,
                _ => items(&filter["resourceSubscriptions"]).contains(&params["uri"]),
            };
            let mut message = notification(method, params);
            if let Some(id) = request.get("id") {
                message["params"]["_meta"][SUBSCRIPTION] = id.clone();
            }
            heard |= (wanted || request.is_null()) && sender.send(message).is_ok();
        }
        heard
    }
}

pub fn find_step<'a>(call: &'a Value, verb: &str) -> Option<&'a Value> {
    items(&call["params"]["arguments"]["do"]).iter().find(|step| step[0] == verb)
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn notification(method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params.as_object().cloned().unwrap_or_default()})
}

/// Bounded, so that a failed test leaves nothing waiting for ever.
fn until(done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < Duration::from_secs(120) {
        thread::sleep(Duration::from_millis(5));
    }
}
