//! The steps by which a group of processes is stopped: wait, terminate, kill.

use std::time::{Duration, Instant};

/// How long a child has to end by itself once its stdin is closed.
pub const CLOSE_GRACE: Duration = Duration::from_secs(1);
const TERMINATE_GRACE: Duration = Duration::from_millis(1500);
const KILL_GRACE: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Wait,
    Terminate,
    Kill,
    GiveUp,
}

pub struct Stopping {
    step: Step,
    until: Instant,
}

impl Stopping {
    /// How often to look: no event says that the last process of a group has ended.
    pub const INTERVAL: Duration = Duration::from_millis(10);

    pub fn new(now: Instant, grace: Duration) -> Stopping {
        Stopping { step: Step::Wait, until: now + grace }
    }

    /// What to do now to a group that is still alive.
    pub(super) fn next_step(&mut self, now: Instant) -> Step {
        if now < self.until {
            return Step::Wait;
        }
        (self.step, self.until) = match self.step {
            Step::Wait => (Step::Terminate, now + TERMINATE_GRACE),
            Step::Terminate => (Step::Kill, now + KILL_GRACE),
            Step::Kill | Step::GiveUp => (Step::GiveUp, now),
        };
        self.step
    }
}
