//! Resources and templates. A URI stays as it is unless two servers claim it; then each has it under
//! `bridge://SERVER/URI`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Instant;

use super::Bridge;
use super::answers::{Aftercare, Forward};
use super::dispatch::{Done, Halt, Request, Step, required};
use super::waiting::Reason;
use crate::backend::Request as Call;
use crate::catalog::{Item, Source};
use crate::ids::BackendId;
use crate::protocol::List;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INVALID_PARAMS, RESOURCE_NOT_FOUND, Reply};
use crate::{pattern, percent, text};

/// The URIs that tool results have linked to, which no list needs to hold, each with its sources.
#[derive(Default)]
pub struct Links(HashMap<String, Vec<usize>>);

impl Bridge {
    /// Waits for these lists from the servers that are loading, but not for a slow one.
    pub(super) fn await_items(&self, request: &Request, lists: &[List]) -> Result<(), Halt> {
        let awaited =
            (0..self.catalog.sources.len()).flat_map(|source| lists.iter().map(move |&list| (source, list)));
        self.wait_for(request, Reason::Startup, awaited, self.startup_ends)
    }

    /// Servers that are awake are asked again, since many change these lists without saying so.
    /// Sleeping ones answer from the cache.
    pub(super) fn list_items(&mut self, request: &Request, list: List) -> Step {
        let (now, sources) = (Instant::now(), 0..self.catalog.sources.len());
        let is_worth_asking = |source: &Source| {
            !source.freshness[list as usize].is_overdue(now)
                && (self.backends[source.lister].is_ready() || !source.has_items[list as usize])
        };
        let asked: Vec<_> = sources
            .clone()
            .filter(|&number| self.offers(number, list) && is_worth_asking(&self.catalog.sources[number]))
            .collect();
        let is_first_run = request.waited.iter().all(|&reason| reason == Reason::Cache);
        if is_first_run {
            self.refresh_stale(sources);
            asked.iter().for_each(|&number| self.fetch(number, list, now));
        }
        self.await_items(request, &[list])?;
        if is_first_run {
            self.wait_for(
                request,
                Reason::Refresh,
                asked.iter().map(|&number| (number, list)),
                Some(now + self.settings.startup_wait),
            )?;
        }

        self.subscriptions.was_listed[list as usize] = true;
        let all = || {
            self.catalog
                .sources
                .iter()
                .flat_map(|source| source.items[list as usize].iter().map(move |item| (source, item)))
        };
        let mut claims = HashMap::<&str, usize>::new();
        all().for_each(|(_, item)| *claims.entry(&item.key).or_default() += 1);
        let shown = all().map(|(source, item)| {
            let key = match list {
                List::Prompts => source.qualify(&item.key),
                _ if claims[&*item.key] > 1 => prefix(source) + &item.key,
                _ => return Cow::Borrowed(&*item.raw),
            };
            Object::parse(&item.raw).unwrap_or_default().with_string(list.key(), &key).to_json().into()
        });
        Ok(Done::Result(Object::new().with(list.member(), json::array(shown)).to_json()))
    }

    fn offers(&self, number: usize, list: List) -> bool {
        let source = &self.catalog.sources[number];
        source.lists().contains(&list) && self.backends[source.lister].session().declares(list.capability())
    }

    pub(super) fn forward_by_uri(&mut self, request: &Request, method: &'static str, params: Object) -> Step {
        let shown = required(&params, "uri")?;
        let (source, uri) = self.await_location(request, &shown)?;
        let aftercare = match shown.strip_suffix(&uri) {
            Some(prefix) if !prefix.is_empty() => Aftercare::Requalify(prefix.into()),
            _ => Aftercare::None,
        };
        Ok(self.forward_to(source, Call::new(method, params.with_string("uri", &uri)), aftercare))
    }

    pub(super) fn forward_to(&self, source: usize, call: Call, aftercare: Aftercare) -> Done {
        Done::Forward(Box::new(Forward { backend: self.catalog.sources[source].lister, call, aftercare }))
    }

