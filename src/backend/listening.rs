//! Keeps open the stream on which a backend speaks unasked: a GET, or `subscriptions/listen` in 2026-07-28.

use std::mem;
use std::time::Duration;

use super::event::BackendEvent;
use super::pending::Purpose;
use super::request::Request;
use super::state::{Backend, Phase, Stream};
use crate::context::Context;
use crate::ids::RequestId;
use crate::link::{Command, Failure, Reach};
use crate::protocol::List;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{self, Message};

/// The wait before listening again doubles from the first to the second, while streams do not last.
const MIN_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(60);
const LASTING_STREAM: Duration = Duration::from_secs(30);
const NO_REPLY: &str = "it answered HTTP 202 without a reply, and has no stream open to send one on; check \
                        the URL and `type`";

impl Backend {
    /// Opens the stream, in place of any earlier one.
    pub(super) fn listen(&mut self, cx: &mut Context) {
        self.standing.listen_again_at = None;
        self.standing.stream = Stream::Closed;
        if self.session.is_modern() {
            return self.request_notifications(cx);
        }
        let is_wanted = self.announces_any() || self.session.id.is_some() && !self.is_route;
        if self.is_http() && !self.link.is_sse && is_wanted {
            self.standing.stream = Stream::Requested;
            self.command(cx, Command::Listen(self.session.headers()));
        }
    }

    fn request_notifications(&mut self, cx: &mut Context) {
        if let Some(earlier) = self.listen_request() {
            self.cancel(cx, earlier, None);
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

    pub(super) fn listen_request(&self) -> Option<RequestId> {
        self.pending.iter().find(|(_, pending)| matches!(pending.purpose, Purpose::Listen)).map(|(&id, _)| id)
    }

    fn announces_any(&self) -> bool {
        List::ALL.iter().any(|&list| self.session.announces(list))
    }

    /// The stream is open. After a gap, any list may have changed unheard.
    pub(super) fn on_listening(&mut self, cx: &mut Context) {
        let earlier = mem::replace(&mut self.standing.stream, Stream::Open(cx.now()));
        self.standing.has_listened = true;
        self.settle_subscriptions(None);
        if !mem::take(&mut self.standing.has_gap) && !matches!(earlier, Stream::Open(_)) {
            return;
        }
        for list in List::ANNOUNCED {
            if self.session.announces(list) {
                self.assume_changed(list);
            }
        }
    }

    /// Acts as if the backend had announced a change.
    pub(super) fn assume_changed(&mut self, list: List) {
        if let Ok(message) = Message::parse(message::notification(&list.changed_method(), "{}")) {
            self.events.push_back(BackendEvent::Message { message, during: None });
        }
    }

    /// The server refuses the GET. If it took one before, only a new session will bring another.
    pub(super) fn on_stream_refused(&mut self, cx: &mut Context) {
        let can_subscribe = json::pointer(&self.session.capabilities, "/resources/subscribe") == Some("true");
        if matches!(self.standing.stream, Stream::Open(_)) && (self.announces_any() || can_subscribe) {
            self.listen_later(cx);
        }
        self.standing.stream = Stream::Closed;
        self.fail_accepted(cx);
    }

    /// A `subscriptions/listen` is over. One that has never worked is tried again only if `may_pass`.
    pub(super) fn on_listen_ended(&mut self, cx: &mut Context, may_pass: bool, refusal: Option<&str>) {
        self.settle_subscriptions(refusal);
        if may_pass || self.standing.has_listened {
            self.listen_later(cx);
        }
    }

    pub(super) fn listen_later(&mut self, cx: &mut Context) {
        let standing = &mut self.standing;
        let stream = mem::take(&mut standing.stream);
        let has_lasted = matches!(stream, Stream::Open(since) if cx.now() - since >= LASTING_STREAM);
        let delay = if has_lasted { Duration::ZERO } else { standing.listen_delay * 2 };
        standing.listen_delay = delay.clamp(MIN_DELAY, MAX_DELAY);
        standing.listen_again_at = Some(cx.wake_after(standing.listen_delay));
        standing.has_gap = true;
    }

    pub(super) fn listen_again(&mut self, cx: &mut Context) {
        self.standing.listen_again_at = None;
        match self.phase {
            Phase::Ready if self.session.is_modern() => self.listen(cx),
            // The session may be sound but for its stream, and a call may still need it.
            Phase::Ready if self.pending.values().any(|other| matches!(other.purpose, Purpose::Client)) => {
                self.standing.listen_again_at = Some(cx.wake_after(MIN_DELAY));
            }
            Phase::Ready => {
                if self.session.id.is_some() {
                    self.command(cx, Command::EndSession(self.session.headers()));
                }
                self.renew_session(cx);
            }
            Phase::Closed => self.connect(cx),
            _ => {}
        }
    }

    /// The server has answered 202, so the reply can come only on the GET stream.
    pub(super) fn on_accepted(&mut self, cx: &mut Context, id: RequestId) {
        let Some(pending) = self.pending.get_mut(&id) else { return };
        if pending.sent_in == Some(self.session_number) && !matches!(self.standing.stream, Stream::Closed) {
            pending.awaits_stream = true;
        } else {
            self.fail(cx, id, Failure::new(Reach::Unknown, NO_REPLY));
        }
    }

    /// Ends the requests whose replies were to come on a stream that is gone.
    pub(super) fn fail_accepted(&mut self, cx: &mut Context) {
        let waiting = self.pending.iter().filter(|(_, pending)| pending.awaits_stream);
        for id in waiting.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.fail(cx, id, Failure::new(Reach::Unknown, NO_REPLY));
        }
    }
}
