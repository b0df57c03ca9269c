//! Telling the client of changes: plainly in the older era, and through `subscriptions/listen` in 2026-07-28.

use std::collections::BTreeMap;

use super::connection::Client;
use crate::context::Context;
use crate::ids::{BackendId, CallId, RequestId};
use crate::protocol::json::{self, Object};
use crate::protocol::{List, envelope};
use crate::secrets;

#[derive(Default)]
pub struct Subscriptions {
    listeners: BTreeMap<CallId, Listener>,
    /// An older client's `resources/subscribe`s.
    watches: Vec<Watch>,
    /// By `List`, whether the client has asked for it, and so cares when it changes.
    was_listed: [bool; 4],
}

/// A subscription to one resource.
#[derive(Clone, PartialEq)]
pub struct Watch {
    pub backend: BackendId,
    /// As the backend knows it, and as the client does.
    pub uri: String,
    pub shown: String,
}

pub struct Filter {
    pub lists: Vec<List>,
    pub watches: Vec<Watch>,
}

struct Listener {
    /// The raw id of its request.
    id: String,
    filter: Filter,
    /// The subscriptions that backends have yet to confirm. The acknowledgement waits for them.
    unconfirmed: BTreeMap<RequestId, Watch>,
}

impl Listener {
    fn tag(&self, mut params: Object) -> String {
        envelope::set_meta(&mut params, envelope::SUBSCRIPTION, Some(&self.id));
        params.to_json()
    }

    fn acknowledge(&self, cx: &mut Context, client: &mut Client) {
        let mut granted = Object::new();
        for list in &self.filter.lists {
            granted.set(&list.filter_key(), "true");
        }
        if !self.filter.watches.is_empty() {
            granted.set(
                "resourceSubscriptions",
                json::strings(self.filter.watches.iter().map(|watch| &watch.shown)),
            );
        }
        let params = self.tag(Object::new().with("notifications", granted.to_json()));
        client.notify(cx, "notifications/subscriptions/acknowledged", &params);
    }
}

impl Subscriptions {
    pub fn watch(&mut self, watch: Watch) {
        if !self.watches.contains(&watch) {
            self.watches.push(watch);
        }
    }

    pub fn unwatch(&mut self, shown: &str) {
        self.watches.retain(|watch| watch.shown != shown);
    }

    pub fn on_listed(&mut self, list: List) {
        self.was_listed[list as usize] = true;
    }

    pub fn was_listed(&self, list: List) -> bool {
        self.was_listed[list as usize]
    }

    pub fn listeners(&self) -> Vec<CallId> {
        self.listeners.keys().copied().collect()
    }

    /// `unconfirmed` are the requests by which backends have been asked for the filter's resources.
    pub fn open(
        &mut self,
        cx: &mut Context,
        client: &mut Client,
        call: CallId,
        id: &str,
        filter: Filter,
        unconfirmed: BTreeMap<RequestId, Watch>,
    ) {
        let listener = Listener { id: id.into(), filter, unconfirmed };
        if listener.unconfirmed.is_empty() {
            listener.acknowledge(cx, client);
        }
        self.listeners.insert(call, listener);
    }

    pub fn confirm(&mut self, cx: &mut Context, client: &mut Client, request: RequestId, is_granted: bool) {
        for listener in self.listeners.values_mut() {
            let Some(watch) = listener.unconfirmed.remove(&request) else { continue };
            listener.filter.watches.retain(|other| is_granted || *other != watch);
            if listener.unconfirmed.is_empty() {
                listener.acknowledge(cx, client);
            }
        }
    }

    /// For a listener that the client has cancelled. Returns the resources that nobody watches any more.
    pub fn cancel(&mut self, call: CallId) -> Vec<Watch> {
        let mut watches =
            self.listeners.remove(&call).map(|closed| closed.filter.watches).unwrap_or_default();
        let remaining = || self.listeners.values().flat_map(|listener| &listener.filter.watches);
        watches.retain(|watch| {
            !remaining().any(|other| (other.backend, &other.uri) == (watch.backend, &watch.uri))
        });
        watches
    }

    /// Returns the result that its request ends with.
    pub fn close(&mut self, cx: &mut Context, client: &mut Client, call: CallId) -> Option<String> {
        let listener = self.listeners.remove(&call)?;
        if !listener.unconfirmed.is_empty() {
            listener.acknowledge(cx, client);
        }
        Some(listener.tag(Object::new()))
    }

    fn acknowledged(&self) -> impl Iterator<Item = &Listener> {
        self.listeners.values().filter(|listener| listener.unconfirmed.is_empty())
    }

    pub fn announce(&self, cx: &mut Context, client: &mut Client, list: List) {
        let method = list.changed_method();
        if !client.is_modern() {
            client.notify(cx, &method, "{}");
        }
        for listener in self.acknowledged() {
            if listener.filter.lists.iter().any(|wanted| wanted.capability() == list.capability()) {
                client.notify(cx, &method, &listener.tag(Object::new()));
            }
        }
    }

    pub fn on_resource_updated(
        &self,
        cx: &mut Context,
        client: &mut Client,
        backend: BackendId,
        params: &Object,
    ) {
        const UPDATED: &str = "notifications/resources/updated";
        let Some(uri) = params.string("uri") else { return };
        // The update may be of a part of what was subscribed to.
        let as_shown = |watches: &[Watch]| {
            let covering =
                watches.iter().filter(|watch| watch.backend == backend && uri.starts_with(&watch.uri));
            let watch = covering.max_by_key(|watch| watch.uri.len())?;
            Some(params.clone().with_string("uri", &[&watch.shown, &uri[watch.uri.len()..]].concat()))
        };
        if let Some(params) = as_shown(&self.watches) {
            client.notify(cx, UPDATED, &secrets::mask_json(params.to_json().into()));
        }
        for listener in self.acknowledged() {
            if let Some(params) = as_shown(&listener.filter.watches) {
                client.notify(cx, UPDATED, &secrets::mask_json(listener.tag(params).into()));
            }
        }
    }
}
