//! One MCP server in front of many. docs/architecture.md has the map.

mod action;
pub mod auth;
mod backend;
mod base64;
mod bridge;
mod catalog;
pub mod cli;
mod config;
mod context;
mod files;
mod ids;
mod link;
mod log;
mod os;
mod pattern;
mod percent;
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
