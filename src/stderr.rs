//! Stderr, written by a thread of its own so that nobody waits for a reader.
//!
//! Stderr is often shared with other processes. So it may not be made non-blocking, and room that `poll`
//! reports may be gone by the time of the write.

use std::io::{self, ErrorKind, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use crate::threads::{self, lock};

const MAX_BACKLOG_BYTES: usize = 1 << 20;
/// How long `flush` waits for a reader that takes nothing.
const STALL: Duration = Duration::from_millis(500);

struct Queue {
    text: String,
    /// How many lines did not fit, and how to say so.
    dropped: Option<(usize, Describe)>,
    /// The width of the progress line that the terminal shows.
    progress_columns: usize,
    has_writer: bool,
    is_writing: bool,
    /// Counts finished writes, by which `flush` tells a slow reader from none.
    writes: u64,
}

type Describe = fn(usize) -> String;

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    text: String::new(),
    dropped: None,
    progress_columns: 0,
    has_writer: false,
    is_writing: false,
    writes: 0,
});
static CHANGED: Condvar = Condvar::new();

pub fn write_line(line: &str, describe_dropped: Describe) {
    let mut queue = lock(&QUEUE);
    if queue.text.len() > MAX_BACKLOG_BYTES {
        queue.dropped.get_or_insert((0, describe_dropped)).0 += 1;
    } else {
        push(queue, line, "\n", 0);
    }
}

/// Shows a line of this many columns until the next line or progress. For a terminal only.
pub fn show_progress(line: &str, columns: usize) {
    let queue = lock(&QUEUE);
    if queue.text.len() <= MAX_BACKLOG_BYTES && (columns > 0 || queue.progress_columns > 0) {
        push(queue, line, "\r", columns);
    }
}

fn push(mut queue: MutexGuard<Queue>, line: &str, ending: &str, progress_columns: usize) {
    let shown = mem::replace(&mut queue.progress_columns, progress_columns);
    if shown > 0 {
        queue.text += &(" ".repeat(shown) + "\r");
    }
    queue.text.extend([line, ending]);
    ensure_writer(&mut queue);
    CHANGED.notify_all();
}

/// Where no thread can start, the lines wait for a later try.
fn ensure_writer(queue: &mut Queue) {
    queue.has_writer = queue.has_writer || threads::start("stderr", write_queue).is_ok();
}

/// Waits until all is written, or nothing has been for a while.
pub fn flush() {
    let mut queue = lock(&QUEUE);
    while !queue.text.is_empty() || queue.is_writing {
        ensure_writer(&mut queue);
        let before = queue.writes;
        let waited = CHANGED.wait_timeout_while(queue, STALL, |queue| queue.writes == before);
        queue = waited.unwrap_or_else(PoisonError::into_inner).0;
        if queue.writes == before {
            return;
        }
    }
}

fn write_queue() {
    loop {
        let waited = CHANGED.wait_while(lock(&QUEUE), |queue| queue.text.is_empty());
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        let (mut text, dropped) = (mem::take(&mut queue.text), queue.dropped.take());
        queue.is_writing = true;
        drop(queue);
        if let Some((count, describe)) = dropped {
            text.extend([&describe(count), "\n"]);
        }
        // One write for each line, so that other processes' lines come only between them.
        let mut lines = text.split_inclusive('\n').peekable();
        while let Some(line) = lines.next() {
            write_whole(line.as_bytes());
            let mut queue = lock(&QUEUE);
            queue.writes += 1;
            queue.is_writing = lines.peek().is_some();
            CHANGED.notify_all();
        }
    }
}

fn write_whole(mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match io::stderr().write(bytes) {
            Ok(count @ 1..) => bytes = &bytes[count..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                thread::sleep(Duration::from_millis(10));
            }
            // A closed stderr is no reason to stop serving.
            _ => return,
        }
    }
}
