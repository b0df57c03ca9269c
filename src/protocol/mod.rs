//! JSON-RPC and MCP messages over raw JSON.

pub mod json;
pub mod message;
