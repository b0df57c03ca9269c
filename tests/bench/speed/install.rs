//! Where the programs are. The peers and the npm servers are installed into `target/peers` at their first use.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const MCPZIP: &str = "mcpzip@0.1.0";
const COMPRESSOR: &str = "mcp-compressor==0.38.2";
const NPM_SERVERS: [&str; 3] = [
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@modelcontextprotocol/server-memory@2026.8.31",
];

pub fn bridge() -> PathBuf {
    let path = env::var_os("MCP_BRIDGE_BIN").unwrap_or(env!("CARGO_BIN_EXE_mcp-multi-bridge").into());
    std::fs::canonicalize(path).expect("MCP_BRIDGE_BIN names no file")
}

pub fn mcpzip() -> PathBuf {
    installed("bin/mcpzip", |root| {
        run(Command::new("cargo").args(["install", "--locked", MCPZIP, "--root"]).arg(root))
    })
}

pub fn compressor() -> PathBuf {
    installed("venv/bin/mcp-compressor", |root| {
        run(Command::new("python3").args(["-m", "venv"]).arg(root.join("venv")));
        run(Command::new(root.join("venv/bin/pip")).args(["install", COMPRESSOR]));
    })
}

/// The folder of their programs.
pub fn npm_servers() -> Option<PathBuf> {
    let npm = find("npm")?;
    Some(installed("npm/node_modules/.bin", |root| {
        run(Command::new(npm)
            .args(["install", "--ignore-scripts", "--prefix"])
            .arg(root.join("npm"))
            .args(NPM_SERVERS));
    }))
}

fn installed(file: &str, install: impl FnOnce(&Path)) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/peers");
    if !root.join(file).exists() {
        eprintln!("installing {}", root.join(file).display());
        install(&root);
    }
    root.join(file)
}

pub fn find(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// Runs a command that must succeed, and returns its output.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn run(command: &mut Command) {
    output(command);
}
