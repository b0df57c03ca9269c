//! Why each tool is as visible as it is, for `list --all`.

use std::collections::HashMap;

use serde::Serialize;

use super::view::View;
use crate::text;

#[derive(Serialize)]
pub struct Unreachable {
    pub name: String,
    pub rule: &'static str,
}

/// By full name, the rule that decided a tool, and the organizations that may not use it.
pub fn of_reachable(view: View<'_>) -> HashMap<&str, String> {
    let (catalog, mut rules) = (view.catalog, HashMap::new());
    for entry in catalog.entries() {
        let verdicts = entry.copies.iter().map(|&place| catalog.verdict(place));
        let mut rule =
            verdicts.max_by_key(|verdict| verdict.access).map_or("", |verdict| verdict.rule).to_owned();
        let mut refusals = Vec::new();
        for &place in &entry.copies {
            for org in view.orgs_of(catalog.source(place.source)) {
                refusals
                    .extend(catalog.refusal(place, &org.scope).map(|rule| format!("{} ({rule})", org.key)));
            }
        }
        if !refusals.is_empty() {
            rule += &format!("; not for {}", text::list(refusals, 10));
        }
        rules.insert(&*entry.name, rule);
    }
    rules
}

/// The tools that a model cannot reach.
pub fn unreachable(view: View) -> Vec<Unreachable> {
    let mut all = Vec::new();
    for source in view.catalog.sources().iter() {
        for (tool, verdict) in source.tools.iter().zip(&source.verdicts) {
            if !verdict.is_for_model() {
                all.push(Unreachable { name: source.qualify(&tool.name), rule: verdict.rule });
            }
        }
    }
    all
}
