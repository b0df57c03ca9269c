//! What comes back from a backend, and what becomes of a request when nothing does.

use std::time::Duration;

use super::event::{BackendEvent, CallFailure, ListFailure};
use super::listing::Listing;
use super::pending::{Pending, Purpose};
use super::refusals::{self, describe_error, is_key_refusal};
use super::request::INITIALIZED;
use super::state::Backend;
use crate::config::Endpoint;
use crate::context::Context;
use crate::ids::{LinkId, RequestId};
use crate::link::{Failure, Reach, Report};
use crate::log::Level;
use crate::protocol::List;
use crate::protocol::json::Object;
use crate::protocol::message::{Kind, METHOD_NOT_FOUND, Message, Reply, own_id};

/// How long a reply that came after noise waits for a clean one, of which it may be only the log.
const SALVAGE_DELAY: Duration = Duration::from_millis(500);

impl Backend {
    pub fn on_report(&mut self, cx: &mut Context, link: LinkId, report: Report) {
        if link != self.link.id || !self.link.is_open {
            return;
        }
        let is_handshake =
            |id| matches!(self.pending.get(&id), Some(Pending { purpose: Purpose::Handshake, .. }));
        match report {
            Report::Message { message, during } => self.on_message(cx, message, during),
            Report::Started(id) => self.start_list_timeout(cx, id),
            Report::Session { request, id } if is_handshake(request) && !self.session.is_modern() => {
                self.session.id = Some(id);
            }
            Report::Delivered(id) if is_handshake(id) => {
                self.take(cx, id);
                self.become_ready(cx);
            }
            Report::Session { .. } | Report::Delivered(_) => {}
            Report::Printed(headers) => self.on_printed(headers),
            Report::Accepted(id) => self.on_accepted(cx, id),
            Report::Listening if self.is_ready() => self.on_listening(cx),
            Report::ListenRefused if self.is_ready() => self.on_stream_refused(cx),
            Report::Listening | Report::ListenRefused => {}
            Report::Salvaged(reply) => {
                if let Some(pending) = reply.answers().and_then(|id| self.pending.get_mut(&RequestId(id))) {
                    pending.salvaged = Some((cx.wake_after(SALVAGE_DELAY), Box::new(reply)));
                }
            }
            Report::Failed { request, failure } => {
                let failure = self.add_remedy(failure);
                self.on_failure(cx, request, failure);
            }
            Report::Closed(failure) => {
                let failure = self.add_remedy(failure);
                self.go_down(cx, &failure);
            }
        }
    }

    fn on_message(&mut self, cx: &mut Context, message: Message, during: Option<RequestId>) {
        self.supervisor.on_message();
        match (message.kind(), message.method()) {
            // The answer would go to the new session, where its id may be that of another question.
            (Kind::Request, _) if during.is_some_and(|id| self.is_of_earlier_session(id)) => {}
            (Kind::Request, "ping") => self.respond(cx, message.id(), &Reply::empty()),
            (Kind::Notification, "notifications/subscriptions/acknowledged") => self.on_listening(cx),
            (Kind::Notification, "notifications/cancelled")
                if let Some(id) = self.listen_request()
                    && message.body().get("requestId").and_then(own_id) == Some(id.0) =>
            {
                self.cancel(cx, id, None);
                self.on_listen_ended(cx, true, None);
            }
            (Kind::Request | Kind::Notification, _) => {
                self.events.push_back(BackendEvent::Message { message, during })
            }
            _ => match message.answers() {
                Some(id) => {
                    let is_suspect = message.kind() == Kind::Error && !message.is_error(METHOD_NOT_FOUND);
                    if !(is_suspect && self.check_session(cx, RequestId(id), true)) {
                        self.on_reply(cx, RequestId(id), message);
                    }
                }
                None => self.on_reply_without_id(cx, message),
            },
        }
    }

