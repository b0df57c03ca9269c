//! The loop's handle on one piece of HTTP work, to stop it wherever it is.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use super::wire::Lease;
use crate::ids::RequestId;
use crate::threads::lock;

pub struct Flight {
    pub request: Option<RequestId>,
    state: Mutex<State>,
    stopped: Condvar,
}

#[derive(Default)]
struct State {
    started: bool,
    stopped: bool,
    lease: Option<Lease>,
}

impl Flight {
    pub fn new(request: Option<RequestId>) -> Flight {
        Flight { request, state: Mutex::default(), stopped: Condvar::new() }
    }

    /// Whether the work is still wanted.
    pub fn start(&self) -> bool {
        let mut state = lock(&self.state);
        state.started = !state.stopped;
        state.started
    }

    pub fn attach(&self, lease: &Lease) {
        let mut state = lock(&self.state);
        match state.stopped {
            true => lease.clone().cut(),
            false => state.lease = Some(lease.clone()),
        }
    }

    /// The lease, unless it was cut. From here on a stop cannot hit the connection's next user.
    pub fn detach(&self) -> Option<Lease> {
        lock(&self.state).lease.take()
    }

    /// Says whether the work never started.
    pub fn stop(&self) -> bool {
        let mut state = lock(&self.state);
        state.stopped = true;
        if let Some(lease) = state.lease.take() {
            lease.cut();
        }
        self.stopped.notify_all();
        !state.started
    }

    pub fn is_stopped(&self) -> bool {
        lock(&self.state).stopped
    }

    /// Waits, and says whether the work is still wanted.
    pub fn pause(&self, time: Duration) -> bool {
        drop(self.stopped.wait_timeout_while(lock(&self.state), time, |state| !state.stopped));
        !self.is_stopped()
    }
}
