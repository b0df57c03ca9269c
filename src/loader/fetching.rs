//! Asking backends for their lists. Refreshes happen on use, not on a timer, so an idle bridge does nothing.

use std::time::Duration;

use super::state::{Arrival, LoadEvent, Loader};
use crate::backend::{ListFailure, Listing};
use crate::catalog::{Fetched, Stage, Tool};
use crate::ids::{BackendId, SourceId};
use crate::log::Level;
use crate::peers::Peers;
use crate::protocol::List;

/// A millisecond or two of work.
const TOOLS_PER_STEP: usize = 500;

impl Loader {
    /// Does nothing if that list is being fetched already.
    pub fn fetch(&mut self, peers: &mut Peers, id: SourceId, list: List) {
        if self.catalog.freshness(id, list).begin(peers.cx.now()) {
            peers.backends[self.catalog.source(id).lister].list(&mut peers.cx, list);
        }
    }

    pub fn fetch_all(&mut self, peers: &mut Peers, id: SourceId) {
        self.catalog.set_stage(id, Stage::Started);
        for &list in self.catalog.source(id).lists() {
            self.fetch(peers, id, list);
        }
    }

    /// A sleeping child is left alone, unless its catalog is borrowed or a day old.
    pub fn refresh_if_stale(&mut self, peers: &mut Peers, id: SourceId) {
        let (source, now) = (self.catalog.source(id), peers.cx.now());
        let can_wait = match source.is_recent(now) {
            true => peers.backends[source.lister].is_asleep(),
            false => self.correct_at.is_some(),
        };
        if source.stage == Stage::Started
            && source.is_stale(now)
            && !source.is_fetching(List::Tools)
            && !can_wait
        {
            self.fetch_all(peers, id);
        }
    }

    pub fn force(&mut self, peers: &mut Peers, id: SourceId) {
        if peers.backends[self.catalog.source(id).lister].awaits_login()
            || self.catalog.freshness(id, List::Tools).may_force(peers.cx.now())
        {
            self.fetch_all(peers, id);
        }
    }

    /// For when the backends have been opened in another client's name.
    pub fn fetch_again(&mut self, peers: &mut Peers) {
        for id in self.catalog.sources().ids() {
            if self.catalog.source(id).stage != Stage::Untouched {
                self.catalog.set_failure(id, None);
                self.fetch_all(peers, id);
            }
        }
    }

    pub fn on_change_announced(&mut self, peers: &mut Peers, backend: BackendId, list: List) {
        let id = self.catalog.source_of(backend);
        if self.catalog.source(id).lists().contains(&list) {
            let freshness = self.catalog.freshness(id, list);
            freshness.announce(peers.cx.now());
            freshness.due = freshness.due.map(|due| peers.cx.wake_at(due));
        }
    }

    pub fn on_session_ended(&mut self, backend: BackendId) {
        self.catalog.on_session_ended(self.catalog.source_of(backend));
    }

    pub fn on_outdated(&mut self, peers: &Peers, backend: BackendId) {
        self.catalog.outdate(self.catalog.source_of(backend), peers.cx.now());
    }

    pub fn on_timeout(&mut self, peers: &mut Peers) {
        let corrects = peers.cx.is_due(self.correct_at);
        self.correct_at.take_if(|_| corrects);
        for id in self.catalog.sources().ids() {
            match self.catalog.source(id).stage {
                Stage::Reading(until) if peers.cx.is_due(Some(until)) => self.on_cached(peers, id, None),
                Stage::Started if corrects => self.refresh_if_stale(peers, id),
                _ => {}
            }
            for list in List::ALL {
                let is_asleep = peers.backends[self.catalog.source(id).lister].is_asleep();
                let freshness = self.catalog.freshness(id, list);
                if is_asleep {
                    freshness.due = None;
                } else if !freshness.is_fetching() && peers.cx.is_due(freshness.due) {
                    self.fetch(peers, id, list);
                }
            }
        }
    }

