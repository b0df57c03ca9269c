//! One server's or one route's lists.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::policy::{self, Access};
use super::{Freshness, Tool};
use crate::config::Policy;
use crate::ids::BackendId;
use crate::protocol::json::{self, Object};
use crate::protocol::schema::Parameters;
use crate::protocol::{List, headers, item};
use crate::{log, pattern, text};

pub struct Source {
    /// The server's name, or the route's system.
    pub name: String,
    pub description: Option<String>,
    pub role: Role,
    /// Its backends' numbers: one for a server, one for each set of headers on a route.
    pub backends: Vec<BackendId>,
    /// The backend that is asked for the lists.
    pub lister: BackendId,
    /// Sorted by name. Shared with the thread that writes the cache.
    pub tools: Arc<[Tool]>,
    /// By `List`, in the backend's order. The place of tools is empty.
    pub items: [Arc<[Item]>; 4],
    /// By `List`, whether `items` is the backend's word, and not just empty for want of an answer.
    pub has_items: [bool; 4],
    pub freshness: [Freshness; 4],
    pub has_catalog: bool,
    /// Whether calls may rely on `tools`. Not so when a child that is not running listed them, or when
    /// they come from a catalog saved over a day ago.
    pub is_confirmed: bool,
    /// Why the last listing of tools failed.
    pub failure: Option<String>,
    pub instructions: Option<String>,
    /// When the tools were fetched, in this run or an earlier one, and how long they last.
    pub fetched: Option<SystemTime>,
    pub ttl: Duration,
    pub is_unsaved: bool,
    pub(super) warnings: Vec<String>,
}

pub enum Role {
    Server {
        include: Option<Vec<String>>,
        exclude: Vec<String>,
    },
    /// Holds its place among the tenancy's routes.
    Route(usize),
    Commands,
}

/// A prompt, resource or template.
#[derive(PartialEq)]
pub struct Item {
    pub key: Box<str>,
    pub raw: Box<str>,
}

impl Source {
    pub fn new(name: &str, description: Option<String>, role: Role, backends: Vec<BackendId>) -> Source {
        Source {
            name: name.into(),
            description,
            role,
            lister: backends[0],
            backends,
            tools: Arc::default(),
            items: Default::default(),
            has_items: [false; 4],
            freshness: Default::default(),
            has_catalog: false,
            is_confirmed: false,
            failure: None,
            instructions: None,
            fetched: None,
            ttl: Duration::ZERO,
            is_unsaved: false,
            warnings: Vec::new(),
        }
    }

    pub fn route(&self) -> Option<usize> {
        match self.role {
            Role::Route(route) => Some(route),
            _ => None,
        }
    }

