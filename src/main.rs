//! One MCP server in front of many. docs/architecture.md has the map.

mod alarm;
mod backend;
mod base64;
mod bridge;
mod catalog;
mod cli;
mod config;
mod files;
mod log;
mod os;
mod pattern;
mod percent;
mod protocol;
#[cfg(test)]
mod random;
mod search;
mod secrets;
mod tenant;
mod text;

fn main() -> std::process::ExitCode {
    os::init();
    cli::run()
}
