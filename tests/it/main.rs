//! The real binary, over real pipes and loopback sockets.

mod audit;
mod auth;
mod cache;
mod clients;
mod core_tools;
mod failure;
mod import;
mod kept;
mod manual;
mod policy;
mod protocol;
mod read_only;
mod search;
mod serving;
mod shell;
mod signatures;
mod strain;
mod tenants;
#[cfg(windows)]
mod windows;

mod prelude;
mod world;

#[path = "../mock"]
mod mock {
    pub mod server;
    pub mod web;
}
#[path = "../../src/random.rs"]
mod random;
#[path = "../support/mod.rs"]
mod support;
