//! The transports on their own. The tests under `tests/` reach them through the whole program.

mod framing;
mod http;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::child::Output;
use super::http::{Mail, Post};
use crate::ids::RequestId;
use crate::link::{Lane, Outgoing, Reach, Report};
use crate::protocol::message;

const PATIENCE: Duration = Duration::from_secs(60);

/// What a link has posted, each report as a line of text.
struct Reports(Receiver<Report>);

fn reports() -> (Post, Reports) {
    let (sender, receiver) = mpsc::channel();
    let post = move |mail| match mail {
        Mail::Report(Report::Printed(_)) | Mail::SessionEnded => {}
        Mail::Report(report) => drop(sender.send(report)),
        Mail::Run(run) => {
            let output =
                std::process::Command::new(run.program.command).args(run.program.args).output().unwrap();
            let (success, status) = (output.status.success(), output.status.to_string());
            drop(run.done.send(Ok(Output { success, status, stdout: output.stdout, stderr: output.stderr })));
        }
    };
    (Arc::new(post), Reports(receiver))
}

impl Reports {
    fn next(&self) -> String {
        let reach = |reach| match reach {
            Reach::Status { status, .. } => status.to_string(),
            other => format!("{other:?}"),
        };
        match self.0.recv_timeout(PATIENCE).expect("a report") {
            Report::Message { message, .. } => format!("message {} {}", message.id(), message.raw_body()),
            Report::Started(RequestId(id)) => format!("started {id}"),
            Report::Session { request, id } => format!("session {} {id}", request.0),
            Report::Delivered(RequestId(id)) => format!("delivered {id}"),
            Report::Failed { request: RequestId(id), failure } => {
                format!("failed {id} {}: {}", reach(failure.reach), failure.text)
            }
            Report::Accepted(RequestId(id)) => format!("accepted {id}"),
            Report::Listening => "listening".into(),
            Report::ListenRefused | Report::Salvaged(_) | Report::Printed(_) => unreachable!(),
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

fn call(id: u64) -> Outgoing {
    let text = message::request(id, "tools/call", &["{}"]);
    Outgoing {
        text,
        request: Some(RequestId(id)),
        org: None,
        lane: Lane::Call,
        headers: Vec::new(),
        resumable: false,
    }
}

fn reply(id: u64) -> String {
    message::Reply::empty().to_message(&id.to_string())
}
