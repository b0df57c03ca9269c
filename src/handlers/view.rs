//! All that a handler may read.

use std::time::Instant;

use super::core_names::CoreTools;
use crate::backend::{Backend, Backends};
use crate::catalog::{Catalog, Place, Source};
use crate::client::Client;
use crate::config::{Language, Org, Settings};
use crate::ids::SourceId;
use crate::memory::Memory;
use crate::protocol::List;
use crate::tenant::Tenants;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub now: Instant,
    /// When the client introduced itself.
    pub started: Instant,
    pub settings: &'a Settings,
    pub is_recording: bool,
    pub core: &'a CoreTools,
    pub catalog: &'a Catalog,
    pub backends: &'a Backends,
    pub client: &'a Client,
    pub tenants: Option<&'a Tenants>,
    pub memory: &'a Memory,
}

impl<'a> View<'a> {
    /// Until when lists and searches wait for backends that are loading.
    pub fn startup_ends(self) -> Instant {
        self.started + self.settings.startup_wait
    }

    /// The tool lists that are on their way for the first time.
    pub fn loading(self) -> impl Iterator<Item = (SourceId, List)> {
        self.catalog
            .sources()
            .enumerate()
            .filter(|(_, source)| source.is_loading())
            .map(|(id, _)| (id, List::Tools))
    }

    pub fn lister(self, source: SourceId) -> &'a Backend {
        &self.backends[self.catalog.source(source).lister]
    }

    /// Whether a source's backend has said that it has this list.
    pub fn offers(self, source: SourceId, list: List) -> bool {
        self.catalog.source(source).lists().contains(&list)
            && self.lister(source).session().declares(list.capability())
    }

    pub fn language(self) -> Language {
        self.tenants.map_or(Language::English, |tenants| tenants.settings.language)
    }

    /// The tenancy, if the tool at this place is a route's.
    pub fn tenants_of(self, place: Place) -> Option<&'a Tenants> {
        self.catalog.source(place.source).route().and(self.tenants)
    }

    pub fn orgs_of(self, source: &Source) -> impl Iterator<Item = &'a Org> + use<'a> {
        self.tenants.zip(source.route()).into_iter().flat_map(|(tenants, route)| tenants.on_route(route))
    }
}
