//! What backends say unasked.

use super::Bridge;
use crate::ids::{BackendId, RequestId};
use crate::protocol::message::{Kind, Message};
use crate::protocol::{List, Severity, envelope, json};
use crate::secrets;

impl Bridge {
    pub(super) fn on_backend_message(
        &mut self,
        backend: BackendId,
        message: &Message,
        during: Option<RequestId>,
    ) {
        if message.kind() == Kind::Request {
            return self.relay_question(backend, message, during);
        }
        let (method, mut params) = (message.method(), message.body());
        envelope::set_meta(&mut params, envelope::SUBSCRIPTION, None);
        let is_for_client = match method {
            "notifications/progress" => {
                self.note_progress(backend, params.get("progressToken").unwrap_or_default())
            }
            "notifications/message" => {
                Severity::of(&params, "level").is_some_and(|level| self.wants_log(backend, level, during))
            }
            "notifications/elicitation/complete" => !self.identity.revision.is_modern(),
            "notifications/cancelled" => return self.on_question_cancelled(backend, &params),
            "notifications/resources/updated" => return self.on_resource_updated(backend, params),
            _ => {
                let changed = List::ALL.into_iter().filter(|list| list.changed_method() == method);
                return changed.for_each(|list| self.on_list_announced(backend, list));
            }
        };
        if is_for_client {
            let params = secrets::known().mask_json(params.to_json().into());
            self.client.notify(method, &params);
        }
    }

    /// Whether this backend has a call with that token. The call's time starts again.
    fn note_progress(&mut self, backend: BackendId, token: &str) -> bool {
        let mut calls = self.forwarded.iter().filter(|(_, call)| call.backend == backend);
        let call =
            calls.find(|(_, call)| call.progress_token.as_ref().is_some_and(|own| json::same_id(own, token)));
        call.map(|(&ticket, _)| ticket).inspect(|&ticket| self.renew(backend, Some(ticket))).is_some()
    }

    /// An older client sets one level for all; a 2026-07-28 one asks with each request.
    fn wants_log(&self, backend: BackendId, level: Severity, during: Option<RequestId>) -> bool {
        if !self.identity.revision.is_modern() {
            return self.log_level.is_none_or(|least| least <= level);
        }
        let mut calls = self.forwarded.iter().filter(|(ticket, call)| {
            call.backend == backend && during.is_none_or(|during| during == **ticket)
        });
        calls.any(|(_, call)| call.log_level.is_some_and(|least| least <= level))
    }
}
