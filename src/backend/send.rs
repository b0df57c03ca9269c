//! Requests on their way to a backend: their envelope, their deadline, their cancellation.

use std::time::{Duration, Instant};

use super::handshake::Probe;
use super::transport::{Lane, Outgoing};
use super::{Backend, Call, Delivery, Listing, Phase, Purpose, Request, Shared};
use crate::protocol::json::Object;
use crate::protocol::message::{self, Reply};
use crate::protocol::revision::Revision;
use crate::protocol::{List, envelope, headers};

pub const INITIALIZED: &str = "notifications/initialized";

/// Progress renews a call's timeout, up to this many timeouts in all.
const MOST_RENEWALS: u32 = 12;

impl Backend {
    /// Sends a client's request, opening the backend if need be. One `Outcome::Answered` follows,
    /// unless it is cancelled.
    pub fn call(&mut self, shared: &mut Shared, call: Call) -> u64 {
        self.submit(shared, call, Purpose::Client)
    }

    /// Fetches every page of a list. One `Outcome::Listed` follows.
    pub fn list(&mut self, shared: &mut Shared, list: List) {
        self.submit(shared, Call::new(list.method(), Object::new()), Purpose::Page(Listing::new(list)));
    }

    pub(super) fn submit(&mut self, shared: &mut Shared, call: Call, purpose: Purpose) -> u64 {
        let (ticket, made) = (shared.ticket(), Instant::now());
        let deadline = matches!(purpose, Purpose::Client | Purpose::Chore)
            .then(|| shared.alarm.set(made + self.connection.call_timeout));
        let opens = matches!(purpose, Purpose::Handshake);
        self.requests.insert(ticket, Request { call, purpose, sent: None, resent: false, made, deadline });
        match self.phase {
            Phase::Ready => self.transmit(shared, ticket),
            Phase::Opening(_) if opens => self.transmit(shared, ticket),
            Phase::Closed => self.connect(shared),
            _ => {}
        }
        ticket
    }

