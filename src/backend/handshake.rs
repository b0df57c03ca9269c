//! Finds the revision and transport that a backend speaks. Takes replies, and touches no socket.

use crate::protocol::List;
use crate::protocol::json::{self, Object};
use crate::protocol::message::METHOD_NOT_FOUND;
use crate::protocol::revision::{IMPLEMENTATION, Identity, Revision};

use std::time::{Duration, Instant};

use super::Call;
use crate::config::Endpoint;

/// How a backend is opened.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Opening {
    /// No handshake at all, as stateless gateway routes allow.
    Direct,
    Handshake {
        revision: Revision,
        sse: bool,
    },
}

impl Opening {
    /// What is known before any contact.
    pub(super) fn first(endpoint: &Endpoint, is_route: bool) -> Option<Opening> {
        match endpoint {
            Endpoint::Http(_) => is_route.then_some(Opening::Direct),
            Endpoint::Process(_) => None,
            _ => Some(Opening::Handshake { revision: Revision::LEGACY, sse: false }),
        }
    }

    pub fn name(self) -> String {
        match self {
            Opening::Direct => "direct".into(),
            Opening::Handshake { revision, sse } => [revision.name(), if sse { " sse" } else { "" }].concat(),
        }
    }

    pub fn parse(name: &str) -> Option<Opening> {
        let revision = Revision::parse(name.trim_end_matches(" sse"));
        let handshake = revision.map(|revision| Opening::Handshake { revision, sse: name.ends_with(" sse") });
        handshake.or((name == "direct").then_some(Opening::Direct))
    }
}

/// What a backend said of itself.
#[derive(Default)]
pub struct Session {
    /// `None` when it was opened without a handshake.
    pub revision: Option<Revision>,
    pub id: Option<String>,
    pub capabilities: String,
    pub instructions: Option<String>,
}

impl Session {
    pub fn is_modern(&self) -> bool {
        self.revision.is_some_and(Revision::is_modern)
    }

    pub fn declares(&self, capability: &str) -> bool {
        Object::parse(&self.capabilities).is_some_and(|declared| declared.object(capability).is_some())
    }

    pub fn announces(&self, list: List) -> bool {
        json::pointer(&self.capabilities, &format!("/{}/listChanged", list.capability())) == Some("true")
    }
}

/// Why one attempt came to nothing.
pub enum Refusal<'a> {
    /// A JSON-RPC error, or the result of `server/discover` without a revision of that era.
    Said(Object<'a>),
    /// Nothing at this URL takes a POST.
    NoEndpoint,
    /// Silence, an exit or an HTTP error that says nothing of versions.
    Unclear,
}

pub struct Handshake {
    pub revision: Revision,
    pub sse: bool,
    /// Whether the other HTTP transport may still be tried.
    may_switch: bool,
    tried: Vec<Revision>,
    /// The refusal to report if every attempt fails.
    pub complaint: Option<String>,
    pub probe: Probe,
}

/// What `server/discover` has meant for a child. It kills or silences some older ones, and a silent
/// child cannot be told from one that is slow to start.
#[derive(Clone, Copy, PartialEq)]
pub enum Probe {
    NotSent,
    Sent,
    /// It has been silent so far, so `initialize` was sent after it.
    Overtaken,
    /// The child is known to speak 2026-07-28, so silence is only slowness.
    Answered,
    /// The child was ended, and started again at this time, without a probe.
    Abandoned(Instant),
}

impl Probe {
    /// How long a probe has before `initialize` follows it.
    pub const HEAD_START: Duration = Duration::from_secs(2);
    /// How long a probed child then has to show that it is alive.
    pub const GRACE: Duration = Duration::from_secs(8);

    pub fn may_have_harmed(self) -> bool {
        matches!(self, Probe::Sent | Probe::Overtaken)
    }
}

impl Handshake {
    pub fn new(revision: Revision, sse: bool, may_switch: bool) -> Handshake {
        let revision = if sse { revision.min(Revision::LEGACY) } else { revision };
        Handshake { revision, sse, may_switch, tried: Vec::new(), complaint: None, probe: Probe::NotSent }
    }

    pub fn is_first_attempt(&self) -> bool {
        self.tried.is_empty()
    }

    pub fn request(&self, client: &Identity) -> Call {
        if self.revision.is_modern() {
            return Call::new("server/discover", Object::new());
        }
        // A 2026-07-28 client takes no requests, so an older backend has no way to ask it anything.
        let capabilities = if client.revision.is_modern() { "{}" } else { &client.capabilities };
        let params = Object::new().with_string("protocolVersion", self.revision.name());
        Call::new("initialize", params.with("capabilities", capabilities).with("clientInfo", IMPLEMENTATION))
    }

    /// The session that this result opens, if it names a revision that the bridge speaks.
    pub fn accept(asked: Revision, result: &Object) -> Option<Session> {
        let revision = match result.string("protocolVersion") {
            _ if asked.is_modern() => offered(result).into_iter().find(|offer| offer.is_modern())?,
            Some(name) if *name < *Revision::OLDEST.name() => Revision::OLDEST,
            Some(name) => Revision::parse(&name).filter(|revision| !revision.is_modern())?,
            None => asked,
        };
        Some(Session {
            revision: Some(revision),
            id: None,
            capabilities: result.get("capabilities").unwrap_or("{}").into(),
            instructions: result
                .string("instructions")
                .map(String::from)
                .filter(|text| !text.trim().is_empty()),
        })
    }

    /// Moves on to the next attempt. False when none is left.
    pub fn advance(&mut self, refusal: &Refusal) -> bool {
        self.tried.push(self.revision);
        let attempts = |revision: Revision| self.tried.iter().filter(|&&tried| tried == revision).count();
        let untried = |revision: &Revision| attempts(*revision) == 0 && !(self.sse && revision.is_modern());
        let first_untried = |revisions: &[Revision]| revisions.iter().copied().find(untried);
        let [modern, legacy @ ..] = Revision::NEWEST_FIRST;
        let next = match refusal {
            // A server that names the very revision it refused is taken at its word, once.
            Refusal::Said(said) if !offered(said).is_empty() => {
                let offers = offered(said);
                let again = offers.contains(&self.revision) && attempts(self.revision) == 1;
                again.then_some(self.revision).or_else(|| first_untried(&offers))
            }
            _ if self.revision.is_modern() => first_untried(&legacy),
            Refusal::Said(error) if error.get("code") == Some(&METHOD_NOT_FOUND.to_string()) => {
                first_untried(&[modern])
            }
            Refusal::NoEndpoint => None,
            _ => first_untried(&legacy).or_else(|| first_untried(&[modern])),
        };
        match next {
            Some(revision) => self.revision = revision,
            None if self.may_switch && !matches!(refusal, Refusal::Said(_)) => {
                let complaint = self.complaint.take();
                let revision = self.tried[0].min(Revision::LEGACY);
                *self = Handshake { complaint, ..Handshake::new(revision, !self.sse, false) };
            }
            None => return false,
        }
        true
    }
}

/// The revisions that a `server/discover` result or a version error offers, newest first.
fn offered(said: &Object) -> Vec<Revision> {
    let names = said.get("supportedVersions").or_else(|| json::pointer(said.get("data")?, "/supported"));
    let names: Vec<_> = names.and_then(json::items).into_iter().flatten().filter_map(json::string).collect();
    Revision::NEWEST_FIRST
        .into_iter()
        .filter(|revision| names.iter().any(|name| name == revision.name()))
        .collect()
}
