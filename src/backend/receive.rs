//! What comes back from a backend, and what becomes of a request when nothing does.

use std::time::{Duration, Instant};

use super::link::Link;
use super::resend;
use super::send::INITIALIZED;
use super::transport::{Failure, Reach, Report};
use super::{Backend, Delivery, Listing, Opening, Outcome, Phase, Purpose, Request, Setback, Shared};
use crate::log::{self, Level};
use crate::protocol::List;
use crate::protocol::json::Object;
use crate::protocol::message::{Kind, METHOD_NOT_FOUND, Message, Reply};
use crate::protocol::result::describe_error;

impl Delivery {
    /// Whether this is the report that `Backend::end_session` promises.
    pub fn ends_session(&self) -> bool {
        matches!(self.report, Report::Delivered(0) | Report::Failed { ticket: 0, .. })
    }
}

impl Backend {
    pub fn receive(&mut self, shared: &mut Shared, delivery: Delivery) {
        if delivery.generation != self.generation {
            return;
        }
        let is_handshake =
            |ticket| matches!(self.requests.get(&ticket), Some(Request { purpose: Purpose::Handshake, .. }));
        match delivery.report {
            Report::Message { message, during } => self.on_message(shared, message, during),
            Report::Started(ticket) => self.start_fetch_clock(shared, ticket),
            Report::Session { ticket, id } if is_handshake(ticket) && !self.session.is_modern() => {
                self.session.id = Some(id)
            }
            Report::Delivered(ticket) if is_handshake(ticket) => {
                self.take(shared, ticket);
                self.become_ready(shared);
            }
            Report::Session { .. } | Report::Delivered(_) => {}
            Report::Failed { ticket, failure } => self.on_failure(shared, ticket, self.reword(failure)),
            Report::Closed(failure) => match &self.phase {
                Phase::Opening(handshake)
                    if handshake.probe.may_have_harmed() || handshake.revision.is_modern() =>
                {
                    self.on_handshake_failure(shared, failure)
                }
                _ => self.go_down(shared, &self.reword(failure)),
            },
        }
    }

    fn on_message(&mut self, shared: &mut Shared, message: Message, during: Option<u64>) {
        match (message.kind(), message.method()) {
            (Kind::Request, "ping") => self.respond(message.id(), &Reply::empty()),
            (Kind::Notification, "notifications/subscriptions/acknowledged") => {
                self.settle_subscriptions(shared, None)
            }
            (Kind::Request | Kind::Notification, _) => {
                shared.outcomes.push_back((self.number, Outcome::Spoke { message, during }))
            }
            _ => match message.answers() {
                Some(ticket) => self.on_reply(shared, ticket, message),
                None => self.on_stray_reply(shared, message),
            },
        }
    }

    /// An older server answers a request that it cannot read with an error that has no id. That is the oldest one.
    fn on_stray_reply(&mut self, shared: &mut Shared, message: Message) {
        let handshake = self
            .requests
            .iter()
            .find(|(_, request)| matches!(request.purpose, Purpose::Handshake | Purpose::LateProbe));
        match handshake.map(|(ticket, _)| *ticket).filter(|_| message.kind() == Kind::Error) {
            Some(ticket) => self.on_reply(shared, ticket, message),
            None => {
                log::write(Level::Warn, Some(&self.name), "skipped a reply that has no id of the bridge's")
            }
        }
    }

    fn on_reply(&mut self, shared: &mut Shared, ticket: u64, reply: Message) {
        let refuses_direct_list = reply.kind() == Kind::Error && self.is_direct_list(ticket);
        if self.requests.get(&ticket).is_none_or(|request| request.sent.is_none())
            || refuses_direct_list && self.send_again_in_new_session(shared, ticket)
        {
            return;
        }
        let Some(request) = self.take(shared, ticket) else { return };
        match request.purpose {
            Purpose::Handshake => self.on_handshake_reply(shared, &reply),
            Purpose::Page(listing) => self.on_page(shared, listing, &reply),
            Purpose::Client => {
                self.health.answer();
                self.note_subscription(&request.call, reply.kind() == Kind::Result);
                shared.outcomes.push_back((
                    self.number,
                    Outcome::Answered { ticket, call: request.call, answer: Ok(reply) },
                ));
            }
            Purpose::Listen => {
                let refusal = (reply.kind() == Kind::Error).then(|| describe_error(&reply.body()));
                self.on_listen_ended(shared, request.made, refusal.is_none(), refusal.as_deref());
            }
            Purpose::LateProbe => self.on_late_probe_reply(&reply),
            Purpose::Chore => {}
        }
    }

