//! Holds a backend's calls back until it has applied its roots. A call that came sooner would be denied, or
//! would use another folder.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::context::Context;
use crate::ids::{BackendId, RequestId};
use crate::peers::Peers;

/// A server says nothing when it has applied its roots. It has read them once it answers a ping, and then
/// gets this long.
const SETTLING_TIME: Duration = Duration::from_millis(100);
const PING_PATIENCE: Duration = Duration::from_secs(1);
/// A 2026-07-28 client does not say when its roots change, so they are asked for again after this long.
const TRUSTED_FOR: Duration = Duration::from_secs(10);

/// The backends that have asked for roots outside a call, in the session that they have now.
#[derive(Default)]
pub struct Roots(BTreeMap<BackendId, State>);

#[derive(Default)]
struct State {
    answer: String,
    checked: Option<Instant>,
    ping: Option<RequestId>,
    /// Whether the ping follows an answer that differs from the one before.
    has_changed: bool,
    closed_until: Option<Instant>,
}

impl State {
    fn ping(&mut self, peers: &mut Peers, backend: BackendId) {
        self.stop_ping(peers, backend);
        self.ping = Some(peers.backends[backend].ping(&mut peers.cx));
        self.closed_until = Some(peers.cx.wake_after(PING_PATIENCE));
    }

    fn stop_ping(&mut self, peers: &mut Peers, backend: BackendId) {
        if let Some(ping) = self.ping.take() {
            peers.backends[backend].cancel(&mut peers.cx, ping, None);
        }
    }
}

impl Roots {
    pub fn on_asked(&mut self, backend: BackendId) {
        self.0.entry(backend).or_default();
    }

    /// For when the backend has been sent the client's answer.
    pub fn on_given(&mut self, peers: &mut Peers, backend: BackendId, answer: &str) {
        let Some(state) = self.0.get_mut(&backend) else { return };
        state.checked = Some(peers.cx.now());
        if state.answer != answer {
            (state.answer, state.has_changed) = (answer.into(), true);
            state.ping(peers, backend);
        }
    }

    /// Makes the backend ask again, if what it was told is old or it has given up waiting.
    pub fn check(&mut self, peers: &mut Peers, backend: BackendId) {
        let now = peers.cx.now();
        if let Some(state) = self.0.get_mut(&backend)
            && state.checked.is_none_or(|checked| now - checked > TRUSTED_FOR)
        {
            state.checked = Some(now);
            peers.backends[backend].notify(&mut peers.cx, "notifications/roots/list_changed", "{}");
            state.ping(peers, backend);
        }
    }

    /// Returns whether the request was the backend's ping.
    pub fn on_answered(&mut self, cx: &mut Context, backend: BackendId, request: RequestId) -> bool {
        let Some(state) = self.0.get_mut(&backend).filter(|state| state.ping == Some(request)) else {
            return false;
        };
        state.ping = None;
        state.closed_until = std::mem::take(&mut state.has_changed).then(|| cx.wake_after(SETTLING_TIME));
        true
    }

    pub fn is_closed(&self, backend: BackendId) -> bool {
        self.0.get(&backend).is_some_and(|state| state.closed_until.is_some())
    }

    pub fn on_timeout(&mut self, peers: &mut Peers) {
        for (&backend, state) in &mut self.0 {
            if peers.cx.is_due(state.closed_until) {
                state.stop_ping(peers, backend);
                (state.closed_until, state.has_changed) = (None, false);
            }
        }
    }

    pub fn forget(&mut self, peers: &mut Peers, backend: BackendId) {
        if let Some(mut state) = self.0.remove(&backend) {
            state.stop_ping(peers, backend);
        }
    }
}