    /// Only servers have anything but tools.
    pub fn lists(&self) -> &'static [List] {
        if matches!(self.role, Role::Server { .. }) { &List::ALL } else { &[List::Tools] }
    }

    pub fn is_fetching(&self, list: List) -> bool {
        self.freshness[list as usize].is_fetching()
    }

    pub fn is_loading(&self) -> bool {
        !self.has_catalog && self.failure.is_none() && self.is_fetching(List::Tools)
    }

    pub fn is_fetching_any(&self) -> bool {
        self.freshness.iter().any(Freshness::is_fetching)
    }

    /// Why its tools may not all be known.
    pub fn trouble(&self) -> Option<String> {
        let down = self.failure.as_ref().map(|cause| format!("{} is down: {cause}", self.name));
        down.or_else(|| {
            self.is_loading().then(|| format!("{} is still loading; try again shortly.", self.name))
        })
    }

    pub fn qualify(&self, bare: &str) -> String {
        [&self.name, "__", bare].concat()
    }

    /// What follows this source's prefix in a name.
    pub fn unqualify<'a>(&self, name: &'a str) -> Option<&'a str> {
        name.strip_prefix(&self.name)?.strip_prefix("__")
    }

    /// The names that patterns are matched against.
    pub fn names_of<'a>(&self, bare: &'a str) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        [Some(self.qualify(bare).into()), self.route().map(|_| bare.into())].into_iter().flatten()
    }

    /// Whether a name, or its alias, starts with this source's prefix.
    pub fn is_prefix_of(&self, name: &str) -> bool {
        self.unqualify(name).is_some() || name.starts_with(&super::names::legal(&self.qualify("")))
    }

    pub(super) fn might_match(&self, pattern: &str) -> bool {
        let (literal, prefix) = (pattern.split('*').next().unwrap_or_default(), self.qualify(""));
        self.route().is_some() || literal.starts_with(&prefix) || prefix.starts_with(literal)
    }

    /// The place of a reachable tool.
    pub fn position(&self, bare: &str) -> Option<usize> {
        let position = self.tools.binary_search_by(|tool| (*tool.name).cmp(bare)).ok()?;
        (self.tools[position].access != Access::Unreachable).then_some(position)
    }

    pub fn reachable_count(&self) -> usize {
        self.tools.iter().filter(|tool| tool.access != Access::Unreachable).count()
    }

    pub(super) fn store_tools(
        &mut self,
        mut tools: Vec<Tool>,
        policy: &Policy,
        checks_headers: bool,
    ) -> bool {
        self.warnings.clear();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        let (mut invalid, mut held_back) = (Vec::new(), Vec::new());
        for tool in &mut tools {
            let overrides = policy::overrides(policy, self, &tool.name);
            tool.read_only = overrides.iter().rev().find_map(|rule| rule.read_only).unwrap_or(tool.read_only);
            if !overrides.is_empty() {
                let fixed =
                    policy::fixed(&overrides).fold(Object::new(), |all, (name, raw)| all.with(name, raw));
                tool.fixed =
                    if fixed.is_empty() { Box::default() } else { json::canonical(&fixed.to_json()).into() };
            }
            tool.access = policy::judge(policy, self, &tool.name, tool.read_only);
            if tool.access != Access::Unreachable
                && let Err(reason) = validate(tool, checks_headers)
            {
                invalid.push(text::shorten(&format!("{} ({reason})", tool.name), 200).into_owned());
                tool.access = Access::Unreachable;
            }
            if tool.access != Access::Unreachable
                && tool.has_illegal_parameter
                && let Some(name) = illegal_parameter(tool, &policy::fixed_names(&overrides))
                && !policy::lists_by_name(policy, self, &tool.name)
            {
                if tool.access > Access::HeldBack {
                    held_back.push(text::shorten(&format!("{} ({name:?})", tool.name), 200).into_owned());
                }
                tool.access = Access::HeldBack;
            }
        }
        if !held_back.is_empty() {
            self.warnings.push(format!(
                "{}: model APIs refuse a parameter name of these tools, so they are left to search and the call tools unless the config lists them by full name, as in alwaysVisibleTools: {}",
                self.name,
                text::list(held_back, 10)
            ));
        }
        if !invalid.is_empty() {
            self.warnings.push(format!("{}: left out invalid tools: {}", self.name, text::list(invalid, 10)));
        }
        if let Role::Server { include, exclude } = &self.role {
            for (key, patterns) in
                [("includeTools", include.as_deref().unwrap_or_default()), ("excludeTools", exclude)]
            {
                let idle = patterns
                    .iter()
                    .filter(|pattern| !tools.iter().any(|tool| pattern::matches(pattern, &tool.name)));
                let warn = |pattern| {
                    format!(
                        "{}: {key}: {pattern:?} matches no tool; write names without the server's prefix",
                        self.name
                    )
                };
                self.warnings.extend(idle.map(warn));
            }
        }
        if matches!(self.role, Role::Commands) && policy.expose.is_none() {
            self.warnings
                .push(r#"commands are reachable only through exposeTools; add "exposeTools": ["*"]"#.into());
        }
        let is_same = self.has_catalog
            && tools
                .iter()
                .map(|tool| (&tool.raw, tool.access))
                .eq(self.tools.iter().map(|tool| (&tool.raw, tool.access)));
        if !is_same {
            self.tools = tools.into();
        }
        self.has_catalog = true;
        !is_same
    }

    pub fn store_items(&mut self, list: List, items: Vec<Box<str>>) -> bool {
        let (mut seen, mut kept, mut invalid) = (HashSet::new(), Vec::new(), Vec::new());
        for (place, raw) in items.iter().enumerate() {
            match item::repair(list, raw) {
                Ok((key, raw)) if seen.insert(key.clone()) => {
                    kept.push(Item { key: key.into(), raw: raw.into() })
                }
                Ok(_) => {}
                Err(reason) => invalid.push(format!("item {} ({reason})", place + 1)),
            }
        }
        let is_first = !std::mem::replace(&mut self.has_items[list as usize], true);
        let changed = *self.items[list as usize] != kept;
        self.items[list as usize] = kept.into();
        if !invalid.is_empty() && (is_first || changed) {
            let warning = format!("left out invalid {}: {}", list.member(), text::list(invalid, 10));
            log::write(log::Level::Warn, Some(&self.name), &warning);
        }
        changed
    }
}

fn validate(tool: &Tool, checks_headers: bool) -> Result<(), String> {
    if tool.name.contains(char::REPLACEMENT_CHARACTER) {
        item::key(List::Tools, &Object::parse(&tool.raw).unwrap_or_default())?;
    }
    if checks_headers {
        headers::mirrored(tool.schema())?;
    }
    Ok(())
}

fn illegal_parameter<'a>(tool: &'a Tool, hidden: &[&str]) -> Option<Cow<'a, str>> {
    let mut names = Parameters::of(tool.schema()).declared.into_iter();
    names.find(|name| !item::is_legal_parameter(name) && !hidden.contains(&&**name))
}
