//! Requests that wait for a list to be fetched, read or indexed. The loop itself never waits.

use std::time::{Duration, Instant};

use super::Bridge;
use super::dispatch::{Halt, Request};
use crate::protocol::List;

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    /// Backends are loading for the first time.
    Startup,
    /// The name may be new, or the list may have changed.
    Refresh,
    /// Policy has to see the tools that the backend has now.
    Confirm,
    /// The index is built one source at a time, between events.
    Index,
    /// Saved catalogs are being read.
    Cache,
}

pub struct Wait {
    pub reason: Reason,
    /// Sources with the list that each is fetching.
    lists: Vec<(usize, List)>,
    pub until: Option<Instant>,
}

pub struct Parked {
    pub request: Request,
    pub wait: Wait,
}

impl Bridge {
    /// Halts the request while any of these lists is being fetched.
    pub(super) fn wait_for(
        &self,
        request: &Request,
        reason: Reason,
        lists: impl IntoIterator<Item = (usize, List)>,
        until: Option<Instant>,
    ) -> Result<(), Halt> {
        if request.waited.contains(&reason) || until.is_some_and(|until| until <= Instant::now()) {
            return Ok(());
        }
        let lists: Vec<_> = lists
            .into_iter()
            .filter(|&(source, list)| self.catalog.sources[source].is_fetching(list))
            .collect();
        if lists.is_empty() { Ok(()) } else { Err(Halt::Wait(Wait { reason, lists, until })) }
    }

    /// The sources that have yet to answer for the first time.
    pub(super) fn loading(&self) -> impl Iterator<Item = (usize, List)> {
        self.catalog
            .sources
            .iter()
            .enumerate()
            .filter(|(_, source)| source.is_loading())
            .map(|(number, _)| (number, List::Tools))
    }

    /// For requests about all tools: starts due refreshes, and waits for first answers during start-up.
    pub(super) fn await_catalogs(&mut self, request: &Request) -> Result<(), Halt> {
        self.refresh_stale(0..self.catalog.sources.len());
        self.wait_for(request, Reason::Startup, self.loading(), self.startup_ends)
    }

    /// Lets other events go first while the bridge's own work is under way, but not for ever.
    pub(super) fn await_own_work(
        &self,
        request: &Request,
        reason: Reason,
        is_busy: bool,
    ) -> Result<(), Halt> {
        const PATIENCE: Duration = Duration::from_secs(2);
        if !is_busy || request.waited.contains(&reason) {
            return Ok(());
        }
        Err(Halt::Wait(Wait { reason, lists: Vec::new(), until: Some(Instant::now() + PATIENCE) }))
    }

    pub(super) fn end_waits_for(&mut self, source: usize, list: List) {
        self.parked
            .iter_mut()
            .for_each(|parked| parked.wait.lists.retain(|&awaited| awaited != (source, list)));
        self.release_parked();
    }

    /// Runs the requests whose wait is over, in the order they came.
    pub(super) fn release_parked(&mut self) {
        let (alarm, is_indexed) = (&mut self.cx, self.catalog.unindexed_tools() == 0);
        let is_over = |wait: &Wait| match wait.reason {
            Reason::Index => is_indexed,
            Reason::Cache => self.cache_loads == 0,
            _ => wait.lists.is_empty(),
        };
        let ready: Vec<_> = self
            .parked
            .extract_if(.., |Parked { wait, .. }| is_over(wait) || alarm.is_due(wait.until))
            .collect();
        ready.into_iter().for_each(|parked| self.run(parked.request));
    }
}
