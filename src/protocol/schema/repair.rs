//! Mends what would make a client reject a whole tool list. No repair narrows what a tool accepts.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::keywords::{COMBINATORS, Holds, children, holds};
use super::output;
use super::parameters::{MAX_PARTS, Parameters};
use super::references::References;
use crate::protocol::json::{self, MAX_DEPTH, Object};
use crate::protocol::{shape, strict};

const OBJECT: &str = r#""object""#;
const ARRAY: &str = r#""array""#;

pub fn repair_tool(tool: &mut Object, modern_client: bool) {
    let input = without_combinators(tool.get("inputSchema").unwrap_or("{}"));
    let input = object_root(&within_limits(input));
    tool.set("inputSchema", mend(&input, &mut References::new(&input), 0).into_owned());
    strict::repair_members(tool);
    shape::conform_item(tool, shape::TOOL);
    match tool.get("outputSchema").and_then(|raw| output_schema(raw, modern_client)) {
        Some(output) => tool.set("outputSchema", output),
        None => drop(tool.remove("outputSchema")),
    }
}

fn output_schema(raw: &str, modern_client: bool) -> Option<String> {
    let mut schema = Object::parse(raw)?;
    // A client would check one tool's results against another's schema of the same `$id`.
    schema.remove("$id");
    let output = match schema.get("type") {
        Some(OBJECT) => object_root(&schema.to_json()),
        _ if modern_client => schema.to_json(),
        _ => return None,
    };
    output::compiles(&output).then_some(output)
}

/// The schema with `type`, `properties`, `required` and `$schema` in the shapes that MCP demands of a root.
fn object_root(raw: &str) -> String {
    let original = Object::parse(raw).unwrap_or_default();
    let mut schema = original.clone().with("type", OBJECT);
    if original.string("$schema").is_none() {
        schema.remove("$schema");
    }
    match original.object("properties") {
        Some(properties) if properties.iter().all(|(_, value)| value.starts_with('{')) => {}
        Some(properties) => {
            let mut sound = Object::new();
            for (name, value) in properties.iter() {
                sound.push(&name, if value.starts_with('{') { value } else { "{}" });
            }
            schema.set("properties", sound.to_json());
        }
        None => drop(schema.remove("properties")),
    }
    match original.get("required").and_then(json::items) {
        Some(names) => schema.set("required", json::array(names.iter().filter(|name| name.starts_with('"')))),
        None => drop(schema.remove("required")),
    }
    schema.to_json()
}

/// The schema with a `$ref` at its root, or as a whole branch of a root combinator, replaced by its target.
fn inline_root(raw: &str) -> Cow<'_, str> {
    if !raw.contains("$ref") {
        return raw.into();
    }
    let mut references = References::new(raw);
    let mut inline = |part: &str| {
        let mut schema = Object::parse(part)?;
        let target = Object::parse(references.target(&schema.string("$ref")?)?)?;
        let replaced: HashSet<_> = target.iter().map(|(key, _)| key).collect();
        schema.retain(|key| key != "$ref" && !replaced.contains(key));
        for (key, value) in target.iter() {
            schema.push(&key, value);
        }
        Some(schema.to_json())
    };
    let root = inline(raw).unwrap_or_else(|| raw.into());
    let mut schema = Object::parse(&root).unwrap_or_default();
    for keyword in COMBINATORS {
        let branches = schema.items(keyword);
        // Each branch may copy the whole schema, so their number is bounded.
        if (1..=MAX_PARTS).contains(&branches.len()) {
            let inlined = json::array(
                branches.iter().map(|branch| inline(branch).unwrap_or_else(|| branch.to_string())),
            );
            schema.set(keyword, inlined);
        }
    }
    schema.to_json().into()
}

