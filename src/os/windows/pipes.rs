//! Windows cannot poll anonymous pipes, so each gets a thread, behind the same functions as on Unix.

use std::io::{self, Cursor, ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError, TrySendError};
use std::time::Duration;

use super::wakeup::{self, wake};
use crate::os::wakeup::Wakeup;
use crate::threads;

const CHUNK_BYTES: usize = 64 * 1024;

pub struct Reader {
    chunks: Receiver<Vec<u8>>,
    /// What the thread has handed over and the loop has not yet read.
    chunk: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Reader {
    pub fn new(mut pipe: impl Read + Send + 'static) -> io::Result<Reader> {
        let (sender, chunks) = mpsc::sync_channel(1);
        let read = move || {
            let mut buffer = vec![0; CHUNK_BYTES];
            while let Ok(count @ 1..) = pipe.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {
                wake();
            }
            drop(sender);
            wake();
        };
        threads::start("pipe reader", read).map_err(io::Error::other)?;
        Ok(Reader { chunks, chunk: Cursor::default(), has_ended: false })
    }

    /// The size of a pipe is fixed by whoever creates it, so this is `new`.
    pub fn for_messages(pipe: impl Read + Send + 'static) -> io::Result<Reader> {
        Reader::new(pipe)
    }

    pub fn stdin() -> io::Result<Reader> {
        Reader::new(io::stdin())
    }

    fn has_bytes(&self) -> bool {
        self.chunk.position() < self.chunk.get_ref().len() as u64
    }

    fn is_ready(&mut self) -> bool {
        if !self.has_bytes() {
            match self.chunks.try_recv() {
                Ok(chunk) => self.chunk = Cursor::new(chunk),
                Err(error) => self.has_ended = error == TryRecvError::Disconnected,
            }
        }
        self.has_bytes() || self.has_ended
    }
}

pub struct Writer {
    chunks: SyncSender<Vec<u8>>,
    progress: Arc<Progress>,
}

#[derive(Default)]
struct Progress {
    unwritten_chunks: AtomicUsize,
    has_failed: AtomicBool,
}

impl Writer {
    pub fn new(mut pipe: impl Write + Send + 'static) -> io::Result<Writer> {
        let (chunks, queue) = mpsc::sync_channel::<Vec<u8>>(4);
        let progress = Arc::new(Progress::default());
        let shared = progress.clone();
        let write = move || {
            for chunk in queue {
                shared
                    .has_failed
                    .fetch_or(pipe.write_all(&chunk).and_then(|()| pipe.flush()).is_err(), SeqCst);
                shared.unwritten_chunks.fetch_sub(1, SeqCst);
                wake();
            }
        };
        threads::start("pipe writer", write).map_err(io::Error::other)?;
        Ok(Writer { chunks, progress })
    }

    pub fn stdout() -> io::Result<Writer> {
        Writer::new(io::stdout())
    }

    /// Takes what fits, or fails with `WouldBlock`.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.progress.has_failed.load(SeqCst) {
            return Err(ErrorKind::BrokenPipe.into());
        }
        let count = bytes.len().min(CHUNK_BYTES);
        self.progress.unwritten_chunks.fetch_add(1, SeqCst);
        let Err(error) = self.chunks.try_send(bytes[..count].to_vec()) else { return Ok(count) };
        self.progress.unwritten_chunks.fetch_sub(1, SeqCst);
        Err(if matches!(error, TrySendError::Full(_)) {
            ErrorKind::WouldBlock
        } else {
            ErrorKind::BrokenPipe
        }
        .into())
    }

    /// Whether all that `write` took has left this process.
    pub fn is_flushed(&self) -> bool {
        self.progress.unwritten_chunks.load(SeqCst) == 0
    }
}

/// Each turn of the loop calls `begin`, watches its pipes, waits, and then reads those that it watched.
pub struct Poller {
    is_any_ready: bool,
}

impl Poller {
    /// One for each process. From here on, Ctrl-C and the closing of the console show in `wait`.
    pub fn new() -> io::Result<Poller> {
        wakeup::catch_console_events();
        Ok(Poller { is_any_ready: false })
    }

    pub fn begin(&mut self) {
        self.is_any_ready = false;
    }

    pub fn watch_reader(&mut self, reader: &mut Reader) {
        self.is_any_ready |= reader.is_ready();
    }

    /// The writer's thread wakes the loop after each write.
    pub fn watch_writer(&mut self, _writer: &mut Writer, _has_data: bool) {}

    pub fn wait(&mut self, timeout: Option<Duration>) -> Wakeup {
        wakeup::wait(if self.is_any_ready { Some(Duration::ZERO) } else { timeout })
    }

    /// Reads once, or fails with `WouldBlock`.
    pub fn read(&self, reader: &mut Reader, buffer: &mut [u8]) -> io::Result<usize> {
        if reader.is_ready() { reader.chunk.read(buffer) } else { Err(ErrorKind::WouldBlock.into()) }
    }

    /// Whether nobody reads the pipe any more. Only a write shows that.
    pub fn is_closed(&self, writer: &mut Writer) -> bool {
        writer.progress.has_failed.load(SeqCst)
    }
}
