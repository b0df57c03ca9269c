//! Drives any MCP program over its stdin and stdout.
//!
//! Reads and writes happen on the caller's thread, so they add nothing to a measurement. A watchdog kills a
//! program that blocks one for too long, which turns a hang into a panic that shows the program's stderr.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `probe` has an answer.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(5).max(start.elapsed() / 20));
    }
}

struct Watched {
    child: Child,
    blocked_since: Option<Instant>,
}

pub struct Client {
    pub pid: u32,
    /// Take it to close the program's input, or to write from another thread.
    pub stdin: Option<ChildStdin>,
    /// Messages that arrived while another was awaited, oldest first.
    pub inbox: Vec<Value>,
    /// Added to each request's `_meta`, as revisions without a handshake require.
    pub meta: serde_json::Map<String, Value>,
    stdout: BufReader<ChildStdout>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: Option<JoinHandle<()>>,
    watched: Arc<Mutex<Watched>>,
    last_id: u64,
}

impl Client {
    pub fn spawn(command: &mut Command) -> Client {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let (pid, stdin) = (child.id(), child.stdin.take());
        let stdout = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
        let stderr = Arc::new(Mutex::new(Vec::new()));
        let (mut pipe, kept) = (child.stderr.take().unwrap(), Arc::clone(&stderr));
        let stderr_reader = Some(thread::spawn(move || {
            let mut chunk = [0; 1 << 14];
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                kept.lock().unwrap().extend(&chunk[..length]);
            }
        }));
        let watched = Arc::new(Mutex::new(Watched { child, blocked_since: None }));
        let weak = Arc::downgrade(&watched);
        thread::spawn(move || watch(&weak));
        let (inbox, meta) = Default::default();
        Client { pid, stdin, inbox, meta, stdout, stderr, stderr_reader, watched, last_id: 0 }
    }

    fn guarded<T>(&mut self, action: impl FnOnce(&mut Client) -> T) -> T {
        let mut watched = self.watched.lock().unwrap();
        // An outer wait keeps its deadline, so that chatter cannot prolong it for ever.
        let outer = watched.blocked_since;
        watched.blocked_since.get_or_insert_with(Instant::now);
        drop(watched);
        let outcome = action(self);
        self.watched.lock().unwrap().blocked_since = outer;
        outcome
    }

    /// Writes the bytes as they are: the caller supplies any newline.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        let written = self.guarded(|client| client.stdin.as_mut().unwrap().write_all(bytes.as_ref()));
        written.expect("the program stopped reading");
    }

    /// Replaces `line` with the next one, newline included. False at the end of output.
    pub fn read_line(&mut self, line: &mut Vec<u8>) -> bool {
        line.clear();
        self.guarded(|client| client.stdout.read_until(b'\n', line).unwrap() > 0)
    }

    pub fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n"));
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends a request and returns its id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        for (key, value) in &self.meta {
            params["_meta"][key] = value.clone();
        }
        self.last_id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// Takes the first message that fits, from the inbox or else from the program.
    #[track_caller]
    pub fn wait_for(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        if let Some(position) = self.inbox.iter().position(&fits) {
            return self.inbox.remove(position);
        }
        let found = self.guarded(|client| {
            loop {
                match client.read()? {
                    message if fits(&message) => return Some(message),
                    message => client.inbox.push(message),
                }
            }
        });
        found.expect("the program ended, or hung and was killed, before the awaited message")
    }

    fn read(&mut self) -> Option<Value> {
        let mut line = Vec::new();
        self.read_line(&mut line).then(|| {
            let parsed = serde_json::from_slice(&line);
            parsed.unwrap_or_else(|_| panic!("not JSON on stdout: {}", String::from_utf8_lossy(&line)))
        })
    }

    /// The whole reply to a request, with its `result` or `error`.
    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id && message.get("method").is_none())
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.reply(id)
    }

    /// The `result` of a request that must not get an `error`.
    #[track_caller]
    pub fn result(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.request(method, params);
        assert!(reply.get("result").is_some(), "{method} failed: {reply}");
        reply["result"].take()
    }

    #[track_caller]
    pub fn initialize(&mut self, version: &str, capabilities: Value) -> Value {
        let info = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": info});
        let result = self.result("initialize", params);
        self.notify("notifications/initialized", json!({}));
        result
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// What the program has written to stderr so far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.lock().unwrap()).into_owned()
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.watched.lock().unwrap().child.try_wait().unwrap()
    }

    /// Ends the program without warning, and waits for that.
    pub fn kill(&mut self) {
        let child = &mut self.watched.lock().unwrap().child;
        child.kill().unwrap();
        child.wait().unwrap();
    }

    /// Closes the input, reads the remaining messages into the inbox, and waits for the exit.
    pub fn finish(&mut self) -> ExitStatus {
        self.stdin = None;
        self.guarded(|client| {
            while let Some(message) = client.read() {
                client.inbox.push(message);
            }
        });
        let status = eventually("the exit", || self.exit_status());
        let reader = self.stderr_reader.take();
        eventually("the end of stderr", || reader.as_ref().is_none_or(JoinHandle::is_finished).then_some(()));
        status
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("unclaimed messages: {:.3000}", Value::from(self.inbox.clone()).to_string());
            eprintln!("stderr: {:.3000}", self.stderr());
        }
        // A moment to stop its own children, which a kill might orphan.
        self.stdin = None;
        let (child, start) = (&mut self.watched.lock().unwrap().child, Instant::now());
        while matches!(child.try_wait(), Ok(None)) && start.elapsed() < Duration::from_secs(1) {
            thread::sleep(Duration::from_millis(2));
        }
        let _ = child.kill();
        let _ = child.wait();
    }
}

fn watch(watched: &Weak<Mutex<Watched>>) {
    loop {
        thread::sleep(Duration::from_secs(1));
        let Some(watched) = watched.upgrade() else { return };
        let mut watched = watched.lock().unwrap();
        if watched.blocked_since.is_some_and(|since| since.elapsed() > PATIENCE) {
            let _ = watched.child.kill();
        }
    }
}
