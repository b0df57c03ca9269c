//! A thread for jobs that could hold the loop up. Jobs run in order, and each gives one result.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use crate::{os, threads};

/// Few, so that a worker waits for the loop instead of filling memory with results.
const MAX_UNREAD_RESULTS: usize = 2;

type Job<T> = Box<dyn FnOnce() -> T + Send>;

pub struct Worker<T> {
    name: &'static str,
    /// The thread starts with the first job.
    thread: Option<(Sender<Job<T>>, Receiver<T>)>,
    /// Of jobs that ran on the loop, because no thread could start.
    local_results: VecDeque<T>,
    unfinished: usize,
}

impl<T: Send + 'static> Worker<T> {
    pub fn new(name: &'static str) -> Self {
        Worker { name, thread: None, local_results: VecDeque::new(), unfinished: 0 }
    }

    pub fn submit(&mut self, job: impl FnOnce() -> T + Send + 'static) {
        if self.thread.is_none() {
            let (jobs, queue) = mpsc::channel::<Job<T>>();
            let (sender, results) = mpsc::sync_channel(MAX_UNREAD_RESULTS);
            let work = move || {
                while let Ok(job) = queue.recv()
                    && sender.send(job()).is_ok()
                {
                    os::wake();
                }
            };
            self.thread = threads::start(self.name, work).is_ok().then_some((jobs, results));
        }
        match &self.thread {
            Some((jobs, _)) => self.unfinished += usize::from(jobs.send(Box::new(job)).is_ok()),
            None => {
                self.local_results.push_back(job());
                os::wake();
            }
        }
    }

    pub fn next_result(&mut self) -> Option<T> {
        if let Some(result) = self.local_results.pop_front() {
            return Some(result);
        }
        let result = self.thread.as_ref()?.1.try_recv().ok()?;
        self.unfinished -= 1;
        Some(result)
    }

    /// Waits for the jobs that are left, and drops their results.
    pub fn finish(&mut self, deadline: Instant) {
        while self.unfinished > 0
            && let Some((_, results)) = &self.thread
            && results.recv_timeout(deadline.saturating_duration_since(Instant::now())).is_ok()
        {
            self.unfinished -= 1;
        }
    }
}
