//! A backend that is a child process, spoken to over its stdin and stdout.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::io::Read;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::child::{self, Stopper};
use super::feed::{Feed, Refusal};
use super::lines::read_lines;
use super::threads::{self, lock};
use super::{Failure, Outgoing, Post, Reach, Report, incoming};
use crate::config::Program;
use crate::{log, text};

const LEAST_BACKLOG_BYTES: usize = 16 * 1024 * 1024;
const MOST_STDERR_LINE_BYTES: usize = 16 * 1024;
const KEPT_STDERR_LINES: usize = 12;
/// How long the pipes of a dead child may be silent before a grandchild is taken to hold them open.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub struct ProcessLink {
    shared: Arc<Shared>,
    stopper: Stopper,
    refusals: OnceCell<Sender<u64>>,
}

struct Shared {
    name: String,
    limit: usize,
    feed: Arc<Feed>,
    /// Taken by `Report::Closed`, so that nothing follows it.
    post: Mutex<Option<Post>>,
    dropped: AtomicBool,
    /// The stdout reader has a line in hand.
    reading: AtomicBool,
    /// Something was reported since this was last cleared.
    reported: AtomicBool,
    last_stderr: Mutex<VecDeque<String>>,
}

impl ProcessLink {
    pub fn spawn(name: &str, program: &Program, max_message_bytes: usize, post: Post) -> ProcessLink {
        let shared = Arc::new(Shared {
            name: name.into(),
            limit: max_message_bytes,
            feed: Feed::new(max_message_bytes.max(LEAST_BACKLOG_BYTES)),
            post: Mutex::new(Some(post)),
            dropped: AtomicBool::new(false),
            reading: AtomicBool::new(false),
            reported: AtomicBool::new(false),
            last_stderr: Mutex::default(),
        });
        let attendant = shared.clone();
        let stopper = child::start(program.clone(), Some(shared.feed.clone()), move |child, stopper| {
            let failure = match child {
                Ok(child) => attendant.attend(child, stopper),
                Err(cause) => Failure::new(Reach::NotSent, &cause),
            };
            attendant.report(Report::Closed(failure));
        });
        ProcessLink { shared, stopper, refusals: OnceCell::new() }
    }

    pub fn send(&self, outgoing: Outgoing) {
        match (self.shared.feed.push(outgoing.ticket, outgoing.text), outgoing.ticket) {
            // The child's end then fails the ticket, with its exit status.
            (Err(Refusal::Broken), _) => self.stopper.stop(),
            (Err(Refusal::Full), Some(ticket)) => self.refuse(ticket),
            _ => {}
        }
    }

    /// Whether the request was still wholly unsent, and is now dropped.
    pub fn cancel(&self, ticket: u64) -> bool {
        self.shared.feed.withdraw(ticket)
    }

    /// Goes through a thread, because the loop must not post to itself.
    fn refuse(&self, ticket: u64) {
        let refusals = self.refusals.get_or_init(|| {
            let (shared, (sender, tickets)) = (self.shared.clone(), mpsc::channel());
            threads::start("child refusals", move || {
                for ticket in tickets {
                    let text = "it is not reading its input, and too much is waiting for it; try again later";
                    shared.report(Report::Failed { ticket, failure: Failure::new(Reach::NotSent, text) });
                }
            });
            sender
        });
        let _ = refusals.send(ticket);
    }
}

impl Drop for ProcessLink {
    fn drop(&mut self) {
        self.shared.dropped.store(true, SeqCst);
        self.stopper.stop();
    }
}

impl Shared {
    fn report(&self, report: Report) {
        let mut slot = lock(&self.post);
        let is_last = matches!(report, Report::Closed(_));
        if let Some(post) = slot.as_ref().filter(|_| !self.dropped.load(SeqCst)) {
            post(report);
        }
        slot.take_if(|_| is_last);
        self.reported.store(true, SeqCst);
    }

    /// Runs for as long as the child does, and says how it ended.
    fn attend(self: &Arc<Self>, mut child: Child, stopper: Stopper) -> Failure {
        // Nothing is sent on this channel: it closes when both readers have ended.
        let (open, readers) = mpsc::channel::<()>();
        if let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) {
            let (shared, stopper, also_open) = (self.clone(), stopper.clone(), open.clone());
            threads::start("child stdout", move || {
                shared.read_stdout(stdout);
                // A child that cannot answer is of no more use.
                shared.feed.abandon();
                stopper.stop();
                drop(also_open);
            });
            let shared = self.clone();
            threads::start("child stderr", move || {
                shared.read_stderr(stderr);
                drop(open);
            });
        }
        let (_, status) = child::finish(child, &stopper);
        self.feed.abandon();
        // Replies that it wrote before it died still count, however far behind the loop is.
        self.reported.store(false, SeqCst);
        while readers.recv_timeout(LAST_WORDS) == Err(RecvTimeoutError::Timeout)
            && (self.reading.load(SeqCst) | self.reported.swap(false, SeqCst))
        {}
        let text = match lock(&self.last_stderr).make_contiguous() {
            [] => format!("it ended with {status}, and wrote nothing on stderr"),
            lines => format!("it ended with {status}; last on its stderr: {}", lines.join(" | ")),
        };
        Failure::new(Reach::Unknown, &text)
    }

    fn read_stdout(&self, stdout: impl Read) {
        read_lines(stdout, self.limit, |line| {
            self.reading.store(true, SeqCst);
            let messages = incoming::parse(line, self.limit).into_iter();
            messages
                .filter_map(|message| incoming::report(&self.name, message))
                .for_each(|report| self.report(report));
            self.reading.store(false, SeqCst);
            true
        });
    }

    fn read_stderr(&self, stderr: impl Read) {
        read_lines(stderr, MOST_STDERR_LINE_BYTES, |line| {
            let line = line.map_or_else(|ends| incoming::excerpt(&ends.head), |line| incoming::whole(&line));
            // The frames of a stack trace would push out the reason above them.
            if !(line.starts_with(' ') && line.trim_start().starts_with("at ")) {
                let mut kept = lock(&self.last_stderr);
                kept.push_back(text::shorten(line.trim(), 300).into_owned());
                if kept.len() > KEPT_STDERR_LINES {
                    kept.pop_front();
                }
            }
            log::write(log::Level::Info, Some(&self.name), &line);
            true
        });
    }
}
