//! Writes to a child's stdin, in order, without ever making the loop wait.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::ChildStdin;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::threads::{self, lock};
use crate::os;

pub struct Feed {
    most_bytes: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    pipe: Option<Arc<ChildStdin>>,
    backlog: VecDeque<Pending>,
    /// Of the backlog, and of the message that the writer thread holds.
    bytes: usize,
    has_writer: bool,
    /// Nothing more is taken, and the pipe closes once the backlog is written.
    closing: bool,
    /// The child takes no input any more.
    broken: bool,
}

struct Pending {
    ticket: Option<u64>,
    line: Vec<u8>,
    written: usize,
}

#[derive(PartialEq)]
pub enum Refusal {
    Full,
    Broken,
}

impl Feed {
    pub fn new(most_bytes: usize) -> Arc<Feed> {
        Arc::new(Feed { most_bytes, state: Mutex::default(), changed: Condvar::new() })
    }

    /// Hands over the pipe of the child that has just started.
    pub fn connect(self: &Arc<Self>, pipe: ChildStdin) {
        let mut state = lock(&self.state);
        state.pipe = Some(Arc::new(pipe));
        self.flush(&mut state);
    }

    pub fn push(self: &Arc<Self>, ticket: Option<u64>, text: String) -> Result<(), Refusal> {
        let mut line = text.into_bytes();
        line.reserve_exact(1);
        line.push(b'\n');
        let mut state = lock(&self.state);
        if state.bytes > 0 && state.bytes + line.len() > self.most_bytes {
            return Err(Refusal::Full);
        }
        if !state.broken {
            state.bytes += line.len();
            state.backlog.push_back(Pending { ticket, line, written: 0 });
            self.flush(&mut state);
        }
        if state.broken { Err(Refusal::Broken) } else { Ok(()) }
    }

    /// Drops the message if none of it is written, and says whether it did.
    pub fn withdraw(&self, ticket: u64) -> bool {
        let mut state = lock(&self.state);
        let place = state.backlog.iter().position(|next| next.ticket == Some(ticket) && next.written == 0);
        let Some(pending) = place.and_then(|place| state.backlog.remove(place)) else { return false };
        state.bytes -= pending.line.len();
        true
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        (state.closing, state.pipe) = (true, None);
        self.changed.notify_one();
    }

    /// Closes, and gives up on the backlog.
    pub fn abandon(&self) {
        lock(&self.state).broken = true;
        self.close();
    }

    /// Writes what the pipe takes at once, which spares a thread hop, and leaves the rest to the writer.
    fn flush(self: &Arc<Self>, state: &mut State) {
        let Some(pipe) = &state.pipe else { return };
        if state.has_writer {
            return self.changed.notify_one();
        }
        while let Some(next) = state.backlog.front_mut() {
            match os::write_without_waiting(pipe, &next.line[next.written..]) {
                Ok(count) => next.written += count,
                Err(error) => state.broken = !is_passing(&error),
            }
            if next.written < next.line.len() {
                let (feed, pipe) = (self.clone(), pipe.clone());
                state.has_writer = threads::start("child stdin", move || feed.write_backlog(&pipe));
                return;
            }
            state.bytes -= next.line.len();
            state.backlog.pop_front();
        }
    }

    fn write_backlog(&self, pipe: &ChildStdin) {
        // Where the loop can write by itself, the thread ends with the backlog to let it.
        let stays = |state: &mut State| cfg!(windows) && state.backlog.is_empty() && !state.closing;
        let mut state = lock(&self.state);
        loop {
            state = self.changed.wait_while(state, stays).unwrap_or_else(PoisonError::into_inner);
            let Some(next) = state.backlog.pop_front().filter(|_| !state.broken) else { break };
            drop(state);
            let written = self.write_all(pipe, &next.line[next.written..]);
            state = lock(&self.state);
            state.bytes -= next.line.len();
            state.broken |= !written;
        }
        if state.broken {
            (state.backlog, state.bytes) = (VecDeque::new(), 0);
        }
        state.has_writer = false;
    }

    fn write_all(&self, mut pipe: &ChildStdin, mut rest: &[u8]) -> bool {
        while !rest.is_empty() {
            match pipe.write(rest) {
                Ok(count) => rest = &rest[count..],
                // A process that left the group may hold the pipe for ever, so the wait has an end.
                Err(error) if is_passing(&error) && !lock(&self.state).broken => {
                    os::wait_until_writable(pipe, Duration::from_secs(5));
                }
                Err(_) => return false,
            }
        }
        true
    }
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
}
