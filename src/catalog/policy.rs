//! Who may see and call a tool. `judge` is the only place that decides it: listing, search, describing
//! and calling all read its verdict.

use super::{Role, Source};
use crate::config::{Policy, ToolOverride};
use crate::pattern::{any_matches, matches};

/// From least to most visible.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Access {
    Unreachable,
    Reachable,
    /// Reachable, and kept out of the list, where its parameter names would make a model API refuse it all.
    HeldBack,
    /// Listed in flat mode, and in layered mode if resident.
    ByMode,
    Listed,
}

pub(super) fn judge(policy: &Policy, source: &Source, bare: &str, read_only: bool) -> Access {
    let named = |patterns: &[String]| {
        !patterns.is_empty() && source.names_of(bare).any(|name| any_matches(patterns, &name))
    };
    let exposed = policy.expose.as_deref().map(named);
    let filtered_out = match &source.role {
        Role::Server { include, exclude } => {
            include.as_deref().is_some_and(|include| !any_matches(include, bare))
                || any_matches(exclude, bare)
        }
        // The bridge's status tool takes its place.
        Role::Route(_) => bare == "login",
        Role::Commands => exposed != Some(true),
    };
    match exposed {
        _ if policy.closed || filtered_out || policy.read_only && !read_only => Access::Unreachable,
        _ if !matches!(source.role, Role::Commands) && named(&policy.always_visible) => Access::Listed,
        _ if named(&policy.hide) => Access::Unreachable,
        Some(true) => Access::Listed,
        Some(false) => Access::Reachable,
        None => Access::ByMode,
    }
}

/// Whether the config lists a tool by its exact name, and not by a pattern.
pub(super) fn lists_by_name(policy: &Policy, source: &Source, bare: &str) -> bool {
    let mut names = policy.expose.iter().flatten().chain(&policy.always_visible);
    names.any(|exact| source.names_of(bare).any(|name| name == *exact))
}

/// The overrides that apply to a tool, the one that wins last.
pub(super) fn overrides<'a>(policy: &'a Policy, source: &Source, bare: &str) -> Vec<&'a ToolOverride> {
    if policy.overrides.is_empty() {
        return Vec::new();
    }
    let names: Vec<_> = source.names_of(bare).collect();
    policy.overrides.iter().filter(|rule| names.iter().any(|name| matches(&rule.pattern, name))).collect()
}

pub fn description<'a>(overrides: &[&'a ToolOverride]) -> Option<&'a str> {
    overrides.iter().rev().find_map(|rule| rule.description.as_deref())
}

/// The arguments that are forced on each call, with raw values.
pub fn fixed<'a>(overrides: &[&'a ToolOverride]) -> impl Iterator<Item = (&'a str, &'a str)> {
    overrides.iter().flat_map(|rule| &rule.arguments).map(|(name, raw)| (name.as_str(), raw.as_str()))
}

pub fn fixed_names<'a>(overrides: &[&'a ToolOverride]) -> Vec<&'a str> {
    fixed(overrides).map(|(name, _)| name).collect()
}

/// Every pattern over full names, with its config key.
pub(super) fn patterns(policy: &Policy) -> impl Iterator<Item = (String, String)> {
    let lists = [
        ("hideTools", &policy.hide[..]),
        ("exposeTools", policy.expose.as_deref().unwrap_or_default()),
        ("alwaysVisibleTools", &policy.always_visible),
    ];
    let listed =
        lists.into_iter().flat_map(|(key, patterns)| patterns.iter().map(move |pattern| (key, pattern)));
    let overridden = policy.overrides.iter().map(|rule| ("toolOverrides", &rule.pattern));
    listed.chain(overridden).map(|(key, pattern)| (key.into(), pattern.clone()))
}
