//! The loop. One thread owns all state and takes one event at a time; other threads only move bytes.

mod answers;
pub mod audit;
mod caching;
mod client;
mod core_tools;
mod dispatch;
mod masking;
mod notices;
mod overflow;
mod prompts;
mod questions;
mod refresh;
mod resources;
mod setup;
pub mod snapshot;
mod subscriptions;
mod tool_call;
mod tool_list;
mod waiting;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Instant, SystemTime};

pub use core_tools::Status;
pub use setup::Mode;
pub use tool_list::DEFAULT_RESIDENTS;

use crate::action::{Action, Event};
use crate::backend::{BackendEvent, Backends};
use crate::catalog::Catalog;
use crate::config::Settings;
use crate::context::Context;
use crate::ids::{BackendId, Id, IdVec, RequestId};
use crate::protocol::Severity;
use crate::protocol::revision::Identity;
use crate::tenant::Tenants;

pub struct Bridge {
    settings: Settings,
    identity: Rc<Identity>,
    log_level: Option<Severity>,
    client: client::Client,
    /// Until when lists and searches wait for loading backends. `None` until the client has introduced itself.
    startup_ends: Option<Instant>,
    backends: Backends,
    /// By backend, its place among the catalog's sources.
    source_of: IdVec<BackendId, usize>,
    cx: Context,
    catalog: Catalog,
    /// How many sources wait for the disk.
    cache_loads: usize,
    tenants: Option<Tenants>,
    core: core_tools::CoreTools,
    tool_list: tool_list::ToolList,
    /// The client's requests that wait for a list.
    parked: Vec<waiting::Parked>,
    /// The client's requests that a backend has, by ticket.
    forwarded: BTreeMap<RequestId, answers::Forwarded>,
    /// The bridge's requests that the client has, by id.
    questions: BTreeMap<u64, questions::Question>,
    subscriptions: subscriptions::Subscriptions,
    links: resources::Links,
    overflow: overflow::Overflow,
    audit: Option<audit::Audit>,
    recorder: Option<snapshot::Recorder>,
    /// When each config file was last written, as of the start.
    config_stamps: Vec<Option<SystemTime>>,
}

impl Bridge {
    pub fn handle(&mut self, event: Event, now: Instant) {
        self.cx.advance_to(now);
        match event {
            Event::Client(frame) => self.on_frame(frame),
            Event::InputEnded => self.on_input_ended(),
            Event::Link(link, report) => self.backends[link.backend].on_report(&mut self.cx, link, report),
            Event::Cached(source, saved) => self.on_cached(source.index(), saved),
            Event::Timeout if self.cx.take_due_deadline() => self.tick(now),
            Event::Timeout => {}
            Event::Work => {
                self.catalog.index_next();
                self.release_parked();
            }
            Event::Shutdown => self.shut_down(),
        }
        self.follow_up();
    }

    pub fn next_action(&mut self) -> Option<Action> {
        self.client.outbox.pop_front().map(Action::Write).or_else(|| self.cx.next_action())
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.cx.next_deadline()
    }

    pub fn has_work(&self) -> bool {
        self.client.mode == Mode::Serve && self.catalog.unindexed_tools() > 0
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight() == 0
    }

    pub fn start(&mut self) {
        self.introduce(Identity::default());
        self.follow_up();
    }

    /// The sources that are being listed, unless all is settled.
    pub fn unsettled(&self) -> Option<Vec<&str>> {
        let busy = self.catalog.sources.iter().filter(|source| source.is_fetching_any());
        Some(busy.map(|source| &*source.name).collect::<Vec<_>>())
            .filter(|busy| self.cache_loads + busy.len() > 0)
    }

    fn shut_down(&mut self) {
        for (_, call) in std::mem::take(&mut self.forwarded) {
            self.audit_call(&call, 0, "interrupted");
        }
        self.parked.clear();
        // A slow list of resources must not keep the tools from the cache.
        for source in 0..self.catalog.sources.len() {
            self.save_to_cache(source);
        }
        for backend in self.backends.ids() {
            self.backends[backend].shut_down(&mut self.cx);
        }
        while self.backends.next_event().is_some() {}
    }

    /// Works through what backends have left for the bridge, and what that sets off in turn.
    fn follow_up(&mut self) {
        while let Some((backend, event)) = self.backends.next_event() {
            match event {
                BackendEvent::Answered { id, request, answer } => {
                    self.on_answer(id, request, answer.map_err(|failure| failure.text))
                }
                BackendEvent::Listed { list, listing } => self.on_listed(backend, list, listing),
                BackendEvent::Message { message, during } => {
                    self.on_backend_message(backend, &message, during)
                }
                BackendEvent::SessionEnded => self.on_session_ended(backend),
            }
        }
    }

    fn tick(&mut self, now: Instant) {
        for backend in self.backends.ids() {
            self.backends[backend].on_timeout(&mut self.cx);
        }
        for (&id, call) in self.forwarded.iter_mut().filter(|(_, call)| call.round.is_none()) {
            if self.cx.is_due(Some(call.deadline)) {
                self.backends[call.backend].time_out(&mut self.cx, id);
            }
        }
        self.fetch_what_is_due(now);
        self.release_parked();
        self.expire_input_rounds();
        if self.cx.is_due(self.tool_list.check_at) {
            self.announce_tools_if_changed();
        }
        if self.cx.is_due(self.recorder.as_ref().and_then(|recorder| recorder.write_at)) {
            self.write_recording();
        }
        self.follow_up();
    }

    /// The client's requests that are still owed a reply.
    fn in_flight(&self) -> usize {
        self.parked.len() + self.forwarded.len() + self.subscriptions.listeners.len()
    }

    /// The tenancy, if the tool at this place is a route's.
    fn tenants_of(&self, place: crate::catalog::Place) -> Option<&Tenants> {
        self.catalog.sources[place.source].route().and(self.tenants.as_ref())
    }
}
