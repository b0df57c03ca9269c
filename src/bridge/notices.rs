//! What backends say unasked.

use super::state::Bridge;
use crate::handlers::tasks;
use crate::ids::{BackendId, RequestId};
use crate::memory::tasks::{id_prefix, rename_related};
use crate::protocol::message::Message;
use crate::protocol::{List, Severity, envelope};
use crate::secrets;

impl Bridge {
    pub(super) fn on_notice(&mut self, backend: BackendId, message: &Message, during: Option<RequestId>) {
        let (peers, method, mut params) = (&mut self.peers, message.method(), message.body());
        let (now, is_modern) = (peers.cx.now(), peers.client.is_modern());
        envelope::set_meta(&mut params, envelope::SUBSCRIPTION, None);
        rename_related(&mut params, |task| Some(id_prefix(&peers.backends, backend) + task));
        match method {
            "notifications/progress" => {
                let Some(token) =
                    self.calls.on_progress(now, backend, params.get("progressToken").unwrap_or_default())
                else {
                    return;
                };
                params.set("progressToken", token);
            }
            "notifications/message" => {
                let is_wanted = |level| match is_modern {
                    true => self.calls.wants_log(backend, level, during),
                    false => peers.client.log_level().is_none_or(|least| least <= level),
                };
                if !Severity::of(&params, "level").is_some_and(is_wanted) {
                    return;
                }
            }
            "notifications/tasks/status" if !is_modern => {
                let id = id_prefix(&peers.backends, backend) + &params.string("taskId").unwrap_or_default();
                params = params.with_string("taskId", &id);
                self.calls.renew_all(now, backend);
                self.apply(tasks::on_status(self.view(), &mut params));
            }
            "notifications/elicitation/complete" if !is_modern => {}
            "notifications/cancelled" => {
                return self.calls.on_question_cancelled(
                    peers,
                    backend,
                    params.get("requestId").unwrap_or_default(),
                );
            }
            "notifications/resources/updated" => {
                let (catalog, uri) = (self.loader.catalog(), params.string("uri").unwrap_or_default());
                if catalog.source(catalog.source_of(backend)).allows_uri(catalog.policy(), &uri) {
                    self.subscriptions.on_resource_updated(
                        &mut peers.cx,
                        &mut peers.client,
                        backend,
                        &params,
                    );
                }
                return;
            }
            _ => {
                for list in List::ALL.into_iter().filter(|list| list.changed_method() == method) {
                    self.loader.on_change_announced(peers, backend, list);
                }
                return;
            }
        }
        self.peers.client.notify(&mut self.peers.cx, method, &secrets::mask_json(params.to_json().into()));
    }
}
