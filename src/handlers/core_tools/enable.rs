//! Adding tools to the client's list.

use super::arguments::{Arguments, texts};
use crate::catalog::Entry;
use crate::handlers::definitions::definition;
use crate::handlers::plan::{Effect, Halt};
use crate::handlers::planner::Planner;
use crate::protocol::json::{self, Object};
use crate::text;

pub fn load_toolset(planner: &mut Planner, arguments: &Arguments) -> Result<String, Halt> {
    let (view, toolsets) = (planner.view, &planner.view.settings.toolsets);
    let choices = if toolsets.is_empty() {
        "none".into()
    } else {
        text::list(toolsets.iter().map(|(name, _)| name), 50)
    };
    let patterns = match (arguments.text(&["name"])?, arguments.raw(&["tools"]).map(texts)) {
        (None, Some(Some(patterns))) => patterns,
        (Some(name), None) => match toolsets.iter().find(|(known, _)| *known == name) {
            Some((_, patterns)) => patterns.clone(),
            None => {
                return Err(format!(
                    "There is no toolset {:?}. Toolsets: {choices}.",
                    text::shorten(&name, 80)
                )
                .into());
            }
        },
        _ => {
            return Err(format!(
                "Give either \"tools\", a list of names or patterns, or \"name\", a toolset ({choices})."
            )
            .into());
        }
    };
    planner.await_catalogs(view.startup_ends())?;
    let is_wanted =
        |entry: &&Entry| view.catalog.may_be_listed(&entry.copies) && view.catalog.matches(&patterns, entry);
    let matching: Vec<_> = view.catalog.entries().iter().filter(is_wanted).collect();
    if matching.is_empty() {
        return Err(
            "No tool matches, of those that can be listed. Patterns are matched against full names such as SERVER__tool, and know only *."
                .into(),
        );
    }
    let mut report = Object::new().with("loaded", json::strings(matching.iter().map(|entry| &entry.name)));
    enable(planner, &mut report, &matching, patterns);
    Ok(report.to_json())
}

/// A 2026-07-28 client's list may not change as a side effect, so it gets the definitions in the report.
pub fn enable(planner: &mut Planner, report: &mut Object, entries: &[&Entry], patterns: Vec<String>) {
    if planner.request.is_modern() {
        let definitions =
            entries.iter().map(|entry| definition(planner.view, &entry.name, &entry.copies).to_json());
        report.push("definitions", json::array(definitions));
    } else {
        planner.effects.push(Effect::LoadPatterns(patterns));
    }
}
