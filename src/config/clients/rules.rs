//! A client's rules about tools by their full names, as one server's `includeTools` and `excludeTools`.

use std::collections::HashSet;

use super::Members;
use crate::pattern;
use crate::protocol::json;

pub struct Rule {
    pub pattern: String,
    pub allows: bool,
}

impl Rule {
    pub fn deny(pattern: &str) -> Rule {
        Rule { pattern: pattern.to_owned(), allows: false }
    }
}

/// The last rule that matches a tool wins, and the client calls the server's tools `prefix` and their names.
/// An exception inside a narrower ban than `*` cannot be written, and stays banned.
pub fn apply(server: &mut Members, prefix: &str, rules: &[Rule]) {
    let (mut include, mut exclude) = (None, Vec::new());
    for rule in rules {
        for rest in remainders(&rule.pattern, prefix) {
            exclude.retain(|banned| *banned != rest);
            match (rest, rule.allows) {
                ("*", allows) => (include, exclude) = ((!allows).then(Vec::new), Vec::new()),
                (_, false) => exclude.push(rest),
                (_, true) => {
                    if let Some(include) = &mut include {
                        include.push(rest);
                    }
                }
            }
        }
    }
    if let Some(include) = include {
        narrow_included(server, &json::strings(include));
    }
    add_excluded(server, &json::strings(exclude));
}

/// Leaves in `includeTools` what a raw list has too. If either is no list, both stay for the reader to refuse.
pub fn narrow_included(server: &mut Members, raw: &str) {
    let patterns = |raw: &str| serde_json::from_str::<Vec<String>>(raw).ok();
    let (Some(earlier), Some(later)) = (server.get("includeTools").and_then(patterns), patterns(raw)) else {
        return server.push("includeTools", raw.to_owned());
    };
    let mut both: Vec<_> = earlier.iter().filter(|it| pattern::any_matches(&later, it)).collect();
    both.extend(later.iter().filter(|it| !earlier.contains(it) && pattern::any_matches(&earlier, it)));
    server.set("includeTools", json::strings(both));
}

/// Adds a raw list to `excludeTools`. If either is no list, both stay for the reader to refuse.
pub fn add_excluded(server: &mut Members, raw: &str) {
    match (json::items(server.get("excludeTools").unwrap_or("[]")), json::items(raw)) {
        (_, Some(more)) if more.is_empty() => {}
        (Some(earlier), Some(more)) => {
            let mut seen = HashSet::new();
            let all = earlier.into_iter().chain(more).filter(|pattern| seen.insert(*pattern));
            server.set("excludeTools", json::array(all));
        }
        _ => server.push("disabledTools", raw.to_owned()),
    }
}

/// The patterns for what may follow `prefix` in a name that matches.
pub fn remainders<'a>(whole: &'a str, prefix: &str) -> Vec<&'a str> {
    let mut found = Vec::new();
    for (start, character) in whole.char_indices() {
        let end = start + character.len_utf8();
        // A star may go on matching after the prefix.
        let rest = &whole[if character == '*' { start } else { end }..];
        if !rest.is_empty() && !found.contains(&rest) && pattern::matches(&whole[..end], prefix) {
            found.push(rest);
        }
    }
    found
}
