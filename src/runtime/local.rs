//! What the backends that the bridge plays itself, fixtures and commands, have in common.

use crate::ids::RequestId;
use crate::link::{Failure, Outgoing, Reach, Report};
use crate::protocol::message::{Kind, METHOD_NOT_FOUND, Message, Reply};

/// The request in an outgoing message. Notifications mean nothing to a local backend.
pub fn request(outgoing: Outgoing) -> Option<(RequestId, Message)> {
    let message = Message::parse(outgoing.text).ok().filter(|message| message.kind() == Kind::Request)?;
    Some((outgoing.request?, message))
}

/// The reply to anything but listing and calling tools.
pub fn other_reply(request: &Message) -> Reply<'static> {
    match request.method() {
        "initialize" => Reply::Result(r#"{"capabilities":{"tools":{}}}"#.into()),
        method => Reply::error(METHOD_NOT_FOUND, &format!("{method} is not supported here")),
    }
}

pub fn report(request: RequestId, reply: Result<Reply, String>) -> Report {
    match reply.and_then(|reply| reply.as_received(request.0)) {
        Ok(message) => Report::Message { message, during: Some(request) },
        Err(text) => Report::Failed { request, failure: Failure::new(Reach::NotSent, &text) },
    }
}
