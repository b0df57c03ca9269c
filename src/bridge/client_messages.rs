//! What the client sends.

use super::state::Bridge;
use crate::backend;
use crate::calls::Calls;
use crate::client::{Batch, Filter, Responder, Watch};
use crate::handlers::greeting::greeting;
use crate::handlers::plan::Request;
use crate::ids::{CallId, RequestId};
use crate::peers::Peers;
use crate::protocol::envelope;
use crate::protocol::json::Object;
use crate::protocol::message::{Frame, INTERNAL_ERROR, Kind, Malformed, Message};
use crate::protocol::revision::{IMPLEMENTATION, Identity, Revision};

const MAX_CALLS: usize = 1_024;

impl Bridge {
    pub(super) fn on_frame(&mut self, frame: Frame) {
        self.peers.client.release(&mut self.peers.cx);
        let batch = matches!(frame, Frame::Batch(_)).then(Batch::default);
        for message in frame.into_messages() {
            match message {
                Ok(message) if message.kind() == Kind::Request => self.on_request(message, batch.clone()),
                Ok(message) if message.kind() == Kind::Notification => self.on_notification(&message),
                Ok(message) => self.calls.on_client_reply(&mut self.peers, &message),
                Err(malformed) if self.calls.on_malformed_reply(&mut self.peers, &malformed) => {}
                Err(Malformed { id, code, reason }) => {
                    let responder = Responder {
                        id: id.unwrap_or("null".into()),
                        method: String::new(),
                        is_modern: false,
                        batch: batch.clone(),
                    };
                    responder.refuse(
                        &mut self.peers.cx,
                        code,
                        &format!("The message was not read: {reason}"),
                    );
                }
            }
            self.settle();
        }
        if let Some(batch) = batch {
            batch.leave(&mut self.peers.cx);
        }
    }

    fn on_request(&mut self, message: Message, batch: Option<Batch>) {
        let sender = envelope::sender(&message);
        let is_modern = matches!(sender, Ok(Some(_)));
        let responder =
            Responder { id: message.id().into(), method: message.method().into(), is_modern, batch };
        let sender = match sender {
            Ok(sender) => sender,
            Err(error) => return responder.reply(&mut self.peers.cx, error),
        };
        // The first three are answered before any backend is thought of.
        match message.method() {
            "ping" => responder.answer(&mut self.peers.cx, "{}".into()),
            "initialize" => {
                let params = message.body();
                let asked = params.string("protocolVersion").and_then(|name| Revision::parse(&name));
                let revision = asked.unwrap_or(Revision::LEGACY).min(Revision::LEGACY);
                let result = greeting(self.view(), revision).with_string("protocolVersion", revision.name());
                responder.answer(&mut self.peers.cx, result.with("serverInfo", IMPLEMENTATION).to_json());
                self.peers.client.hold();
                self.introduce(Identity::new(revision, params.get("capabilities")), true);
                self.load_all();
            }
            "server/discover" => {
                let result =
                    greeting(self.view(), Revision::MODERN).with("supportedVersions", Revision::supported());
                Responder { is_modern: true, ..responder }.answer(&mut self.peers.cx, result.to_json());
                if !self.peers.client.is_known() {
                    self.introduce(sender.unwrap_or_else(|| Identity::new(Revision::MODERN, None)), true);
                }
                self.load_all();
            }
            _ if is_modern && Calls::is_retry(&message) => {
                self.calls.resume(&mut self.peers, responder, message)
            }
            _ if self.calls.len() >= MAX_CALLS && !message.method().starts_with("tasks/")
                || self.calls.len() >= 2 * MAX_CALLS =>
            {
                let text = "1,024 requests are in flight, which is the limit. This one was not sent; try again when some have ended.";
                responder.refuse(&mut self.peers.cx, INTERNAL_ERROR, text);
            }
            _ => {
                if !self.peers.client.is_known() {
                    self.introduce(sender.clone().unwrap_or_default(), false);
                }
                self.calls.open(&mut self.peers, responder, Request::new(message, sender));
            }
        }
    }

    /// Backends are opened in the client's version and with its capabilities. A client may probe in one era
    /// and then open in the other.
    pub(super) fn introduce(&mut self, identity: Identity, is_greeting: bool) {
        let peers = &mut self.peers;
        if !peers.client.identify(identity, is_greeting) {
            return;
        }
        self.started = peers.cx.now();
        for backend in peers.backends.ids() {
            peers.backends[backend].set_client(&mut peers.cx, peers.client.identity().clone());
        }
        self.settle();
        self.loader.fetch_again(&mut self.peers);
    }

    fn on_notification(&mut self, message: &Message) {
        let (peers, params) = (&mut self.peers, message.body());
        match message.method() {
            "notifications/cancelled" => {
                let Some(call) = self.calls.find(params.get("requestId").unwrap_or_default()) else { return };
                self.calls.cancel(peers, call, params.get("reason").filter(|raw| raw.starts_with('"')));
                for watch in self.subscriptions.cancel(call) {
                    tell_backend(peers, "resources/unsubscribe", &watch);
                }
            }
            "notifications/progress" => self.calls.on_client_progress(peers, params),
            "notifications/tasks/status" => self.calls.on_client_task_status(peers, message),
            method @ "notifications/roots/list_changed" => {
                for backend in peers.backends.ids().map(|id| &peers.backends[id]) {
                    if backend.is_ready()
                        && backend.session().revision.is_some_and(|revision| !revision.is_modern())
                    {
                        backend.notify(&mut peers.cx, method, "{}");
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn on_input_ended(&mut self) {
        self.peers.client.release(&mut self.peers.cx);
        self.peers.client.on_input_ended();
        self.close_listeners();
        self.calls.on_input_ended(&mut self.peers);
    }

    pub(super) fn open_listener(&mut self, call: CallId, filter: Filter) {
        let peers = &mut self.peers;
        let Some(request) = self.calls.request(call) else { return };
        let unconfirmed = filter
            .watches
            .iter()
            .map(|watch| (tell_backend(peers, "resources/subscribe", watch), watch.clone()))
            .collect();
        self.subscriptions.open(
            &mut peers.cx,
            &mut peers.client,
            call,
            request.message.id(),
            filter,
            unconfirmed,
        );
        self.calls.listen(call);
        if peers.client.has_ended() {
            self.close_listeners();
        }
    }

    fn close_listeners(&mut self) {
        for call in self.subscriptions.listeners() {
            if let Some(result) = self.subscriptions.close(&mut self.peers.cx, &mut self.peers.client, call) {
                self.calls.answer(&mut self.peers, call, result);
            }
        }
    }
}

fn tell_backend(peers: &mut Peers, method: &'static str, watch: &Watch) -> RequestId {
    peers.backends[watch.backend]
        .call(&mut peers.cx, backend::Request::new(method, Object::new().with_string("uri", &watch.uri)))
}
