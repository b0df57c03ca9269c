//! `mcp-multi-auth`, which logs in to servers that need OAuth and keeps their tokens fresh.

mod address;
mod callback;
mod cli;
mod client;
mod discovery;
mod login;
mod server;
mod token;

pub use cli::run;

use crate::login::command;

/// Why the exit status is not 0.
enum Failure {
    Failed(String),
    /// Bad usage or config.
    Usage(String),
    /// Trying again will not help until a person has logged in.
    LoginNeeded(String),
}

impl From<String> for Failure {
    fn from(cause: String) -> Failure {
        Failure::Failed(cause)
    }
}

impl Failure {
    fn into_parts(self) -> (u8, String) {
        match self {
            Failure::Failed(cause) => (1, cause),
            Failure::Usage(cause) => (2, cause),
            Failure::LoginNeeded(cause) => (command::EXIT_LOGIN_NEEDED, cause),
        }
    }
}

/// A line for the person. It may quote a server, so it loses its control characters.
fn say(line: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stdout(), "{}", crate::text::one_line(line));
}
