//! The thread that writes a recording, so that neither the disk nor another bridge can hold up a call.

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::recording::Recording;
use super::{Inventory, RecordedCall};
use crate::log::{self, Level};
use crate::threads;

const MIN_PAUSE: Duration = Duration::from_millis(200);
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(5);
/// This much is written without waiting for the pause to end.
const BATCH_BYTES: usize = 32 << 20;
const MAX_UNWRITTEN_BYTES: usize = 256 << 20;

pub struct Recorder {
    mailbox: Arc<Mailbox>,
    writer: JoinHandle<Result<(), String>>,
}

#[derive(Default)]
struct Mailbox {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    calls: Vec<RecordedCall>,
    inventory: Option<Inventory>,
    queued_bytes: usize,
    /// Of the calls that the writer has taken, and not written yet.
    taken_bytes: usize,
    stopped: Option<String>,
    is_finished: bool,
}

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        threads::lock(&self.queue)
    }

    /// Waits for work, and then for the pause in which more may gather.
    fn await_batch(&self, pause: Duration) -> MutexGuard<'_, Queue> {
        let is_idle = |queue: &mut Queue| {
            let has_work = queue.queued_bytes + queue.taken_bytes > 0 || queue.inventory.is_some();
            !has_work && !queue.is_finished
        };
        let queue = self.changed.wait_while(self.lock(), is_idle).unwrap_or_else(PoisonError::into_inner);
        let can_wait = |queue: &mut Queue| queue.queued_bytes < BATCH_BYTES && !queue.is_finished;
        self.changed.wait_timeout_while(queue, pause, can_wait).unwrap_or_else(PoisonError::into_inner).0
    }
}

impl Recorder {
    /// Starts on a folder that `prepare` has accepted.
    pub fn start(path: &Path) -> Result<Recorder, String> {
        let (recording, mailbox) = (Recording::new(path)?, Arc::<Mailbox>::default());
        let shared = Arc::clone(&mailbox);
        let writer = thread::Builder::new().name("recorder".into()).spawn(move || write(recording, &shared));
        Ok(Recorder { mailbox, writer: writer.map_err(|error| format!("cannot start recording: {error}"))? })
    }

    /// Needed before a call of a tool that the last inventory lacked, and once before `finish`.
    pub fn update(&self, inventory: Inventory) {
        self.mailbox.lock().inventory = Some(inventory);
        self.mailbox.changed.notify_one();
    }

    pub fn record(&self, call: RecordedCall) {
        let mut queue = self.mailbox.lock();
        if queue.stopped.is_none() && queue.queued_bytes + queue.taken_bytes > MAX_UNWRITTEN_BYTES {
            let mebibytes = MAX_UNWRITTEN_BYTES >> 20;
            queue.stopped =
                Some(format!("recording stopped: {mebibytes} MiB of calls could not be written in time"));
        }
        if queue.stopped.is_none() {
            queue.queued_bytes += call.entry.len();
            queue.calls.push(call);
            self.mailbox.changed.notify_one();
        }
    }

    /// Writes what is left, and returns why the recording is not whole if it is not.
    pub fn finish(self) -> Result<(), String> {
        self.mailbox.lock().is_finished = true;
        self.mailbox.changed.notify_one();
        self.writer.join().unwrap_or_else(|_| Err("recording failed unexpectedly".into()))
    }
}

fn write(mut recording: Recording, mailbox: &Mailbox) -> Result<(), String> {
    let (mut pause, mut logged) = (MIN_PAUSE, None);
    loop {
        let mut queue = mailbox.await_batch(pause);
        queue.taken_bytes += std::mem::take(&mut queue.queued_bytes);
        let (calls, inventory) = (std::mem::take(&mut queue.calls), queue.inventory.take());
        let is_last = queue.is_finished;
        drop(queue);

        if let Some(inventory) = inventory {
            recording.set_inventory(inventory);
        }
        // Calls that were queued behind one that did not fit would replay out of order.
        if recording.stopped.is_none() {
            for call in calls {
                recording.add(call);
            }
        }
        let started = Instant::now();
        let written = recording.write();
        pause = match written {
            // A file is written whole, so the pause grows with it: writing takes a tenth of the time.
            Ok(()) => MIN_PAUSE.max(started.elapsed() * 9),
            Err(_) => MAX_RETRY_PAUSE.min(pause * 2),
        };

        let taken_bytes = recording.pending_bytes();
        let mut queue = mailbox.lock();
        queue.taken_bytes = taken_bytes;
        queue.stopped = queue.stopped.take().or_else(|| recording.stopped.clone());
        let failure = written.err().or_else(|| queue.stopped.clone());
        drop(queue);
        if is_last {
            return failure.map_or(Ok(()), Err);
        }
        if let Some(cause) = &failure
            && failure != logged
        {
            log::write(Level::Error, None, cause);
        }
        logged = failure;
    }
}
