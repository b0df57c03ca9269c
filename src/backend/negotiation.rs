//! Finds the revision and transport that a backend speaks. Takes replies, and touches no socket.

use crate::protocol::envelope::SERVER_INFO;
use crate::protocol::json::{self, Object};
use crate::protocol::message::METHOD_NOT_FOUND;
use crate::protocol::revision::{IMPLEMENTATION, Identity, Revision};

use super::offer;
use super::request::Request;
use super::session::Session;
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

/// Why one attempt came to nothing.
pub enum Refusal<'a> {
    /// A JSON-RPC error, or the result of `server/discover` without a revision of that era.
    Said(Object<'a>),
    /// Nothing at this URL takes a POST.
    NoEndpoint,
    /// Silence, an exit or an HTTP error that says nothing of versions.
    Unclear,
}

impl Refusal<'_> {
    /// Whether the capabilities may be what the server refused. `text` holds its words.
    pub fn may_be_about_offer(&self, text: &str) -> bool {
        let is_explained = match self {
            Refusal::Said(said) => !offered(said).is_empty() || is_unknown_method(said),
            Refusal::NoEndpoint => true,
            Refusal::Unclear => false,
        };
        !is_explained && !text.to_ascii_lowercase().contains("version")
    }
}

pub struct Handshake {
    pub revision: Revision,
    pub sse: bool,
    /// Whether the other HTTP transport may still be tried.
    may_switch: bool,
    tried: Vec<Revision>,
    /// Whether the server has refused the client's full capabilities.
    is_plain: bool,
    /// The refusal to report if every attempt fails.
    pub first_refusal: Option<String>,
}

impl Handshake {
    pub fn new(revision: Revision, sse: bool, may_switch: bool) -> Handshake {
        let revision = if sse { revision.min(Revision::LEGACY) } else { revision };
        Handshake { revision, sse, may_switch, tried: Vec::new(), is_plain: false, first_refusal: None }
    }

    pub fn request(&self, client: &Identity) -> Request {
        if self.revision.is_modern() {
            return Request::new("server/discover", Object::new());
        }
        let capabilities = offer::capabilities(client, self.revision, self.is_plain);
        let params = Object::new().with_string("protocolVersion", self.revision.name());
        Request::new(
            "initialize",
            params.with("capabilities", capabilities).with("clientInfo", IMPLEMENTATION),
        )
    }

    /// The session that this result opens, if it names a revision that the bridge speaks.
    pub fn accept(asked: Revision, result: &Object) -> Option<Session> {
        let revision = match result.string("protocolVersion") {
            _ if asked.is_modern() => offered(result).into_iter().find(|offer| offer.is_modern())?,
            Some(name) if *name < *Revision::OLDEST.name() => Revision::OLDEST,
            Some(name) => Revision::parse(&name).filter(|revision| !revision.is_modern())?,
            None => asked,
        };
        let meta = result.object("_meta").unwrap_or_default();
        let info = result.object("serverInfo").or_else(|| meta.object(SERVER_INFO)).unwrap_or_default();
        Some(Session {
            description: info.string("description").or_else(|| info.string("title")).map(String::from),
            revision: Some(revision),
            id: None,
            capabilities: result.get("capabilities").unwrap_or("{}").into(),
            instructions: result
                .string("instructions")
                .map(String::from)
                .filter(|text| !text.trim().is_empty()),
        })
    }

    /// Keeps the revision, and offers less from now on. False if there is no less to offer.
    pub fn simplify(&mut self, client: &Identity) -> bool {
        let offer = |is_plain| offer::capabilities(client, self.revision, is_plain);
        let is_less = !self.revision.is_modern() && offer(self.is_plain) != offer(true);
        self.is_plain |= is_less;
        is_less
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
            Refusal::Said(error) if is_unknown_method(error) => first_untried(&[modern]),
            Refusal::NoEndpoint => None,
            _ => first_untried(&legacy).or_else(|| first_untried(&[modern])),
        };
        match next {
            Some(revision) => self.revision = revision,
            None if self.may_switch && !matches!(refusal, Refusal::Said(_)) => {
                let first_refusal = self.first_refusal.take();
                let revision = self.tried[0].min(Revision::LEGACY);
                *self = Handshake { first_refusal, ..Handshake::new(revision, !self.sse, false) };
            }
            None => return false,
        }
        true
    }
}

fn is_unknown_method(error: &Object) -> bool {
    error.get("code") == Some(&METHOD_NOT_FOUND.to_string())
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
