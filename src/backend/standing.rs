//! What lasts beyond one request and has to be set up again in a new session: the stream of
//! notifications, resource subscriptions and the log level.

use std::time::{Duration, Instant};

use super::link::Link;
use super::{Backend, Call, Outcome, Purpose, Shared};
use crate::protocol::json::{self, Object};
use crate::protocol::message::Reply;
use crate::protocol::{List, Severity, envelope};

const SUBSCRIBE: &str = "resources/subscribe";
const UNSUBSCRIBE: &str = "resources/unsubscribe";

impl Backend {
    pub(super) fn restore_standing_state(&mut self, shared: &mut Shared) {
        self.log_level = None;
        if self.session.is_modern() {
            return self.listen(shared);
        }
        let announces = List::ALL.iter().any(|&list| self.session.announces(list));
        if let Some(Link::Http(http)) = &self.link
            && !self.is_sse
            && (announces || self.session.id.is_some() && !self.is_route)
        {
            http.listen(self.session_headers());
        }
        if let Some(level) = shared.log_level {
            self.set_log_level(shared, level);
        }
        for uri in self.subscriptions.clone() {
            self.submit(shared, Call::new(SUBSCRIBE, Object::new().with_string("uri", &uri)), Purpose::Chore);
        }
    }

    /// Tells an older backend that is awake. A newer one reads the level from each request.
    pub fn set_log_level(&mut self, shared: &mut Shared, level: Severity) {
        if self.is_ready() && !self.session.is_modern() && self.session.declares("logging") {
            self.log_level = Some(level);
            self.submit(
                shared,
                Call::new("logging/setLevel", Object::new().with_string("level", level.name())),
                Purpose::Chore,
            );
        }
    }

    /// Does for a client's request what the backend's era does differently. Returns true if the
    /// request itself is not to be sent.
    pub(super) fn takes_over(&mut self, shared: &mut Shared, ticket: u64) -> bool {
        let Some(call) = self.requests.get(&ticket).map(|request| &request.call) else { return true };
        if !self.session.is_modern() {
            let wanted = Severity::of(&call.meta(), envelope::LOG_LEVEL);
            if let Some(level) = wanted.filter(|&level| self.log_level.is_none_or(|told| level < told)) {
                self.set_log_level(shared, level);
            }
            return false;
        }
        let (SUBSCRIBE | UNSUBSCRIBE, Some(uri)) = (call.method, call.subject.clone()) else { return false };
        match call.method {
            SUBSCRIBE => self.subscriptions.insert(uri),
            _ => self.subscriptions.remove(&uri),
        };
        self.requests.entry(ticket).and_modify(|request| request.sent = Some(self.epoch));
        // Many changes in one turn of the loop share one new request.
        self.listen_again_at = Some(shared.alarm.set(Instant::now()));
        true
    }

    /// Keeps track of an older backend's subscriptions.
    pub(super) fn note_subscription(&mut self, call: &Call, accepted: bool) {
        match (call.method, &call.subject) {
            (SUBSCRIBE, Some(uri)) if accepted => drop(self.subscriptions.insert(uri.clone())),
            (UNSUBSCRIBE, Some(uri)) => drop(self.subscriptions.remove(uri)),
            _ => {}
        }
    }

    /// Replaces the `subscriptions/listen` request of a 2026-07-28 backend.
    pub(super) fn listen(&mut self, shared: &mut Shared) {
        self.listen_again_at = None;
        let earlier = self.requests.iter().find(|(_, request)| matches!(request.purpose, Purpose::Listen));
        if let Some((&ticket, _)) = earlier {
            self.cancel(shared, ticket, None);
        }
        let announced = List::ALL.into_iter().filter(|&list| self.session.announces(list));
        let mut filter =
            announced.fold(Object::new(), |filter, list| filter.with(&list.filter_key(), "true"));
        if !self.subscriptions.is_empty() {
            filter.set("resourceSubscriptions", json::strings(&self.subscriptions));
        }
        if filter.is_empty() {
            return self.settle_subscriptions(shared, None);
        }
        let params = Object::new().with("notifications", filter.to_json());
        self.submit(shared, Call::new("subscriptions/listen", params), Purpose::Listen);
    }

    /// Answers the subscribe and unsubscribe requests that waited for a new stream.
    pub(super) fn settle_subscriptions(&mut self, shared: &mut Shared, refusal: Option<&str>) {
        let waiting = self.requests.extract_if(.., |_, request| {
            self.session.is_modern()
                && request.sent.is_some()
                && matches!(request.call.method, SUBSCRIBE | UNSUBSCRIBE)
        });
        for (ticket, request) in waiting {
            let answer = match (refusal, request.call.method, &request.call.subject) {
                (Some(cause), SUBSCRIBE, Some(uri)) => {
                    self.subscriptions.remove(uri);
                    Err(format!("{} refused the subscription: {cause}", self.name))
                }
                _ => Reply::empty().as_received(ticket),
            };
            shared
                .outcomes
                .push_back((self.number, Outcome::Answered { ticket, call: request.call, answer }));
        }
    }

    pub(super) fn on_listen_ended(
        &mut self,
        shared: &mut Shared,
        opened: Instant,
        try_again: bool,
        refusal: Option<&str>,
    ) {
        // A stream that lasted is opened again at once, and one that did not after this long.
        const SHORTEST_CYCLE: Duration = Duration::from_secs(5);
        self.settle_subscriptions(shared, refusal);
        self.listen_again_at = try_again.then(|| shared.alarm.set(opened + SHORTEST_CYCLE));
    }
}
