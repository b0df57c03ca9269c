//! One test's home folder, config and backends, and the ways to run the bridge in it.

use std::io::Write;
use std::ops::Deref;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, fs};

use crate::mock::server::Mock;
use crate::mock::web::Web;
use crate::prelude::*;
use crate::support::scratch::Scratch;

/// `MCP_BRIDGE_TEST_BINARY` points the suite at another build, such as a release.
pub static BRIDGE: LazyLock<PathBuf> = LazyLock::new(|| {
    let named = env::var_os("MCP_BRIDGE_TEST_BINARY");
    path::absolute(named.unwrap_or(env!("CARGO_BIN_EXE_mcp-multi-bridge").into())).unwrap()
});

pub static MOCK: LazyLock<PathBuf> = LazyLock::new(|| {
    let name = format!("examples/mock{}", env::consts::EXE_SUFFIX);
    let path = Path::new(env!("CARGO_BIN_EXE_mcp-multi-bridge")).with_file_name(name);
    // Cargo leaves examples out when it is given a test's name.
    if !path.exists() {
        let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
        let built =
            Command::new(env!("CARGO")).args(["build", "--example", "mock", "--profile", profile]).status();
        assert!(built.is_ok_and(|status| status.success()), "cannot build {}", path.display());
    }
    // Under Wine, this gives the path its drive.
    path::absolute(path).unwrap()
});

pub struct World(Scratch);

impl Deref for World {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &str) -> Run {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        // A program may exit without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    /// The standard output of a run that must have ended with this status.
    #[track_caller]
    pub fn exits(&self, code: i32) -> &str {
        assert_eq!(self.code, code, "{self:#?}");
        &self.stdout
    }

    pub fn both(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

impl World {
    pub fn new() -> World {
        World(Scratch::new())
    }

    /// Writes `config.json`. Unless the test says otherwise, lists wait for backends even on a loaded machine.
    pub fn configure(&self, mut config: Value) {
        config.as_object_mut().unwrap().entry("startupWaitMs").or_insert(json!(50_000));
        self.write("config.json", config.to_string());
    }

    pub fn bare(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&*BRIDGE);
        command.args(arguments);
        command
    }

    /// The bridge on `config.json`.
    pub fn bridge(&self) -> Command {
        let mut command = self.bare(&["--config"]);
        command.arg(self.path("config.json"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.bridge().args(arguments), "")
    }

    pub fn serve(&self, config: Value) -> Client {
        self.serve_as(OLDER[0], config)
    }

    pub fn serve_as(&self, version: &str, config: Value) -> Client {
        self.configure(config);
        Client::open_as(version, &mut self.bridge())
    }

    /// The config entry of a fixture whose tools answer with `NAME:TOOL`.
    pub fn fixture(&self, name: &str, tools: Value) -> Value {
        let call = |tool: &Value| {
            let answer = format!("{name}:{}", tool["name"].as_str().unwrap());
            json!({"tool": tool["name"], "arguments": {}, "result": text_result(&answer)})
        };
        let calls: Vec<_> = items(&tools).iter().map(call).collect();
        json!({"fixture": self.write(format!("{name}.json"), json!({"tools": tools, "calls": calls}).to_string())})
    }

    pub fn child(&self, name: &str, script: Value) -> Backend {
        self.backend(name, Wire::Stdio, script)
    }

    /// A scripted server: see `tests/mock/server.rs`.
    pub fn backend(&self, name: &str, wire: Wire, mut script: Value) -> Backend {
        script["name"] = json!(name);
        let (journal, requests) =
            (self.path(format!("{name}.journal")), Arc::<Mutex<Vec<Request>>>::default());
        if wire == Wire::Stdio {
            let script = self.write(format!("{name}.script"), script.to_string());
            let entry = json!({"command": *MOCK, "args": [script, journal]});
            return Backend { entry, journal, requests, web: None };
        }
        let web = Arc::new(Web::new(Mock::new(script, &journal), wire));
        let (served, seen) = (Arc::clone(&web), Arc::clone(&requests));
        let server = Server::start(move |request, response| {
            seen.lock().unwrap().push(request.clone());
            served.handle(request, response);
        });
        Backend { entry: json!({"url": server.url("/mcp")}), journal, requests, web: Some((web, server)) }
    }

    /// A step that blocks a mock until the test writes the file of this name.
    pub fn gate(&self, name: &str) -> Value {
        json!(["await", self.path(name)])
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn files(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let entries =
            fs::read_dir(self.path(folder)).into_iter().flatten().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> =
            entries.flat_map(|path| if path.is_dir() { self.files(path) } else { vec![path] }).collect();
        files.sort();
        files
    }

    /// On Unix, that no other user may read the folder's files.
    pub fn assert_private(&self, folder: &str) {
        for path in self.files(folder) {
            assert!(path.is_file());
            #[cfg(unix)]
            assert_eq!(
                std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077,
                0,
                "{path:?}"
            );
        }
    }

    /// The names and contents of all files in a folder.
    pub fn dump(&self, folder: &str) -> String {
        let show = |path: &PathBuf| {
            let content = fs::read(path).unwrap_or_default();
            format!("{:?}\n{}\n", path.file_name().unwrap(), String::from_utf8_lossy(&content))
        };
        self.files(folder).iter().map(show).collect()
    }
}

pub struct Backend {
    /// Its entry under `servers`.
    pub entry: Value,
    journal: PathBuf,
    requests: Arc<Mutex<Vec<Request>>>,
    web: Option<(Arc<Web>, Server)>,
}

impl Backend {
    /// Its entry, with more keys.
    pub fn with(&self, more: Value) -> Value {
        merged(self.entry.clone(), more)
    }

    /// Every message that it has received, as sent.
    pub fn journal(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.journal).unwrap_or_default()).into_owned()
    }

    pub fn received(&self, method: &str) -> Vec<Value> {
        let journal = self.journal();
        let messages = journal.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        messages.filter(|message| message["method"] == method).collect()
    }

    #[track_caller]
    pub fn awaits(&self, count: usize, method: &str) -> Vec<Value> {
        eventually(method, || Some(self.received(method)).filter(|messages| messages.len() >= count))
    }

    /// The HTTP requests for a method, refused ones too.
    pub fn posts(&self, method: &str) -> Vec<Request> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.json()["method"] == method)
            .cloned()
            .collect()
    }

    /// Changes the script of an HTTP backend.
    pub fn set(&self, key: &str, value: Value) {
        self.web.as_ref().unwrap().0.mock.script.lock().unwrap()[key] = value;
    }

    pub fn forget_session(&self) {
        self.web.iter().for_each(|(web, _)| web.forget_session());
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        // Ends the threads of its standing streams.
        self.forget_session();
    }
}
