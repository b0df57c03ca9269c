//! Who may see and call a tool. `judge` is the only place that decides it: listing, search, describing
//! and calling all read its verdict.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::source::{Role, Source};
use super::tool::Tool;
use super::verdict::{Access, Verdict};
use crate::config::{Policy, Scope, ToolOverride};
use crate::hash::hash;
use crate::pattern::{any_matches, matches, sanitized};
use crate::pin::Kind;
use crate::protocol::json::{self, Object};
use crate::protocol::schema::Parameters;
use crate::protocol::{List, headers, item};
use crate::{invisible, text};

/// The verdict on each of a source's tools, and warnings. `checks_headers` says that `x-mcp-header` counts.
pub(super) fn judge(
    policy: &Policy,
    source: &Source,
    tools: &[Tool],
    checks_headers: bool,
) -> (Vec<Verdict>, Vec<String>) {
    let (mut verdicts, mut invalid, mut held_back) =
        (Vec::with_capacity(tools.len()), Vec::new(), Vec::new());
    for tool in tools {
        let overrides = overrides(policy, source, &tool.name);
        let is_read_only = read_only_mark(&overrides).unwrap_or(tool.claims_read_only);
        let is_direct = tool.marks.needs_person || is_named(&policy.direct, source, &tool.name);
        let by_name = access(policy, source, &tool.name, is_read_only);
        let is_unpinned = by_name.0 != Access::Unreachable
            && !is_pinned(policy, source, Kind::Tool, &tool.name, tool.as_given());
        let (mut access, mut rule) = match by_name {
            (Access::Unreachable, _) => by_name,
            // Before the warnings below, which quote the definition.
            _ if is_unpinned => (Access::Unreachable, "pinTo"),
            _ if let Err(reason) = validate(tool, checks_headers) => {
                let name = invisible::strip(&tool.name);
                invalid.push(text::shorten(&format!("{name} ({reason})"), 200).into_owned());
                (Access::Unreachable, "invalid definition")
            }
            _ if tool.marks.is_hidden_from_model => (Access::AppOnly, "for its app only"),
            _ if tool.marks.needs_person => (Access::Listed, "needs a person"),
            _ if is_direct => (Access::Listed, "directTools"),
            _ => by_name,
        };
        if access > Access::HeldBack
            && let Some(name) = illegal_parameter(tool, &overrides)
            && !lists_by_name(policy, source, &tool.name)
        {
            held_back.push(text::shorten(&format!("{} ({name:?})", tool.name), 200).into_owned());
            (access, rule) = (Access::HeldBack, "illegal parameter name");
        }
        verdicts.push(Verdict {
            access,
            rule,
            is_read_only,
            is_direct,
            is_unpinned,
            fixed: hash_of_fixed(&overrides),
        });
    }
    let mut warnings = idle_filters(source, tools);
    let wants_marks = policy.read_only || source.scopes.iter().any(|scope| scope.read_only);
    if wants_marks && !tools.is_empty() && !verdicts.iter().any(|verdict| verdict.is_read_only) {
        warnings.push(format!(
            r#"{}: no tool is marked read-only, so readOnly allows none; mark those that only read, as in "toolOverrides": {{{}: {{"readOnly": true}}}}"#,
            source.name,
            json::quote(&source.qualify("query*"))
        ));
    }
    if !held_back.is_empty() {
        warnings.push(format!(
            "{}: model APIs refuse a parameter name of these tools, so they are left to search and the call tools unless alwaysVisibleTools has their exact names: {}",
            source.name,
            text::list(held_back, 10)
        ));
    }
    if !invalid.is_empty() {
        warnings.push(format!("{}: left out invalid tools: {}", source.name, text::list(invalid, 10)));
    }
    if matches!(source.role, Role::Commands) && policy.expose.is_none() {
        warnings.push(r#"commands are reachable only through exposeTools; add "exposeTools": ["*"]"#.into());
    }
    (verdicts, warnings)
}

/// What the config says of a name, and by which rule.
pub(super) fn access(
    policy: &Policy,
    source: &Source,
    bare: &str,
    is_read_only: bool,
) -> (Access, &'static str) {
    let exposed = policy.expose.as_deref().map(|patterns| is_named(patterns, source, bare));
    let is_command = matches!(source.role, Role::Commands);
    // On a route, it takes every organization's refusal.
    let mut refusals = source.scopes.iter().map(|scope| refusal(scope, bare, is_read_only));
    let refused = refusals.next().flatten().filter(|_| refusals.all(|rule| rule.is_some()));
    match exposed {
        _ if policy.closed => (Access::Unreachable, "malformed policy"),
        _ if source.route().is_some() && bare == "login" => {
            (Access::Unreachable, "replaced by the status tool")
        }
        _ if let Some(rule) = refused => (Access::Unreachable, rule),
        _ if is_command && exposed != Some(true) => (Access::Unreachable, "not in exposeTools"),
        _ if policy.read_only && !is_read_only => (Access::Unreachable, "readOnly"),
        _ if !is_command && is_named(&policy.always_visible, source, bare) => {
            (Access::Listed, "alwaysVisibleTools")
        }
        _ if is_named(&policy.hide, source, bare) => (Access::Unreachable, "hideTools"),
        Some(true) => (Access::Listed, "exposeTools"),
        Some(false) => (Access::Reachable, "not in exposeTools"),
        None => (Access::ByMode, "toolMode"),
    }
}

/// Whether `hideTools` covers every name that the source could have, as `SERVER__*` does.
pub fn hides_all(policy: &Policy, source: &Source) -> bool {
    policy.always_visible.is_empty() && is_named(&policy.hide, source, "")
}

/// The rule by which a server or an organization may not use a tool.
pub(super) fn refusal(scope: &Scope, bare: &str, is_read_only: bool) -> Option<&'static str> {
    if scope.include.as_deref().is_some_and(|include| !any_matches(include, bare)) {
        Some("not in includeTools")
    } else if !scope.exclude.is_empty()
        // A ban that came from a client has `drop_all` for `drop.all`.
        && (any_matches(&scope.exclude, bare) || any_matches(&scope.exclude, &sanitized(bare)))
    {
        Some("excludeTools")
    } else {
        (scope.read_only && !is_read_only).then_some("readOnly")
    }
}

