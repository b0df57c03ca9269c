//! The backends that the bridge plays itself.

mod commands;
mod fixture;

pub use commands::Commands;
pub use fixture::Fixture;

use super::transport::{Failure, Outgoing, Reach, Report};
use crate::protocol::message::{Kind, METHOD_NOT_FOUND, Message, Reply};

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
