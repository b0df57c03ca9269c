//! Each event to its part, and what one part leaves to the next.

use std::time::Instant;

use super::state::Bridge;
use crate::action::Event;
use crate::audit::Outcome;
use crate::backend::BackendEvent;
use crate::calls::CallEvent;
use crate::handlers::tool_list;
use crate::ids::{BackendId, SourceId};
use crate::loader::LoadEvent;
use crate::protocol::List;
use crate::protocol::message::Kind;

impl Bridge {
    pub fn handle(&mut self, event: Event, now: Instant) {
        self.peers.cx.advance_to(now);
        let peers = &mut self.peers;
        match event {
            Event::Client(frame) => self.on_frame(frame),
            Event::InputEnded => self.on_input_ended(),
            Event::Link(link, report) => peers.backends[link.backend].on_report(&mut peers.cx, link, report),
            Event::Preview(source, about) => self.loader.on_preview(source, *about),
            Event::Cached(source, saved) => self.loader.on_cached(peers, source, saved.map(|saved| *saved)),
            Event::Files(call, files) => self.calls.on_files(call, files),
            Event::Audited(call, written) => self.calls.on_audited(peers, call, written),
            Event::LoadAll(identity) => {
                self.introduce(identity, false);
                self.load_all();
            }
            Event::Timeout => self.on_timeout(),
            Event::Work => self.work(),
            Event::Shutdown => return self.shut_down(),
        }
        self.settle();
    }

    /// Runs until no part has anything left for another. Backends go first, so that no handler plans on a
    /// session that has ended.
    pub(super) fn settle(&mut self) {
        loop {
            if let Some((backend, event)) = self.peers.backends.next_event() {
                self.on_backend_event(backend, event);
            } else if let Some(event) = self.loader.next_event() {
                match event {
                    LoadEvent::Changed(source, list) => self.on_list_changed(source, list),
                    LoadEvent::Ended => self.on_load_ended(),
                }
            } else if let Some(event) = self.calls.next_event() {
                match event {
                    CallEvent::Plan(call) => self.plan(call),
                    CallEvent::Finish(call, answer) => self.finish(call, *answer),
                }
            } else {
                return;
            }
        }
    }

    fn on_backend_event(&mut self, backend: BackendId, event: BackendEvent) {
        let peers = &mut self.peers;
        match event {
            BackendEvent::Answered { id, request, answer } => {
                if answer.as_ref().is_err_and(|failure| failure.is_outdated) {
                    self.loader.on_outdated(peers, backend);
                }
                let is_granted = answer.as_ref().is_ok_and(|reply| reply.kind() == Kind::Result);
                if !self.calls.on_answered(peers, backend, id, request, answer) {
                    self.subscriptions.confirm(&mut peers.cx, &mut peers.client, id, is_granted);
                }
            }
            BackendEvent::Listed { list, listing } => self.loader.on_listed(peers, backend, list, listing),
            BackendEvent::Message { message, during } if message.kind() == Kind::Request => {
                self.calls.on_question(peers, backend, &message, during)
            }
            BackendEvent::Message { message, during } => self.on_notice(backend, &message, during),
            BackendEvent::SessionEnded => {
                self.loader.on_session_ended(backend);
                self.calls.on_session_ended(peers, backend);
                if peers.backends[backend].is_child() {
                    for call in self.memory.tasks.forget(backend) {
                        self.calls.end(peers, call, Outcome::Failed, None, 0);
                    }
                }
            }
        }
    }

    fn on_list_changed(&mut self, source: SourceId, list: List) {
        let (peers, catalog) = (&mut self.peers, self.loader.catalog());
        if list == List::Tools {
            if let Some((tenants, route)) = self.tenants.as_mut().zip(catalog.source(source).route()) {
                tenants.review(catalog, route);
            }
            self.announcer.on_tools_changed(peers);
            for &backend in &catalog.source(source).backends {
                self.calls.judge_again(peers, backend);
            }
        // A client that is waiting for this list gets the change in its reply. Told as well, it would ask
        // again, and a list that differs each time would keep both sides busy.
        } else if !self.calls.owes_reply_to(list.method())
            && (self.subscriptions.was_listed(list) || peers.client.is_modern())
        {
            self.announcer.on_items_changed(peers, list);
        }
    }

    fn on_load_ended(&mut self) {
        self.calls.end_waits(&mut self.peers.cx, self.loader.catalog());
        self.announcer.schedule(&mut self.peers.cx, || self.loader.is_starting());
    }

    pub(super) fn load_all(&mut self) {
        for source in self.loader.catalog().sources().ids() {
            self.loader.load(&mut self.peers, source);
        }
    }

    fn on_timeout(&mut self) {
        let peers = &mut self.peers;
        if !peers.cx.take_due_deadline() {
            return;
        }
        for backend in peers.backends.ids() {
            peers.backends[backend].on_timeout(&mut peers.cx);
        }
        self.settle();
        self.calls.on_timeout(&mut self.peers);
        self.loader.on_timeout(&mut self.peers);
        self.on_load_ended();
        for list in self.announcer.take_due(&mut self.peers.cx) {
            self.announce(list);
        }
    }

    /// Tools are announced only if the list that the client would get has changed.
    pub(super) fn announce(&mut self, list: List) {
        if list == List::Tools {
            let shown = self.peers.client.shown_tools().map(|_| tool_list::shown(self.view()));
            if !shown.is_some_and(|shown| self.peers.client.show_tools(shown)) {
                return;
            }
        }
        self.subscriptions.announce(&mut self.peers.cx, &mut self.peers.client, list);
    }

    fn work(&mut self) {
        if self.loader.has_unparsed() {
            self.loader.parse_some(&mut self.peers);
        } else if let Some((call, list)) = self.calls.take_unwritten_list() {
            self.write_list(call, list);
        } else if self.wants_index() {
            self.loader.index_some();
            self.calls.end_waits(&mut self.peers.cx, self.loader.catalog());
        }
    }

    fn shut_down(&mut self) {
        let peers = &mut self.peers;
        self.calls.interrupt_all(peers);
        // A slow list of resources must not keep the tools from the cache.
        for source in self.loader.catalog().sources().ids() {
            self.loader.save(peers, source);
        }
        for backend in peers.backends.ids() {
            peers.backends[backend].shut_down(&mut peers.cx);
        }
        while peers.backends.next_event().is_some() {}
    }
}
