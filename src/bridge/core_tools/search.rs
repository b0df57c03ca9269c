//! The search tool. It only reports: it never picks or runs a tool.

use super::{Arguments, Bridge, Core, texts};
use crate::bridge::Mode;
use crate::bridge::dispatch::{Halt, Request};
use crate::bridge::waiting::Reason;
use crate::catalog::{Entry, Lookup, Place, policy};
use crate::protocol::json::{self, Object};
use crate::protocol::schema::Parameters;
use crate::search::{self, DocId, Found, Hit, Query};
use crate::tenant::ORG_KEY;
use crate::{secrets, text};

const DEFAULT_LIMIT: usize = 5;
/// More results make a model choose worse; a narrower query serves it better.
const MOST_RESULTS: usize = 10;
const MOST_PARAMETERS: usize = 5;
/// A few milliseconds' worth of tools.
const INDEXED_AT_ONCE: usize = 2_000;

impl Bridge {
    pub(super) fn search(&mut self, request: &Request, arguments: &Arguments) -> Result<String, Halt> {
        arguments.allow_only(&["query", "limit", "system", "offset", "words", "enable"])?;
        let (words, all_words) =
            words(arguments).ok_or("Give the keywords as a string, or as {\"and\":[…]} or {\"or\":[…]}.")?;
        let (words, offset) = (words.trim(), arguments.count("offset")?.unwrap_or(0));
        let end =
            offset.saturating_add(arguments.count("limit")?.unwrap_or(DEFAULT_LIMIT).clamp(1, MOST_RESULTS));
        let system = arguments
            .text(&["system"])?
            .filter(|name| !name.is_empty())
            .map(|name| self.source_named(&name))
            .transpose()?;
        self.await_catalogs(request)?;
        let is_long = self.client.mode == Mode::Serve && self.catalog.unindexed_tools() > INDEXED_AT_ONCE;
        self.await_own_work(request, Reason::Index, is_long)?;

        let found = match system {
            _ if !words.is_empty() => self.rank(&Query { text: words, all_words, limit: end }, system),
            Some(source) => self.browse(source, end),
            None => Found { hits: Vec::new(), more: false, corrections: Vec::new() },
        };
        let page = found.hits.get(offset..).unwrap_or_default();
        let hits: Vec<&Entry> = page.iter().map(|hit| &self.catalog.entries()[hit.entry]).collect();
        let mut notes: Vec<String> = found
            .corrections
            .iter()
            .map(|(typed, used)| format!("Searched for {used:?} in place of {typed:?}."))
            .collect();
        let dashes = if self.client.mode == Mode::Shell { "--" } else { "" };
        if words.is_empty() && system.is_none() {
            notes.push(format!("Give a query, or a system to browse: {}", self.directory(offset)));
        } else if hits.is_empty() && offset > 0 {
            notes.push("There are no results at that offset; try a lower one.".into());
        } else if hits.is_empty() {
            let systems = text::list(self.catalog.sources.iter().map(|source| &source.name), 20);
            notes.push(format!("No tool matches. Try other words, in the language of the tools' descriptions, or browse with `{dashes}system` alone: {systems}."));
        } else if found.more {
            notes.push(format!("More with {dashes}offset {end}."));
        }
        notes.extend(self.gaps(system));

        let mut report = Object::new().with("tools", json::array(page.iter().map(|hit| self.summarise(hit))));
        if !notes.is_empty() {
            report = report.with_string("note", &secrets::mask(&notes.join(" ")));
        }
        if arguments.0.is_true("enable") && !hits.is_empty() {
            let definitions = self.definitions_for(request, &hits);
            report =
                self.enable(report, hits.iter().map(|entry| entry.name.to_string()).collect(), definitions);
        }
        Ok(report.to_json())
    }

    fn source_named(&self, name: &str) -> Result<usize, String> {
        let names = || self.catalog.sources.iter().map(|source| source.name.as_str());
        let found = names()
            .position(|known| known == name)
            .or_else(|| names().position(|known| known.eq_ignore_ascii_case(name)));
        found.ok_or_else(|| {
            let name = text::shorten(name, 100);
            let nearest = text::nearest(&name, names()).first().map(|near| format!(" Did you mean {near}?"));
            format!(
                "There is no system {name:?}.{} Systems: {}",
                nearest.unwrap_or_default(),
                self.directory(0)
            )
        })
    }

