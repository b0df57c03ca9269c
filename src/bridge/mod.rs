//! The core: takes one event at a time, and gives actions. It reads no clock, and touches no pipe, socket
//! or file. This folder only wires the parts together.

mod announcing;
mod client_messages;
mod events;
mod notices;
mod plans;
mod setup;
#[cfg(test)]
mod simulation;
mod state;

pub use setup::Options;
pub use state::Bridge;
