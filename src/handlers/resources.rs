//! The merged lists of prompts, resources and templates, and requests about one resource.

use std::borrow::Cow;
use std::collections::HashMap;

use super::plan::{Done, Effect, Halt, Purpose, Reason, Step};
use super::planner::{Planner, loggable, required};
use super::uris;
use super::view::View;
use crate::backend::Request;
use crate::client::{Filter, Watch};
use crate::ids::SourceId;
use crate::protocol::List;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INVALID_PARAMS, RESOURCE_NOT_FOUND, Reply};
use crate::secrets;

/// Servers that are awake are asked again, since many change these lists without saying so. Sleeping ones
/// answer from the cache.
pub fn list(planner: &mut Planner, list: List) -> Step {
    let (view, sources) = (planner.view, planner.view.catalog.sources());
    let ids: Vec<_> = sources.ids().collect();
    planner.await_items(&ids, &[list])?;
    if planner.request.waited.iter().all(|&reason| reason == Reason::Cache) {
        let is_worth_asking = |&id: &SourceId| {
            view.offers(id, list)
                && !sources[id].freshness[list as usize].is_overdue(view.now)
                && (view.lister(id).is_ready() || !sources[id].has_list[list as usize])
        };
        let asked: Vec<_> = sources.ids().filter(is_worth_asking).map(|id| (id, list)).collect();
        planner.effects.extend(sources.ids().map(Effect::RefreshIfStale));
        planner.effects.extend(asked.iter().map(|&(id, list)| Effect::FetchList(id, list)));
        planner.wait_once(Reason::Refresh, asked, Some(view.now + view.settings.startup_wait))?;
    }
    planner.effects.push(Effect::ShowItems(list));

    let all = || {
        sources
            .enumerate()
            .flat_map(|(id, source)| source.items[list as usize].iter().map(move |item| (id, item)))
    };
    let mut claims = HashMap::<&str, usize>::new();
    for (_, item) in all() {
        *claims.entry(&item.key).or_default() += 1;
    }
    let shown = all().map(|(id, item)| {
        let key = match list {
            List::Prompts => sources[id].qualify(&item.key),
            _ if claims[&*item.key] > 1 || uris::is_shared_app(view, id, &item.key) => {
                uris::qualify(&sources[id], &item.key)
            }
            _ => return Cow::Borrowed(&*item.raw),
        };
        Object::parse(&item.raw).unwrap_or_default().with_string(list.key(), &key).to_json().into()
    });
    Ok(Done::Result(Object::new().with(list.member(), json::array(shown)).to_json()))
}

fn await_resources(planner: &mut Planner) -> Result<(), Halt> {
    let sources: Vec<_> = planner.view.catalog.sources().ids().collect();
    planner.await_items(&sources, &[List::Tools, List::Resources, List::Templates])
}

/// The source of a URI, and the URI as that source knows it.
pub fn await_location(planner: &mut Planner, shown: &str) -> Result<(SourceId, String), Halt> {
    await_resources(planner)?;
    let code = if planner.request.is_modern() { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
    uris::locate(planner.view, shown).map_err(|text| Halt::Error(Reply::error(code, &text)))
}

fn forward(planner: &mut Planner, method: &'static str, params: Object, shown: &str) -> Step {
    let (source, uri) = await_location(planner, shown)?;
    let purpose = if uri == shown { Purpose::Plain } else { Purpose::Qualified(source) };
    Ok(planner.forward_to(source, Request::new(method, params.with_string("uri", &uri)), purpose))
}

pub fn read(planner: &mut Planner, params: Object) -> Step {
    let shown = required(&params, "uri")?;
    if let Some(record) = planner.audit() {
        let mut in_uri = secrets::Secrets::default();
        in_uri.note_url(&shown);
        record.uri = loggable(&in_uri.mask(&shown));
    }
    forward(planner, "resources/read", params, &shown)
}

fn watch(view: View, shown: &str) -> Result<Watch, String> {
    let (source, uri) = uris::locate(view, shown)?;
    Ok(Watch { backend: view.catalog.source(source).lister, uri, shown: shown.into() })
}

pub fn subscribe(planner: &mut Planner, params: Object) -> Step {
    let shown = required(&params, "uri")?;
    let done = forward(planner, "resources/subscribe", params, &shown)?;
    planner.effects.push(Effect::Watch(watch(planner.view, &shown)?));
    Ok(done)
}

pub fn unsubscribe(planner: &mut Planner, params: Object) -> Step {
    let shown = required(&params, "uri")?;
    planner.effects.push(Effect::Unwatch(shown.clone()));
    forward(planner, "resources/unsubscribe", params, &shown)
}

pub fn listen(planner: &mut Planner, params: &Object) -> Step {
    let wanted = params.object("notifications").ok_or("the request needs the object \"notifications\"")?;
    let uris: Vec<_> = wanted.items("resourceSubscriptions").into_iter().filter_map(json::string).collect();
    if !uris.is_empty() {
        await_resources(planner)?;
    }
    let lists = List::ANNOUNCED.into_iter().filter(|list| wanted.is_true(&list.filter_key()));
    // A URI that no backend has is left out of the acknowledgement.
    let watches = uris.iter().filter_map(|uri| watch(planner.view, uri).ok()).collect();
    Ok(Done::Listen(Filter { lists: lists.collect(), watches }))
}