/// Lifts the properties of root combinators into the root, and drops the combinators.
fn without_combinators(raw: &str) -> String {
    const REJECTED: [&str; 5] = ["allOf", "anyOf", "oneOf", "not", "enum"];
    let plain = Object::parse(raw).unwrap_or_default();
    if !plain.iter().any(|(keyword, _)| keyword == "$ref" || REJECTED.contains(&&*keyword)) {
        return plain.to_json();
    }
    let inlined = inline_root(raw);
    let original = Object::parse(&inlined).unwrap_or_default();
    let mut properties = original.object("properties").unwrap_or_default();
    for keyword in COMBINATORS {
        let branches = original.items(keyword);
        let (mut order, mut forms) = (Vec::new(), HashMap::<String, Vec<&str>>::new());
        for branch in &branches {
            let declared = Object::parse(branch).and_then(|branch| branch.into_value("properties"));
            for (name, form) in children("properties", declared.unwrap_or("{}")) {
                forms
                    .entry(name.unwrap_or_default())
                    .or_insert_with_key(|name| {
                        order.push(name.clone());
                        Vec::new()
                    })
                    .push(form);
            }
        }
        for (name, _) in properties.iter() {
            forms.remove(&*name);
        }
        for (name, mut forms) in order.iter().filter_map(|name| forms.remove_entry(name)) {
            // A branch that does not name the property lets it be anything.
            if keyword != "allOf" && forms.len() < branches.len() {
                forms.push("{}");
            }
            forms.dedup();
            match forms[..] {
                [only] => properties.push(&name, only),
                _ => properties.push(&name, Object::new().with("anyOf", json::array(forms)).to_json()),
            }
        }
    }
    let mut schema = original.clone().with("properties", properties.to_json());
    let mut required = Parameters::of(&inlined).required;
    required.sort_unstable();
    required.dedup();
    if !required.is_empty() {
        schema.set("required", json::strings(required));
    }
    schema.retain(|keyword| keyword != "unevaluatedProperties" && !REJECTED.contains(&keyword));
    schema.to_json()
}

/// If the schema is past a parser's limits, only its parameters, of which those at fault take anything.
fn within_limits(raw: String) -> String {
    if strict::is_within_limits(&raw) {
        return raw;
    }
    let (original, mut properties) = (Object::parse(&raw).unwrap_or_default(), Object::new());
    for (name, form) in children("properties", original.get("properties").unwrap_or("{}")) {
        // Two levels stand above it.
        let fits = strict::is_within_limits(&format!("[[{form}]]"));
        properties.push(&name.unwrap_or_default(), if fits { form } else { "{}" });
    }
    let required = original.get("required").unwrap_or("[]");
    Object::new().with("properties", properties.to_json()).with("required", required).to_json()
}

/// Gives `items` to every array that has none, and removes null keywords and references to nowhere.
fn mend<'a>(raw: &'a str, references: &mut References, depth: usize) -> Cow<'a, str> {
    let is_suspect = depth < MAX_DEPTH && [ARRAY, "null", "$ref"].iter().any(|sign| raw.contains(sign));
    let Some(original) = is_suspect.then(|| Object::parse(raw)).flatten() else { return raw.into() };
    let mut schema = Object::new();
    for (keyword, value) in original.iter() {
        let is_absent = value == "null" && !matches!(&*keyword, "default" | "const");
        if is_absent || keyword == "$ref" && references.dangles(value) {
            continue;
        }
        let mended = children(&keyword, value).into_iter().map(|(name, child)| {
            (name, if child == "null" { "{}".into() } else { mend(child, references, depth + 1) })
        });
        let value: Cow<str> = match holds(&keyword) {
            Holds::ByName if value.starts_with('{') => {
                let mut named = Object::new();
                for (name, child) in mended {
                    named.push(&name.unwrap_or_default(), child);
                }
                named.to_json().into()
            }
            Holds::Directly if value.starts_with('[') => json::array(mended.map(|(_, child)| child)).into(),
            Holds::Directly => mended.map(|(_, child)| child).collect::<String>().into(),
            _ => value.into(),
        };
        schema.push(&keyword, value);
    }
    let is_array = original.get("type") == Some(ARRAY) || original.items("type").contains(&ARRAY);
    if is_array && schema.get("items").is_none() {
        schema.push("items", "{}");
    }
    schema.to_json().into()
}

/// The schema without these top-level parameters.
pub fn without(schema: &str, names: &[&str]) -> String {
    fn remove(raw: &str, names: &[&str], depth: usize) -> String {
        let Some(schema) = Object::parse(raw).filter(|_| depth < MAX_DEPTH) else { return raw.into() };
        let mut kept = schema.clone();
        if let Some(mut properties) = schema.object("properties") {
            properties.retain(|name| !names.contains(&name));
            kept.set("properties", properties.to_json());
        }
        if let Some(required) = schema.get("required").and_then(json::items) {
            let stays = |name: &&str| !json::string(name).is_some_and(|name| names.contains(&&*name));
            kept.set("required", json::array(required.into_iter().filter(stays)));
        }
        for keyword in COMBINATORS {
            if let Some(branches) = schema.get(keyword).and_then(json::items) {
                kept.set(
                    keyword,
                    json::array(branches.iter().map(|branch| remove(branch, names, depth + 1))),
                );
            }
        }
        kept.to_json()
    }
    remove(&inline_root(schema), names, 0)
}
