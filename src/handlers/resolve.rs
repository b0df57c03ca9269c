//! From a name to a tool. An unknown name forces one refresh, and is never taken for another.

use std::time::{Duration, Instant};

use super::apps;
use super::plan::{Effect, Halt, Reason};
use super::planner::Planner;
use super::view::View;
use crate::catalog::{Lookup, Target};
use crate::ids::SourceId;
use crate::protocol::List;
use crate::tenant::Text;
use crate::text;

/// How long a name that is nobody's in particular waits for the refreshes that it forces.
const MAX_BLIND_WAIT: Duration = Duration::from_secs(10);

/// The reachable tool of this name. `is_from_model` is false for a call that an MCP App may have made.
pub fn resolve(planner: &mut Planner, name: &str, is_from_model: bool) -> Result<Target, Halt> {
    let view = planner.view;
    let (owners, by_prefix) = possible_owners(view, name);
    planner.await_loaded(owners.iter().copied())?;
    let loading = owners.iter().filter(|&&id| view.catalog.source(id).is_loading());
    planner.wait_once(Reason::Startup, loading.map(|&id| (id, List::Tools)), Some(view.startup_ends()))?;
    match view.catalog.lookup(name) {
        Lookup::Found(target) if !is_from_model || view.catalog.is_for_model(&target.copies) => {
            return Ok(target);
        }
        Lookup::Ambiguous(choices) => {
            return Err(view
                .tenants
                .map(|tenants| tenants.say(Text::Ambiguous(name, &choices)))
                .unwrap_or_default()
                .into());
        }
        _ => {}
    }
    // What may have been meant could be on any backend.
    planner.await_loaded(view.catalog.sources().ids())?;
    if !by_prefix {
        planner.wait_once(
            Reason::NextCatalog(view.catalog.version()),
            view.loading(),
            Some(view.startup_ends()),
        )?;
    }
    if !is_from_model && let Some(target) = apps::find_bare(view, name)? {
        return Ok(target);
    }
    refresh_once(planner, &owners, (!by_prefix).then(|| view.now + MAX_BLIND_WAIT))?;
    Err(explain_unknown(view, name, &owners).into())
}

/// The sources that might have a tool of this name, and whether that is by its prefix. If not, the routes.
fn possible_owners(view: View, name: &str) -> (Vec<SourceId>, bool) {
    let sources = view.catalog.sources();
    let by_prefix: Vec<_> = sources.ids().filter(|&id| sources[id].is_prefix_of(name)).collect();
    match by_prefix.is_empty() {
        true => (sources.ids().filter(|&id| sources[id].route().is_some()).collect(), false),
        false => (by_prefix, true),
    }
}

pub fn refresh_once(planner: &mut Planner, sources: &[SourceId], until: Option<Instant>) -> Result<(), Halt> {
    if !planner.has_waited(Reason::Refresh) {
        planner.effects.extend(sources.iter().copied().map(Effect::Force));
    }
    planner.wait_once(Reason::Refresh, sources.iter().map(|&source| (source, List::Tools)), until)
}

fn explain_unknown(view: View, name: &str, owners: &[SourceId]) -> String {
    const MAX_TROUBLES: usize = 3;
    let name = text::shorten(name, 200);
    let mut explanation = format!("There is no tool {name:?}, and nothing was run.");
    let nearest = view.catalog.suggestions(&name);
    if !nearest.is_empty() {
        explanation += &format!(" Nearest names: {}.", nearest.join(", "));
    } else if let Some(search) =
        view.core.search_name(view.client.shown_tools().is_some_and(|shown| shown.has_search))
    {
        explanation += &format!(" Find one with {search}.");
    }
    let mut explanation = view.language().translate(&explanation);
    let troubles = owners.iter().filter_map(|&id| view.catalog.source(id).trouble());
    for trouble in troubles.take(MAX_TROUBLES).chain(view.settings.unusable.clone()) {
        explanation += &format!("\n{}", view.language().translate(&trouble));
    }
    explanation
}
