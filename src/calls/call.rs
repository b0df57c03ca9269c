//! One request of the client.

use std::time::{Duration, Instant};

use crate::audit::Record;
use crate::backend;
use crate::client::Responder;
use crate::handlers::plan::{Purpose, Request, ToolList, Wait};
use crate::ids::{BackendId, RequestId};
use crate::protocol::envelope;
use crate::protocol::json::Object;
use crate::protocol::message::Message;

pub struct Call {
    /// `None` once the request has had its reply and the call goes on, as a task or until a retry.
    pub responder: Option<Responder>,
    pub request: Request,
    /// The request that took the call up after `input_required`. Its `_meta` counts from then on.
    pub retry: Option<Message>,
    /// What an older client has answered to the backend's last `input_required`, as members of the params.
    pub input: Option<Object<'static>>,
    pub state: State,
    pub audit: Option<Record>,
    pub logging: Logging,
    /// How often it has been handed back to its handler unsent.
    pub replans: u32,
}

pub enum State {
    /// A handler has it, or is about to.
    Planning,
    Waiting(Wait),
    Listing(ToolList),
    Forwarding(Box<Forwarding>),
    /// A `subscriptions/listen`.
    Listening,
}

/// How far the audit line is that has to be written before the call is sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Logging {
    NotBegun,
    Begun,
    Done,
}

pub struct Forwarding {
    pub backend: BackendId,
    pub purpose: Purpose,
    pub stage: Stage,
    /// The `requestState` that takes the call up again, while the client gathers input for it.
    pub detached: Option<String>,
    /// Whether the list that allowed it has ceased to hold since it was sent.
    pub is_outdated: bool,
    /// How often input has been asked for.
    pub rounds: u32,
    pub began: Instant,
    /// The silence that ends it, when that will be, and how far signs of life can put that off.
    pub timeout: Duration,
    pub deadline: Instant,
    pub last_deadline: Instant,
}

pub enum Stage {
    /// It waits for its audit line, or for the backend to get its roots.
    Unsent(backend::Request),
    Sent(RequestId),
    /// The backend has asked for input, and an older client is being asked for it.
    Asking(Round),
    /// The answer is in hand. It is kept here while the call is detached.
    Answered(Option<(backend::Request, Result<Message, String>)>),
    /// It was not sent, and the list that allowed it no longer holds. It stays here while it is detached.
    Outdated,
    /// The backend runs it as a task.
    Task,
}

pub struct Round {
    pub request: backend::Request,
    /// The backend's raw `requestState`.
    pub state: Option<String>,
    pub responses: Object<'static>,
}

impl Call {
    pub fn forwarding(&self) -> Option<&Forwarding> {
        match &self.state {
            State::Forwarding(forwarding) => Some(forwarding),
            _ => None,
        }
    }

    pub fn forwarding_mut(&mut self) -> Option<&mut Forwarding> {
        match &mut self.state {
            State::Forwarding(forwarding) => Some(forwarding),
            _ => None,
        }
    }

    /// The client's latest request for this call.
    pub fn latest(&self) -> &Message {
        self.retry.as_ref().unwrap_or(&self.request.message)
    }

    /// The request with the input that has been gathered for it, if any has.
    pub fn with_input(&self, request: backend::Request) -> backend::Request {
        let Some(input) = &self.input else { return request };
        let mut params = Object::parse(&request.params).unwrap_or_default();
        params.retain(|key| !matches!(key, "inputResponses" | "requestState"));
        for (key, raw) in input.iter() {
            params.push(&key, raw);
        }
        let params = params.to_json();
        backend::Request { params, ..request }
    }

    /// Whether its reply can be an `input_required` that asks this.
    pub fn can_carry(&self, method: &str) -> bool {
        self.responder.is_some()
            && envelope::may_need_input(self.request.message.method())
            && self.request.sender.as_ref().is_some_and(|sender| sender.answers(method))
    }
}

impl Forwarding {
    /// Gives it a new timeout, after a sign of life.
    pub fn renew(&mut self, now: Instant) {
        if !matches!(self.stage, Stage::Task) {
            self.deadline = (now + self.timeout).min(self.last_deadline);
        }
    }
}

/// One raw value of a request's `_meta`.
pub fn meta<'a>(request: &'a Message, key: &str) -> Option<&'a str> {
    Object::parse(request.body().into_value("_meta")?)?.into_value(key)
}
