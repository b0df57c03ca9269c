//! One MCP server in front of many. docs/architecture.md has the map.

mod action;
mod audit;
pub mod auth;
mod backend;
mod base64;
mod bridge;
mod calls;
mod catalog;
pub mod cli;
mod client;
mod config;
mod context;
mod files;
mod handlers;
mod ids;
mod link;
mod loader;
mod log;
mod memory;
mod os;
mod pattern;
mod peers;
mod percent;
mod pin;
mod protocol;
#[cfg(test)]
mod random;
mod runtime;
mod search;
mod secrets;
mod sha256;
mod snapshot;
mod stderr;
mod tenant;
mod text;
mod threads;
mod url;
