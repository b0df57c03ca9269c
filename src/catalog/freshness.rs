//! When one list of one source is fetched again.

use std::time::{Duration, Instant};

/// Unknown names force one refresh in this time, after a first few.
const FORCED_GAP: Duration = Duration::from_secs(2);
const FORCED_BURST: u32 = 3;

#[derive(Default)]
pub struct Freshness {
    /// Whether a fetch is under way, and then whether it was scheduled.
    fetching: Option<bool>,
    started: Option<Instant>,
    expires: Option<Instant>,
    /// When the forced refreshes so far are paid off.
    forced: Option<Instant>,
    /// When a fetch is to start without anyone asking.
    pub due: Option<Instant>,
    /// How long the first fetch took.
    pub took: Option<Duration>,
    /// Whether the last fetch that ended has failed.
    pub has_failed: bool,
    /// Counts failed fetches in a row, and scheduled ones that found no change.
    backoff_step: u32,
}

impl Freshness {
    pub fn is_fetching(&self) -> bool {
        self.fetching.is_some()
    }

    /// Whether a fetch has run for so long that nobody new should wait for it.
    pub fn is_overdue(&self, now: Instant) -> bool {
        self.is_fetching() && self.started.is_some_and(|started| now - started > Duration::from_secs(1))
    }

    pub fn is_stale(&self, now: Instant) -> bool {
        self.expires.is_none_or(|expires| expires <= now)
    }

    pub fn keep_until(&mut self, expires: Instant) {
        self.expires = Some(expires);
    }

    /// Returns false if a fetch is under way already.
    pub fn begin(&mut self, now: Instant) -> bool {
        let begins = self.fetching.is_none();
        if begins {
            self.fetching = Some(self.due.take().is_some());
            self.started = Some(now);
        }
        begins
    }

    pub fn succeed(&mut self, now: Instant, ttl: Duration, changed: bool) {
        let was_scheduled = self.fetching.take() == Some(true);
        self.backoff_step = if was_scheduled && !changed { self.backoff_step + 1 } else { 0 };
        self.took = self.took.or(self.started.map(|started| now - started));
        (self.expires, self.has_failed) = (Some(now + ttl), false);
    }

    pub fn fail(&mut self, now: Instant, retry_unasked: bool) {
        (self.fetching, self.has_failed) = (None, true);
        self.took = self.took.or(self.started.map(|started| now - started));
        self.backoff_step += 1;
        self.expires = Some(now + self.gap());
        self.due = self.expires.filter(|_| retry_unasked);
    }

    /// The backend says that the list changed. Many such notices share one fetch, and a backend that
    /// sends one after every fetch is asked less and less often.
    pub fn announce(&mut self, now: Instant) {
        const PROMPTED_WITHIN: Duration = Duration::from_secs(1);
        let started = self.started.unwrap_or(now);
        if !self.is_fetching() && now - started > PROMPTED_WITHIN {
            self.backoff_step = 0;
        }
        let due = now.max(started + self.gap());
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    /// Whether an unknown name may force a fetch now.
    pub fn may_force(&mut self, now: Instant) -> bool {
        let paid_off = self.forced.unwrap_or(now).max(now) + FORCED_GAP;
        let may = self.due.is_some() && self.backoff_step == 0 || paid_off <= now + FORCED_GAP * FORCED_BURST;
        if may && !self.is_fetching() {
            self.forced = Some(paid_off);
        }
        may
    }

    /// From 0.1 s, doubling to 51 s.
    fn gap(&self) -> Duration {
        Duration::from_millis(100 << self.backoff_step.min(9))
    }
}