    pub(super) fn transmit(&mut self, shared: &mut Shared, ticket: u64) {
        if self.skips_undeclared_list(shared, ticket) || self.takes_over(shared, ticket) {
            return;
        }
        let (mut headers, is_http) = (self.session_headers(), self.is_http());
        let Some(request) = self.requests.get_mut(&ticket) else { return };
        request.sent = Some(self.epoch);
        let (call, revision) = (&request.call, self.session.revision.unwrap_or(Revision::LEGACY));
        if call.method == "initialize" {
            headers.clear();
        } else if revision.is_modern() && is_http {
            headers.push(("Mcp-Method".into(), call.method.into()));
            headers.extend(call.subject.iter().map(|subject| ("Mcp-Name".into(), headers::encode(subject))));
            headers.extend(call.mirrored.iter().cloned());
        }
        let meta = envelope::request_meta(call.meta(), revision, &shared.client, shared.log_level);
        let text = match call.method {
            INITIALIZED => message::notification(INITIALIZED, "{}"),
            method if meta.is_empty() => message::request(ticket, method, &[&call.params]),
            method => {
                let members = call.params.strip_suffix('}').unwrap_or("{");
                let comma = if members == "{" { "" } else { "," };
                message::request(ticket, method, &[members, comma, r#""_meta":"#, &meta.to_json(), "}"])
            }
        };
        let lane = match request.purpose {
            _ if call.method == INITIALIZED => Lane::Control,
            Purpose::Handshake | Purpose::LateProbe | Purpose::Page(_) => Lane::Catalog,
            Purpose::Client | Purpose::Chore => Lane::Call,
            Purpose::Listen => Lane::Standing,
        };
        self.has_served |= matches!(request.purpose, Purpose::Client);
        let outgoing =
            Outgoing { text, ticket: Some(ticket), lane, headers, resumable: !revision.is_modern() };
        match self.link.as_mut().and_then(|link| link.send(outgoing, call.org.as_deref())) {
            Some((report, Duration::ZERO)) => {
                shared.local.push_back(Delivery {
                    backend: self.number,
                    generation: self.generation,
                    report,
                });
            }
            Some((report, delay)) => self.delayed.push((shared.alarm.set(Instant::now() + delay), report)),
            None => {}
        }
        // An HTTP fetch may wait its turn in the pool, which then reports when it starts.
        if lane == Lane::Control || lane == Lane::Catalog && (!is_http || self.is_sse) {
            self.start_fetch_clock(shared, ticket);
        }
    }

    /// A list that the backend does not declare is empty. Tools are asked for anyway: some servers forget to.
    fn skips_undeclared_list(&mut self, shared: &mut Shared, ticket: u64) -> bool {
        let skips = matches!(self.requests.get(&ticket), Some(Request { purpose: Purpose::Page(listing), .. })
            if listing.list != List::Tools && !self.session.declares(listing.list.capability()));
        if skips && let Some(Request { purpose: Purpose::Page(listing), .. }) = self.take(shared, ticket) {
            self.finish_listing(shared, listing);
        }
        skips
    }

    pub(super) fn session_headers(&self) -> Vec<(String, String)> {
        let version = self.session.revision.map(|revision| ("MCP-Protocol-Version", revision.name()));
        let session = self.session.id.as_deref().map(|id| ("Mcp-Session-Id", id));
        let headers = version.into_iter().chain(session).filter(|_| self.is_http());
        headers.map(|(name, value)| (name.into(), value.into())).collect()
    }

    pub(super) fn start_fetch_clock(&mut self, shared: &mut Shared, ticket: u64) {
        let timeout = match &self.phase {
            Phase::Opening(handshake) if handshake.probe.may_have_harmed() => {
                if handshake.is_first_attempt() { Probe::HEAD_START } else { Probe::GRACE }
            }
            _ => Duration::MAX,
        };
        let timeout = timeout.min(self.connection.list_timeout);
        if let Some(request) = self.requests.get_mut(&ticket) {
            request.deadline = Some(shared.alarm.set(Instant::now() + timeout));
        }
    }

    /// Gives a call a new timeout, or every call if the sign of life names none.
    pub fn renew(&mut self, ticket: Option<u64>) {
        let (timeout, now) = (self.connection.call_timeout, Instant::now());
        let calls = self.requests.range_mut(ticket.unwrap_or(0)..=ticket.unwrap_or(u64::MAX));
        for (_, request) in calls.filter(|(_, request)| matches!(request.purpose, Purpose::Client)) {
            request.deadline = Some((now + timeout).min(request.made + timeout * MOST_RENEWALS));
        }
    }

    pub fn notify(&mut self, method: &str, params: &str) {
        self.send_control(message::notification(method, params));
    }

    /// Answers a request that the backend made.
    pub fn respond(&mut self, id: &str, reply: &Reply) {
        self.send_control(reply.to_message(id));
    }

    fn send_control(&mut self, text: String) {
        let headers = self.session_headers();
        if let Some(link) = &mut self.link {
            link.send(Outgoing { text, ticket: None, lane: Lane::Control, headers, resumable: false }, None);
        }
    }

    /// Forgets a request; a late reply is dropped. `reason` is a raw string.
    pub fn cancel(&mut self, shared: &mut Shared, ticket: u64, reason: Option<&str>) {
        self.recall(ticket, reason);
        self.take(shared, ticket);
    }

    /// Asks the backend to stop work on a request. Returns whether it may have arrived there.
    pub(super) fn recall(&mut self, ticket: u64, reason: Option<&str>) -> bool {
        let Some(request) = self.requests.get(&ticket).filter(|request| request.sent.is_some()) else {
            return false;
        };
        // On 2026-07-28 HTTP, closing the stream is the cancellation. A handshake cannot be cancelled.
        let needs_notice =
            !(matches!(request.purpose, Purpose::Handshake) || self.is_http() && self.session.is_modern());
        let arrived = self.link.as_mut().is_some_and(|link| !link.cancel(ticket));
        if arrived && needs_notice {
            let mut params = Object::new().with("requestId", ticket.to_string());
            reason.into_iter().for_each(|reason| params.push("reason", reason));
            self.notify("notifications/cancelled", &params.to_json());
        }
        arrived
    }
}
