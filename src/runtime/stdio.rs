//! The client's end: lines from stdin, lines to stdout.

use std::io;

use super::lines::Lines;
use super::pipe::{self, Outbox};
use crate::action::Event;
use crate::os::{Poller, Reader, Writer};
use crate::protocol::message::{Frame, INVALID_REQUEST, Malformed};

/// With more than this unwritten, the loop reads nothing, so a client that stops reading causes no growth.
const MAX_BACKLOG_BYTES: usize = 1 << 20;

pub struct Stdio {
    input: Option<Reader>,
    lines: Lines,
    limit: usize,
    has_reported_end: bool,
    output: Writer,
    outbox: Outbox,
    is_gone: bool,
}

impl Stdio {
    pub fn open(limit: usize) -> io::Result<Stdio> {
        Ok(Stdio {
            input: Some(Reader::stdin()?),
            lines: Lines::new(limit),
            limit,
            has_reported_end: false,
            output: Writer::stdout()?,
            outbox: Outbox::default(),
            is_gone: false,
        })
    }

    pub fn is_backlogged(&self) -> bool {
        self.outbox.bytes() > MAX_BACKLOG_BYTES
    }

    /// Whether nobody reads stdout any more.
    pub fn is_gone(&self) -> bool {
        self.is_gone
    }

    /// Whether the input has ended, and all output has been written.
    pub fn is_drained(&self) -> bool {
        self.has_reported_end && self.outbox.is_empty() && self.output.is_flushed()
    }

    /// Whether `next_event` has something without another read.
    pub fn has_event(&self) -> bool {
        !self.is_backlogged() && (!self.lines.is_empty() || self.input.is_none() && !self.has_reported_end)
    }

    pub fn watch(&mut self, poller: &mut Poller) {
        poller.watch_writer(&mut self.output, !self.outbox.is_empty());
        if !self.is_backlogged()
            && self.lines.is_empty()
            && let Some(input) = &mut self.input
        {
            poller.watch_reader(input);
        }
    }

    /// Writes and reads what the last wait allows.
    pub fn pump(&mut self, poller: &Poller, buffer: &mut [u8]) {
        self.is_gone |= poller.is_closed(&mut self.output);
        self.flush();
        if self.is_backlogged() || !self.lines.is_empty() {
            return;
        }
        match pipe::read(poller, &mut self.input, buffer) {
            Some([]) => self.lines.end_line(),
            Some(bytes) => self.lines.push(bytes),
            None => {}
        }
    }

    pub fn next_event(&mut self) -> Option<Event> {
        if !self.has_event() {
            return None;
        }
        Some(match self.lines.pop() {
            Some(Ok(bytes)) => Event::Client(Frame::parse(bytes)),
            Some(Err(ends)) => {
                let reason =
                    format!("it is larger than maxMessageBytes ({}); send less, or raise that", self.limit);
                Event::Client(Frame::One(Err(Malformed { id: ends.id(), code: INVALID_REQUEST, reason })))
            }
            None => {
                self.has_reported_end = true;
                Event::InputEnded
            }
        })
    }

    pub fn write(&mut self, line: String) {
        let was_empty = self.outbox.is_empty();
        self.outbox.push(None, line);
        if was_empty {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.is_gone |= self.outbox.flush(&mut self.output).is_err();
    }
}
