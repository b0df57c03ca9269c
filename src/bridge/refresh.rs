//! Getting each source's lists from its backend, and keeping them fresh.

use std::time::{Duration, Instant, SystemTime};

use super::Bridge;
use crate::backend::{ListFailure, Listing};
use crate::ids::BackendId;

use crate::protocol::List;
use crate::protocol::revision::Identity;

/// A sleeping child is woken to be listed only when its catalog is this old.
pub const DAY: Duration = Duration::from_secs(86_400);

impl Bridge {
    /// Starts on the backends, which are opened in the client's version and with its capabilities.
    pub(super) fn introduce(&mut self, client: Identity) {
        let is_first = self.startup_ends.is_none();
        if !is_first && client == *self.identity {
            return;
        }
        // A client may probe in one era and then open in the other.
        self.identity = client.into();
        for id in self.backends.ids() {
            self.backends[id].set_client(&mut self.cx, self.identity.clone());
        }
        self.follow_up();
        self.catalog.sources.iter_mut().for_each(|source| source.failure = None);
        let now = Instant::now();
        self.startup_ends = Some(now + self.settings.startup_wait);
        for number in 0..self.catalog.sources.len() {
            if !(is_first && self.ask_cache(number)) {
                self.fetch_all(number, now);
            }
        }
    }

    /// Does nothing if that list is being fetched already.
    pub(super) fn fetch(&mut self, number: usize, list: List, now: Instant) {
        let source = &mut self.catalog.sources[number];
        if source.freshness[list as usize].begin(now) {
            self.backends[source.lister].list(&mut self.cx, list);
        }
    }

    pub(super) fn fetch_all(&mut self, number: usize, now: Instant) {
        self.catalog.sources[number].lists().iter().for_each(|&list| self.fetch(number, list, now));
    }

    /// Starts background refreshes. They happen on use, not on a timer, so an idle bridge does nothing.
    pub(super) fn refresh_stale(&mut self, sources: impl IntoIterator<Item = usize>) {
        let now = Instant::now();
        for number in sources {
            let source = &self.catalog.sources[number];
            if source.is_fetching(List::Tools) || !source.freshness[List::Tools as usize].is_stale(now) {
                continue;
            }
            let is_recent =
                source.fetched.is_some_and(|fetched| fetched.elapsed().is_ok_and(|age| age < DAY));
            if !(is_recent && self.backends[source.lister].is_asleep()) {
                self.fetch_all(number, now);
            }
        }
    }

    /// Refreshes for the sake of an unknown name, unless that was done a moment ago.
    pub(super) fn force_refresh(&mut self, sources: &[usize]) {
        let now = Instant::now();
        for &number in sources {
            if self.catalog.sources[number].freshness[List::Tools as usize].may_force(now) {
                self.fetch_all(number, now);
            }
        }
    }

    pub(super) fn on_list_announced(&mut self, backend: BackendId, list: List) {
        let source = &mut self.catalog.sources[self.source_of[backend]];
        if source.lists().contains(&list) {
            let freshness = &mut source.freshness[list as usize];
            freshness.announce(Instant::now());
            if let Some(at) = freshness.due {
                self.cx.wake_at(at);
            }
        }
    }

    pub(super) fn fetch_what_is_due(&mut self, now: Instant) {
        for number in 0..self.catalog.sources.len() {
            for list in List::ALL {
                let source = &mut self.catalog.sources[number];
                let freshness = &mut source.freshness[list as usize];
                if self.backends[source.lister].is_asleep() {
                    freshness.due = None;
                } else if !freshness.is_fetching() && self.cx.is_due(freshness.due) {
                    self.fetch(number, list, now);
                }
            }
        }
    }

    pub(super) fn on_listed(
        &mut self,
        backend: BackendId,
        list: List,
        listing: Result<Listing, ListFailure>,
    ) {
        let number = self.source_of[backend];
        let source = &mut self.catalog.sources[number];
        match listing {
            Ok(listing) => self.take_listing(number, listing),
            // Another organization's headers may be let in.
            Err(setback)
                if setback.is_key_refused
                    && let Some(&next) = source.backends.iter().find(|&&id| id > backend) =>
            {
                source.lister = next;
                return self.backends[source.lister].list(&mut self.cx, list);
            }
            Err(setback) => {
                let lister = &self.backends[backend];
                // A server behind a VPN joins by itself. A refused key is not tried again unasked, lest it be locked.
                let retry = lister.is_http() && !setback.is_key_refused && !source.has_catalog;
                source.freshness[list as usize].fail(Instant::now(), retry);
                source.lister = source.backends[0];
                if list == List::Tools {
                    let was_up = source.failure.replace(setback.text).is_none();
                    source.is_confirmed |= source.has_catalog && !lister.is_child();
                    if was_up {
                        self.check_tool_list_soon();
                    }
                }
            }
        }
        let source = &self.catalog.sources[number];
        if let Some(at) = source.freshness[list as usize].due {
            self.cx.wake_at(at);
        }
        if !source.is_fetching_any() {
            self.save_to_cache(number);
        }

        self.end_waits_for(number, list);
    }

    fn take_listing(&mut self, number: usize, listing: Listing) {
        let (list, lister) = (listing.list, self.catalog.sources[number].lister);
        let changed =
            self.catalog.store(number, list, listing.items, self.backends[lister].mirrors_headers());
        let source = &mut self.catalog.sources[number];
        let ttl = listing.ttl.unwrap_or(Duration::MAX).min(self.settings.tools_ttl);
        source.is_unsaved |= changed || list == List::Tools;
        source.freshness[list as usize].succeed(Instant::now(), ttl, changed);
        if list != List::Tools {
            return self.announce_items(list, changed);
        }
        let was_down = source.failure.take().is_some();
        (source.fetched, source.ttl, source.is_confirmed) = (Some(SystemTime::now()), ttl, true);
        source.instructions.clone_from(&self.backends[lister].session().instructions);
        // The other organizations on a route have not listed it, so they learn here how it is opened.
        let (opening, capabilities) =
            (self.backends[lister].opening(), self.backends[lister].session().capabilities.clone());
        for &sibling in &source.backends {
            self.backends[sibling].learn(opening, &capabilities);
        }
        if changed || was_down {
            self.check_tool_list_soon();
        }
    }

    pub(super) fn on_session_ended(&mut self, backend: BackendId) {
        // The next child may be another version, with other tools.
        self.catalog.sources[self.source_of[backend]].is_confirmed &= !self.backends[backend].is_child();
        self.withdraw_questions(|question| question.is_asked_by(backend));
    }
}
