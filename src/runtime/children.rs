//! All child processes, and what each is for.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::child::{Child, Output};
use super::process::Process;
use super::worker::Worker;
use super::{commands, incoming};
use crate::config::Program;
use crate::ids::{LinkId, RequestId};
use crate::link::{Failure, Outgoing, Reach, Report};
use crate::os::{Poller, Stopping, Wakeup};

const MIN_BACKLOG_BYTES: usize = 16 << 20;
/// A longer line is parsed off the loop.
const MAX_INLINE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChildId(u64);

/// Who gets what a child produces.
pub enum Owner {
    Server(LinkId),
    /// A call of one of `commands`.
    Command(LinkId, RequestId),
    /// An HTTP worker that waits for `headersCommand`, until the deadline.
    Thread(Sender<Result<Output, String>>, Instant),
}

struct Entry {
    child: Child,
    owner: Owner,
    /// Its owner has lost interest, so nothing more is reported.
    is_abandoned: bool,
    start: Start,
    /// One of its lines is with the parser, and the next must not overtake it.
    is_parsing: bool,
}

#[derive(PartialEq)]
enum Start {
    /// An earlier child of its backend may still hold a lock or a port.
    Queued,
    Spawning,
    Done,
}

pub struct Children {
    entries: BTreeMap<ChildId, Entry>,
    last_id: u64,
    max_message_bytes: usize,
    spawner: Worker<(ChildId, Result<Process, String>)>,
    parser: Worker<(ChildId, Vec<Report>)>,
}

impl Children {
    pub fn new(max_message_bytes: usize) -> Children {
        let (spawner, parser) = (Worker::new("spawner"), Worker::new("parser"));
        Children { entries: BTreeMap::new(), last_id: 0, max_message_bytes, spawner, parser }
    }

    pub fn start_server(&mut self, link: LinkId, name: &str, program: Program) -> ChildId {
        self.add(Child::server(name, program, self.max_message_bytes), Owner::Server(link))
    }

    pub fn run(&mut self, program: Program, limit: usize, owner: Owner) -> ChildId {
        self.add(Child::one_off(program, limit), owner)
    }

    fn add(&mut self, child: Child, owner: Owner) -> ChildId {
        self.last_id += 1;
        let id = ChildId(self.last_id);
        self.entries
            .insert(id, Entry { child, owner, is_abandoned: false, start: Start::Queued, is_parsing: false });
        self.spawn_if_free(id);
        id
    }

    fn spawn_if_free(&mut self, id: ChildId) {
        let backend_of = |entry: &Entry| match entry.owner {
            Owner::Server(link) => Some(link.backend),
            _ => None,
        };
        let backend = backend_of(&self.entries[&id]);
        if backend.is_some() && self.entries.range(..id).any(|(_, earlier)| backend_of(earlier) == backend) {
            return;
        }
        let Some(entry) = self.entries.get_mut(&id) else { return };
        entry.start = Start::Spawning;
        let program = entry.child.program.clone();
        self.spawner.submit(move || (id, Process::spawn(&program, backend.is_some())));
    }

    /// The error is for a child that has too much unread already.
    pub fn send(&mut self, id: ChildId, outgoing: Outgoing) -> Result<(), Failure> {
        let Some(Entry { child, .. }) = self.entries.get_mut(&id) else { return Ok(()) };
        let was_empty = child.outbox.is_empty();
        if !was_empty
            && child.outbox.bytes() + outgoing.text.len() > self.max_message_bytes.max(MIN_BACKLOG_BYTES)
        {
            let text = "it is not reading its input, and too much is waiting for it; try again later";
            return Err(Failure::new(Reach::NotSent, text));
        }
        child.outbox.push(outgoing.request, outgoing.text);
        if was_empty {
            child.flush(Instant::now());
        }
        Ok(())
    }

    /// Whether the request was still wholly unsent, and is now dropped.
    pub fn withdraw(&mut self, id: ChildId, request: RequestId) -> bool {
        self.entries.get_mut(&id).is_some_and(|entry| entry.child.outbox.withdraw(request))
    }

    /// Stops the children of these owners, and reports nothing more of them.
    pub fn abandon(&mut self, is_unwanted: impl Fn(&Owner) -> bool) {
        self.entries.retain(|_, entry| {
            if is_unwanted(&entry.owner) {
                entry.is_abandoned = true;
                entry.child.stop(Instant::now());
            }
            !(entry.is_abandoned && entry.start == Start::Queued)
        });
    }

