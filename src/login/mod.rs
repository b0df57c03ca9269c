//! What the bridge and `mcp-multi-auth` both know of an OAuth login. It has no network code.

pub mod challenge;
pub mod command;
pub mod offer;
pub mod store;
