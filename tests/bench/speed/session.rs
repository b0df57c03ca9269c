//! One run of one contestant, and the measurements taken on it. Times are in seconds. Clocks stop at the last
//! byte of a reply; parsing and checking come after.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{mem, thread};

use serde_json::{Value, json};

use crate::report::median;
use crate::scene::{Scene, TOKEN};
use crate::support::client::{Client, PATIENCE};
use crate::support::scratch::Scratch;
use crate::{install, tools};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Who {
    Bridge,
    Mcpzip,
    Compressor,
    /// No proxy: the scene's first child itself, or else `cat`.
    Floor,
}

pub struct Session<'a> {
    pub who: Who,
    pub scene: &'a Scene,
    pub home: &'a Scratch,
    pub client: Client,
    /// From the start of the process to its `initialize` reply.
    pub initialized_after: f64,
    /// While set, `ping` follows `ping` as long as a request is open, and this is the longest round trip.
    pub longest_ping: Option<f64>,
    /// The last reply, as it came.
    pub reply: Vec<u8>,
    started: Instant,
    replied: Instant,
    line: Vec<u8>,
    last_id: u64,
}

impl<'a> Session<'a> {
    pub fn start(who: Who, scene: &'a Scene, home: &'a Scratch) -> Session<'a> {
        let config = scene.write_config(home, who == Who::Bridge).display().to_string();
        let child = &scene.servers["site0"];
        let (program, args) = match (who, child["args"].as_array()) {
            (Who::Bridge, _) => (install::bridge(), vec!["--config", &config]),
            (Who::Mcpzip, _) => (install::mcpzip(), vec!["serve", "--config", &config]),
            (Who::Compressor, _) => (install::compressor(), vec!["-c", "max", "--config", &config]),
            (Who::Floor, None) => (install::find("cat").unwrap(), vec![]),
            (Who::Floor, Some(args)) => {
                (child["command"].as_str().unwrap().into(), args.iter().filter_map(Value::as_str).collect())
            }
        };
        if let Some(gateway) = &scene.gateway {
            gateway.counts.lists.store(0, SeqCst);
            gateway.counts.most_at_once.store(0, SeqCst);
        }
        let mut command = command(home, program);
        command.args(args).env("MCP_COMPRESSOR_NO_BROWSER", "1");
        let started = Instant::now();
        let client = Client::spawn(&mut command);
        let (initialized_after, longest_ping, reply, line, last_id) = Default::default();
        let replied = started;
        let mut session = Session {
            who,
            scene,
            home,
            client,
            initialized_after,
            longest_ping,
            reply,
            started,
            replied,
            line,
            last_id,
        };
        let info = json!({"name": "benchmark", "version": "1"});
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
        let (_, result) = session.request("initialize", &params);
        session.initialized_after = (session.replied - started).as_secs_f64();
        if who != Who::Floor {
            assert!(result["serverInfo"].is_object(), "{who:?} did not initialize: {result}");
            session.client.notify("notifications/initialized", json!({}));
        }
        session
    }

    fn encode(&mut self, method: &str, params: &Value) -> String {
        self.last_id += 1;
        format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{},\"method\":\"{method}\",\"params\":{params}}}\n",
            self.last_id
        )
    }

    /// Reads one line, and keeps it if it is the reply to anything but a ping. True for a ping's.
    fn read(&mut self) -> bool {
        assert!(self.client.read_line(&mut self.line), "{:?} ended or hung", self.who);
        let now = Instant::now();
        let head = String::from_utf8_lossy(&self.line[..self.line.len().min(64)]);
        let pong = head.contains(r#""id":"ping""#);
        if !pong && !head.contains(r#""method":"notifications/"#) {
            mem::swap(&mut self.line, &mut self.reply);
            self.replied = now;
        }
        pong
    }

    fn next_reply(&mut self) -> Value {
        self.reply.clear();
        while self.reply.is_empty() {
            let Some(longest) = self.longest_ping else {
                self.read();
                continue;
            };
            let sent = Instant::now();
            self.client.write("{\"jsonrpc\":\"2.0\",\"id\":\"ping\",\"method\":\"ping\"}\n");
            while !self.read() {}
            self.longest_ping = Some(longest.max(sent.elapsed().as_secs_f64()));
            thread::sleep(Duration::from_micros(200));
        }
        let reply: Value = serde_json::from_slice(&self.reply).expect("JSON");
        assert!(
            reply.get("error").is_none() && reply["result"]["isError"] != true,
            "{:?}: {reply}",
            self.who
        );
        reply
    }

    /// The round trip and the result.
    pub fn request(&mut self, method: &str, params: &Value) -> (f64, Value) {
        let line = self.encode(method, params);
        let sent = Instant::now();
        self.client.write(line);
        let mut reply = self.next_reply();
        assert_eq!(reply["id"], self.last_id);
        ((self.replied - sent).as_secs_f64(), reply["result"].take())
    }

    pub fn search(&mut self, query: &str, limit: usize) -> (f64, String) {
        let params = json!({"name": "search_tools", "arguments": {"query": query, "limit": limit}});
        let (time, result) = self.request("tools/call", &params);
        (time, text(&result).into())
    }

    /// Searches until the answer fits, with pauses that are short beside the time so far, and returns that time.
    pub fn search_until(&mut self, since: Instant, query: &str, fits: impl Fn(&str) -> bool) -> f64 {
        loop {
            let (_, found) = self.search(query, 10);
            if fits(&found) {
                return (self.replied - since).as_secs_f64();
            }
            assert!(since.elapsed() < PATIENCE, "{:?} never found {query}: {found}", self.who);
            thread::sleep(since.elapsed() / 50);
        }
    }

    /// From the start of the process until a search finds every backend's heartbeat tool (ten, if there are
    /// more), says nothing of loading, and the gateway has given out every list.
    pub fn until_searchable(&mut self) -> f64 {
        let scene = self.scene;
        let listed =
            || scene.gateway.as_ref().is_none_or(|gateway| gateway.counts.lists.load(SeqCst) >= scene.routes);
        self.search_until(self.started, "heartbeat", |found| {
            found.matches("get_heartbeat_").count() >= scene.heartbeats.min(10)
                && !found.contains("loading")
                && listed()
        })
    }

    /// Waits for the catalogs, and forgets the pings so far.
    pub fn warm(&mut self) -> &mut Self {
        if matches!(self.who, Who::Bridge | Who::Mcpzip) {
            self.until_searchable();
        }
        self.longest_ping = self.longest_ping.map(|_| 0.0);
        self
    }

    /// The median of the scene's queries, or of as many as fit in a second.
    pub fn one_search(&mut self) -> f64 {
        let (start, mut times, mut hits) = (Instant::now(), Vec::new(), 0);
        for (query, names) in self.scene.queries.iter().take_while(|_| start.elapsed().as_secs() < 1) {
            let (time, found) = self.search(query, 5);
            times.push(time);
            hits += usize::from(self.who == Who::Floor || names.iter().any(|name| found.contains(name)));
        }
        // A generated query names its tool; real ones are harder.
        let needed = if self.scene.heartbeats > 0 { times.len() } else { times.len() / 2 };
        assert!(hits >= needed, "{:?} found {hits} of {}", self.who, times.len());
        median(times)
    }

    /// A call to the first backend's heartbeat tool, through the contestant's call tool.
    pub fn call_params(&self, arguments: &Value) -> Value {
        let tool = tools::heartbeat(0);
        let full = json!({"name": format!("site0__{tool}"), "arguments": arguments});
        match self.who {
            Who::Bridge => json!({"name": "call_tool", "arguments": full}),
            Who::Mcpzip => json!({"name": "execute_tool", "arguments": full}),
            Who::Compressor => {
                json!({"name": "invoke_tool", "arguments": {"tool_name": tool, "tool_input": arguments}})
            }
            Who::Floor => json!({"name": tool, "arguments": arguments}),
        }
    }

    fn check(&self, result: &Value, expected: &str) {
        let right = match self.who {
            // It encodes the text, or the whole result, as JSON once more.
            Who::Mcpzip => text(result).contains(&json!(expected).to_string()),
            _ => text(result) == expected,
        };
        assert!(right, "{:?} answered {:.300}", self.who, result.to_string());
        if self.scene.has_tenants() {
            let echo = result["content"][1]["text"].as_str().expect("the backend got no token");
            assert!(!echo.contains(TOKEN), "the token was not masked");
        }
    }

    /// The median of `count` calls, after a tenth as many to warm up.
    pub fn calls(&mut self, count: usize, arguments: &Value, expected: &str) -> f64 {
        self.calls_apart(Duration::ZERO, count, arguments, expected)
    }

    fn calls_apart(&mut self, pause: Duration, count: usize, arguments: &Value, expected: &str) -> f64 {
        let params = self.warm().call_params(arguments);
        let call = |_| {
            std::thread::sleep(pause);
            let (time, result) = self.request("tools/call", &params);
            self.check(&result, expected);
            time
        };
        let warm_up = count.div_ceil(10);
        median((0..warm_up + count).map(call).collect::<Vec<_>>().split_off(warm_up))
    }

    pub fn small_call(&mut self) -> f64 {
        self.calls(500, &json!({"text": "order 1917 is on its way"}), "order 1917 is on its way")
    }

    /// After a pause in which every thread has gone to sleep.
    pub fn lone_call(&mut self) -> f64 {
        self.calls_apart(
            Duration::from_millis(2),
            100,
            &json!({"text": "is it there yet"}),
            "is it there yet",
        )
    }

    pub fn large_result(&mut self, style: &str, bytes: usize) -> f64 {
        self.calls(3, &json!({"text": "", "style": style, "bytes": bytes}), &tools::text(style, bytes))
    }

    /// Until the last reply to `count` calls of 100 ms, all sent at once.
    pub fn concurrent_calls(&mut self, count: u64) -> f64 {
        self.calls(1, &json!({"text": "awake"}), "awake");
        let ids = self.last_id + 1..=self.last_id + count;
        let line = |id: u64| {
            self.encode(
                "tools/call",
                &self.call_params(&json!({"text": format!("call {id}"), "sleepMs": 100})),
            )
        };
        let lines: String = ids.clone().map(line).collect();
        let sent = Instant::now();
        self.client.write(lines);
        let mut replies: Vec<_> = ids.clone().map(|_| self.next_reply()).collect();
        replies.sort_by_key(|reply| reply["id"].as_u64());
        ids.zip(replies).for_each(|(id, reply)| self.check(&reply["result"], &format!("call {id}")));
        (self.replied - sent).as_secs_f64()
    }

    /// The time of one `tools/list`, and how many tools it has.
    pub fn list(&mut self) -> (f64, usize) {
        let (time, result) = self.warm().request("tools/list", &json!({}));
        (time, result["tools"].as_array().map_or(0, Vec::len))
    }
}

/// The scratch home's variables without its working folder: setting that makes a static program start others
/// by `fork`, whose cost grows with the benchmark's own memory.
pub fn command(home: &Scratch, program: PathBuf) -> Command {
    let mut command = Command::new(&program);
    command
        .env_clear()
        .envs(home.command(program).get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_default()
}
