//! What is wrong with the config.

use super::listed::{MAX_TOOLS_FLAT, entries_named, is_layered};
use super::view::View;
use crate::catalog::Stage;

pub(super) fn all(view: View) -> Vec<String> {
    view.settings.unusable.iter().chain(&view.settings.warnings).cloned().chain(of_catalog(view)).collect()
}

/// Those that show only once the tools are known.
pub fn of_catalog(view: View) -> Vec<String> {
    let (settings, sources) = (view.settings, view.catalog.sources());
    let mut warnings = view.catalog.warnings();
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

/// Whether a mistake in the config has taken away tools that no backend's state shows.
pub fn has_failed_closed(view: View) -> bool {
    view.catalog.policy().closed
        || view.tenants.is_some_and(|tenants| {
            tenants.settings.has_malformed_org
                || tenants.settings.orgs.is_empty()
                || tenants.problems().any(|problem| problem.refuses_calls)
        })
}

pub fn is_any_backend_down(view: View) -> bool {
    view.catalog.sources().iter().any(|source| source.failure.is_some())
}