    /// The index's ranking, with the tool of exactly that full name first.
    fn rank(&mut self, query: &Query, system: Option<usize>) -> Found {
        let mut found = self.catalog.search(query, system);
        if query.text.contains("__")
            && let Lookup::Found(target) = self.catalog.lookup(query.text)
            && let Some(&place) =
                target.copies.iter().find(|place| system.is_none_or(|system| place.source == system))
        {
            found.hits.retain(|hit| hit.entry != target.entry);
            found.hits.insert(0, hit_at(place, target.entry));
            found.more |= found.hits.len() > query.limit;
            found.hits.truncate(query.limit);
            found.corrections.clear();
        }
        found
    }

    fn browse(&self, source: usize, limit: usize) -> Found {
        let mut entries = (0..self.catalog.sources[source].tools.len())
            .map(|position| Place { source, position })
            .filter_map(|place| Some(hit_at(place, self.catalog.entry_at(place)?)));
        Found {
            hits: entries.by_ref().take(limit).collect(),
            more: entries.next().is_some(),
            corrections: Vec::new(),
        }
    }

    /// Which backends the search could not see, and what to do about it.
    fn gaps(&self, system: Option<usize>) -> impl Iterator<Item = String> {
        let sources =
            system.map_or(&self.catalog.sources[..], |system| &self.catalog.sources[system..=system]);
        let loading =
            text::list(sources.iter().filter(|source| source.is_loading()).map(|source| &source.name), 5);
        let down = text::list(
            sources.iter().filter(|source| source.failure.is_some()).map(|source| &source.name),
            5,
        );
        let status =
            if self.client.mode == Mode::Shell { Some("check") } else { self.core.name_of(Core::Status) };
        let why = || status.map(|status| format!("; {status} says why")).unwrap_or_default();
        let loading =
            (!loading.is_empty()).then(|| format!("Still loading: {loading}; search again shortly."));
        loading.into_iter().chain((!down.is_empty()).then(|| format!("Down: {down}{}.", why())))
    }

    fn summarise(&self, hit: &Hit) -> String {
        let entry = &self.catalog.entries()[hit.entry];
        let place = Place { source: hit.doc.group, position: hit.doc.position };
        let (tool, overrides) = (self.catalog.tool(place), self.catalog.overrides(place));
        let description = policy::description(&overrides).map_or_else(|| tool.description(), Into::into);
        let mut hidden = policy::fixed_names(&overrides);
        hidden.extend(self.tenants_of(place).into_iter().flat_map(|tenants| tenants.own_arguments()));
        let (parameters, mut shown) = (Parameters::of(tool.schema()), Vec::new());
        for name in parameters.required.iter().chain(&parameters.declared) {
            if shown.len() < MOST_PARAMETERS && !shown.contains(&name) && !hidden.contains(&&**name) {
                shown.push(name);
            }
        }
        let mut summary = Object::new()
            .with_string("name", &entry.name)
            .with_string("summary", &search::summary(&tool.name, &description));
        if let Some(tenants) = self.tenants_of(place)
            && let Some(orgs) = tenants.described_like(&self.catalog, &entry.copies, place)
        {
            summary.set(ORG_KEY, json::strings(orgs.iter().map(|org| &org.key)));
        }
        summary.with("params", json::strings(shown)).to_json()
    }
}

fn hit_at(place: Place, entry: usize) -> Hit {
    Hit { entry, doc: DocId { group: place.source, position: place.position } }
}

/// The query, and whether a tool must hold all its words.
fn words(arguments: &Arguments) -> Option<(String, bool)> {
    let raw = arguments.raw(&["query", "words"]).unwrap_or(r#""""#);
    let (list, all_words) =
        match Object::parse(raw).map(|logic| logic.into_members().collect::<Vec<_>>()).as_deref() {
            None => (raw, false),
            Some([(operator, list)]) if matches!(&**operator, "and" | "or") => (*list, operator == "and"),
            Some(_) => return None,
        };
    Some((texts(list)?.join(" "), all_words))
}
