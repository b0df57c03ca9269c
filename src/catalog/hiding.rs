//! `hidePrompts` and `hideResources`, for what is listed and for what is asked for without being listed.

use super::policy::{is_named, is_pinned};
use super::source::{Item, Source};
use crate::config::Policy;
use crate::pin::Kind;
use crate::protocol::List;
use crate::{pattern, percent};

impl Item {
    /// Whether a URI could be an expansion of this template, taking each `{expression}` for any text.
    pub fn fits(&self, uri: &str) -> bool {
        pattern::matches(&as_pattern(&self.key), uri)
    }
}

fn as_pattern(template: &str) -> String {
    template.split(['{', '}']).step_by(2).collect::<Vec<_>>().join("*")
}

impl Source {
    /// Whether the config hides this name, URI or template.
    pub(super) fn hides(&self, policy: &Policy, list: List, key: &str) -> bool {
        if policy.closed || list == List::Prompts {
            return policy.closed || is_named(&policy.hide_prompts, self, key);
        }
        // A hidden template hides what it expands to, whether or not the server has listed it.
        policy.hide_resources.iter().map(|hidden| as_pattern(hidden)).any(|hidden| {
            pattern::matches(&hidden, &self.qualify(key))
                || self.uri_patterns(&hidden).any(|hidden| matches_uri(hidden, key))
        })
    }

    /// The pattern as it is, and without a prefix that means this server.
    fn uri_patterns<'a>(&'a self, hidden: &'a str) -> impl Iterator<Item = &'a str> {
        let prefixed = hidden.match_indices("__").map(|(at, _)| (&hidden[..at], &hidden[at + 2..]));
        let qualified = hidden.strip_prefix("bridge://").and_then(|rest| rest.split_once('/'));
        let own = prefixed.chain(qualified).filter(|(server, _)| pattern::matches(server, &self.name));
        own.map(|(_, uri)| uri).chain([hidden])
    }

    /// Whether the server may be asked for a prompt that is not among those shown.
    pub fn allows_unlisted_prompt(&self, policy: &Policy, bare: &str) -> bool {
        // With no definition to compare, only a snapshot that holds no prompts lets it through.
        !self.hides(policy, List::Prompts, bare) && is_pinned(policy, self, Kind::Prompt, bare, "null")
    }

    pub fn allows_uri(&self, policy: &Policy, uri: &str) -> bool {
        !self.hides(policy, List::Resources, uri)
    }
}

fn matches_uri(pattern: &str, uri: &str) -> bool {
    let (normal, before_query) = (normalized(pattern), uri.split(['?', '#']).next().unwrap_or_default());
    pattern::matches(pattern, uri)
        || [uri, before_query].iter().any(|uri| pattern::matches(&normal, &normalized(uri)))
}

/// One spelling for the URIs that a server is likely to take for the same.
fn normalized(uri: &str) -> String {
    let decoded = String::from_utf8_lossy(&percent::decode(uri.trim())).to_lowercase();
    let mut segments = Vec::new();
    for segment in decoded.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            "localhost" if segments == ["file:"] => {}
            // The scheme stays.
            ".." => segments.truncate(segments.len().saturating_sub(1).max(1)),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}
