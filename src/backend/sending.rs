//! Requests on their way to a backend, and their cancellation.

use super::listing::Listing;
use super::pending::{Pending, Purpose};
use super::request::{INITIALIZED, Request};
use super::state::{Backend, Phase};
use crate::context::Context;
use crate::ids::RequestId;
use crate::link::{Command, Failure, Lane, Outgoing, Reach};
use crate::protocol::List;
use crate::protocol::json::Object;
use crate::protocol::message::{self, Reply};

impl Backend {
    /// Sends a client's request, opening the backend if need be. One `BackendEvent::Answered` follows,
    /// unless it is cancelled.
    pub fn call(&mut self, cx: &mut Context, request: Request) -> RequestId {
        self.submit(cx, request, Purpose::Client)
    }

    /// Finds out when the backend has read what was sent so far. It ends like a `call`.
    pub fn ping(&mut self, cx: &mut Context) -> RequestId {
        self.submit(cx, Request::new("ping", Object::new()), Purpose::Ping)
    }

    /// Fetches every page of a list. One `BackendEvent::Listed` follows.
    pub fn list(&mut self, cx: &mut Context, list: List) {
        self.submit(cx, Request::new(list.method(), Object::new()), Purpose::Page(Listing::new(list)));
    }

    pub fn notify(&self, cx: &mut Context, method: &str, params: &str) {
        self.command(cx, Command::Send(self.control(message::notification(method, params))));
    }

    /// Answers a request that the backend made.
    pub fn respond(&self, cx: &mut Context, id: &str, reply: &Reply) {
        self.command(cx, Command::Send(self.control(reply.to_message(id))));
    }

    /// Forgets a request; a late reply is dropped. `reason` is a raw string.
    pub fn cancel(&mut self, cx: &mut Context, id: RequestId, reason: Option<&str>) {
        self.recall(cx, id, reason, None);
        self.take(cx, id);
    }