    pub fn running_commands(&self) -> usize {
        self.entries
            .values()
            .filter(|entry| matches!(entry.owner, Owner::Command(..)) && !entry.is_abandoned)
            .count()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Returns how soon they need looking at if nothing happens.
    pub fn watch(&mut self, poller: &mut Poller, is_paused: bool, now: Instant) -> Option<Duration> {
        let mut soonest = Duration::MAX;
        for entry in self.entries.values_mut() {
            entry.child.watch(poller, is_paused || entry.is_parsing);
            if entry.child.is_ending() {
                soonest = soonest.min(Stopping::INTERVAL);
            } else if let Owner::Thread(_, deadline) = entry.owner {
                soonest = soonest.min(deadline.saturating_duration_since(now).max(Stopping::INTERVAL));
            }
        }
        (soonest < Duration::MAX).then_some(soonest)
    }

    /// Does what the last wait allows, and adds what there is to report.
    pub fn pump(&mut self, turn: &mut Turn, reports: &mut VecDeque<(LinkId, Report)>) {
        if turn.wakeup.has_mail {
            self.take_results(turn.now, reports);
        }
        let mut is_any_gone = false;
        for (&id, entry) in &mut self.entries {
            entry.child.pump(turn.poller, turn.buffer, turn.wakeup.child_exited, turn.now);
            if matches!(entry.owner, Owner::Thread(_, deadline) if deadline <= turn.now) {
                entry.child.fail("it did not end in time; it must not wait for a person".into(), turn.now);
            }
            while !entry.is_parsing
                && let Some(line) = entry.child.next_message()
            {
                let (name, limit) = (entry.child.server_name().unwrap_or_default(), self.max_message_bytes);
                if line.as_ref().is_ok_and(|line| line.len() > MAX_INLINE_BYTES) {
                    let name = name.to_owned();
                    self.parser.submit(move || (id, incoming::reports(&name, line, limit)));
                    entry.is_parsing = true;
                } else {
                    entry.report(incoming::reports(name, line, limit), reports);
                }
            }
            if !entry.is_parsing
                && let Some(output) = entry.child.take_output(turn.now)
            {
                entry.report_end(output, reports);
            }
            is_any_gone |= entry.is_gone();
        }
        if is_any_gone {
            self.entries.retain(|_, entry| !entry.is_gone());
            let queued = self.entries.iter().filter(|(_, entry)| entry.start == Start::Queued);
            for id in queued.map(|(&id, _)| id).collect::<Vec<_>>() {
                self.spawn_if_free(id);
            }
        }
    }

    fn take_results(&mut self, now: Instant, reports: &mut VecDeque<(LinkId, Report)>) {
        while let Some((id, spawned)) = self.spawner.next_result() {
            if let Some(entry) = self.entries.get_mut(&id) {
                entry.start = Start::Done;
                entry.child.on_spawned(spawned, now);
            }
        }
        while let Some((id, parsed)) = self.parser.next_result() {
            if let Some(entry) = self.entries.get_mut(&id) {
                entry.is_parsing = false;
                entry.report(parsed, reports);
            }
        }
    }
}

/// One turn of the loop, after its wait.
pub struct Turn<'a> {
    pub poller: &'a Poller,
    pub buffer: &'a mut [u8],
    pub wakeup: Wakeup,
    /// The client is behind in reading, so no backend is read either.
    pub is_paused: bool,
    pub now: Instant,
}

impl Entry {
    fn is_gone(&self) -> bool {
        self.start == Start::Done && self.child.is_gone()
    }

    fn report(&self, new: impl IntoIterator<Item = Report>, reports: &mut VecDeque<(LinkId, Report)>) {
        if let (Owner::Server(link) | Owner::Command(link, _), false) = (&self.owner, self.is_abandoned) {
            reports.extend(new.into_iter().map(|report| (*link, report)));
        }
    }

    fn report_end(&self, output: Result<Output, String>, reports: &mut VecDeque<(LinkId, Report)>) {
        let report = match (&self.owner, output) {
            (Owner::Thread(sender, _), output) => return drop(sender.send(output)),
            (Owner::Command(_, request), output) => commands::report(*request, output),
            (Owner::Server(_), Err(cause)) => Report::Closed(Failure::new(Reach::NotSent, &cause)),
            (Owner::Server(_), Ok(Output { status, stderr, .. })) => {
                let text = match &*String::from_utf8_lossy(&stderr) {
                    "" => format!("it ended with {status}, and wrote nothing on stderr"),
                    lines => match self.child.program.withheld_hint(lines) {
                        Some(hint) => format!("it ended with {status}; last on its stderr: {lines}. {hint}"),
                        None => format!("it ended with {status}; last on its stderr: {lines}"),
                    },
                };
                Report::Closed(Failure::new(Reach::Unknown, &text))
            }
        };
        self.report([report], reports);
    }
}
