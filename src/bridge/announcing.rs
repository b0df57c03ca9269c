//! When the client is told that lists have changed. Changes that come close together make one notification.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::context::Context;
use crate::log::Level;
use crate::peers::Peers;
use crate::protocol::List;

const SETTLING_TIME: Duration = Duration::from_millis(50);
/// While backends are still starting, more changes are sure to come.
const STARTUP_SETTLING_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Announcer {
    changed: Vec<List>,
    /// When the first of them changed.
    since: Option<Instant>,
    due: Option<Instant>,
    logged_warnings: HashSet<String>,
}

impl Announcer {
    pub fn on_tools_changed(&mut self, peers: &Peers) {
        if peers.client.shown_tools().is_some() {
            self.on_items_changed(peers, List::Tools);
        }
    }

    pub fn on_items_changed(&mut self, peers: &Peers, list: List) {
        if self.changed.iter().all(|other| other.capability() != list.capability()) {
            self.changed.push(list);
        }
        self.since.get_or_insert(peers.cx.now());
    }

    pub fn schedule(&mut self, cx: &mut Context, is_starting: impl FnOnce() -> bool) {
        self.due = self.since.map(|since| {
            let due = since + if is_starting() { STARTUP_SETTLING_TIME } else { SETTLING_TIME };
            cx.wake_at(due.max(cx.now()))
        });
    }

    pub fn take_due(&mut self, cx: &mut Context) -> Vec<List> {
        if !cx.is_due(self.due) {
            return Vec::new();
        }
        (self.since, self.due) = (None, None);
        std::mem::take(&mut self.changed)
    }

    pub fn log_new(&mut self, cx: &mut Context, warnings: Vec<String>) {
        for warning in warnings.into_iter().filter(|warning| self.logged_warnings.insert(warning.clone())) {
            cx.log(Level::Warn, None, &warning);
        }
    }
}
