//! What is wrong with the config.

use super::listed::{MAX_TOOLS_FLAT, entries_named, is_layered};
use super::view::View;
use crate::catalog::Stage;
use crate::pin::Kind;
use crate::text;

pub(super) fn all(view: View) -> Vec<String> {
    let warnings =
        view.settings.unusable.iter().chain(&view.settings.warnings).cloned().chain(of_catalog(view));
    warnings.map(|warning| view.language().translate(&warning)).collect()
}

/// Those that show only once the tools are known.
pub fn of_catalog(view: View) -> Vec<String> {
    let (settings, sources) = (view.settings, view.catalog.sources());
    let mut warnings = of_pin(view);
    warnings.extend(view.catalog.warnings());
    warnings.extend(
        view.tenants.into_iter().flat_map(|tenants| tenants.problems()).map(|problem| problem.text.clone()),
    );
    if sources.iter().any(|source| source.stage == Stage::Untouched || source.is_loading()) {
        return warnings;
    }
    if (settings.resident.is_some() || settings.resident_count.is_some()) && !is_layered(view) {
        warnings.push(format!(
            "resident and residentCount apply only in layered mode (above {MAX_TOOLS_FLAT} tools, or with toolMode \"layered\"); the mode is flat, so they are ignored"
        ));
    } else if sources.iter().all(|source| source.has_catalog()) {
        for name in settings.resident.iter().flatten().filter(|name| entries_named(view, name).is_empty()) {
            warnings.push(format!(
                "resident: {name:?} matches no tool; write a full name, as `list --all` shows it"
            ));
        }
    }
    warnings
}

/// They name no tool, since warnings stand in the tool list.
fn of_pin(view: View) -> Vec<String> {
    let Some(pin) = &view.catalog.policy().pin else { return Vec::new() };
    if let Some(cause) = &pin.problem {
        return vec![format!("no tool is reachable until `pinTo` names a whole snapshot: {cause}")];
    }
    let mut warnings = Vec::new();
    let changed = view.catalog.sources().iter().filter(|source| source.unpinned().next().is_some());
    let changed = text::list(changed.map(|source| &source.name), 10);
    if !changed.is_empty() {
        warnings.push(format!(
            "{changed}: what differs from the pinned snapshot is held back; a person can see it with `check`, and accept it with `snapshot` and a restart"
        ));
    }
    if pin.backends.values().any(|definitions| definitions.len() < Kind::ALL.len()) {
        warnings.push("`pinTo` names a snapshot of format 1, which pins tools only; take it again to pin prompts and instructions".into());
    }
    warnings
}

/// Whether a mistake in the config has taken away tools that no backend's state shows.
pub fn has_failed_closed(view: View) -> bool {
    view.catalog.policy().closed
        || view.catalog.policy().pin.as_ref().is_some_and(|pin| pin.problem.is_some())
        || view.tenants.is_some_and(|tenants| {
            tenants.settings.has_malformed_org
                || tenants.settings.orgs.is_empty()
                || tenants.problems().any(|problem| problem.refuses_calls)
        })
}

pub fn is_any_backend_down(view: View) -> bool {
    view.catalog.sources().iter().any(|source| source.failure.is_some())
}
