//! The search tool. It only reports: it never picks or runs a tool.

use std::collections::HashSet;

use super::arguments::{Arguments, texts};
use super::enable::enable;
use crate::catalog::{Entry, Lookup, Place, Source, policy};
use crate::handlers::definitions::signature;
use crate::handlers::directory::{directory, is_worth_naming};
use crate::handlers::plan::{Effect, Halt, Reason, Wait};
use crate::handlers::planner::Planner;
use crate::handlers::view::View;
use crate::ids::{Id, SourceId};
use crate::protocol::List;
use crate::protocol::json::{self, Object};
use crate::search::{self, DocId, Found, Hit, Query};
use crate::tenant::ORG_KEY;
use crate::{secrets, text};

const DEFAULT_LIMIT: usize = 5;
/// More results make a model choose worse; a narrower query serves it better.
const MAX_RESULTS: usize = 10;
/// For one hit's optional parameters in all, and for each required one.
const SIGNATURE_ROOM: usize = 300;
/// `more` fills a reply up to this size, but always gets its least.
const REPLY_BYTES: usize = 1_950;
const MIN_MORE_BYTES: usize = 500;
const MAX_BROWSE_BYTES: usize = 6_000;
/// How many hits `more` starts with, and how many are ranked to order the rest of it.
const NEXT_HITS: usize = 8;
const RANKED_HITS: usize = 60;

pub fn search(planner: &mut Planner, arguments: &Arguments) -> Result<String, Halt> {
    let view = planner.view;
    arguments.allow_only(&["query", "limit", "system", "offset", "words", "enable"])?;
    let (words, all_words) =
        words(arguments).ok_or("Give the keywords as a string, or as {\"and\":[…]} or {\"or\":[…]}.")?;
    let (words, offset) = (words.trim(), arguments.count("offset")?.unwrap_or(0));
    let end = offset.saturating_add(arguments.count("limit")?.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_RESULTS));
    planner.await_catalogs(view.startup_ends())?;
    let system = arguments.text(&["system"])?.filter(|name| !name.is_empty());
    let system = system.map(|name| source_named(view, &name)).transpose()?;

    let found = match system {
        _ if !words.is_empty() => {
            rank(planner, &Query { text: words, all_words, limit: end.saturating_add(RANKED_HITS) }, system)?
        }
        Some(source) => Found { hits: browse(view, source).collect(), corrections: Vec::new() },
        None => Found { hits: Vec::new(), corrections: Vec::new() },
    };
    let (seen, later) = found.hits.split_at(end.min(found.hits.len()));
    let page = seen.get(offset..).unwrap_or_default();
    let tools = json::array(page.iter().map(|hit| summarise(view, hit)));
    let more = match words.is_empty() {
        true => names(view, later.iter().map(|hit| hit.entry), MAX_BROWSE_BYTES),
        false => {
            let room = REPLY_BYTES.saturating_sub(tools.len()).max(MIN_MORE_BYTES);
            names(view, related(view, seen, page, later), room)
        }
    };
    let next = end.saturating_add(if words.is_empty() { more.len() } else { 0 });
    let mut notes: Vec<String> = found
        .corrections
        .iter()
        .map(|(typed, used)| format!("Searched for {used:?} in place of {typed:?}."))
        .collect();
    let dashes = view.core.option_prefix();
    if words.is_empty() && system.is_none() {
        notes.push(format!("Give a query, or a system to browse: {}", directory(view, offset)));
    } else if page.is_empty() && offset > 0 {
        notes.push("There are no results at that offset; try a lower one.".into());
    } else if page.is_empty() {
        refresh_stale(planner, system)?;
        let systems = view.catalog.sources().iter().filter(|source| is_worth_naming(view, source));
        let systems = text::list(systems.map(|source| &source.name), 20);
        notes.push(format!("No tool matches. Try other words, in the language of the tools' descriptions, or browse with `{dashes}system` alone: {systems}."));
    } else if next < found.hits.len() {
        notes.push(format!("More with {dashes}offset {next}."));
    }
    notes.extend(gaps(view, system));

    let mut report = Object::new().with("tools", tools);
    if !more.is_empty() {
        report.push("more", json::strings(more));
    }
    if !notes.is_empty() {
        report = report.with_string("note", &secrets::known().mask(&notes.join(" ")));
    }
    if let Some(best) = page.first() {
        planner.wake(place_of(best).source);
        if arguments.0.is_true("enable") {
            let entries: Vec<&Entry> = page.iter().map(|hit| &view.catalog.entries()[hit.entry]).collect();
            enable(
                planner,
                &mut report,
                &entries,
                entries.iter().map(|entry| entry.name.to_string()).collect(),
            );
        }
    }
    Ok(report.to_json())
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

fn source_named(view: View, name: &str) -> Result<SourceId, String> {
    let names = || view.catalog.sources().iter().map(|source| source.name.as_str());
    let found = names()
        .position(|known| known == name)
        .or_else(|| names().position(|known| known.eq_ignore_ascii_case(name)));
    found.map(SourceId::new).ok_or_else(|| {
        let name = text::shorten(name, 100);
        let nearest = text::nearest(&name, names()).first().map(|near| format!(" Did you mean {near}?"));
        format!("There is no system {name:?}.{} Systems: {}", nearest.unwrap_or_default(), directory(view, 0))
    })
}