    fn on_page(&mut self, shared: &mut Shared, mut listing: Listing, reply: &Message) {
        let (body, list) = (reply.body(), listing.list);
        let next = match reply.kind() {
            Kind::Result => listing.add(&body),
            _ if reply.is_error(METHOD_NOT_FOUND) && listing.items.is_empty() => Ok(None),
            _ => Err(format!("it refused {}: {}", list.method(), describe_error(&body))),
        };
        match next {
            Ok(Some(call)) => drop(self.submit(shared, call, Purpose::Page(listing))),
            Ok(None) => self.finish_listing(shared, listing),
            Err(text) => {
                self.note_failure(&text, list == List::Tools);
                let listing = Err(Setback { text, key_refused: false });
                shared.outcomes.push_back((self.number, Outcome::Listed { list, listing }));
            }
        }
    }

    pub(super) fn finish_listing(&mut self, shared: &mut Shared, listing: Listing) {
        self.health.is_down &= listing.list != List::Tools;
        shared
            .outcomes
            .push_back((self.number, Outcome::Listed { list: listing.list, listing: Ok(listing) }));
    }

    fn on_failure(&mut self, shared: &mut Shared, ticket: u64, failure: Failure) {
        let Some(request) = self.requests.get(&ticket) else { return };
        if request.call.method == INITIALIZED {
            // Servers answer this in many odd ways. Only a refused version header matters.
            if !matches!(&failure.reach, Reach::Status { status: 400, body } if resend::is_about_version(body))
            {
                self.take(shared, ticket);
                return self.become_ready(shared);
            }
        } else if let Reach::Status { status, body } = &failure.reach
            && !is_key_refusal(&failure)
        {
            let had_session = self.session.id.is_some() || request.sent != Some(self.epoch) || self.is_sse;
            // The bridge's own chores follow every handshake, so they must not start another.
            let needs_handshake = self.is_direct_list(ticket) && (400..429).contains(status)
                || matches!(request.purpose, Purpose::Client | Purpose::Page(_))
                    && resend::needs_handshake(ticket, *status, body, had_session);
            if needs_handshake && self.send_again_in_new_session(shared, ticket) {
                return;
            }
            if let Some(error) = rpc_error(ticket, body).filter(|_| *status < 500 && *status != 405) {
                return self.on_reply(shared, ticket, error);
            }
        }
        self.fail(shared, ticket, failure);
    }

    fn is_direct_list(&self, ticket: u64) -> bool {
        self.opening == Some(Opening::Direct)
            && matches!(self.requests.get(&ticket), Some(Request { purpose: Purpose::Page(_), .. }))
    }

    /// For a refusal which proves that the request did not run. Returns false if it has had its second try.
    fn send_again_in_new_session(&mut self, shared: &mut Shared, ticket: u64) -> bool {
        let Some(request) = self.requests.get_mut(&ticket).filter(|request| !request.resent) else {
            return false;
        };
        request.resent = true;
        request.deadline = request.deadline.filter(|_| matches!(request.purpose, Purpose::Client));
        let is_first_to_notice = request.sent.take() == Some(self.epoch);
        match self.phase {
            // An HTTP+SSE session lives in its stream, so a new one needs a new link. Other calls get a moment
            // to be turned away on the old one first.
            Phase::Ready if is_first_to_notice && self.is_sse => {
                self.phase = Phase::Resting(shared.alarm.set(Instant::now() + Duration::from_millis(250)))
            }
            Phase::Ready if is_first_to_notice => self.shake_hands(shared),
            Phase::Ready => self.transmit(shared, ticket),
            Phase::Closed => self.connect(shared),
            _ => {}
        }
        true
    }

