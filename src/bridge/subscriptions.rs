//! Telling the client of changes: plainly in the older era, and through `subscriptions/listen` in 2026-07-28.

use std::collections::HashMap;

use super::Bridge;
use super::client::Asker;
use super::dispatch::{Done, Request, Step, required};
use crate::backend::Request as Call;
use crate::ids::{BackendId, RequestId};
use crate::protocol::json::{self, Object};
use crate::protocol::{List, envelope};

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

#[derive(Default)]
pub struct Subscriptions {
    pub listeners: Vec<Listener>,
    /// An older client's `resources/subscribe`s.
    watches: Vec<Watch>,
    /// By `List`, whether the client has asked for it, and so cares when it changes.
    pub was_listed: [bool; 4],
}

#[derive(Clone, PartialEq)]
struct Watch {
    backend: BackendId,
    /// As the backend knows it, and as the client does.
    uri: String,
    shown: String,
}

pub struct Filter {
    lists: Vec<List>,
    watches: Vec<Watch>,
}

pub struct Listener {
    asker: Asker,
    filter: Filter,
    /// By ticket, the subscriptions that backends have yet to confirm. The acknowledgement waits for them.
    unconfirmed: HashMap<RequestId, Watch>,
}

impl Listener {
    fn tag(&self, mut params: Object) -> String {
        envelope::set_meta(&mut params, envelope::SUBSCRIPTION, Some(&self.asker.id));
        params.to_json()
    }

    fn acknowledgement(&self) -> String {
        let mut granted = self
            .filter
            .lists
            .iter()
            .fold(Object::new(), |granted, list| granted.with(&list.filter_key(), "true"));
        if !self.filter.watches.is_empty() {
            granted.set(
                "resourceSubscriptions",
                json::strings(self.filter.watches.iter().map(|watch| &watch.shown)),
            );
        }
        self.tag(Object::new().with("notifications", granted.to_json()))
    }
}

impl Bridge {
    fn watch(&self, shown: &str) -> Result<Watch, String> {
        let (source, uri) = self.locate(shown)?;
        Ok(Watch { backend: self.catalog.sources[source].lister, uri, shown: shown.into() })
    }

    pub(super) fn subscribe(&mut self, request: &Request, params: Object) -> Step {
        let shown = required(&params, "uri")?;
        let forward = self.forward_by_uri(request, "resources/subscribe", params)?;
        let watch = self.watch(&shown)?;
        if !self.subscriptions.watches.contains(&watch) {
            self.subscriptions.watches.push(watch);
        }
        Ok(forward)
    }

    pub(super) fn unsubscribe(&mut self, request: &Request, params: Object) -> Step {
        let shown = required(&params, "uri")?;
        let forward = self.forward_by_uri(request, "resources/unsubscribe", params);
        self.subscriptions.watches.retain(|watch| watch.shown != shown);
        forward
    }

    pub(super) fn listen(&mut self, request: &Request, params: &Object) -> Step {
        let wanted =
            params.object("notifications").ok_or("the request needs the object \"notifications\"")?;
        let uris: Vec<_> =
            wanted.items("resourceSubscriptions").into_iter().filter_map(json::string).collect();
        if !uris.is_empty() {
            self.await_items(request, &[List::Resources, List::Templates])?;
        }
        let lists = [List::Tools, List::Prompts, List::Resources]
            .into_iter()
            .filter(|list| wanted.is_true(&list.filter_key()));
        // A URI that no backend has is left out of the acknowledgement.
        Ok(Done::Listen(Filter {
            lists: lists.collect(),
            watches: uris.iter().filter_map(|uri| self.watch(uri).ok()).collect(),
        }))
    }

    pub(super) fn open_listener(&mut self, asker: Asker, filter: Filter) {
        let unconfirmed = filter
            .watches
            .iter()
            .map(|watch| (self.tell_backend("resources/subscribe", watch), watch.clone()))
            .collect();
        let listener = Listener { asker, filter, unconfirmed };
        if listener.unconfirmed.is_empty() {
            self.client.notify(ACKNOWLEDGED, &listener.acknowledgement());
        }
        self.subscriptions.listeners.push(listener);
        if self.client.has_ended {
            self.end_listeners();
        }
    }