/// True for everything if there is no pin.
pub(super) fn is_pinned(policy: &Policy, source: &Source, kind: Kind, name: &str, raw: &str) -> bool {
    policy.pin.as_ref().is_none_or(|pin| pin.allows(&source.name, kind, name, raw))
}

pub(super) fn is_named(patterns: &[String], source: &Source, bare: &str) -> bool {
    !patterns.is_empty() && source.names_of(bare).any(|name| any_matches(patterns, &name))
}

/// Whether the config lists a tool by its exact name, and not by a pattern.
fn lists_by_name(policy: &Policy, source: &Source, bare: &str) -> bool {
    let mut names = policy.expose.iter().flatten().chain(&policy.always_visible).chain(&policy.direct);
    names.any(|exact| source.names_of(bare).any(|name| name == *exact))
}

fn validate(tool: &Tool, checks_headers: bool) -> Result<(), String> {
    if tool.name.contains(char::REPLACEMENT_CHARACTER) {
        item::key(List::Tools, &Object::parse(&tool.raw).unwrap_or_default())?;
    }
    // Without it, the name would be one that the backend does not have.
    if tool.had_invisible_text() && invisible::strip(&tool.name) != *tool.name {
        return Err("its name has invisible text".into());
    }
    if checks_headers {
        headers::mirrored(tool.schema())?;
    }
    Ok(())
}

fn illegal_parameter<'a>(tool: &'a Tool, overrides: &[&ToolOverride]) -> Option<Cow<'a, str>> {
    let hidden = tool.has_illegal_parameter.then(|| fixed_names(overrides))?;
    let mut names = Parameters::of(tool.schema()).declared.into_iter();
    names.find(|name| !item::is_legal_parameter(name) && !hidden.contains(&&**name))
}

fn hash_of_fixed(overrides: &[&ToolOverride]) -> u64 {
    let mut all = Object::new();
    for (name, raw) in fixed(overrides) {
        all.set(name, raw);
    }
    if all.is_empty() { 0 } else { hash(json::canonical(&all.to_json())) }
}

/// A warning for each of a server's or an organization's own patterns that matches none of its tools.
fn idle_filters(source: &Source, tools: &[Tool]) -> Vec<String> {
    let mut filters = BTreeSet::new();
    for scope in &source.scopes {
        filters.extend(scope.include.iter().flatten().map(|pattern| ("includeTools", pattern)));
        filters.extend(scope.exclude.iter().map(|pattern| ("excludeTools", pattern)));
    }
    filters.retain(|(_, pattern)| !tools.iter().any(|tool| matches(pattern, &tool.name)));
    filters.retain(|&(key, pattern)| {
        key == "includeTools" || !tools.iter().any(|tool| matches(pattern, &sanitized(&tool.name)))
    });
    let name = &source.name;
    let warning = |(key, pattern)| {
        format!("{name}: {key}: {pattern:?} matches no tool; write names without the server's prefix")
    };
    filters.into_iter().map(warning).collect()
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

pub fn read_only_mark(overrides: &[&ToolOverride]) -> Option<bool> {
    overrides.iter().rev().find_map(|rule| rule.read_only)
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
        ("directTools", &policy.direct),
    ];
    let listed =
        lists.into_iter().flat_map(|(key, patterns)| patterns.iter().map(move |pattern| (key, pattern)));
    let overridden = policy.overrides.iter().map(|rule| ("toolOverrides", &rule.pattern));
    listed.chain(overridden).map(|(key, pattern)| (key.into(), pattern.clone()))
}
