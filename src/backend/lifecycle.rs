//! Opening a backend, losing it, and putting it to sleep.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::handshake::{Handshake, Probe};
use super::link::Link;
use super::transport::{Failure, Reach};
use super::{Backend, Delivery, Opening, Outcome, Phase, Purpose, Shared};
use crate::config::Endpoint;
use crate::log::{self, Level};

/// A request waits out a backoff this short, and is refused during a longer one.
const LONGEST_REST: Duration = Duration::from_secs(2);
/// How long a child that was started only to be listed stays up.
const UNUSED_CHILD_STAY: Duration = Duration::from_secs(60);

impl Backend {
    /// Opens the backend for the requests that wait.
    pub(super) fn connect(&mut self, shared: &mut Shared) {
        let now = Instant::now();
        match self.health.restart_at().filter(|&at| at > now) {
            Some(at) if at - now > LONGEST_REST => {
                let cause = self.health.last_error.as_deref().unwrap_or_default();
                let text =
                    format!("{cause}. It keeps failing; the next start is in {} s", (at - now).as_secs());
                self.fail_all(shared, false, &Failure { reach: Reach::NotSent, text });
            }
            Some(at) => self.phase = Phase::Resting(shared.alarm.set(at)),
            None if self.opening == Some(Opening::Direct) => {
                self.session.revision = None;
                if self.open_link(shared, false) {
                    self.become_ready(shared);
                }
            }
            None => self.shake_hands(shared),
        }
    }

    pub(super) fn open_link(&mut self, shared: &mut Shared, sse: bool) -> bool {
        if std::mem::replace(&mut self.is_sse, sse) != sse {
            self.drop_link(shared, "it changed its transport");
        }
        if self.link.is_none() {
            let (post, backend, generation) = (shared.post.clone(), self.number, self.generation);
            let post = Arc::new(move |report| post(Delivery { backend, generation, report }));
            match Link::open(
                &self.name,
                &self.connection.endpoint,
                sse,
                &shared.pool,
                shared.max_message_bytes,
                post,
            ) {
                Ok(link) => self.link = Some(link),
                Err(failure) => self.go_down(shared, &failure),
            }
        }
        self.link.is_some()
    }

    /// Whatever ended the link, nothing is known of the requests that were sent on it.
    pub(super) fn drop_link(&mut self, shared: &mut Shared, cause: &str) {
        self.link = None;
        self.generation += 1;
        self.delayed.clear();
        self.listen_again_at = None;
        self.has_served = false;
        shared.outcomes.push_back((self.number, Outcome::SessionEnded));
        self.fail_all(shared, true, &Failure { reach: Reach::Unknown, text: cause.into() });
    }

    pub(super) fn become_ready(&mut self, shared: &mut Shared) {
        if let (Phase::Opening(handshake), Some(revision)) = (&self.phase, self.session.revision) {
            self.opening = Some(Opening::Handshake { revision, sse: handshake.sse });
            self.is_opening_doubtful |=
                matches!(handshake.probe, Probe::Abandoned(restart) if restart.elapsed() > Probe::HEAD_START);
            log::write(Level::Debug, Some(&self.name), &format!("opened with protocol {}", revision.name()));
        }
        self.phase = Phase::Ready;
        self.requests.retain(|_, request| !matches!(request.purpose, Purpose::LateProbe));
        self.health.starts += 1;
        self.restore_standing_state(shared);
        let waiting: Vec<u64> = self
            .requests
            .iter()
            .filter(|(_, request)| request.sent.is_none())
            .map(|(ticket, _)| *ticket)
            .collect();
        waiting.into_iter().for_each(|ticket| self.transmit(shared, ticket));
    }

    /// The link is lost or never came up. The next use opens it again.
    pub(super) fn go_down(&mut self, shared: &mut Shared, failure: &Failure) {
        let mut text = failure.text.clone();
        if let Phase::Opening(Handshake { complaint: Some(first), .. }) = &self.phase
            && *first != text
        {
            text = format!("{first}; then {text}");
        }
        if self.is_child() {
            self.health.die(Instant::now());
        }
        self.note_failure(&text, true);
        // Over Streamable HTTP, calls in flight have connections of their own, and may still be answered.
        if !self.is_http() || self.is_sse {
            self.drop_link(shared, &text);
        }
        self.close(shared, &Failure { reach: failure.reach.clone(), text });
    }

    fn close(&mut self, shared: &mut Shared, failure: &Failure) {
        (self.phase, self.session.id) = (Phase::Closed, None);
        shared.outcomes.push_back((self.number, Outcome::SessionEnded));
        self.fail_all(shared, false, failure);
    }

    /// Ends the link and whatever is open on it, without counting that as a fault.
    fn stop(&mut self, shared: &mut Shared) {
        if !matches!(self.phase, Phase::Closed) {
            let failure = Failure { reach: Reach::NotSent, text: "it was stopped".into() };
            self.drop_link(shared, &failure.text);
            self.close(shared, &failure);
        }
    }

    /// Stops, and will open afresh, for a client that has changed its version.
    pub fn forget(&mut self, shared: &mut Shared) {
        self.stop(shared);
        self.opening = Opening::first(&self.connection.endpoint, self.is_route);
    }

    /// Its catalog is on the disk now, so a child that nobody calls need not stay up.
    pub fn let_sleep(&mut self, shared: &mut Shared) {
        self.is_cached = true;
        shared.alarm.set_if_any(self.sleep_at());
    }

    /// Tells an HTTP server that its session is over. Returns whether a report will follow.
    pub fn end_session(&mut self) -> bool {
        match &self.link {
            Some(Link::Http(http)) if self.session.id.is_some() => http.end_session(self.session_headers()),
            _ => return false,
        }
        true
    }

    pub(super) fn sleep_at(&self) -> Option<Instant> {
        let Endpoint::Process(process) = &self.connection.endpoint else { return None };
        let unused = self.is_cached && !self.has_served && !process.eager;
        let stay = process.idle_timeout.or(unused.then_some(UNUSED_CHILD_STAY))?;
        let busy = self.requests.values().any(|request| !matches!(request.purpose, Purpose::Listen));
        (self.is_ready() && !busy && self.subscriptions.is_empty()).then(|| self.last_used + stay)
    }

    /// Does what is due, and sets the alarm for the rest.
    pub fn tick(&mut self, shared: &mut Shared, now: Instant) {
        if let Phase::Resting(until) = self.phase
            && shared.alarm.is_due(Some(until), now)
        {
            if self.is_sse {
                self.drop_link(shared, "its session expired");
            }
            self.phase = Phase::Closed;
            self.connect(shared);
        }
        let due = self.delayed.extract_if(.., |(at, _)| shared.alarm.is_due(Some(*at), now));
        shared.local.extend(due.map(|(_, report)| Delivery {
            backend: self.number,
            generation: self.generation,
            report,
        }));
        let late = self.requests.iter().filter(|(_, request)| shared.alarm.is_due(request.deadline, now));
        for ticket in late.map(|(ticket, _)| *ticket).collect::<Vec<_>>() {
            self.time_out(shared, ticket);
        }
        if shared.alarm.is_due(self.listen_again_at, now) {
            self.listen(shared);
        }
        if shared.alarm.is_due(self.sleep_at(), now) {
            log::write(Level::Debug, Some(&self.name), "idle, so stopped until its next call");
            self.stop(shared);
        }
    }
}
