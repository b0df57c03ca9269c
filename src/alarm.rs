//! When the loop must next look at its deadlines.

use std::time::Instant;

/// The earliest deadline set. Deadlines live with their owners, who set them again when it rings,
/// so ending a request early costs nothing here.
#[derive(Default)]
pub struct Alarm(Option<Instant>);

impl Alarm {
    pub fn set(&mut self, deadline: Instant) -> Instant {
        self.set_if_any(Some(deadline));
        deadline
    }

    pub fn set_if_any(&mut self, deadline: Option<Instant>) {
        self.0 = self.0.into_iter().chain(deadline).min();
    }

    pub fn next(&self) -> Option<Instant> {
        self.0
    }

    /// Whether it is time, in which case it is cleared.
    pub fn rings(&mut self, now: Instant) -> bool {
        self.0.take_if(|deadline| *deadline <= now).is_some()
    }

    /// Whether the deadline has passed. One that has not is set again.
    pub fn is_due(&mut self, deadline: Option<Instant>, now: Instant) -> bool {
        deadline.is_some_and(|deadline| deadline <= now || self.set(deadline) <= now)
    }
}
