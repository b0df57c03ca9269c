//! The loop. One thread owns all state and takes one event at a time; other threads only move bytes.

mod answers;
pub mod audit;
mod caching;
mod client;
mod core_tools;
mod dispatch;
mod drive;
mod inbox;
mod inventory;
mod masking;
mod notices;
mod overflow;
mod prompts;
mod questions;
mod recording;
mod refresh;
mod resources;
mod setup;
mod subscriptions;
mod tool_call;
mod tool_list;
mod waiting;

use std::collections::BTreeMap;
use std::sync::mpsc::SyncSender;
use std::time::{Instant, SystemTime};

pub use core_tools::Status;
pub use setup::Mode;
pub use tool_list::DEFAULT_RESIDENTS;

use crate::backend::{Backend, Delivery, Outcome, Shared};
use crate::catalog::Catalog;
use crate::catalog::cache::{Cache, Saved};
use crate::config::Settings;
use crate::protocol::message::Frame;
use crate::tenant::Tenants;

enum Event {
    Client(Frame),
    InputEnded,
    Backend(Delivery),
    /// A source's number, and what the disk has of it.
    Cached(usize, Option<Box<Saved>>),
    Signal,
}

pub struct Bridge {
    settings: Settings,
    inbox: inbox::Inbox,
    post: SyncSender<Event>,
    client: client::Client,
    /// Until when lists and searches wait for loading backends. `None` until the client has introduced itself.
    startup_ends: Option<Instant>,
    backends: Vec<Backend>,
    /// By backend, its place among the catalog's sources.
    source_of: Vec<usize>,
    shared: Shared,
    catalog: Catalog,
    cache: Option<Cache>,
    /// How many sources wait for the disk.
    cache_loads: usize,
    tenants: Option<Tenants>,
    core: core_tools::CoreTools,
    tool_list: tool_list::ToolList,
    /// The client's requests that wait for a list.
    parked: Vec<waiting::Parked>,
    /// The client's requests that a backend has, by ticket.
    forwarded: BTreeMap<u64, answers::Forwarded>,
    /// The bridge's requests that the client has, by id.
    questions: BTreeMap<u64, questions::Question>,
    subscriptions: subscriptions::Subscriptions,
    links: resources::Links,
    overflow: overflow::Overflow,
    audit: Option<audit::Audit>,
    recording: Option<recording::Recording>,
    /// When each config file was last written, as of the start.
    config_stamps: Vec<Option<SystemTime>>,
    is_interrupted: bool,
}

impl Bridge {
    /// Waits for one event or deadline, but not past `wake`, and does all that follows from it.
    fn turn(&mut self, wake: Option<Instant>) {
        match self.next_event(wake) {
            Some(Event::Client(frame)) => self.on_frame(frame),
            Some(Event::InputEnded) => self.on_input_ended(),
            Some(Event::Backend(delivery)) => self.shared.local.push_back(delivery),
            Some(Event::Cached(source, saved)) => self.on_cached(source, saved),
            Some(Event::Signal) => self.is_interrupted = true,
            None => {}
        }
        self.follow_up();
        let now = Instant::now();
        if self.shared.alarm.rings(now) {
            self.tick(now);
        }
    }

    fn next_event(&mut self, wake: Option<Instant>) -> Option<Event> {
        if let Some(event) = self.inbox.take() {
            return Some(event);
        }
        // Indexing fills the time in which backends are still answering, one source between two events.
        if self.client.mode == Mode::Serve && self.catalog.index_next() {
            self.release_parked(Instant::now());
            return None;
        }
        self.inbox.wait(self.shared.alarm.next().into_iter().chain(wake).min())
    }

    /// Works through what backends have left for the bridge, and what that sets off in turn.
    fn follow_up(&mut self) {
        loop {
            if let Some((backend, outcome)) = self.shared.outcomes.pop_front() {
                match outcome {
                    Outcome::Answered { ticket, call, answer } => self.on_answer(ticket, call, answer),
                    Outcome::Listed { list, listing } => self.on_listed(backend, list, listing),
                    Outcome::Spoke { message, during } => self.on_backend_message(backend, &message, during),
                    Outcome::SessionEnded => self.on_session_ended(backend),
                }
            } else if let Some(delivery) = self.shared.local.pop_front() {
                self.backends[delivery.backend].receive(&mut self.shared, delivery);
            } else {
                return;
            }
        }
    }

    fn tick(&mut self, now: Instant) {
        self.backends.iter_mut().for_each(|backend| backend.tick(&mut self.shared, now));
        self.fetch_what_is_due(now);
        self.release_parked(now);
        self.expire_input_rounds(now);
        if self.shared.alarm.is_due(self.tool_list.check_at, now) {
            self.announce_tools_if_changed();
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