    pub fn on_listed(
        &mut self,
        peers: &mut Peers,
        backend: BackendId,
        list: List,
        listing: Result<Listing, ListFailure>,
    ) {
        let id = self.catalog.source_of(backend);
        let source = self.catalog.source(id);
        match listing {
            Ok(listing) if list == List::Tools => return self.on_tools(peers, backend, listing),
            Ok(listing) => {
                let (changed, warning) = self.catalog.store_items(id, list, &listing.items);
                let ttl = self.ttl(&listing);
                self.catalog.freshness(id, list).succeed(peers.cx.now(), ttl, changed);
                self.events.extend(changed.then_some(LoadEvent::Changed(id, list)));
                if let Some(warning) = warning {
                    peers.cx.log(Level::Warn, Some(&self.catalog.source(id).name), &warning);
                }
            }
            // Another organization's headers may be let in.
            Err(failure)
                if failure.is_key_refused
                    && let Some(&next) = source.backends.iter().find(|&&other| other > backend) =>
            {
                self.catalog.set_lister(id, next);
                return peers.backends[next].list(&mut peers.cx, list);
            }
            Err(failure) => {
                // A server behind a VPN joins by itself. A refused key is not tried again unasked, lest it be locked.
                let retries =
                    peers.backends[backend].is_http() && !failure.is_key_refused && !source.has_catalog();
                self.catalog.set_lister(id, source.backends[0]);
                self.catalog.freshness(id, list).fail(peers.cx.now(), retries);
                if peers.backends[backend].awaits_login() {
                    self.catalog.freshness(id, list).keep_until(peers.cx.now());
                }
                if list == List::Tools && !self.catalog.set_failure(id, Some(failure.text)) {
                    self.events.push_back(LoadEvent::Changed(id, list));
                }
            }
        }
        self.on_fetch_ended(peers, id, list);
    }

    fn ttl(&self, listing: &Listing) -> Duration {
        listing.ttl.unwrap_or(Duration::MAX).min(self.max_ttl)
    }

    fn on_tools(&mut self, peers: &mut Peers, backend: BackendId, listing: Listing) {
        let (id, lister) = (self.catalog.source_of(backend), &peers.backends[backend]);
        let (source, session) = (self.catalog.source(id), lister.session());
        let fetched = Fetched {
            tools: Vec::with_capacity(listing.items.len()),
            nameless: 0,
            ttl: self.ttl(&listing),
            checks_headers: lister.mirrors_headers(),
            ended_sessions: source.ended_sessions(),
            instructions: session.instructions.clone(),
            description: session.description.clone(),
        };
        // The other organizations on a route have not listed it, so they learn here how it is opened.
        let (opening, capabilities) = (lister.opening(), session.capabilities.clone());
        for &sibling in &source.backends {
            peers.backends[sibling].learn(opening, &capabilities);
        }
        self.arrivals.push_front(Arrival { source: id, unparsed: listing.items.into_iter(), fetched });
        self.parse_some(peers);
    }

    pub fn parse_some(&mut self, peers: &mut Peers) {
        let Some(mut arrival) = self.arrivals.pop_front() else { return };
        for raw in arrival.unparsed.by_ref().take(TOOLS_PER_STEP) {
            match Tool::parse(raw) {
                Some(tool) => arrival.fetched.tools.push(tool),
                None => arrival.fetched.nameless += 1,
            }
        }
        if arrival.unparsed.len() > 0 {
            return self.arrivals.push_back(arrival);
        }
        let id = arrival.source;
        let changed = self.catalog.store_tools(id, arrival.fetched, peers.cx.now());
        if self.catalog.set_failure(id, None) || changed {
            self.events.push_back(LoadEvent::Changed(id, List::Tools));
        }
        self.on_fetch_ended(peers, id, List::Tools);
    }

    fn on_fetch_ended(&mut self, peers: &mut Peers, id: SourceId, list: List) {
        if let Some(due) = self.catalog.freshness(id, list).due {
            peers.cx.wake_at(due);
        }
        if !self.catalog.source(id).is_fetching_any() {
            self.save(peers, id);
        }
        self.events.push_back(LoadEvent::Ended);
    }
}
