//! What a source keeps in the disk cache, and under which key.

use std::time::Instant;

use super::Bridge;
use super::refresh::DAY;
use crate::action::Action;
use crate::backend::Opening;
use crate::catalog::Source;
use crate::catalog::cache::{self, About, Saved};
use crate::config::Endpoint;
use crate::ids::{Id, SourceId};
use crate::protocol::List;
use crate::protocol::revision::Identity;

impl Bridge {
    /// Fixtures and commands have none: they are on the disk already.
    fn cache_file(&self, source: &Source, client: &Identity) -> Option<String> {
        let backends: Vec<_> = source.backends.iter().map(|&id| &self.backends[id]).collect();
        self.settings
            .cache_dir
            .as_ref()
            .filter(|_| backends.iter().all(|backend| backend.is_child() || backend.is_http()))?;
        let endpoints: Vec<_> = backends.iter().map(|backend| backend.endpoint()).collect();
        // A program's relative paths start from the bridge's own folder.
        let runs_here = |endpoint: &&Endpoint| match endpoint {
            Endpoint::Process(process) => process.program.cwd.is_none(),
            Endpoint::Http(http) => http.headers_command.is_some(),
            _ => false,
        };
        let folder = endpoints.iter().any(runs_here).then(|| std::env::current_dir().ok());
        Some(cache::file_name((&self.settings.files, &source.name, folder), (endpoints, client)))
    }

    /// The servers' instructions that are known without waiting, as many as fit a model's context.
    pub(super) fn cached_instructions(&self, client: &Identity) -> Option<String> {
        const MOST_BYTES: usize = 8_000;
        let mut all = String::new();
        for source in self.catalog.sources.iter().filter(|source| source.route().is_none()) {
            let cached = || {
                cache::peek(&self.settings.cache_dir.as_ref()?.join(self.cache_file(source, client)?))?
                    .instructions
            };
            if let Some(text) = source
                .instructions
                .clone()
                .or_else(cached)
                .filter(|text| all.len() + text.len() <= MOST_BYTES)
            {
                all += &format!("# {0} (its tools are named {0}__*)\n\n{1}\n\n", source.name, text.trim());
            }
        }
        (!all.is_empty()).then(|| crate::secrets::mask(all.trim_end()).into_owned())
    }

    /// Asks for the source's saved lists. False if it can have none.
    pub(super) fn ask_cache(&mut self, number: usize) -> bool {
        let Some(file) = self.cache_file(&self.catalog.sources[number], &self.identity) else { return false };
        self.cx.act(Action::LoadCatalog(SourceId::new(number), file));
        self.cache_loads += 1;
        true
    }

    pub(super) fn on_cached(&mut self, number: usize, saved: Option<Box<Saved>>) {
        let (now, source) = (Instant::now(), &self.catalog.sources[number]);
        let is_eager =
            matches!(self.backends[source.lister].endpoint(), Endpoint::Process(process) if process.eager);
        // If the disk was slow, the backend has been asked meanwhile.
        let saved = saved.filter(|_| !source.has_catalog && !source.is_fetching_any());
        if saved.map(|saved| self.restore(number, *saved, now)).is_none() || is_eager {
            self.fetch_all(number, now);
        } else {
            self.refresh_stale([number]);
        }
        self.cache_loads -= 1;
        self.check_tool_list_soon();
        self.release_parked();
    }

    fn restore(&mut self, number: usize, Saved { about, tools, items }: Saved, now: Instant) {
        let source = &mut self.catalog.sources[number];
        // One from the future is of unknown age.
        let age = about.fetched.elapsed().unwrap_or(DAY);
        let left = about.ttl.min(self.settings.tools_ttl).saturating_sub(age);
        // After a day the handshake starts afresh, in case the backend has learnt a newer revision.
        let opening = about.opening.as_deref().and_then(Opening::parse).filter(|_| age < DAY);
        for &backend in &source.backends {
            self.backends[backend].learn(opening, &about.capabilities);
            self.backends[backend].allow_sleep(&mut self.cx);
        }
        let backend = &self.backends[source.lister];
        source.freshness.iter_mut().for_each(|freshness| freshness.keep_until(now + left));
        source.is_confirmed = !backend.is_child() && age < DAY;
        (source.fetched, source.ttl, source.instructions) =
            (Some(about.fetched), about.ttl, about.instructions);
        List::ALL.into_iter().zip(items).for_each(|(list, items)| _ = source.store_items(list, items));
        source.has_items = about.has_items;
        self.catalog.store_tools(number, tools, backend.mirrors_headers());
    }

    pub(super) fn save_to_cache(&mut self, number: usize) -> Option<()> {
        std::mem::take(&mut self.catalog.sources[number].is_unsaved).then_some(())?;
        let source = &self.catalog.sources[number];
        let file = self.cache_file(source, &self.identity)?;
        let backend = &mut self.backends[source.lister];
        let about = About {
            fetched: source.fetched?,
            ttl: source.ttl,
            has_items: source.has_items,
            opening: backend.opening_to_keep().map(Opening::name),
            capabilities: backend.session().capabilities.clone(),
            instructions: source.instructions.clone(),
        };
        self.cx.act(Action::SaveCatalog(file, Box::new(about), source.tools.clone(), source.items.clone()));
        backend.allow_sleep(&mut self.cx);
        Some(())
    }
}
