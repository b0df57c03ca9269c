//! The loop's handle on one piece of HTTP work, to stop it wherever it is.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use super::wire::Lease;
use crate::ids::RequestId;
use crate::threads::lock;

pub struct CancelToken {
    pub request: Option<RequestId>,
    state: Mutex<State>,
    cancelled: Condvar,
}

#[derive(Default)]
struct State {
    started: bool,
    cancelled: bool,
    lease: Option<Lease>,
}

impl CancelToken {
    pub fn new(request: Option<RequestId>) -> CancelToken {
        CancelToken { request, state: Mutex::default(), cancelled: Condvar::new() }
    }

    /// Whether the work is still wanted.
    pub fn start(&self) -> bool {
        let mut state = lock(&self.state);
        state.started = !state.cancelled;
        state.started
    }

    pub fn attach(&self, lease: &Lease) {
        let mut state = lock(&self.state);
        match state.cancelled {
            true => lease.clone().cut(),
            false => state.lease = Some(lease.clone()),
        }
    }

    /// The lease, unless it was cut. From here on a cancellation cannot hit the connection's next user.
    pub fn detach(&self) -> Option<Lease> {
        lock(&self.state).lease.take()
    }

    /// Says whether the work never started.
    pub fn cancel(&self) -> bool {
        let mut state = lock(&self.state);
        state.cancelled = true;
        if let Some(lease) = state.lease.take() {
            lease.cut();
        }
        self.cancelled.notify_all();
        !state.started
    }

    pub fn is_cancelled(&self) -> bool {
        lock(&self.state).cancelled
    }

    /// Waits, and says whether the work is still wanted.
    pub fn pause(&self, time: Duration) -> bool {
        drop(self.cancelled.wait_timeout_while(lock(&self.state), time, |state| !state.cancelled));
        !self.is_cancelled()
    }
}
