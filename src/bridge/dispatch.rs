//! The client's messages, each to its handler.

use super::Bridge;
use super::answers::Forward;
use super::client::{Asker, Batch};
use super::subscriptions::Filter;
use super::waiting::{Parked, Reason, Wait};
use crate::catalog::Role;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{
    Frame, INTERNAL_ERROR, INVALID_PARAMS, Kind, METHOD_NOT_FOUND, Malformed, Message, Reply,
};
use crate::protocol::revision::{IMPLEMENTATION, Identity, Revision};
use crate::protocol::{List, Severity, envelope};
use crate::text;

const MOST_IN_FLIGHT: usize = 1_024;

pub struct Request {
    pub asker: Asker,
    pub message: Message,
    /// It waits once for each reason.
    pub waited: Vec<Reason>,
}

pub enum Done {
    /// A raw result of the bridge's own.
    Result(String),
    Forward(Box<Forward>),
    Listen(Filter),
}

pub enum Halt {
    /// The handler runs again from its start when the wait is over.
    Wait(Wait),
    /// The request is sound, but cannot be carried out. Holds the cause and the remedy.
    Refuse(String),
    Error(Reply<'static>),
}

pub type Step = Result<Done, Halt>;

impl<T: Into<String>> From<T> for Halt {
    fn from(text: T) -> Halt {
        Halt::Refuse(text.into())
    }
}

/// A string that the protocol demands of a request.
pub fn required(params: &Object, key: &str) -> Result<String, Halt> {
    let missing =
        || Halt::Error(Reply::error(INVALID_PARAMS, &format!("the request needs the string {key:?}")));
    params.string(key).map(String::from).ok_or_else(missing)
}

impl Bridge {
    pub(super) fn on_frame(&mut self, frame: Frame) {
        self.client.release();
        let batch = matches!(frame, Frame::Batch(_)).then(Batch::default);
        for message in frame.into_messages() {
            match message {
                Ok(message) if message.kind() == Kind::Request => self.on_request(message, batch.clone()),
                Ok(message) if message.kind() == Kind::Notification => self.on_notification(&message),
                Ok(message) => self.on_client_reply(&message),
                Err(malformed) if self.on_malformed_reply(&malformed) => {}
                Err(Malformed { id, code, reason }) => {
                    let asker = Asker {
                        id: id.unwrap_or("null".into()),
                        method: String::new(),
                        is_modern: false,
                        batch: batch.clone(),
                    };
                    self.client.refuse(asker, code, &format!("The message was not read: {reason}"));
                }
            }
            self.follow_up();
        }
        self.client.leave_batch(batch);
    }

    fn on_request(&mut self, message: Message, batch: Option<Batch>) {
        let identity = envelope::sender(&message);
        let is_modern = matches!(identity, Ok(Some(_)));
        let asker = Asker { id: message.id().into(), method: message.method().into(), is_modern, batch };
        let identity = match identity {
            Ok(identity) => identity,
            Err(error) => return self.client.reply(asker, &error),
        };
        // These three are answered before any backend is thought of.
        match message.method() {
            "ping" => self.client.answer(asker, "{}"),
            "initialize" => {
                let params = message.body();
                let asked = params.string("protocolVersion").and_then(|name| Revision::parse(&name));
                let revision = asked.unwrap_or(Revision::LEGACY).min(Revision::LEGACY);
                let identity = Identity::new(revision, params.get("capabilities"));
                let result = self.introduction(&identity).with_string("protocolVersion", revision.name());
                self.client.answer(asker, &result.with("serverInfo", IMPLEMENTATION).to_json());
                self.client.hold();
                self.introduce(identity);
            }
            "server/discover" => {
                let identity = identity.unwrap_or_else(|| Identity::new(Revision::MODERN, None));
                let result = self.introduction(&identity).with("supportedVersions", Revision::supported());
                self.client.answer(Asker { is_modern: true, ..asker }, &result.to_json());
                if self.startup_ends.is_none() {
                    self.introduce(identity);
                }
            }
            _ if self.in_flight() >= MOST_IN_FLIGHT => {
                let text = "1,024 requests are in flight, which is the limit. This one was not sent; try again when some have ended.";
                self.client.refuse(asker, INTERNAL_ERROR, text);
            }
            _ => {
                if self.startup_ends.is_none() {
                    self.introduce(identity.unwrap_or_default());
                    self.follow_up();
                }
                self.run(Request { asker, message, waited: Vec::new() });
            }
        }
    }

