//! One run of one contestant, and the measurements taken on it. Times are in seconds. Clocks stop at the last
//! byte of a reply; parsing and checking come after.

mod calls;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{mem, thread};

use serde_json::{Value, json};

use crate::install;
use crate::report::median;
use crate::scene::Scene;
use crate::support::client::{Client, PATIENCE, eventually};
use crate::support::scratch::Scratch;

const CORE_TOOLS: &str =
    "bridge_status login search_tools describe_tool call_tool call_read_tool load_toolset read_result";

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
    longest_ping: Option<f64>,
    /// The last reply, as it came.
    pub reply: Vec<u8>,
    started: Instant,
    replied: Instant,
    line: Vec<u8>,
    last_id: u64,
}

impl<'a> Session<'a> {
    pub fn start(who: Who, scene: &'a Scene, home: &'a Scratch) -> Session<'a> {
        Session::start_in(None, who, scene, home)
    }

    pub fn start_in(folder: Option<&Path>, who: Who, scene: &'a Scene, home: &'a Scratch) -> Session<'a> {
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
            gateway.counts.peak_at_once.store(0, SeqCst);
        }
        let mut command = command(home, program);
        command.args(args).env("MCP_COMPRESSOR_NO_BROWSER", "1");
        if let Some(folder) = folder {
            command.current_dir(folder);
        }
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
        session.initialized_after = session.since_start();
        if who != Who::Floor {
            assert!(result["serverInfo"].is_object(), "{who:?} did not initialize: {result}");
            session.client.notify("notifications/initialized", json!({}));
        }
        session
    }

    /// From the start of the process to the last reply.
    pub fn since_start(&self) -> f64 {
        (self.replied - self.started).as_secs_f64()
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
        assert!(!pong || head.contains(r#""result":{"#), "{:?} answered a ping with {head}", self.who);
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

    /// From the start of the process until a search finds every backend's heartbeat tool (ten, if there are
    /// more), says nothing of loading, and the gateway has given out every list.
    pub fn until_searchable(&mut self) -> f64 {
        let scene = self.scene;
        loop {
            let (_, found) = self.search("heartbeat", 10);
            let numbers = found.split("get_heartbeat_").skip(1);
            let backends: HashSet<_> =
                numbers.map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()).collect();
            let lists = scene.gateway.as_ref().map_or(0, |gateway| gateway.counts.lists.load(SeqCst));
            if backends.len() >= scene.heartbeats.min(10)
                && !found.contains("loading")
                && lists >= scene.routes
            {
                return self.since_start();
            }
            assert!(self.started.elapsed() < PATIENCE, "{:?} never found every backend: {found}", self.who);
            // Short beside the time so far.
            thread::sleep(self.started.elapsed() / 50);
        }
    }

    /// Waits for the catalogs.
    pub fn warm(&mut self) -> &mut Self {
        if matches!(self.who, Who::Bridge | Who::Mcpzip) {
            self.until_searchable();
        }
        self
    }

    /// The longest round trip of the pings that are sent while `work` waits for replies.
    pub fn longest_ping_during<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> f64 {
        self.longest_ping = Some(0.0);
        work(self);
        self.longest_ping.take().unwrap()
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

    /// The time of one `tools/list`, and its names without those of the bridge's core tools.
    pub fn list(&mut self) -> (f64, Vec<String>) {
        let (time, result) = self.request("tools/list", &json!({}));
        let tools = result["tools"].as_array().filter(|tools| !tools.is_empty()).expect("a list of tools");
        let names = tools.iter().map(|tool| tool["name"].as_str().expect("a name"));
        (
            time,
            names.filter(|&name| !CORE_TOOLS.split(' ').any(|core| core == name)).map(String::from).collect(),
        )
    }

    /// The time of a `tools/list` that must have every tool of the scene.
    pub fn flat_list(&mut self) -> f64 {
        let (time, names) = self.list();
        assert_eq!(names.len(), self.scene.tool_count);
        time
    }

    /// Waits for the catalogs and ends the process, which leaves them in its cache.
    pub fn fill_cache(&mut self) {
        self.warm();
        if self.who == Who::Mcpzip {
            // It saves its cache after it starts to answer, and does not wait for that at its end.
            eventually("mcpzip's cache", || self.client.stderr().contains("catalog refreshed").then_some(()));
        }
        self.client.finish();
    }
}

/// The time of one of the bridge's shell commands, whose output must hold `expected`.
pub fn shell(scene: &Scene, home: &Scratch, args: &[&str], expected: &str) -> f64 {
    let mut command = command(home, install::bridge());
    command.args(args).arg("--config").arg(scene.write_config(home, true));
    let start = Instant::now();
    let output = install::output(&mut command);
    let time = start.elapsed().as_secs_f64();
    assert!(output.contains(expected), "{args:?} printed {output:.300}");
    time
}

/// The scratch home's variables without its working folder: setting that makes a static program start others
/// by `fork`, whose cost grows with the benchmark's own memory.
fn command(home: &Scratch, program: PathBuf) -> Command {
    let mut command = Command::new(&program);
    command
        .env_clear()
        .envs(home.command(program).get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_default()
}
