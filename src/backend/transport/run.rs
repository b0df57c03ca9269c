//! A program that is run once, for its output.

use std::io::{self, Read};
use std::mem;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::child::{self, Stopper};
use super::threads::{self, lock};
use crate::config::Program;
use crate::log;

/// Long enough for the group to be stopped. Only a process that has left it holds the pipes longer.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

pub struct Output {
    pub success: bool,
    /// How it ended, such as `exit status 1`.
    pub status: String,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Dropping it stops the program, and `done` is then not called.
pub struct Run {
    stopper: Stopper,
    dropped: Arc<AtomicBool>,
}

impl Run {
    /// `limit` bounds stdout and stderr each. `done` is called on another thread.
    pub fn start(
        name: &str,
        program: Program,
        limit: usize,
        done: impl FnOnce(Result<Output, String>) + Send + 'static,
    ) -> Run {
        log::write(log::Level::Debug, Some(name), &format!("running {}", program.command));
        let dropped = Arc::new(AtomicBool::new(false));
        let unwanted = dropped.clone();
        let stopper = child::start(program, None, move |child, stopper| {
            let output = child.and_then(|child| collect(child, limit, &stopper));
            if !unwanted.load(SeqCst) {
                done(output);
            }
        });
        Run { stopper, dropped }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.dropped.store(true, SeqCst);
        self.stopper.stop();
    }
}

fn collect(mut child: Child, limit: usize, stopper: &Stopper) -> Result<Output, String> {
    // Nothing is sent on this channel: it closes when both readers have ended.
    let (open, readers) = mpsc::channel();
    let stdout = child.stdout.take().map(|pipe| gather(pipe, limit, stopper.clone(), open.clone()));
    let stderr = child.stderr.take().map(|pipe| gather(pipe, limit, stopper.clone(), open));
    let (success, status) = child::finish(child, stopper);
    let _ = readers.recv_timeout(LAST_OUTPUT);
    let [stdout, stderr] = [stdout, stderr].map(|bytes| mem::take(&mut *lock(&bytes.unwrap_or_default())));
    if stdout.len().max(stderr.len()) > limit {
        return Err(format!("it wrote more than {limit} bytes and was stopped; have it write less"));
    }
    Ok(Output { success, status, stdout, stderr })
}

/// The bytes are shared as they come, because the pipe may never close.
fn gather(
    mut pipe: impl Read + Send + 'static,
    limit: usize,
    stopper: Stopper,
    open: Sender<()>,
) -> Arc<Mutex<Vec<u8>>> {
    let gathered = Arc::new(Mutex::new(Vec::new()));
    let bytes = gathered.clone();
    threads::start("program output", move || {
        let mut buffer = vec![0; 64 * 1024];
        while lock(&bytes).len() <= limit {
            match pipe.read(&mut buffer) {
                Ok(count @ 1..) => lock(&bytes).extend(&buffer[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
        stopper.stop();
        drop(open);
    });
    gathered
}