    /// What `initialize` and `server/discover` both say.
    fn introduction(&self, client: &Identity) -> Object<'static> {
        let mut capabilities = Object::new().with("tools", r#"{"listChanged":true}"#);
        if self.catalog.sources.iter().any(|source| matches!(source.role, Role::Server { .. })) {
            capabilities = capabilities
                .with("resources", r#"{"subscribe":true,"listChanged":true}"#)
                .with("prompts", r#"{"listChanged":true}"#)
                .with("completions", "{}")
                .with("logging", "{}");
        }
        let introduction = Object::new().with("capabilities", capabilities.to_json());
        self.cached_instructions(client)
            .iter()
            .fold(introduction, |result, text| result.with_string("instructions", text))
    }

    pub(super) fn run(&mut self, mut request: Request) {
        match self.step(&request) {
            Ok(Done::Result(result)) => self.client.answer(request.asker, &result),
            Ok(Done::Forward(forward)) => self.forward(request.asker, *forward),
            Ok(Done::Listen(filter)) => self.open_listener(request.asker, filter),
            Err(Halt::Refuse(text)) => self.client.refuse(request.asker, INVALID_PARAMS, &text),
            Err(Halt::Error(error)) => self.client.reply(request.asker, &error),
            Err(Halt::Wait(wait)) => {
                request.waited.push(wait.reason);
                if let Some(at) = wait.until {
                    self.cx.wake_at(at);
                }
                self.parked.push(Parked { request, wait });
            }
        }
    }

    fn step(&mut self, request: &Request) -> Step {
        self.await_own_work(request, Reason::Cache, self.cache_loads > 0)?;
        let params = request.message.body();
        match request.message.method() {
            "tools/list" => self.list_tools(request),
            "tools/call" => self.on_tools_call(request, &params),
            "prompts/list" => self.list_items(request, List::Prompts),
            "resources/list" => self.list_items(request, List::Resources),
            "resources/templates/list" => self.list_items(request, List::Templates),
            "prompts/get" => self.get_prompt(request, params),
            "completion/complete" => self.complete(request, params),
            "resources/read" => self.forward_by_uri(request, "resources/read", params),
            "resources/subscribe" => self.subscribe(request, params),
            "resources/unsubscribe" => self.unsubscribe(request, params),
            "subscriptions/listen" => self.listen(request, &params),
            "logging/setLevel" => {
                let level = Severity::of(&params, "level")
                    .ok_or(format!("level must be one of {}", Severity::NAMES.join(", ")))?;
                self.log_level = Some(level);
                for id in self.backends.ids() {
                    self.backends[id].set_log_level(&mut self.cx, level);
                }
                Ok(Done::Result("{}".into()))
            }
            method => Err(Halt::Error(Reply::error(
                METHOD_NOT_FOUND,
                &format!("Method not found: {}", text::shorten(method, 100)),
            ))),
        }
    }

    fn on_notification(&mut self, message: &Message) {
        let params = message.body();
        match message.method() {
            "notifications/cancelled" => {
                let reason = params.get("reason").filter(|raw| raw.starts_with('"'));
                self.cancel(params.get("requestId").unwrap_or_default(), reason);
            }
            "notifications/progress" => self.relay_client_progress(params),
            method @ "notifications/roots/list_changed" => {
                for backend in self.backends.ids().map(|id| &self.backends[id]) {
                    if backend.is_ready()
                        && backend.session().revision.is_some_and(|revision| !revision.is_modern())
                    {
                        backend.notify(&mut self.cx, method, "{}");
                    }
                }
            }
            _ => {}
        }
    }

    fn cancel(&mut self, id: &str, reason: Option<&str>) {
        let asker = if let Some(place) =
            self.parked.iter().position(|parked| json::same_id(&parked.request.asker.id, id))
        {
            Some(self.parked.remove(place).request.asker)
        } else if let Some((&ticket, _)) =
            self.forwarded.iter().find(|(_, call)| json::same_id(&call.asker.id, id))
        {
            self.withdraw(ticket, reason)
        } else {
            self.close_listener(id)
        };
        self.client.leave_batch(asker.and_then(|asker| asker.batch));
    }

    pub(super) fn on_input_ended(&mut self) {
        self.client.release();
        self.client.has_ended = true;
        self.end_listeners();
        self.fail_questions();
    }
}
