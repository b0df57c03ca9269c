//! One server's or one route's lists. Only the catalog changes them.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::freshness::Freshness;
use super::tool::Tool;
use super::verdict::{Access, Verdict};
use crate::config::Scope;
use crate::ids::{BackendId, Id, RouteId, SourceId};
use crate::protocol::List;

/// A catalog this old is listed again before a call, and a sleeping child is woken for it.
pub(super) const MAX_AGE: Duration = Duration::from_secs(86_400);

pub struct Source {
    /// The server's name, or the route's system.
    pub name: String,
    /// What the config says that it is for.
    pub description: Option<String>,
    pub role: Role,
    /// A server's own policy, or that of each organization on a route.
    pub scopes: Vec<Scope>,
    /// One for a server, one for each set of headers on a route.
    pub backends: Vec<BackendId>,
    /// The backend that is asked for the lists.
    pub lister: BackendId,
    pub stage: Stage,
    /// Sorted by name. Shared with sources that have the same tools, and with the writer of the cache.
    pub tools: Arc<[Tool]>,
    /// One for each of `tools`.
    pub verdicts: Vec<Verdict>,
    /// Not for a client: `items`, `instructions` and `own_description` hold what policy leaves of it.
    pub given: Given,
    /// By `List`, in the backend's order. The place of tools is empty.
    pub items: [Arc<[Item]>; 4],
    /// By `List`, whether the list is the backend's word, and not just empty for want of an answer.
    pub has_list: [bool; 4],
    pub freshness: [Freshness; 4],
    /// Why the last listing of tools failed.
    pub failure: Option<String>,
    pub instructions: Option<String>,
    /// What it says of itself that it is for.
    pub own_description: Option<String>,
    pub(super) unpinned_prompts: Vec<Box<str>>,
    /// By `List`, the keys of the items that had invisible text.
    pub(super) stripped: [Vec<String>; 4],
    /// Some of its tools, known before the whole catalog has been read from the disk.
    pub(super) samples: Vec<String>,
    /// When the tools will be `MAX_AGE` old, and how long they were to be fresh.
    pub(super) outdated_at: Option<Instant>,
    pub(super) ttl: Duration,
    /// How many sessions of its backends have ended, and how many had when the tools were listed in this run.
    pub(super) ended_sessions: u32,
    pub(super) listed_after: Option<u32>,
    /// Whether the tools were saved for another folder or client, and so may differ here.
    pub(super) is_borrowed: bool,
    pub(super) is_unsaved: bool,
    pub(super) warnings: Vec<String>,
}

/// What a backend says beside its tools, for the cache and for snapshots.
#[derive(Default)]
pub struct Given {
    pub items: [Arc<[Item]>; 4],
    pub instructions: Option<String>,
    pub description: Option<String>,
}

pub enum Role {
    Server,
    Route(RouteId),
    Commands,
}

/// A source is loaded only when something needs it.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Untouched,
    /// The disk has until then to give its saved lists.
    Reading(Instant),
    Started,
}

/// A prompt, resource or template.
#[derive(Clone, PartialEq)]
pub struct Item {
    pub key: Box<str>,
    pub raw: Box<str>,
}

impl SourceId {
    /// Routes come first among the sources, in their own order.
    pub fn of_route(route: RouteId) -> SourceId {
        SourceId::new(route.index())
    }

    /// Only for a source that is a route.
    pub fn as_route(self) -> RouteId {
        RouteId::new(self.index())
    }
}

impl Source {
    pub fn new(
        name: &str,
        description: Option<String>,
        role: Role,
        scopes: Vec<Scope>,
        backends: Vec<BackendId>,
    ) -> Source {
        Source {
            name: name.into(),
            description,
            role,
            scopes,
            lister: backends[0],
            backends,
            stage: Stage::Untouched,
            tools: Arc::default(),
            verdicts: Vec::new(),
            given: Given::default(),
            unpinned_prompts: Vec::new(),
            stripped: Default::default(),
            items: Default::default(),
            has_list: [false; 4],
            freshness: Default::default(),
            failure: None,
            instructions: None,
            own_description: None,
            samples: Vec::new(),
            outdated_at: None,
            ttl: Duration::ZERO,
            ended_sessions: 0,
            listed_after: None,
            is_borrowed: false,
            is_unsaved: false,
            warnings: Vec::new(),
        }
    }

    pub fn route(&self) -> Option<RouteId> {
        match self.role {
            Role::Route(route) => Some(route),
            _ => None,
        }
    }