    pub(super) fn await_location(&mut self, request: &Request, shown: &str) -> Result<(usize, String), Halt> {
        self.await_items(request, &[List::Resources, List::Templates])?;
        let code = if request.asker.is_modern { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
        self.locate(shown).map_err(|text| Halt::Error(Reply::error(code, &text)))
    }

    /// The source of a URI or template, and the URI as that source knows it. The best evidence decides;
    /// a tie is refused, since the wrong server's answer would look right.
    pub(super) fn locate(&self, shown: &str) -> Result<(usize, String), String> {
        let sources = &self.catalog.sources;
        let offering: Vec<usize> =
            (0..sources.len()).filter(|&number| self.offers(number, List::Resources)).collect();
        if let Some(found) = offering
            .iter()
            .find_map(|&number| Some((number, shown.strip_prefix(&prefix(&sources[number]))?.into())))
        {
            return Ok(found);
        }
        let items = |number: usize| {
            [List::Resources, List::Templates]
                .into_iter()
                .flat_map(move |list| sources[number].items[list as usize].iter())
        };
        let scheme = shown.split_inclusive(':').next().unwrap_or_default();
        let evidence: [&dyn Fn(usize) -> bool; 5] = [
            &|number| offering.len() == 1 || items(number).any(|item| *item.key == *shown),
            &|number| self.links.0.get(shown).is_some_and(|linkers| linkers.contains(&number)),
            &|number| {
                sources[number].items[List::Templates as usize].iter().any(|template| fits(template, shown))
            },
            &|number| items(number).any(|item| item.key.starts_with(scheme)),
            &|_| true,
        ];
        let mut claimants = evidence
            .iter()
            .map(|claims| offering.iter().copied().filter(|&number| claims(number)).collect::<Vec<_>>());
        let uri = text::shorten(shown, 200);
        match &claimants.find(|claimants| !claimants.is_empty()).unwrap_or_default()[..] {
            [only] => Ok((*only, shown.into())),
            [] => Err(format!("Resource not found: {uri}. No server that is up has resources.")),
            several => {
                let choices = text::list(several.iter().map(|&number| prefix(&sources[number]) + &uri), 10);
                Err(format!(
                    "No single server claims the resource {uri}. Name the one that has it: {choices}"
                ))
            }
        }
    }

    pub(super) fn note_links(&mut self, backend: BackendId, result: &str) {
        const MOST_KEPT: usize = 10_000;
        const LONGEST_URI: usize = 2_048;
        let source = self.source_of[backend];
        if !self.offers(source, List::Resources) || !result.contains("resource_link") {
            return;
        }
        let blocks = json::pointer(result, "/content").and_then(json::items).unwrap_or_default();
        for uri in blocks
            .into_iter()
            .filter_map(|block| json::string(json::pointer(block, "/uri")?))
            .filter(|uri| uri.len() <= LONGEST_URI)
        {
            if self.links.0.len() >= MOST_KEPT {
                self.links.0.clear();
            }
            let linkers = self.links.0.entry(uri.into_owned()).or_default();
            if !linkers.contains(&source) {
                linkers.push(source);
            }
        }
    }
}

fn prefix(source: &Source) -> String {
    format!(
        "bridge://{}/",
        percent::encode(&source.name, |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    )
}

/// Whether the URI could be an expansion of the template, taking each `{expression}` for any text.
fn fits(template: &Item, uri: &str) -> bool {
    let literals: Vec<&str> = template.key.split(['{', '}']).step_by(2).collect();
    pattern::matches(&literals.join("*"), uri)
}

/// A `resources/read` result with the prefix before each URI.
pub fn requalify(raw: &str, prefix: &str) -> String {
    let result = Object::parse(raw).unwrap_or_default();
    let Some(contents) = result.get("contents").and_then(json::items) else { return raw.into() };
    let requalified = contents.into_iter().map(|content| {
        let content = Object::parse(content).unwrap_or_default();
        let uri = [prefix, &content.string("uri").unwrap_or_default()].concat();
        content.with_string("uri", &uri).to_json()
    });
    let contents = json::array(requalified);
    result.with("contents", contents).to_json()
}
