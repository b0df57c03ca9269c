//! The backends that the bridge plays itself.

mod commands;

pub use crate::snapshot::fixture::Fixture;
pub use commands::Commands;
use std::time::Duration;

use super::transport::{Failure, Outgoing, Reach, Report};
use crate::protocol::message::{Kind, METHOD_NOT_FOUND, Message, Reply};
use crate::snapshot::fixture::Contents;

/// The request in an outgoing message, with its ticket. Notifications mean nothing to a local backend.
fn request(outgoing: Outgoing) -> Option<(u64, Message)> {
    let message = Message::parse(outgoing.text).ok().filter(|message| message.kind() == Kind::Request)?;
    Some((outgoing.ticket?, message))
}

/// The reply to anything but listing and calling tools.
fn other_reply(request: &Message) -> Reply<'static> {
    match request.method() {
        "initialize" => Reply::Result(r#"{"capabilities":{"tools":{}}}"#.into()),
        method => Reply::error(METHOD_NOT_FOUND, &format!("{method} is not supported here")),
    }
}

fn report(ticket: u64, reply: Result<Reply, String>) -> Report {
    match reply.and_then(|reply| reply.as_received(ticket)) {
        Ok(message) => Report::Message { message, during: Some(ticket) },
        Err(text) => Report::Failed { ticket, failure: Failure { reach: Reach::NotSent, text } },
    }
}

impl Fixture {
    pub fn answer(&mut self, outgoing: Outgoing, org: Option<&str>) -> Option<(Report, Duration)> {
        let (ticket, request) = request(outgoing)?;
        let (reply, delay) = match request.method() {
            // Each listing reads the file, so that an edit shows.
            "tools/list" => {
                (Contents::read(self.file()).map(|contents| self.adopt(contents)), Duration::ZERO)
            }
            "tools/call" => {
                let (reply, delay) = self.call(&request.body(), org);
                (Ok(reply), delay)
            }
            _ => (Ok(other_reply(&request)), Duration::ZERO),
        };
        Some((report(ticket, reply), delay))
    }
}
