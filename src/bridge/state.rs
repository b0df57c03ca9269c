//! The parts, and what can be read of them from outside.

use std::time::Instant;

use super::announcing::Announcer;
use crate::action::Action;
use crate::calls::Calls;
use crate::catalog::Stage;
use crate::catalog::cache::Key;
use crate::client::Subscriptions;
use crate::config::Settings;
use crate::handlers::{CoreTools, View};
use crate::ids::SourceId;
use crate::loader::Loader;
use crate::memory::Memory;
use crate::peers::Peers;
use crate::tenant::Tenants;

pub struct Bridge {
    pub(super) settings: Settings,
    pub(super) core: CoreTools,
    /// When the client introduced itself.
    pub(super) started: Instant,
    pub(super) peers: Peers,
    pub(super) subscriptions: Subscriptions,
    pub(super) announcer: Announcer,
    pub(super) calls: Calls,
    pub(super) loader: Loader,
    pub(super) tenants: Option<Tenants>,
    pub(super) memory: Memory,
    /// While recording: the version of the catalog that the recorder has.
    pub(super) recorded: Option<u64>,
}

impl Bridge {
    pub fn view(&self) -> View<'_> {
        View {
            now: self.peers.cx.now(),
            started: self.started,
            settings: &self.settings,
            is_recording: self.recorded.is_some(),
            core: &self.core,
            catalog: self.loader.catalog(),
            backends: &self.peers.backends,
            client: &self.peers.client,
            tenants: self.tenants.as_ref(),
            memory: &self.memory,
        }
    }

    pub fn next_action(&mut self) -> Option<Action> {
        self.peers.cx.next_action()
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.peers.cx.next_deadline()
    }

    /// Whether `Event::Work` would do something.
    pub fn has_work(&self) -> bool {
        self.loader.has_unparsed() || self.calls.has_unwritten_list() || self.wants_index()
    }

    /// A client that has greeted stays, and is likely to search.
    pub(super) fn wants_index(&self) -> bool {
        !self.loader.catalog().is_indexed()
            && (self.peers.client.has_greeted() || self.calls.waits_for_index())
    }

    /// Whether every request has had its reply.
    pub fn is_idle(&self) -> bool {
        !self.calls.owes_reply()
    }

    /// The sources that are being read or listed.
    pub fn unsettled(&self) -> Vec<&str> {
        let sources = self.loader.catalog().sources().iter();
        sources
            .filter(|source| matches!(source.stage, Stage::Reading(_)) || source.is_fetching_any())
            .map(|source| &*source.name)
            .collect()
    }

    /// What to look up for `Event::Preview`.
    pub fn cache_keys(&self) -> Vec<(SourceId, Key)> {
        self.loader
            .catalog()
            .sources()
            .ids()
            .filter_map(|id| Some((id, self.loader.cache_key(&self.peers, id)?)))
            .collect()
    }
}