/// The index's ranking, with the tool of exactly that full name first.
fn rank(planner: &Planner, query: &Query, system: Option<SourceId>) -> Result<Found, Halt> {
    let catalog = planner.view.catalog;
    if !catalog.is_indexed() {
        return Err(Halt::Wait(Wait { reason: Reason::Index, lists: Vec::new(), until: None }));
    }
    let mut found = catalog.search(query, system);
    if query.text.contains("__")
        && let Lookup::Found(target) = catalog.lookup(query.text)
        && catalog.is_for_model(&target.copies)
        && let Some(&place) =
            target.copies.iter().find(|place| system.is_none_or(|system| place.source == system))
    {
        found.hits.retain(|hit| hit.entry != target.entry);
        found.hits.insert(0, hit_at(place, target.entry));
        found.corrections.clear();
    }
    Ok(found)
}

fn browse(view: View, source: SourceId) -> impl Iterator<Item = Hit> {
    let places = view.catalog.source(source).reachable().map(move |(position, _)| Place { source, position });
    let places = places.filter(move |&place| view.catalog.is_for_model(&[place]));
    places.filter_map(move |place| Some(hit_at(place, view.catalog.entry_at(place)?)))
}

/// The entries for `more`: the next hits, then the other tools of the page's backends. A query that is only a
/// paraphrase often finds the right backend, and the model knows the tool when it sees the name.
fn related(view: View, seen: &[Hit], page: &[Hit], later: &[Hit]) -> impl Iterator<Item = usize> {
    let is_neighbour = |hit: &&Hit| page.iter().any(|best| best.doc.group == hit.doc.group);
    let ranked = later.iter().take(NEXT_HITS).chain(later.iter().filter(is_neighbour)).copied();
    let unranked = page.iter().flat_map(move |best| browse(view, place_of(best).source));
    let mut named: HashSet<usize> = seen.iter().map(|hit| hit.entry).collect();
    ranked.chain(unranked).map(|hit| hit.entry).filter(move |&entry| named.insert(entry))
}

/// As many full names as fit in `room` bytes of JSON.
fn names<'a>(view: View<'a>, entries: impl Iterator<Item = usize>, room: usize) -> Vec<&'a str> {
    let mut bytes = 0;
    let fits = |name: &&str| {
        bytes += name.len() + r#""","#.len();
        bytes <= room
    };
    entries.map(|entry| &*view.catalog.entries()[entry].name).take_while(fits).collect()
}

/// For a search that has found nothing: the tool may be newer than the catalog. A child is woken for this
/// only once in a run.
fn refresh_stale(planner: &mut Planner, system: Option<SourceId>) -> Result<(), Halt> {
    let view = planner.view;
    let is_stale = |&(id, source): &(SourceId, &Source)| {
        system.is_none_or(|system| system == id)
            && source.has_catalog()
            && source.failure.is_none()
            && source.is_stale(view.now)
            && !(source.was_listed_in_this_run() && view.lister(id).is_asleep())
    };
    let stale: Vec<_> =
        view.catalog.sources().enumerate().filter(is_stale).map(|(id, _)| (id, List::Tools)).collect();
    if !planner.has_waited(Reason::Refresh) {
        planner.effects.extend(stale.iter().map(|&(id, _)| Effect::Fetch(id)));
    }
    planner.wait_once(Reason::Refresh, stale, Some(view.now + view.settings.startup_wait))
}

/// Which backends the search could not see, and what to do about it.
fn gaps(view: View, system: Option<SourceId>) -> Vec<String> {
    let searched =
        || view.catalog.sources().enumerate().filter(|&(id, _)| system.is_none_or(|system| system == id));
    let names = |is_meant: fn(&Source) -> bool| {
        Some(text::list(searched().filter(|(_, source)| is_meant(source)).map(|(_, source)| &source.name), 5))
            .filter(|names| !names.is_empty())
    };
    let why = view.core.status_name().map(|status| format!("; {status} says why")).unwrap_or_default();
    let loading =
        names(Source::is_loading).map(|names| format!("Still loading: {names}; search again shortly."));
    let down = names(|source| source.failure.is_some()).map(|names| format!("Down: {names}{why}."));
    let logins = searched().filter_map(|(id, source)| {
        Some(format!("To log in to {}, run `{}`.", source.name, view.lister(id).login_command()?))
    });
    loading.into_iter().chain(down).chain(logins.take(5)).collect()
}

fn summarise(view: View, hit: &Hit) -> String {
    let (entry, place) = (&view.catalog.entries()[hit.entry], place_of(hit));
    let (tool, overrides) = (view.catalog.tool(place), view.catalog.overrides(place));
    let description = policy::description(&overrides).map_or_else(|| tool.description(), Into::into);
    let mut summary = Object::new()
        .with_string("name", &entry.name)
        .with_string("summary", &search::summary(&tool.name, &description));
    if let Some(orgs) =
        view.tenants_of(place).and_then(|tenants| tenants.described_like(view.catalog, &entry.copies, place))
    {
        summary.push(ORG_KEY, json::strings(orgs.iter().map(|org| &org.key)));
    }
    summary.push("params", json::strings(signature(view, &entry.copies, SIGNATURE_ROOM)));
    if view.catalog.is_direct(&entry.copies) {
        summary.push("callDirectly", "true");
    } else if view.catalog.is_read_only(&entry.copies) {
        summary.push("readOnly", "true");
    }
    summary.to_json()
}

fn hit_at(place: Place, entry: usize) -> Hit {
    Hit { entry, doc: DocId { group: place.source.index(), position: place.position } }
}

fn place_of(hit: &Hit) -> Place {
    Place { source: SourceId::new(hit.doc.group), position: hit.doc.position }
}
