//! The transports on their own. The tests under `tests/` reach them through the whole program.

mod framing;
mod http;
#[cfg(unix)]
mod process;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::{Lane, Outgoing, Post, Reach, Report};
use crate::protocol::message;

const PATIENCE: Duration = Duration::from_secs(60);

/// What a link has posted, each report as a line of text.
struct Reports(Receiver<Report>);

fn reports() -> (Post, Reports) {
    let (sender, receiver) = mpsc::channel();
    (Arc::new(move |report| drop(sender.send(report))), Reports(receiver))
}

impl Reports {
    fn next(&self) -> String {
        let reach = |reach| match reach {
            Reach::Status { status, .. } => status.to_string(),
            other => format!("{other:?}"),
        };
        match self.0.recv_timeout(PATIENCE).expect("a report") {
            Report::Message { message, .. } => format!("message {} {}", message.id(), message.raw_body()),
            Report::Started(ticket) => format!("started {ticket}"),
            Report::Session { ticket, id } => format!("session {ticket} {id}"),
            Report::Delivered(ticket) => format!("delivered {ticket}"),
            Report::Failed { ticket, failure } => {
                format!("failed {ticket} {}: {}", reach(failure.reach), failure.text)
            }
            Report::Closed(failure) => format!("closed {}: {}", reach(failure.reach), failure.text),
        }
    }

    /// Asserts how the next report starts, and something that it says.
    #[track_caller]
    fn expect(&self, start: &str, words: &str) -> String {
        let report = self.next();
        assert!(report.starts_with(start) && report.contains(words), "{report}");
        report
    }
}

fn call(ticket: u64) -> Outgoing {
    let text = message::request(ticket, "tools/call", &["{}"]);
    Outgoing { text, ticket: Some(ticket), lane: Lane::Call, headers: Vec::new(), resumable: false }
}

fn reply(ticket: u64) -> String {
    message::Reply::empty().to_message(&ticket.to_string())
}
