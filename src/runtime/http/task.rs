//! One piece of a link's work, and what all of a link's tasks share.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::cancel::CancelToken;
use super::cookies::CookieJar;
use super::headers::UserHeaders;
use super::mail::{Mail, Post};
use super::origin::Origin;
use super::pool::{Job, Pool};
use super::queue::Owner;
use crate::link::Report;
use crate::threads::lock;
use crate::url::Url;

pub struct LinkState {
    pub name: String,
    /// The origin and the URL, or what is wrong with the URL.
    pub target: Result<(Arc<Origin>, Url), String>,
    pub headers: UserHeaders,
    pub cookies: CookieJar,
    pub pool: Pool,
    pub owner: Owner,
    pub post: Post,
    pub closed: AtomicBool,
    /// How many reply streams in a row have stayed open after their reply.
    pub unclosed_streams: AtomicU8,
    pub unfinished: Mutex<Vec<Arc<CancelToken>>>,
    pub destination: Mutex<Destination>,
}

/// Where messages are posted.
pub enum Destination {
    OwnUrl,
    /// HTTP+SSE, before its `endpoint` event.
    Awaited(Vec<Job>),
    Endpoint(Url),
}

pub struct Task {
    pub link: Arc<LinkState>,
    pub token: Arc<CancelToken>,
    pub queued: Instant,
}

impl LinkState {
    pub fn submit(&self, job: Job) {
        self.pool.submit(self.owner.clone(), job);
    }

    pub fn forget(&self, token: &Arc<CancelToken>) {
        lock(&self.unfinished).retain(|other| !Arc::ptr_eq(other, token));
    }

    /// Says whether the task never started.
    pub fn cancel(&self, token: &Arc<CancelToken>) -> bool {
        let was_waiting = token.cancel();
        self.forget(token);
        if was_waiting {
            self.drop_cancelled();
        }
        was_waiting
    }

    /// Cancels every task. Says whether the link was still open.
    pub fn close(&self) -> bool {
        let was_open = !self.closed.swap(true, SeqCst);
        let unfinished = mem::take(&mut *lock(&self.unfinished));
        let mut any_was_waiting = false;
        for token in unfinished {
            any_was_waiting |= token.cancel();
        }
        if any_was_waiting {
            self.drop_cancelled();
        }
        was_open
    }

    fn drop_cancelled(&self) {
        if let Destination::Awaited(waiting) = &mut *lock(&self.destination) {
            waiting.retain(|job| !job.token.is_cancelled());
        }
        self.pool.drop_cancelled();
    }
}

impl Task {
    pub fn report(&self, report: Report) {
        if !self.token.is_cancelled() && !self.link.closed.load(SeqCst) {
            (self.link.post)(Mail::Report(report));
        }
    }
}
