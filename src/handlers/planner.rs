//! A plan in the making, and the ways in which a request can wait. The loop itself never waits.

use std::time::{Duration, Instant};

use super::plan::{Done, Effect, Forward, Halt, Purpose, Reason, Request, Wait};
use super::view::View;
use crate::action::Files;
use crate::audit::Record;
use crate::backend;
use crate::catalog::Stage;
use crate::ids::SourceId;
use crate::protocol::List;
use crate::protocol::json::Object;
use crate::protocol::message::{INVALID_PARAMS, Reply};
use crate::{secrets, text};

const FILES_PATIENCE: Duration = Duration::from_secs(10);

pub struct Planner<'a> {
    pub view: View<'a>,
    pub request: &'a Request,
    pub effects: Vec<Effect>,
    pub audit: Option<Record>,
}

impl<'a> Planner<'a> {
    pub fn has_waited(&self, reason: Reason) -> bool {
        self.request.waited.contains(&reason)
    }

    /// Halts the request until none of these lists is being fetched, unless it has waited for this reason.
    pub fn wait_once(
        &self,
        reason: Reason,
        lists: impl IntoIterator<Item = (SourceId, List)>,
        until: Option<Instant>,
    ) -> Result<(), Halt> {
        if self.has_waited(reason) || until.is_some_and(|until| until <= self.view.now) {
            return Ok(());
        }
        let lists: Vec<_> = lists.into_iter().collect();
        if lists.is_empty() { Ok(()) } else { Err(Halt::Wait(Wait { reason, lists, until })) }
    }

    /// Halts the request until these sources have what the disk knows of them.
    pub fn await_loaded(&mut self, sources: impl IntoIterator<Item = SourceId>) -> Result<(), Halt> {
        let mut lists = Vec::new();
        for id in sources.into_iter().filter(|&id| self.view.catalog.source(id).stage != Stage::Started) {
            self.effects.push(Effect::Load(id));
            lists.push((id, List::Tools));
        }
        if lists.is_empty() {
            Ok(())
        } else {
            Err(Halt::Wait(Wait { reason: Reason::Cache, lists, until: None }))
        }
    }

    /// For requests about all tools: starts due refreshes, and waits for first answers until then.
    pub fn await_catalogs(&mut self, until: Instant) -> Result<(), Halt> {
        let view = self.view;
        self.await_loaded(view.catalog.sources().ids())?;
        self.await_logins()?;
        for (id, source) in view.catalog.sources().enumerate() {
            if source.is_stale(view.now) {
                self.effects.push(Effect::RefreshIfStale(id));
            }
        }
        self.wait_once(Reason::Startup, view.loading(), Some(until))
    }

    /// Lists again the servers that are down for want of a login, so that the first request after one sees them.
    pub fn await_logins(&mut self) -> Result<(), Halt> {
        let view = self.view;
        let mut lists = Vec::new();
        for (id, source) in view.catalog.sources().enumerate() {
            if source.failure.is_some() && view.lister(id).awaits_login() && !self.has_waited(Reason::Login) {
                self.effects.push(Effect::Fetch(id));
                lists.push((id, List::Tools));
            }
        }
        self.wait_once(Reason::Login, lists, Some(view.now + view.settings.startup_wait))
    }

    /// Waits for these lists from the servers that are loading, but not for a slow one.
    pub fn await_items(&mut self, sources: &[SourceId], lists: &[List]) -> Result<(), Halt> {
        self.await_loaded(sources.iter().copied())?;
        let all = sources.iter().flat_map(|&source| lists.iter().map(move |&list| (source, list)));
        let fetching = all.filter(|&(source, list)| self.view.catalog.source(source).is_fetching(list));
        self.wait_once(Reason::Startup, fetching, Some(self.view.startup_ends()))
    }

    /// Starts a sleeping child that is likely to be called next, so that it is up when the model has decided.
    pub fn wake(&mut self, source: SourceId) {
        let backend = self.view.lister(source);
        if self.view.client.has_greeted() && backend.is_asleep() && !backend.is_down() {
            self.effects.push(Effect::Fetch(source));
        }
    }

    /// The token file as it is now.
    pub fn files(&self, checks_config: bool) -> Result<&'a Files, Halt> {
        let reason = Reason::Files { checks_config };
        match &self.request.files {
            Some(files) => Ok(files),
            None if self.has_waited(reason) => {
                Err("The token file or the config could not be read within 10 s, so nothing was run. Check the disk that they are on.".into())
            }
            None => Err(Halt::Wait(Wait { reason, lists: Vec::new(), until: Some(self.view.now + FILES_PATIENCE) })),
        }
    }

    /// The line of the audit log, if there is a log. From now on the request has one, however it ends.
    pub fn audit(&mut self) -> Option<&mut Record> {
        self.view.settings.audit_log.as_ref()?;
        Some(self.audit.get_or_insert_with(|| Record {
            method: self.request.message.method().into(),
            ..Record::default()
        }))
    }

    pub fn forward_to(&mut self, source: SourceId, request: backend::Request, purpose: Purpose) -> Done {
        let source = self.view.catalog.source(source);
        if let Some(record) = &mut self.audit {
            (record.backend, record.request_bytes) = (loggable(&source.name), request.params.len());
        }
        Done::Forward(Box::new(Forward { backend: source.lister, request, purpose }))
    }
}

/// A name as the audit log may hold it.
pub fn loggable(name: &str) -> Option<String> {
    Some(text::shorten(&secrets::known().mask(name), 500).into_owned())
}

/// A string that the protocol demands of a request.
pub fn required(params: &Object, key: &str) -> Result<String, Halt> {
    let missing =
        || Halt::Error(Reply::error(INVALID_PARAMS, &format!("the request needs the string {key:?}")));
    params.string(key).map(String::from).ok_or_else(missing)
}
