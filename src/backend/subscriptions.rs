//! The stream of notifications, resource subscriptions and the log level, each in the way of the backend's era.

use std::time::{Duration, Instant};

use super::event::{BackendEvent, CallFailure};
use super::pending::Purpose;
use super::request::Request;
use super::state::Backend;
use crate::context::Context;
use crate::ids::RequestId;
use crate::link::Command;
use crate::protocol::json::{self, Object};
use crate::protocol::message::Reply;
use crate::protocol::{List, Severity, envelope};

const SUBSCRIBE: &str = "resources/subscribe";
const UNSUBSCRIBE: &str = "resources/unsubscribe";

impl Backend {
    /// The level that an older client has asked for.
    pub fn set_log_level(&mut self, cx: &mut Context, level: Severity) {
        self.client_log_level = Some(level);
        self.send_log_level(cx, level);
    }

    /// Tells an older backend that is awake. A newer one reads the level from each request.
    fn send_log_level(&mut self, cx: &mut Context, level: Severity) {
        if self.is_ready() && !self.session.is_modern() && self.session.declares("logging") {
            self.standing.log_level = Some(level);
            let params = Object::new().with_string("level", level.name());
            self.submit(cx, Request::new("logging/setLevel", params), Purpose::Background);
        }
    }

    pub(super) fn restore_standing_state(&mut self, cx: &mut Context) {
        self.standing.log_level = None;
        if self.session.is_modern() {
            return self.listen(cx);
        }
        let announces = List::ALL.iter().any(|&list| self.session.announces(list));
        if self.is_http() && !self.link.is_sse && (announces || self.session.id.is_some() && !self.is_route) {
            self.command(cx, Command::Listen(self.session.headers()));
        }
        if let Some(level) = self.client_log_level {
            self.send_log_level(cx, level);
        }
        for uri in self.standing.subscriptions.clone() {
            self.submit(
                cx,
                Request::new(SUBSCRIBE, Object::new().with_string("uri", &uri)),
                Purpose::Background,
            );
        }
    }

    /// Does for a client's request what the backend's era does differently. Returns true if the request
    /// itself is not to be sent.
    pub(super) fn adapt_to_era(&mut self, cx: &mut Context, id: RequestId) -> bool {
        let Some(pending) = self.pending.get_mut(&id) else { return true };
        if !self.session.is_modern() {
            let wanted = Severity::of(&pending.request.meta(), envelope::LOG_LEVEL);
            if let Some(level) =
                wanted.filter(|&level| self.standing.log_level.is_none_or(|told| level < told))
            {
                self.send_log_level(cx, level);
            }
            return false;
        }
        match (pending.request.method, &pending.request.subject) {
            (SUBSCRIBE, Some(uri)) => self.standing.subscriptions.insert(uri.clone()),
            (UNSUBSCRIBE, Some(uri)) => self.standing.subscriptions.remove(uri),
            _ => return false,
        };
        pending.sent_in = Some(self.session_number);
        // Many changes in one turn of the loop share one new request.
        self.standing.listen_again_at = Some(cx.wake_after(Duration::ZERO));
        true
    }

    /// Keeps track of an older backend's subscriptions.
    pub(super) fn note_subscription(&mut self, cx: &mut Context, request: &Request, is_accepted: bool) {
        match (request.method, &request.subject) {
            (SUBSCRIBE, Some(uri)) if is_accepted => _ = self.standing.subscriptions.insert(uri.clone()),
            (UNSUBSCRIBE, Some(uri)) => {
                self.standing.subscriptions.remove(uri);
                self.schedule_sleep(cx);
            }
            _ => {}
        }
    }

    /// Replaces the `subscriptions/listen` request of a 2026-07-28 backend.
    pub(super) fn listen(&mut self, cx: &mut Context) {
        self.standing.listen_again_at = None;
        let earlier = self.pending.iter().find(|(_, pending)| matches!(pending.purpose, Purpose::Listen));
        if let Some((&id, _)) = earlier {
            self.cancel(cx, id, None);
        }
        let mut filter = Object::new();
        for list in List::ALL.into_iter().filter(|&list| self.session.announces(list)) {
            filter.set(&list.filter_key(), "true");
        }
        if !self.standing.subscriptions.is_empty() {
            filter.set("resourceSubscriptions", json::strings(&self.standing.subscriptions));
        }
        if filter.is_empty() {
            return self.settle_subscriptions(None);
        }
        let params = Object::new().with("notifications", filter.to_json());
        self.submit(cx, Request::new("subscriptions/listen", params), Purpose::Listen);
    }

    /// Answers the subscribe and unsubscribe requests that waited for a new stream.
    pub(super) fn settle_subscriptions(&mut self, refusal: Option<&str>) {
        let waiting = self.pending.extract_if(.., |_, pending| {
            self.session.is_modern()
                && pending.sent_in.is_some()
                && matches!(pending.request.method, SUBSCRIBE | UNSUBSCRIBE)
        });
        for (id, pending) in waiting {
            let answer = match (refusal, pending.request.method, &pending.request.subject) {
                (Some(cause), SUBSCRIBE, Some(uri)) => {
                    self.standing.subscriptions.remove(uri);
                    Err(format!("{} refused the subscription: {cause}", self.name))
                }
                _ => Reply::empty().as_received(id.0),
            };
            let answer = answer.map_err(|text| CallFailure { text, is_outdated: false });
            self.events.push_back(BackendEvent::Answered { id, request: pending.request, answer });
        }
    }

    pub(super) fn on_listen_ended(
        &mut self,
        cx: &mut Context,
        opened: Instant,
        retries: bool,
        refusal: Option<&str>,
    ) {
        // A stream that lasted is opened again at once, and one that did not after this long.
        const MIN_CYCLE: Duration = Duration::from_secs(5);
        self.settle_subscriptions(refusal);
        self.standing.listen_again_at = retries.then(|| cx.wake_at((opened + MIN_CYCLE).max(cx.now())));
    }
}