    /// A server answers a request that it cannot read with an error that has no id.
    fn on_reply_without_id(&mut self, cx: &mut Context, message: Message) {
        let handshake =
            self.pending.iter().find(|(_, pending)| matches!(pending.purpose, Purpose::Handshake));
        match handshake.map(|(&id, _)| id).filter(|_| message.kind() == Kind::Error) {
            Some(id) => self.on_reply(cx, id, message),
            None => cx.log(Level::Warn, Some(&self.name), "skipped a reply that has no id of the bridge's"),
        }
    }

    pub(super) fn on_reply(&mut self, cx: &mut Context, id: RequestId, reply: Message) {
        let refuses_direct_list = reply.kind() == Kind::Error && self.is_direct_list(id);
        if self.pending.get(&id).is_none_or(|pending| pending.sent_in.is_none())
            || refuses_direct_list && self.resend_in_new_session(cx, id)
        {
            return;
        }
        let Some(Pending { request, purpose, sent_in, .. }) = self.take(cx, id) else { return };
        match purpose {
            Purpose::Handshake => self.on_handshake_reply(cx, &reply),
            // Calls are judged by this list, and they go to the session that has replaced this one.
            Purpose::Page(Listing { list: List::Tools, .. }) if sent_in != Some(self.session_number) => {
                self.list(cx, List::Tools)
            }
            Purpose::Page(listing) => self.on_page(cx, listing, &reply),
            Purpose::Client => {
                self.supervisor.on_call_answered();
                self.note_subscription(cx, &request, reply.kind() == Kind::Result);
                self.events.push_back(BackendEvent::Answered { id, request, answer: Ok(reply) });
            }
            Purpose::Ping => self.events.push_back(BackendEvent::Answered { id, request, answer: Ok(reply) }),
            Purpose::Listen => {
                let refusal = (reply.kind() == Kind::Error).then(|| describe_error(&reply.body()));
                self.on_listen_ended(cx, refusal.is_none(), refusal.as_deref());
            }
            Purpose::Probe if reply.kind() == Kind::Result => self.last_renewal = None,
            Purpose::Probe | Purpose::Background => {}
        }
    }

    fn on_page(&mut self, cx: &mut Context, mut listing: Listing, reply: &Message) {
        let (body, list) = (reply.body(), listing.list);
        let next = match reply.kind() {
            Kind::Result => listing.add(&body, self.is_route),
            _ if listing.may_be_complete => Ok(None),
            _ if reply.is_error(METHOD_NOT_FOUND) && listing.items.is_empty() => Ok(None),
            _ => Err(format!("it refused {}: {}", list.method(), describe_error(&body))),
        };
        match next {
            Ok(Some(request)) => _ = self.submit(cx, request, Purpose::Page(listing)),
            Ok(None) => self.finish_listing(listing),
            Err(text) => {
                self.note_failure(cx, &text, list == List::Tools);
                let listing = Err(ListFailure { text, is_key_refused: false });
                self.events.push_back(BackendEvent::Listed { list, listing });
            }
        }
    }

    pub(super) fn finish_listing(&mut self, listing: Listing) {
        if listing.list == List::Tools {
            self.supervisor.on_tools_listed();
            self.last_renewal = None;
        }
        self.events.push_back(BackendEvent::Listed { list: listing.list, listing: Ok(listing) });
    }

