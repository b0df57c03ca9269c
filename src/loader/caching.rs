//! Starting a source from the disk cache, and writing it back.

use std::time::Duration;

use super::state::{LoadEvent, Loader};
use crate::action::Action;
use crate::backend::Opening;
use crate::catalog::Stage;
use crate::catalog::cache::{About, Key, Saved};
use crate::config::Endpoint;
use crate::ids::SourceId;
use crate::peers::Peers;
use crate::protocol::List;

/// After this the backend is asked instead.
const DISK_PATIENCE: Duration = Duration::from_secs(2);
/// Starting many children at once would slow down the client's first requests.
const CORRECTION_DELAY: Duration = Duration::from_millis(300);

impl Loader {
    pub fn cache_key(&self, peers: &Peers, id: SourceId) -> Option<Key> {
        let source = self.catalog.source(id);
        let endpoints = source.backends.iter().map(|&backend| peers.backends[backend].endpoint());
        Key::new(&source.name, endpoints, &self.cache.as_ref()?.folder, peers.client.identity())
    }

    pub fn on_preview(&mut self, id: SourceId, about: About) {
        self.catalog.preview(id, about);
    }

    /// Does nothing for a source that has been started on.
    pub fn load(&mut self, peers: &mut Peers, id: SourceId) {
        if self.catalog.source(id).stage != Stage::Untouched {
            return;
        }
        match self.cache_key(peers, id).filter(|_| self.cache.as_ref().is_some_and(|cache| cache.is_read)) {
            Some(key) => {
                self.catalog.set_stage(id, Stage::Reading(peers.cx.wake_after(DISK_PATIENCE)));
                peers.cx.act(Action::LoadCatalog(id, key));
            }
            None => self.fetch_all(peers, id),
        }
    }

    pub fn on_cached(&mut self, peers: &mut Peers, id: SourceId, saved: Option<Saved>) {
        // If the disk was slow, the backend has been asked meanwhile.
        if self.catalog.source(id).stage == Stage::Started {
            return;
        }
        self.events.push_back(LoadEvent::Ended);
        let Some(saved) = saved else { return self.fetch_all(peers, id) };
        let (source, opening) = (self.catalog.source(id), saved.opening().and_then(Opening::parse));
        for &backend in &source.backends {
            peers.backends[backend].learn(opening, &saved.about.capabilities);
            peers.backends[backend].allow_sleep(&mut peers.cx);
        }
        let lister = &peers.backends[source.lister];
        let is_eager = matches!(lister.endpoint(), Endpoint::Process(process) if process.eager);
        self.catalog.restore(id, saved, self.max_ttl, lister.mirrors_headers(), peers.cx.now());
        self.catalog.set_stage(id, Stage::Started);
        self.events.push_back(LoadEvent::Changed(id, List::Tools));
        if is_eager {
            self.fetch_all(peers, id);
        } else if peers.client.has_greeted() && !self.catalog.source(id).is_recent(peers.cx.now()) {
            self.correct_at = Some(peers.cx.wake_after(CORRECTION_DELAY));
        } else {
            self.refresh_if_stale(peers, id);
        }
    }

    /// Writes a source's lists, if they have changed since they last were.
    pub fn save(&mut self, peers: &mut Peers, id: SourceId) {
        let lister = self.catalog.source(id).lister;
        let (opening, session) =
            (peers.backends[lister].opening_to_keep().map(Opening::name), peers.backends[lister].session());
        if let Some(unsaved) = self.catalog.take_unsaved(id, opening, &session.capabilities, peers.cx.now())
            && let Some(key) = self.cache_key(peers, id)
        {
            peers.cx.act(Action::SaveCatalog(key, Box::new(unsaved)));
            peers.backends[lister].allow_sleep(&mut peers.cx);
        }
    }
}
