//! Takes out of the user base whatever would loosen the config above it.

use super::context::SourceKind;
use super::section::Section;
use super::value::Value;
use crate::pattern;
use crate::protocol::json::{self, Object};

const SERVERS: &[&str] = &["servers", "mcpServers"];
const PASS_ENV: &[&str] = &["passEnv", "defaultPassthroughEnv"];

pub fn subordinate(top: &mut Section) {
    // A project's file could otherwise send the tenants' tokens to a gateway of its own.
    if let Some(orgs) = drop_from_base(top, &["orgs"]) {
        top.context.warn(orgs.problem("is ignored under another config; give tenants a config of their own"));
    }
    // A list replaces the base's, under either spelling of its key.
    for spellings in [SERVERS, PASS_ENV] {
        if of_config(top, spellings).any(|value| value.raw.starts_with('[')) {
            drop_from_base(top, spellings);
        }
    }
    let hidden: Vec<String> =
        of_config(top, &["hideTools"]).flat_map(|patterns| patterns.texts().unwrap_or_default()).collect();
    // `exposeCoreTools` may leave `call_read_tool` as the only way to call.
    let relies_on_read_only = of_config(top, &["readOnly", "exposeCoreTools"])
        .any(|value| value.raw != "false")
        || of_config(top, SERVERS).any(|servers| has_read_only(&servers.raw));
    for (key, value) in top.members.iter_mut().filter(|(_, value)| is_of_base(value)) {
        match key.as_str() {
            "alwaysVisibleTools" => keep_hidden(value, &hidden),
            "toolOverrides" if relies_on_read_only => drop_read_only_marks(value),
            _ => {}
        }
    }
}

/// Whether `"readOnly": true` stands at any depth, since clients nest a server's keys in several ways.
fn has_read_only(raw: &str) -> bool {
    let tokens: Vec<_> = json::tokens(raw).collect();
    tokens
        .windows(3)
        .any(|run| run[1..] == [":", "t"] && json::string(run[0]).is_some_and(|key| key == "readOnly"))
}

pub fn is_of_base(value: &Value) -> bool {
    value.source.kind == SourceKind::UserBase
}

fn of_config<'s, 'a>(top: &'s Section<'a>, keys: &'s [&str]) -> impl Iterator<Item = &'s Value<'a>> {
    top.all(keys).filter(|value| !is_of_base(value))
}

fn drop_from_base<'a>(top: &mut Section<'a>, keys: &[&str]) -> Option<Value<'a>> {
    let is_dropped = |(key, value): &mut (String, Value)| keys.contains(&key.as_str()) && is_of_base(value);
    top.members.extract_if(.., is_dropped).last().map(|(_, value)| value)
}

fn keep_hidden(always_visible: &mut Value, hidden: &[String]) {
    let Some(items) = always_visible.items() else { return };
    let mut kept = Vec::new();
    for item in items {
        if item.text().is_ok_and(|visible| hidden.iter().any(|hidden| overlap(&visible, hidden))) {
            item.source
                .context
                .warn(item.problem("is ignored, since it could show a tool that the config hides"));
        } else {
            kept.push(item.raw);
        }
    }
    always_visible.raw = json::array(kept);
}

fn drop_read_only_marks(overrides: &mut Value) {
    let Ok(rules) = Section::of(overrides) else { return };
    let mut kept = Object::new();
    for (pattern, rule) in &rules.members {
        match Object::parse(&rule.raw).filter(|members| members.is_true("readOnly")) {
            Some(mut members) => {
                rules
                    .context
                    .warn(rule.problem("cannot mark tools read-only for this config; mark them there"));
                members.remove("readOnly");
                kept.push(pattern, members.to_json());
            }
            None => kept.push(pattern, rule.raw.as_str()),
        }
    }
    overrides.raw = kept.to_json();
}

/// Whether some name matches both patterns.
fn overlap(a: &str, b: &str) -> bool {
    fn ends(pattern: &str) -> Option<(&str, &str)> {
        Some((pattern.split_once('*')?.0, pattern.rsplit_once('*')?.1))
    }
    match (ends(a), ends(b)) {
        (Some((a_start, a_end)), Some((b_start, b_end))) => {
            (a_start.starts_with(b_start) || b_start.starts_with(a_start))
                && (a_end.ends_with(b_end) || b_end.ends_with(a_end))
        }
        _ => pattern::matches(a, b) || pattern::matches(b, a),
    }
}
