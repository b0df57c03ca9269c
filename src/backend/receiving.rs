//! What comes back from a backend, and what becomes of a request when nothing does.

use std::time::Duration;

use super::event::{BackendEvent, CallFailure, ListFailure};
use super::listing::Listing;
use super::negotiation::Opening;
use super::pending::{Pending, Purpose};
use super::request::INITIALIZED;
use super::resend;
use super::state::{Backend, Phase};
use crate::config::Endpoint;
use crate::context::Context;
use crate::ids::{LinkId, RequestId};
use crate::link::{Failure, Reach, Report};
use crate::log::Level;
use crate::protocol::List;
use crate::protocol::json::Object;
use crate::protocol::message::{Kind, METHOD_NOT_FOUND, Message, Reply};
use crate::protocol::result::describe_error;

/// How long other calls get to be turned away on an expired HTTP+SSE stream, before it is closed under them.
const SSE_DRAIN_TIME: Duration = Duration::from_millis(250);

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
            Report::Printed(headers) => {
                self.link.printed.swap(0, 1);
                self.link.printed[0] = headers;
            }
            Report::Failed { request, failure } => self.on_failure(cx, request, self.reword(failure)),
            Report::Closed(failure) => self.go_down(cx, &self.reword(failure)),
        }
    }

    fn on_message(&mut self, cx: &mut Context, message: Message, during: Option<RequestId>) {
        self.supervisor.on_message();
        match (message.kind(), message.method()) {
            (Kind::Request, "ping") => self.respond(cx, message.id(), &Reply::empty()),
            (Kind::Notification, "notifications/subscriptions/acknowledged") => {
                self.settle_subscriptions(None)
            }
            (Kind::Request | Kind::Notification, _) => {
                self.events.push_back(BackendEvent::Message { message, during })
            }
            _ => match message.answers() {
                Some(id) => self.on_reply(cx, RequestId(id), message),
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

    fn on_reply(&mut self, cx: &mut Context, id: RequestId, reply: Message) {
        let refuses_direct_list = reply.kind() == Kind::Error && self.is_direct_list(id);
        if self.pending.get(&id).is_none_or(|pending| pending.sent_in.is_none())
            || refuses_direct_list && self.resend_in_new_session(cx, id)
        {
            return;
        }
        let Some(Pending { request, purpose, made, .. }) = self.take(cx, id) else { return };
        match purpose {
            Purpose::Handshake => self.on_handshake_reply(cx, &reply),
            Purpose::Page(listing) => self.on_page(cx, listing, &reply),
            Purpose::Client => {
                self.supervisor.on_call_answered();
                self.note_subscription(cx, &request, reply.kind() == Kind::Result);
                self.events.push_back(BackendEvent::Answered { id, request, answer: Ok(reply) });
            }
            Purpose::Listen => {
                let refusal = (reply.kind() == Kind::Error).then(|| describe_error(&reply.body()));
                self.on_listen_ended(cx, made, refusal.is_none(), refusal.as_deref());
            }
            Purpose::Background => {}
        }
    }

    fn on_page(&mut self, cx: &mut Context, mut listing: Listing, reply: &Message) {
        let (body, list) = (reply.body(), listing.list);
        let next = match reply.kind() {
            Kind::Result => listing.add(&body),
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
        }
        self.events.push_back(BackendEvent::Listed { list: listing.list, listing: Ok(listing) });
    }

    fn on_failure(&mut self, cx: &mut Context, id: RequestId, failure: Failure) {
        let Some(pending) = self.pending.get(&id) else { return };
        if pending.request.method == INITIALIZED {
            // Servers answer this in many odd ways. Only a refused version header matters.
            if !matches!(&failure.reach, Reach::Status { status: 400, body } if resend::is_about_version(body))
            {
                self.take(cx, id);
                return self.become_ready(cx);
            }
        } else if let Reach::Status { status, body } = &failure.reach
            && !is_key_refusal(&failure)
        {
            let had_session =
                self.session.id.is_some() || pending.sent_in != Some(self.session_number) || self.link.is_sse;
            // The bridge's background requests follow every handshake, so they must not start another.
            let needs_handshake = self.is_direct_list(id) && (400..429).contains(status)
                || matches!(pending.purpose, Purpose::Client | Purpose::Page(_))
                    && resend::needs_handshake(id.0, *status, body, had_session);
            if needs_handshake && self.resend_in_new_session(cx, id) {
                return;
            }
            if let Some(error) = rpc_error(id, body).filter(|_| *status < 500 && *status != 405) {
                return self.on_reply(cx, id, error);
            }
        }
        self.fail(cx, id, failure);
    }

    fn is_direct_list(&self, id: RequestId) -> bool {
        self.opening == Some(Opening::Direct)
            && matches!(self.pending.get(&id), Some(Pending { purpose: Purpose::Page(_), .. }))
    }

    /// For a refusal which proves that the request did not run. Returns false if it has had its second try.
    fn resend_in_new_session(&mut self, cx: &mut Context, id: RequestId) -> bool {
        let Some(pending) = self.pending.get_mut(&id).filter(|pending| !pending.was_resent) else {
            return false;
        };
        (pending.was_resent, pending.deadline) = (true, None);
        let is_first_to_notice = pending.sent_in.take() == Some(self.session_number) && self.is_ready();
        if is_first_to_notice {
            self.end_session();
        }
        self.return_if_bound_to_session(id);
        match self.phase {
            _ if is_first_to_notice && self.link.is_sse => {
                self.phase = Phase::Backoff(cx.wake_after(SSE_DRAIN_TIME))
            }
            _ if is_first_to_notice => self.begin_handshake(cx),
            Phase::Ready => self.transmit(cx, id),
            Phase::Closed => self.connect(cx),
            _ => {}
        }
        true
    }

    fn return_if_bound_to_session(&mut self, id: RequestId) {
        let mut bound = self.pending.extract_if(id..=id, |_, pending| pending.request.is_bound_to_session);
        if let Some((_, Pending { request, .. })) = bound.next() {
            let text = format!("{}: its session keeps ending. The call was refused.", self.name);
            let answer = Err(CallFailure { text, is_outdated: true });
            self.events.push_back(BackendEvent::Answered { id, request, answer });
        }
    }

    pub(super) fn fail(&mut self, cx: &mut Context, id: RequestId, failure: Failure) {
        let Some(pending) = self.take(cx, id) else { return };
        match &pending.purpose {
            Purpose::Handshake => self.on_handshake_failure(cx, failure),
            Purpose::Listen => {
                let may_pass = !matches!(failure.reach, Reach::Status { status: ..500, .. });
                self.on_listen_ended(cx, pending.made, may_pass, Some(&failure.text));
            }
            Purpose::Background => {}
            purpose => {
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
            Purpose::Client => {
                let fate = match failure.reach {
                    _ if pending.sent_in.is_none() => "The call was not sent.",
                    Reach::NotSent => "The call was not sent.",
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

    fn reword(&self, mut failure: Failure) -> Failure {
        if let Reach::Status { status: status @ (401 | 403), .. } = failure.reach {
            failure.text = match self.is_route {
                true => format!(
                    "the gateway key was refused (HTTP {status}); check \"headers\" in the config and MCP_BRIDGE_HEADERS"
                ),
                false => format!(
                    "the key was refused (HTTP {status}); check this server's \"headers\" or \"headersCommand\""
                ),
            };
        }
        failure
    }
}

fn is_key_refusal(failure: &Failure) -> bool {
    matches!(failure.reach, Reach::Status { status: 401 | 403, .. })
}

/// The JSON-RPC error in the body of an HTTP error, as the reply to this request.
fn rpc_error(id: RequestId, body: &str) -> Option<Message> {
    let body = Object::parse(body)?;
    let error = body
        .object("error")
        .filter(|error| error.get("code").is_some_and(|code| code.parse::<i64>().is_ok()))?;
    Reply::Error(error.to_json().into()).as_received(id.0).ok()
}