    fn on_failure(&mut self, cx: &mut Context, id: RequestId, failure: Failure) {
        let Some(pending) = self.pending.get(&id) else { return };
        let mut error = None;
        if pending.request.method == INITIALIZED {
            // Servers answer this in many odd ways. Only a refused version header matters.
            if !matches!(&failure.reach, Reach::Status { status: 400, body, .. } if refusals::is_about_version(body))
            {
                self.take(cx, id);
                return self.become_ready(cx);
            }
        } else if let Reach::Status { status, body, .. } = &failure.reach {
            if pending.request.method == "tools/call" && refusals::is_header_mismatch(*status, body) {
                if let Some(pending) = self.take(cx, id) {
                    self.hand_back(id, pending.request, &failure.text);
                }
                return;
            }
            let had_session = self.has_session() || pending.sent_in != Some(self.session_number);
            // The bridge's background requests follow every handshake, so they must not start another.
            let needs_handshake =
                self.is_direct_list(id) && (400..429).contains(status) && !is_key_refusal(&failure)
                    || matches!(pending.purpose, Purpose::Client | Purpose::Page(_))
                        && refusals::needs_handshake(id.0, *status, body, had_session);
            if needs_handshake && self.resend_in_new_session(cx, id) {
                return;
            }
            error = rpc_error(id, body).filter(|_| *status < 500 && !matches!(status, 401 | 403 | 405));
        }
        if !matches!(failure.reach, Reach::NotSent | Reach::LoginNeeded)
            && self.check_session(cx, id, refusals::may_mean_lost_session(&failure))
        {
            return;
        }
        match error {
            Some(error) => self.on_reply(cx, id, error),
            None => self.fail(cx, id, failure),
        }
    }

    pub(super) fn fail(&mut self, cx: &mut Context, id: RequestId, failure: Failure) {
        let Some(pending) = self.take(cx, id) else { return };
        match pending.purpose {
            Purpose::Page(listing)
                if listing.may_be_complete
                    && matches!(failure.reach, Reach::Status { status: 400 | 422 | 500, .. }) =>
            {
                self.finish_listing(listing)
            }
            Purpose::Handshake => self.on_handshake_failure(cx, failure),
            Purpose::Listen => {
                let may_pass =
                    !matches!(failure.reach, Reach::Status { status: ..500, .. } | Reach::LoginNeeded);
                self.on_listen_ended(cx, may_pass, Some(&failure.text));
            }
            Purpose::Probe | Purpose::Background => {}
            Purpose::Ping => self.report_failure(id, pending, &failure),
            ref purpose => {
                // Only tools make a backend, and one slow command says nothing of the others.
                let is_down = !matches!(purpose, Purpose::Page(listing) if listing.list != List::Tools)
                    && !matches!(self.endpoint(), Endpoint::Commands(_));
                self.note_failure(cx, &failure.text, is_down);
                self.report_failure(id, pending, &failure);
            }
        }
    }

    /// Ends the requests that have been sent, or those that have not.
    pub(super) fn fail_all(&mut self, sent: bool, failure: &Failure) {
        let ended: Vec<_> =
            self.pending.extract_if(.., |_, pending| pending.sent_in.is_some() == sent).collect();
        for (id, pending) in ended {
            self.report_failure(id, pending, failure);
        }
    }

    fn report_failure(&mut self, id: RequestId, pending: Pending, failure: &Failure) {
        let event = match pending.purpose {
            Purpose::Page(Listing { list, .. }) => {
                let failure =
                    ListFailure { text: failure.text.clone(), is_key_refused: is_key_refusal(failure) };
                BackendEvent::Listed { list, listing: Err(failure) }
            }
            Purpose::Client | Purpose::Ping => {
                let fate = match failure.reach {
                    _ if pending.sent_in.is_none() => "The call was not sent.",
                    Reach::NotSent | Reach::LoginNeeded => "The call was not sent.",
                    Reach::Status { status: ..500, .. } => "The call was refused.",
                    _ => {
                        "The outcome is unknown: the call may have run, and was not sent again. Check before repeating it."
                    }
                };
                let text =
                    format!("{}: {}. {fate}", self.name, failure.text.trim_end().trim_end_matches('.'));
                let answer = Err(CallFailure { text, is_outdated: false });
                BackendEvent::Answered { id, request: pending.request, answer }
            }
            _ => return,
        };
        self.events.push_back(event);
    }
}

/// The JSON-RPC error in the body of an HTTP error, as the reply to this request.
fn rpc_error(id: RequestId, body: &str) -> Option<Message> {
    let body = Object::parse(body)?;
    let error = body
        .object("error")
        .filter(|error| error.get("code").is_some_and(|code| code.parse::<i64>().is_ok()))?;
    Reply::Error(error.to_json().into()).as_received(id.0).ok()
}
