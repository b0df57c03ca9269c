//! Resource subscriptions and the log level, each in the way of the backend's era.

use std::time::Duration;

use super::event::{BackendEvent, CallFailure};
use super::pending::Purpose;
use super::request::Request;
use super::state::Backend;
use crate::context::Context;
use crate::ids::RequestId;
use crate::protocol::json::Object;
use crate::protocol::message::Reply;
use crate::protocol::{Severity, envelope};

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
        self.listen(cx);
        if self.session.is_modern() {
            return;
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
}
