//! Reading and writing pipes without ever waiting.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};

use crate::ids::RequestId;
use crate::os::{Poller, Reader, Writer};

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

/// What the pipe has now, if anything. At its end, or at an error, it is closed and gives no bytes.
pub fn read<'a>(poller: &Poller, pipe: &mut Option<Reader>, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    match poller.read(pipe.as_mut()?, buffer) {
        Ok(count @ 1..) => Some(&buffer[..count]),
        Err(error) if is_transient(&error) => None,
        _ => {
            *pipe = None;
            Some(&[])
        }
    }
}

/// The lines that a pipe has not taken yet.
#[derive(Default)]
pub struct Outbox {
    lines: VecDeque<(Option<RequestId>, String)>,
    /// Of the first line.
    written: usize,
    bytes: usize,
}

impl Outbox {
    pub fn push(&mut self, request: Option<RequestId>, mut line: String) {
        line.reserve_exact(1);
        line.push('\n');
        self.bytes += line.len();
        self.lines.push_back((request, line));
    }

    pub fn bytes(&self) -> usize {
        self.bytes - self.written
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Drops the request if none of it is written, and says whether it did.
    pub fn withdraw(&mut self, request: RequestId) -> bool {
        let place = self.lines.iter().position(|(id, _)| *id == Some(request));
        let unwritten = place.filter(|&place| place > 0 || self.written == 0);
        let Some((_, line)) = unwritten.and_then(|place| self.lines.remove(place)) else { return false };
        self.bytes -= line.len();
        true
    }

    /// Writes what the pipe takes now. An error means that it will take no more.
    pub fn flush(&mut self, pipe: &mut Writer) -> io::Result<()> {
        while let Some((_, line)) = self.lines.front() {
            match pipe.write(&line.as_bytes()[self.written..]) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => self.written += count,
                Err(error) if is_transient(&error) => break,
                Err(error) => return Err(error),
            }
            if self.written == line.len() {
                self.bytes -= line.len();
                self.written = 0;
                self.lines.pop_front();
            }
        }
        Ok(())
    }
}