    /// Only servers have anything but tools.
    pub fn lists(&self) -> &'static [List] {
        if matches!(self.role, Role::Server) { &List::ALL } else { &[List::Tools] }
    }

    pub fn has_catalog(&self) -> bool {
        self.has_list[List::Tools as usize]
    }

    pub fn is_fetching(&self, list: List) -> bool {
        self.freshness[list as usize].is_fetching()
    }

    pub fn is_fetching_any(&self) -> bool {
        self.freshness.iter().any(Freshness::is_fetching)
    }

    /// Whether its tools are on their way for the first time.
    pub fn is_loading(&self) -> bool {
        matches!(self.stage, Stage::Reading(_))
            || !self.has_catalog() && self.failure.is_none() && self.is_fetching(List::Tools)
    }

    /// Whether its tools are past their TTL.
    pub fn is_stale(&self, now: Instant) -> bool {
        self.freshness[List::Tools as usize].is_stale(now)
    }

    /// Whether it has said that its tools have changed since they were last asked for.
    pub fn has_announced_change(&self) -> bool {
        self.freshness[List::Tools as usize].due.is_some()
    }

    /// Whether its tools are under a day old, and were listed for this folder and client.
    pub fn is_recent(&self, now: Instant) -> bool {
        !self.is_borrowed && self.outdated_at.is_some_and(|outdated| now < outdated)
    }

    /// Whether its tools were listed in the session that is open now.
    pub fn is_live(&self) -> bool {
        self.listed_after == Some(self.ended_sessions)
    }

    pub fn was_listed_in_this_run(&self) -> bool {
        self.listed_after.is_some()
    }

    pub fn ended_sessions(&self) -> u32 {
        self.ended_sessions
    }

    /// Why its tools may not all be known.
    pub fn trouble(&self) -> Option<String> {
        let down = self.failure.as_ref().map(|cause| format!("{} is down: {cause}", self.name));
        down.or_else(|| {
            self.is_loading().then(|| format!("{} is still loading; try again shortly.", self.name))
        })
    }

    pub fn qualify(&self, bare: &str) -> String {
        [&self.name, "__", bare].concat()
    }

    /// What follows this source's prefix in a name.
    pub fn unqualify<'a>(&self, name: &'a str) -> Option<&'a str> {
        name.strip_prefix(&self.name)?.strip_prefix("__")
    }

    /// The names that patterns are matched against.
    pub fn names_of<'a>(&self, bare: &'a str) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        [Some(self.qualify(bare).into()), self.route().map(|_| bare.into())].into_iter().flatten()
    }

    /// Whether a name, or its alias, starts with this source's prefix.
    pub fn is_prefix_of(&self, name: &str) -> bool {
        self.unqualify(name).is_some()
            || !self.name.chars().all(is_legal) && name.starts_with(&legal(&self.qualify("")))
    }

    pub(super) fn might_match(&self, pattern: &str) -> bool {
        let (literal, prefix) = (pattern.split('*').next().unwrap_or_default(), self.qualify(""));
        self.route().is_some() || literal.starts_with(&prefix) || prefix.starts_with(literal)
    }

    /// The place of a reachable tool.
    pub fn position(&self, bare: &str) -> Option<usize> {
        let position = self.tools.binary_search_by(|tool| (*tool.name).cmp(bare)).ok()?;
        (self.verdicts[position].access != Access::Unreachable).then_some(position)
    }

    /// The reachable tools, each with its place.
    pub fn reachable(&self) -> impl Iterator<Item = (usize, &Tool)> + Clone {
        self.tools
            .iter()
            .enumerate()
            .filter(|&(position, _)| self.verdicts[position].access != Access::Unreachable)
    }

    /// The names of up to `count` of the tools that a model can use, from all over the alphabet.
    pub fn examples(&self, count: usize) -> Vec<&str> {
        let own = self.reachable().filter(|&(position, _)| self.verdicts[position].is_for_model());
        let names = own.map(|(_, tool)| &*tool.name).chain(self.samples.iter().map(String::as_str));
        names.clone().step_by(names.count().div_ceil(count).max(1)).collect()
    }
}

pub(super) fn is_legal(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// The text with each run of characters that clients refuse in a name as one `_`.
pub fn legal(name: &str) -> String {
    let mut legal = String::new();
    for character in name.chars() {
        match is_legal(character) {
            true => legal.push(character),
            false if legal.ends_with('_') => {}
            false => legal.push('_'),
        }
    }
    legal
}