    pub(super) fn time_out(&mut self, shared: &mut Shared, ticket: u64) {
        if self.overtake_probe(shared, ticket) {
            return;
        }
        let Some(request) = self.requests.get(&ticket) else { return };
        let (setting, limit) = match request.purpose {
            Purpose::Client | Purpose::Chore => ("callTimeoutMs", self.connection.call_timeout),
            _ => ("listTimeoutMs", self.connection.list_timeout),
        };
        let method = request.call.method;
        let text = format!(
            "timed out: no reply to {method} within {setting} ({} ms); raise that if it needs longer",
            limit.as_millis()
        );
        let reach = if self.recall(ticket, Some(r#""timed out""#)) { Reach::Unknown } else { Reach::NotSent };
        self.fail(shared, ticket, Failure { reach, text });
    }

    fn fail(&mut self, shared: &mut Shared, ticket: u64, failure: Failure) {
        match self.take(shared, ticket) {
            Some(Request { purpose: Purpose::Handshake, .. }) => self.on_handshake_failure(shared, failure),
            Some(Request { purpose: Purpose::Listen, made, .. }) => {
                self.on_listen_ended(
                    shared,
                    made,
                    !matches!(failure.reach, Reach::Status { status: ..500, .. }),
                    Some(&failure.text),
                );
            }
            Some(Request { purpose: Purpose::Chore | Purpose::LateProbe, .. }) | None => {}
            Some(request) => {
                let is_aside =
                    matches!(&request.purpose, Purpose::Page(listing) if listing.list != List::Tools);
                self.note_failure(&failure.text, !is_aside);
                self.report_failure(shared, ticket, request, &failure);
            }
        }
    }

    /// Ends the requests that have been sent, or those that have not.
    pub(super) fn fail_all(&mut self, shared: &mut Shared, sent: bool, failure: &Failure) {
        for (ticket, request) in
            self.requests.extract_if(.., |_, request| request.sent.is_some() == sent).collect::<Vec<_>>()
        {
            self.report_failure(shared, ticket, request, failure);
        }
    }

    fn report_failure(&self, shared: &mut Shared, ticket: u64, request: Request, failure: &Failure) {
        let outcome = match request.purpose {
            Purpose::Page(listing) => {
                let setback = Setback { text: failure.text.clone(), key_refused: is_key_refusal(failure) };
                Outcome::Listed { list: listing.list, listing: Err(setback) }
            }
            Purpose::Client => {
                let fate = match failure.reach {
                    _ if request.sent.is_none() => "The call was not sent.",
                    Reach::NotSent => "The call was not sent.",
                    Reach::Status { status: ..500, .. } => "The call was refused.",
                    _ => {
                        "The outcome is unknown: the call may have run, and was not sent again. Check before repeating it."
                    }
                };
                let text =
                    format!("{}: {}. {fate}", self.name, failure.text.trim_end().trim_end_matches('.'));
                Outcome::Answered { ticket, call: request.call, answer: Err(text) }
            }
            _ => return,
        };
        shared.outcomes.push_back((self.number, outcome));
    }

    /// Takes a request out of the table, for whatever reason.
    pub(super) fn take(&mut self, shared: &mut Shared, ticket: u64) -> Option<Request> {
        let request = self.requests.remove(&ticket)?;
        if let Some(Link::Commands(commands)) = &mut self.link {
            commands.stop(ticket);
        }
        self.last_used = Instant::now();
        shared.alarm.set_if_any(self.sleep_at());
        Some(request)
    }

    pub(super) fn note_failure(&mut self, cause: &str, is_down: bool) {
        if is_down && !self.health.is_down || self.health.last_error.as_deref() != Some(cause) {
            log::write(Level::Warn, Some(&self.name), cause);
        }
        self.health.fail(cause, is_down);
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

/// The JSON-RPC error in the body of an HTTP error, as the reply to this ticket.
fn rpc_error(ticket: u64, body: &str) -> Option<Message> {
    let body = Object::parse(body)?;
    let error = body
        .object("error")
        .filter(|error| error.get("code").is_some_and(|code| code.parse::<i64>().is_ok()))?;
    Reply::Error(error.to_json().into()).as_received(ticket).ok()
}
