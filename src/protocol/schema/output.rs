//! Whether an output schema is sure to compile. The TypeScript SDK compiles each as it lists and rejects
//! all tools for one failure; the Python SDK fails a call after it has run. So this is an allow-list.

use std::collections::HashSet;

use super::keywords::children;
use super::references::References;
use super::regex;
use crate::protocol::json::{self, MAX_DEPTH, Object};

/// The validators recurse for each branch, and for each level of each `$ref`'s target.
const MAX_SUBSCHEMAS: usize = 1_000;
const MAX_LEVELS: usize = 150;

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const DIALECTS: [&str; 3] = [
    "http://json-schema.org/draft-07/schema",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

pub fn compiles(root: &str) -> bool {
    let mut check = Check { references: References::new(root), targets: vec![root], subschemas: 0 };
    let (mut checked, mut levels) = (HashSet::new(), 0);
    while let Some(target) = check.targets.pop() {
        if checked.insert(target.as_ptr()) {
            let Some(height) = check.schema(target, 0) else { return false };
            levels += height;
        }
    }
    levels <= MAX_LEVELS
}

struct Check<'a> {
    references: References<'a>,
    /// What `$ref`s point at, which need not stand where a schema is expected.
    targets: Vec<&'a str>,
    subschemas: usize,
}

impl<'a> Check<'a> {
    /// How many levels a sound schema has.
    fn schema(&mut self, raw: &'a str, depth: usize) -> Option<usize> {
        self.subschemas += 1;
        if self.subschemas > MAX_SUBSCHEMAS || depth > MAX_DEPTH {
            return None;
        }
        if is_flag(raw) {
            return Some(1);
        }
        let schema = Object::parse(raw)?;
        // Ajv reads OpenAPI's `nullable` as a part of `type`.
        if let Some(nullable) = schema.get("nullable") {
            let takes_null = json::canonical(schema.get("type")?).contains("null");
            (nullable == "true" || nullable == "false" && !takes_null).then_some(())?;
        }
        let mut height = 0;
        for (keyword, value) in schema.into_members() {
            if keyword == "$ref" {
                self.follow(&json::string(value)?)?;
            } else if !is_sound(&keyword, value) {
                return None;
            }
            for (_, child) in children(&keyword, value) {
                height = height.max(self.schema(child, depth + 1)?);
            }
        }
        Some(height + 1)
    }

    fn follow(&mut self, reference: &str) -> Option<()> {
        // Validators differ in how they decode and normalise anything else.
        let is_plain = |letter: char| letter.is_alphanumeric() || "/$_-.~".contains(letter);
        reference.strip_prefix('#')?.chars().all(is_plain).then_some(())?;
        self.targets.push(self.references.target(reference)?);
        // A chain of references may be a circle, which Ajv follows until its stack overflows.
        self.references.target(&format!("{reference}/$ref")).is_none().then_some(())
    }
}

/// Whether the keyword is known to be harmless with this value. The schemas in it are checked apart.
fn is_sound(keyword: &str, value: &str) -> bool {
    let is_filled_array = || json::items(value).is_some_and(|items| !items.is_empty());
    match keyword {
        "type" => {
            let names = json::one_or_many(value);
            let is_type = |name: &&str| json::string(name).is_some_and(|name| TYPES.contains(&&*name));
            !names.is_empty() && names.iter().all(is_type) && are_distinct_strings(&names)
        }
        "required" => json::items(value).is_some_and(|names| are_distinct_strings(&names)),
        "properties" | "$defs" | "definitions" => value.starts_with('{'),
        "patternProperties" => Object::parse(value)
            .is_some_and(|patterns| patterns.iter().all(|(pattern, _)| regex::is_portable(&pattern))),
        "items" | "additionalProperties" | "unevaluatedProperties" | "propertyNames" | "not" => {
            !value.starts_with('[')
        }
        "allOf" | "anyOf" | "oneOf" | "prefixItems" | "enum" => is_filled_array(),
        "pattern" => json::string(value).is_some_and(|pattern| regex::is_portable(&pattern)),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.parse::<f64>().is_ok(),
        "multipleOf" => value.parse().is_ok_and(|number: f64| number > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
            value.parse::<u64>().is_ok()
        }
        "title" | "description" | "$comment" | "format" | "contentEncoding" | "contentMediaType" => {
            value.starts_with('"')
        }
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" | "nullable" => is_flag(value),
        "$schema" => {
            json::string(value).is_some_and(|uri| DIALECTS.contains(&uri.strip_suffix('#').unwrap_or(&uri)))
        }
        "examples" => value.starts_with('['),
        "const" | "default" => true,
        // Ajv looks for `$id` and `$anchor` even under keywords that it does not know.
        _ if keyword.starts_with("x-") || matches!(keyword, "example" | "discriminator") => {
            !json::readable(value).contains("\"$")
        }
        _ => false,
    }
}

fn is_flag(raw: &str) -> bool {
    matches!(raw, "true" | "false")
}

fn are_distinct_strings(items: &[&str]) -> bool {
    let mut seen = HashSet::new();
    items.iter().all(|item| json::string(item).is_some_and(|text| seen.insert(text)))
}