    /// Gives up on a request. Its failure follows as an event, once the link has said how far it got.
    pub fn time_out(&mut self, cx: &mut Context, id: RequestId) {
        let Some(pending) = self.pending.get(&id) else { return };
        let (setting, limit) = match pending.purpose {
            Purpose::Client | Purpose::Background | Purpose::Probe => {
                ("callTimeoutMs", self.call_timeout(&pending.request))
            }
            _ => ("listTimeoutMs", self.connection.list_timeout),
        };
        let (method, milliseconds) = (pending.request.method, limit.as_millis());
        let text = format!(
            "timed out: no reply to {method} within {setting} ({milliseconds} ms); raise that if it needs longer"
        );
        if pending.sent_in.is_none() {
            return self.fail(cx, id, Failure { reach: Reach::NotSent, text });
        }
        self.recall(cx, id, Some(r#""timed out""#), Some(text));
        self.pending.entry(id).and_modify(|pending| pending.deadline = None);
        self.check_for_hang(cx, id);
    }

    /// Replaces a child that has let several requests in a row time out without a word.
    fn check_for_hang(&mut self, cx: &mut Context, id: RequestId) {
        let Some(late) = self.pending.get(&id).filter(|_| self.is_child() && self.is_ready()) else { return };
        // A child with one thread cannot list while a long call runs, and that call has its own time.
        let counts = match late.purpose {
            Purpose::Client => true,
            Purpose::Page(_) => !self.pending.values().any(|other| matches!(other.purpose, Purpose::Client)),
            _ => false,
        };
        if counts && self.supervisor.on_timeout(late.made, cx.now()) {
            let text = "it hangs: several requests in a row timed out, and it answered nothing, not even a \
                        ping; the next call starts it again";
            self.go_down(cx, &Failure::new(Reach::Unknown, text));
        } else if counts {
            self.ask_for_sign_of_life(cx);
        }
    }

    /// Any answer will do, so it does not matter that 2026-07-28 has no `ping`.
    fn ask_for_sign_of_life(&mut self, cx: &mut Context) {
        let method = if self.session.is_modern() { "server/discover" } else { "ping" };
        if !self.pending.values().any(|pending| pending.request.method == method) {
            self.submit(cx, Request::new(method, Object::new()), Purpose::Background);
        }
    }

    pub(super) fn submit(&mut self, cx: &mut Context, request: Request, purpose: Purpose) -> RequestId {
        let id = RequestId(cx.next_number());
        let deadline = matches!(purpose, Purpose::Background | Purpose::Probe)
            .then(|| cx.wake_after(self.connection.call_timeout));
        let is_handshake = matches!(purpose, Purpose::Handshake);
        let pending = Pending {
            request,
            purpose,
            sent_in: None,
            was_resent: false,
            awaits_stream: false,
            salvaged: None,
            made: cx.now(),
            deadline,
        };
        self.pending.insert(id, pending);
        match self.phase {
            Phase::Ready => self.transmit(cx, id),
            Phase::Opening(_) if is_handshake => self.transmit(cx, id),
            Phase::Closed => self.connect(cx),
            _ => {}
        }
        id
    }

    pub(super) fn transmit(&mut self, cx: &mut Context, id: RequestId) {
        if self.skip_undeclared_list(cx, id) || self.adapt_to_era(cx, id) {
            return;
        }
        let is_http = self.is_http();
        let Some(pending) = self.pending.get_mut(&id) else { return };
        (pending.sent_in, pending.awaits_stream) = (Some(self.session_number), false);
        let request = &pending.request;
        let lane = match pending.purpose {
            _ if request.method == INITIALIZED => Lane::Control,
            Purpose::Handshake | Purpose::Page(_) => Lane::Catalog,
            Purpose::Client | Purpose::Ping | Purpose::Background | Purpose::Probe => Lane::Call,
            Purpose::Listen => Lane::Standing,
        };
        if matches!(pending.purpose, Purpose::Client) {
            self.supervisor.on_call_sent();
        }
        let outgoing = Outgoing {
            text: request.text(id, &self.session, &self.client, self.client_log_level),
            request: Some(id),
            lane,
            headers: if is_http { request.http_headers(&self.session) } else { Vec::new() },
            resumable: !self.session.is_modern(),
            org: request.org.clone(),
        };
        self.command(cx, Command::Send(outgoing));
        // An HTTP fetch may wait its turn in the pool, which then reports when it starts.
        if lane == Lane::Control || lane == Lane::Catalog && (!is_http || self.link.is_sse) {
            self.start_list_timeout(cx, id);
        }
    }

    /// A list that the backend does not declare is empty. Tools are asked for anyway: some servers forget to.
    fn skip_undeclared_list(&mut self, cx: &mut Context, id: RequestId) -> bool {
        let skips = matches!(self.pending.get(&id), Some(Pending { purpose: Purpose::Page(listing), .. })
            if listing.list != List::Tools && !self.session.declares(listing.list.capability()));
        if skips && let Some(Pending { purpose: Purpose::Page(listing), .. }) = self.take(cx, id) {
            self.finish_listing(listing);
        }
        skips
    }

    pub(super) fn start_list_timeout(&mut self, cx: &mut Context, id: RequestId) {
        if let Some(pending) = self.pending.get_mut(&id) {
            pending.deadline = Some(cx.wake_after(self.connection.list_timeout));
        }
    }

    fn control(&self, text: String) -> Outgoing {
        let headers = self.session.headers();
        Outgoing { text, request: None, lane: Lane::Control, headers, resumable: false, org: None }
    }

    /// Asks the link and the backend to stop work on a request.
    fn recall(&self, cx: &mut Context, id: RequestId, reason: Option<&str>, cause: Option<String>) {
        let Some(pending) = self.pending.get(&id).filter(|pending| pending.sent_in.is_some()) else { return };
        // On 2026-07-28 HTTP, closing the stream is the cancellation. A handshake cannot be cancelled.
        let needs_notice =
            !(matches!(pending.purpose, Purpose::Handshake) || self.is_http() && self.session.is_modern());
        let mut params = Object::new().with("requestId", id.0.to_string());
        if let Some(reason) = reason {
            params.push("reason", reason);
        }
        let notice = needs_notice
            .then(|| self.control(message::notification("notifications/cancelled", &params.to_json())));
        self.command(cx, Command::Cancel { request: id, notice, cause });
    }

    /// Takes a request out of the table, for whatever reason.
    pub(super) fn take(&mut self, cx: &mut Context, id: RequestId) -> Option<Pending> {
        let pending = self.pending.remove(&id)?;
        self.supervisor.on_use(cx.now());
        self.schedule_sleep(cx);
        Some(pending)
    }
}
