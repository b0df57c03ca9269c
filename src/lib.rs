//! One MCP server in front of many. docs/architecture.md has the map.

mod alarm;
mod backend;
mod base64;
mod bridge;
mod catalog;
pub mod cli;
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
mod snapshot;
mod tenant;
mod text;
mod url;