    fn tell_backend(&mut self, method: &'static str, watch: &Watch) -> RequestId {
        self.backends[watch.backend]
            .call(&mut self.cx, Call::new(method, Object::new().with_string("uri", &watch.uri)))
    }

    pub(super) fn on_subscription_settled(&mut self, ticket: RequestId, is_granted: bool) {
        if let Some(listener) = self
            .subscriptions
            .listeners
            .iter_mut()
            .find(|listener| listener.unconfirmed.contains_key(&ticket))
        {
            if let Some(refused) = listener.unconfirmed.remove(&ticket).filter(|_| !is_granted) {
                listener.filter.watches.retain(|watch| *watch != refused);
            }
            if listener.unconfirmed.is_empty() {
                self.client.notify(ACKNOWLEDGED, &listener.acknowledgement());
            }
        }
    }

    pub(super) fn close_listener(&mut self, id: &str) -> Option<Asker> {
        let listeners = &mut self.subscriptions.listeners;
        let closed =
            listeners.remove(listeners.iter().position(|listener| json::same_id(&listener.asker.id, id))?);
        for watch in &closed.filter.watches {
            let mut remaining =
                self.subscriptions.listeners.iter().flat_map(|listener| &listener.filter.watches);
            if !remaining.any(|other| (other.backend, &other.uri) == (watch.backend, &watch.uri)) {
                self.tell_backend("resources/unsubscribe", watch);
            }
        }
        Some(closed.asker)
    }

    pub(super) fn end_listeners(&mut self) {
        for listener in std::mem::take(&mut self.subscriptions.listeners) {
            if !listener.unconfirmed.is_empty() {
                self.client.notify(ACKNOWLEDGED, &listener.acknowledgement());
            }
            let result = listener.tag(Object::new());
            self.client.answer(listener.asker, &result);
        }
    }

    pub(super) fn announce_items(&mut self, list: List, changed: bool) {
        // A client that is waiting for this list gets the change in its reply. Told as well, it would ask
        // again, and a list that differs each time would keep both sides busy.
        let is_awaited = self.parked.iter().any(|parked| parked.request.asker.method == list.method());
        if changed
            && !is_awaited
            && (self.subscriptions.was_listed[list as usize] || self.identity.revision.is_modern())
        {
            self.announce(list);
        }
    }

    pub(super) fn announce(&mut self, list: List) {
        let method = list.changed_method();
        if !self.identity.revision.is_modern() {
            self.client.notify(&method, "{}");
        }
        for listener in self.subscriptions.listeners.iter().filter(|listener| listener.unconfirmed.is_empty())
        {
            if listener.filter.lists.iter().any(|wanted| wanted.capability() == list.capability()) {
                self.client.notify(&method, &listener.tag(Object::new()));
            }
        }
    }

    pub(super) fn on_resource_updated(&mut self, backend: BackendId, params: Object) {
        const UPDATED: &str = "notifications/resources/updated";
        let Some(uri) = params.string("uri") else { return };
        // The update may be of a part of what was subscribed to.
        let as_shown = |watches: &[Watch]| {
            let of_backend = watches.iter().filter(|watch| watch.backend == backend);
            let shown = of_backend
                .filter_map(|watch| {
                    Some((watch.uri.len(), [&watch.shown, uri.strip_prefix(&watch.uri)?].concat()))
                })
                .max()?;
            Some(params.clone().with_string("uri", &shown.1))
        };
        if let Some(params) = as_shown(&self.subscriptions.watches) {
            self.client.notify(UPDATED, &params.to_json());
        }
        for listener in self.subscriptions.listeners.iter().filter(|listener| listener.unconfirmed.is_empty())
        {
            as_shown(&listener.filter.watches)
                .into_iter()
                .for_each(|params| self.client.notify(UPDATED, &listener.tag(params)));
        }
    }
}
