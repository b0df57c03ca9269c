//! How a backend has fared: whether it is down, when it may start again, when it hangs and when it may sleep.

use std::time::{Duration, Instant};

use crate::config::Process;

/// How long a child that was started only to be listed stays up.
const UNUSED_CHILD_STAY: Duration = Duration::from_secs(60);
/// A child that is silent through this many timeouts, one after the other, is replaced.
pub const MAX_SILENT_TIMEOUTS: u32 = 3;

#[derive(Default, Clone, Copy)]
pub struct Statistics {
    pub starts: u32,
    pub calls: u64,
    pub errors: u64,
    pub time_in_calls: Duration,
}

pub struct Supervisor {
    statistics: Statistics,
    last_error: Option<String>,
    /// Whether nothing has worked since `last_error`.
    is_down: bool,
    /// Deaths since the last answered call.
    deaths: u32,
    last_death: Option<Instant>,
    silent_timeouts: u32,
    /// When the last of those was counted.
    last_timeout: Instant,
    last_used: Instant,
    /// Whether this child has served a call, and so may hold state.
    has_served: bool,
    /// Whether the disk cache can stand in for this child while it sleeps.
    is_cached: bool,
}

impl Supervisor {
    pub fn new(now: Instant) -> Supervisor {
        Supervisor {
            statistics: Statistics::default(),
            last_error: None,
            is_down: false,
            deaths: 0,
            last_death: None,
            silent_timeouts: 0,
            last_timeout: now,
            last_used: now,
            has_served: false,
            is_cached: false,
        }
    }

    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    pub fn last_error(&self) -> Option<&str> {
        self.last_error.as_deref()
    }

    pub fn is_down(&self) -> bool {
        self.is_down
    }

    /// Returns whether this is news, and so worth a log line.
    pub fn on_failure(&mut self, cause: &str, is_down: bool) -> bool {
        let is_news = is_down && !self.is_down || self.last_error() != Some(cause);
        self.last_error = Some(cause.into());
        self.is_down |= is_down;
        is_news
    }

    pub fn on_ready(&mut self) {
        self.statistics.starts += 1;
    }

    pub fn on_tools_listed(&mut self) {
        self.is_down = false;
    }

    pub fn on_call_sent(&mut self) {
        self.has_served = true;
    }

    pub fn on_call_answered(&mut self) {
        (self.deaths, self.is_down) = (0, false);
    }

    pub fn count_tool_call(&mut self, took: Duration, is_error: bool) {
        self.statistics.calls += 1;
        self.statistics.errors += u64::from(is_error);
        self.statistics.time_in_calls += took;
    }

    pub fn on_link_closed(&mut self) {
        (self.has_served, self.silent_timeouts) = (false, 0);
    }

    pub fn on_death(&mut self, now: Instant) {
        const FORGIVEN_AFTER: Duration = Duration::from_secs(120);
        let is_recent = self.last_death.is_some_and(|death| now - death < FORGIVEN_AFTER);
        self.deaths = if is_recent { self.deaths + 1 } else { 1 };
        self.last_death = Some(now);
    }

    /// When the child may be started again: at once after one death, then after 0.2 s, doubling to 26 s.
    pub fn restart_at(&self) -> Option<Instant> {
        let doublings = self.deaths.checked_sub(2)?.min(7);
        Some(self.last_death? + Duration::from_millis(200 << doublings))
    }

    pub fn on_message(&mut self) {
        self.silent_timeouts = 0;
    }

    /// Returns whether the child is taken to hang. Requests that waited side by side count as one.
    pub fn on_timeout(&mut self, made: Instant, now: Instant) -> bool {
        if self.silent_timeouts == 0 || made >= self.last_timeout {
            self.silent_timeouts += 1;
            self.last_timeout = now;
        }
        self.silent_timeouts >= MAX_SILENT_TIMEOUTS
    }

    pub fn on_use(&mut self, now: Instant) {
        self.last_used = now;
    }

    pub fn on_cached(&mut self) {
        self.is_cached = true;
    }

    /// When a child that nothing waits for is stopped, if ever.
    pub fn sleep_at(&self, process: &Process) -> Option<Instant> {
        let is_unused = self.is_cached && !self.has_served && !process.eager;
        Some(self.last_used + process.idle_timeout.or(is_unused.then_some(UNUSED_CHILD_STAY))?)
    }
}
