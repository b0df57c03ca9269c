//! Cuts a byte stream into lines, in bounded memory.

use std::collections::VecDeque;
use std::mem;

use crate::protocol::message::guess_id;
use crate::text::line_length;

pub const END_BYTES: usize = 512;

/// A line without its break, or the ends of one that is too long.
pub type Line = Result<Vec<u8>, Ends>;

/// The first and last bytes of a message that is not kept.
#[derive(Clone, PartialEq, Debug)]
pub struct Ends {
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
}

impl Ends {
    pub fn of(bytes: &[u8]) -> Ends {
        let mut ends = Ends { head: Vec::new(), tail: Vec::new() };
        ends.extend(bytes);
        ends
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.head.extend(&bytes[..bytes.len().min(END_BYTES - self.head.len())]);
        self.tail.extend(&bytes[bytes.len().saturating_sub(END_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(END_BYTES));
    }

    /// For a message that has not ended, whose last bytes so far say nothing.
    pub fn head_only(&self) -> Ends {
        Ends { head: self.head.clone(), tail: Vec::new() }
    }

    pub fn id(&self) -> Option<String> {
        guess_id(&self.head, &self.tail)
    }
}

/// Blank lines are left out. A line past the limit is given once, as soon as its id is known or it ends.
pub struct Lines {
    limit: usize,
    current: Current,
    complete: VecDeque<Line>,
}

/// The line whose end has not come yet.
enum Current {
    Kept(Vec<u8>),
    TooLong(Ends),
    /// Too long, and given already.
    Skipped,
}

impl Lines {
    pub fn new(limit: usize) -> Lines {
        Lines { limit, current: Current::Kept(Vec::new()), complete: VecDeque::new() }
    }

    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let piece;
            (piece, bytes) = bytes.split_at(bytes.len().min(line_length(bytes) + 1));
            self.extend(piece.strip_suffix(b"\n").unwrap_or(piece));
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn extend(&mut self, bytes: &[u8]) {
        match &mut self.current {
            Current::Kept(line) => {
                line.extend_from_slice(bytes);
                // Room for a whole head, and for the CR of a CRLF.
                if line.len() > self.limit.max(END_BYTES).saturating_add(1) {
                    let ends = Ends::of(line);
                    self.current = if ends.head_only().id().is_some() {
                        self.complete.push_back(Err(ends.head_only()));
                        Current::Skipped
                    } else {
                        Current::TooLong(ends)
                    };
                }
            }
            Current::TooLong(ends) => ends.extend(bytes),
            Current::Skipped => {}
        }
    }

    /// Also for the end of the input, which ends a line that has no break.
    pub fn end_line(&mut self) {
        match mem::replace(&mut self.current, Current::Kept(Vec::new())) {
            Current::Kept(line) if line.trim_ascii().is_empty() => {}
            Current::Kept(mut line) => {
                line.pop_if(|last| *last == b'\r');
                self.complete.push_back(if line.len() > self.limit {
                    Err(Ends::of(&line))
                } else {
                    Ok(line)
                });
            }
            Current::TooLong(ends) => self.complete.push_back(Err(ends)),
            Current::Skipped => {}
        }
    }

    pub fn pop(&mut self) -> Option<Line> {
        self.complete.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.complete.is_empty()
    }
}
