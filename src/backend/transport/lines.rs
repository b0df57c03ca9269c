//! Cuts a byte stream into lines, in bounded memory.

use std::io::{BufRead, BufReader, Read};

use crate::protocol::message::guess_id;

const BUFFER_BYTES: usize = 128 * 1024;
pub const END_BYTES: usize = 512;

#[derive(PartialEq, Debug)]
pub enum Line {
    Whole(Vec<u8>),
    /// With the raw id that the line seems to carry.
    TooLong {
        id: Option<String>,
    },
}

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

/// Calls `each` for every line that is not blank, until it returns false or the input ends or fails.
/// A line past `limit` is reported once, as soon as its id is known or it ends.
pub fn read_frames(input: impl Read, limit: usize, mut each: impl FnMut(Line) -> bool) {
    read_lines(input, limit, |line| {
        each(line.map_or_else(|ends| Line::TooLong { id: ends.id() }, Line::Whole))
    });
}

/// As `read_frames`, with the ends of a line that is too long.
pub fn read_lines(input: impl Read, limit: usize, mut each: impl FnMut(Result<Vec<u8>, Ends>) -> bool) {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    // Room for a whole head, and for CRLF.
    let most = limit.max(END_BYTES).saturating_add(2);
    loop {
        let mut line = Vec::new();
        let ended = read_part(&mut input, most, &mut line);
        if line.is_empty() {
            return;
        }
        let go_on = if ended {
            line.pop_if(|last| *last == b'\n');
            line.pop_if(|last| *last == b'\r');
            line.trim_ascii().is_empty()
                || each(if line.len() > limit { Err(Ends::of(&line)) } else { Ok(line) })
        } else {
            let ends = Ends::of(&line);
            drop(line);
            skip_rest(&mut input, ends, &mut each)
        };
        if !go_on {
            return;
        }
    }
}

/// Reads at most `most` bytes of a line into an empty `part`, and says whether the line ended.
fn read_part(input: &mut impl BufRead, most: usize, part: &mut Vec<u8>) -> bool {
    // An error is an end of input, and leaves what came before it in `part`.
    let _ = input.take(most as u64).read_until(b'\n', part);
    part.len() < most || part.ends_with(b"\n")
}

fn skip_rest(
    input: &mut impl BufRead,
    mut ends: Ends,
    each: &mut impl FnMut(Result<Vec<u8>, Ends>) -> bool,
) -> bool {
    let head = ends.head_only();
    if head.id().is_some() {
        return each(Err(head)) && input.skip_until(b'\n').is_ok();
    }
    let mut part = Vec::new();
    loop {
        part.clear();
        let ended = read_part(input, BUFFER_BYTES, &mut part);
        ends.extend(&part);
        if ended {
            return each(Err(ends));
        }
    }
}
