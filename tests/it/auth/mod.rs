//! `mcp-multi-auth`, against an authorization server of the tests' own.

mod bridge;
mod guards;
mod login;
mod provider;
mod refresh;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use provider::{Provider, field};

use crate::prelude::*;
use crate::world::BRIDGE;

fn program() -> PathBuf {
    BRIDGE.with_file_name(format!("mcp-multi-auth{}", env::consts::EXE_SUFFIX))
}

/// A config with the one server `hosted`.
struct Scene {
    world: World,
    provider: Provider,
}

impl Scene {
    fn new(script: Value) -> Scene {
        let scene = Scene { world: World::new(), provider: Provider::start(script) };
        scene.configure(json!({}));
        scene
    }

    fn logged_in(script: Value) -> Scene {
        let scene = Scene::new(script);
        scene.log_in(&["hosted"]).exits(0);
        scene
    }

    fn configure(&self, more: Value) {
        let entry = merged(json!({"url": self.provider.url("/mcp")}), more);
        self.world
            .configure(json!({"logLevel": "debug", "listTimeoutMs": 50_000, "servers": {"hosted": entry}}));
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.world.command(program());
        command.arg("--config").arg(self.world.path("config.json")).args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments), "")
    }

    fn begin_login(&self, arguments: &[&str]) -> Waiting {
        Waiting::start(self.command(&["login", "--no-browser"]).args(arguments))
    }

    /// Follows every link that the login prints.
    fn log_in(&self, arguments: &[&str]) -> Run {
        let mut login = self.begin_login(arguments);
        while let Some(link) = login.link() {
            has(visit(&self.provider.approve(&link)), &["200 OK"]);
        }
        login.finish()
    }

    #[track_caller]
    fn token(&self, name: &str) -> String {
        parse(self.run(&["token", name]).exits(0))["Authorization"].as_str().unwrap().to_owned()
    }

    fn file(&self) -> PathBuf {
        let files = self.world.files(".mcp-multi-auth");
        files.into_iter().find(|file| file.extension().unwrap() == "json").unwrap()
    }

    fn stored(&self) -> Value {
        parse(&fs::read_to_string(self.file()).unwrap())
    }

    fn set_expiry(&self, issued_at_ms: u64, expires_at_ms: u64) {
        let mut login = self.stored();
        login["tokens"]["issuedAtMs"] = json!(issued_at_ms);
        login["tokens"]["expiresAtMs"] = json!(expires_at_ms);
        let edited = self.world.write("edited", login.to_string());
        // Windows may refuse while a bridge reads the file.
        eventually("the edit", || fs::rename(&edited, self.file()).ok());
    }

    /// Ends the access token, here and at the server.
    fn expire(&self) {
        // A bridge may be listing meanwhile, and must not refresh between the two.
        let lock = fs::File::open(self.file().with_extension("lock")).unwrap();
        lock.lock().unwrap();
        self.provider.state().access = None;
        self.set_expiry(0, 1);
    }
}

/// A login that may be waiting for the browser.
struct Waiting {
    child: Child,
    stdout: BufReader<ChildStdout>,
    said: String,
}

impl Waiting {
    fn start(command: &mut Command) -> Waiting {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Waiting { stdout: BufReader::new(child.stdout.take().unwrap()), child, said: String::new() }
    }

    fn link(&mut self) -> Option<String> {
        self.line_starting("http")
    }

    fn line_starting(&mut self, start: &str) -> Option<String> {
        let lines = self.stdout.by_ref().lines().map(Result::unwrap);
        lines.inspect(|line| self.said += &format!("{line}\n")).find(|line| line.starts_with(start))
    }

    fn paste(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn finish(mut self) -> Run {
        assert_eq!(self.link(), None);
        let stderr = std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap();
        Run { code: self.child.wait().unwrap().code().unwrap(), stdout: self.said.clone(), stderr }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The response to a browser's request.
fn visit(url: &str) -> String {
    let (address, target) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET /{target} HTTP/1.1\r\nHost: {address}\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}
