//! Replacing a session that the server has lost.
//!
//! Servers say so in many ways. Where the refusal is no proof (see `refusals`), the call is not repeated, and
//! `tools/list` is asked in the same session: if that is refused too, the session is taken to be lost.

use std::time::Duration;

use super::event::{BackendEvent, CallFailure};
use super::negotiation::Opening;
use super::pending::{Pending, Purpose};
use super::request::Request;
use super::state::{Backend, Phase};
use crate::context::Context;
use crate::ids::RequestId;
use crate::protocol::List;
use crate::protocol::json::Object;

/// How long other calls get to be turned away on an expired HTTP+SSE stream, before it is closed under them.
const SSE_DRAIN_TIME: Duration = Duration::from_millis(250);
/// A server whose list is simply broken loses a session to that at most this often.
const MIN_RENEWAL_INTERVAL: Duration = Duration::from_secs(60);
const SESSION_ENDED: &str = "its session keeps ending";

impl Backend {
    /// Whether the server keeps a session that it could lose.
    pub(super) fn has_session(&self) -> bool {
        self.session.id.is_some() || self.link.is_sse
    }

    pub(super) fn is_of_earlier_session(&self, id: RequestId) -> bool {
        match self.pending.get(&id) {
            Some(pending) => pending.sent_in != Some(self.session_number),
            None => self.last_handshake.is_some_and(|handshake| id < handshake),
        }
    }

    pub(super) fn is_direct_list(&self, id: RequestId) -> bool {
        self.opening == Some(Opening::Direct)
            && matches!(self.pending.get(&id), Some(Pending { purpose: Purpose::Page(_), .. }))
    }

    /// For a request that went wrong without proof of anything. `is_refusal` is false for what an outage or
    /// an unknown method explains. Returns true if the request is being sent again.
    pub(super) fn check_session(&mut self, cx: &mut Context, id: RequestId, is_refusal: bool) -> bool {
        let Some(pending) = self.pending.get(&id) else { return false };
        if !self.has_session() || !self.is_ready() || pending.sent_in != Some(self.session_number) {
            return false;
        }
        let is_probe = matches!(pending.purpose, Purpose::Probe);
        match &pending.purpose {
            Purpose::Page(listing) if listing.list == List::Tools && listing.is_at_start() => {}
            Purpose::Probe => {}
            Purpose::Client => {
                let is_probing = |other: &Pending| {
                    matches!(other.purpose, Purpose::Probe) && other.sent_in == pending.sent_in
                };
                if !self.pending.values().any(is_probing) {
                    self.submit(cx, Request::new(List::Tools.method(), Object::new()), Purpose::Probe);
                }
                return false;
            }
            _ => return false,
        }
        if !is_refusal || self.last_renewal.is_some_and(|last| cx.now() < last + MIN_RENEWAL_INTERVAL) {
            return false;
        }
        self.last_renewal = Some(cx.now());
        if is_probe {
            self.take(cx, id);
            self.renew_session(cx);
            return true;
        }
        self.resend_in_new_session(cx, id)
    }

    /// For a request that did not run, or may run twice. Returns false if it has had its second try.
    pub(super) fn resend_in_new_session(&mut self, cx: &mut Context, id: RequestId) -> bool {
        let Some(pending) = self.pending.get_mut(&id).filter(|pending| !pending.was_resent) else {
            return false;
        };
        if let Purpose::Page(listing) = &mut pending.purpose {
            let Some(first_page) = listing.restart() else { return false };
            pending.request = first_page;
        }
        (pending.was_resent, pending.deadline) = (true, None);
        let is_first_to_notice = pending.sent_in.take() == Some(self.session_number);
        let is_bound = pending.request.is_bound_to_session;
        let bound = if is_bound { self.pending.remove(&id) } else { None };
        match self.phase {
            Phase::Ready if is_first_to_notice => self.renew_session(cx),
            Phase::Ready => self.transmit(cx, id),
            Phase::Closed => self.connect(cx),
            _ => {}
        }
        if let Some(pending) = bound {
            self.hand_back(id, pending.request, SESSION_ENDED);
        }
        true
    }

    pub(super) fn renew_session(&mut self, cx: &mut Context) {
        self.end_session(cx);
        if self.link.is_sse {
            self.phase = Phase::Backoff(cx.wake_after(SSE_DRAIN_TIME));
        } else {
            self.begin_handshake(cx);
        }
    }

    /// Returns the calls that waited for this session, and were allowed by what an earlier one listed.
    pub(super) fn hand_back_waiting(&mut self) {
        let bound = self
            .pending
            .extract_if(.., |_, pending| pending.sent_in.is_none() && pending.request.is_bound_to_session);
        for (id, pending) in bound.collect::<Vec<_>>() {
            self.hand_back(id, pending.request, SESSION_ENDED);
        }
    }

    /// Returns a call that did not run, to be judged by a fresh list.
    pub(super) fn hand_back(&mut self, id: RequestId, request: Request, cause: &str) {
        let text = format!("{}: {cause}. The call was refused.", self.name);
        let answer = Err(CallFailure { text, is_outdated: true });
        self.events.push_back(BackendEvent::Answered { id, request, answer });
    }
}
