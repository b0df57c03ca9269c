//! The only clock, pipes, sockets and threads: waits for input, hands it to the core as events, and carries
//! out the core's actions.

pub mod audit_log;
mod cache;
mod child;
mod children;
mod commands;
mod disk;
mod event_loop;
mod fixtures;
mod http;
mod incoming;
mod lines;
mod links;
mod local;
mod lookup;
mod pipe;
mod process;
mod stdio;
#[cfg(test)]
mod tests;
mod worker;

pub use event_loop::Runtime;
pub use http::fetch;
