//! How a backend has fared, for the status tool and for backoff.

use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Health {
    pub last_error: Option<String>,
    /// Whether nothing has worked since `last_error`.
    pub is_down: bool,
    pub starts: u32,
    pub calls: u64,
    pub errors: u64,
    pub time_in_calls: Duration,
    /// Deaths since the last answered call.
    deaths: u32,
    last_death: Option<Instant>,
}

impl Health {
    pub fn fail(&mut self, cause: &str, is_down: bool) {
        self.last_error = Some(cause.into());
        self.is_down |= is_down;
    }

    pub fn die(&mut self, now: Instant) {
        const FORGIVEN_AFTER: Duration = Duration::from_secs(120);
        let recent = self.last_death.is_some_and(|death| now - death < FORGIVEN_AFTER);
        self.deaths = if recent { self.deaths + 1 } else { 1 };
        self.last_death = Some(now);
    }

    pub fn answer(&mut self) {
        self.deaths = 0;
        self.is_down = false;
    }

    /// When the child may be started again: at once after one death, then after 0.2 s, doubling to 26 s.
    pub fn restart_at(&self) -> Option<Instant> {
        let doublings = self.deaths.checked_sub(2)?.min(7);
        Some(self.last_death? + Duration::from_millis(200 << doublings))
    }
}
