//! A schema reduced to what it accepts, for telling whether two tools take the same arguments.

use serde_json::Value;

use super::keywords::{Holds, holds};

const PROSE: [&str; 7] = ["description", "title", "examples", "example", "$comment", "$schema", "deprecated"];

/// Equal for schemas that differ only in key order, the order of sets, and prose.
pub fn structure(schema: &str) -> String {
    // `Value` is right here: it sorts keys, and its nesting limit bounds the walk.
    let Ok(mut value) = serde_json::from_str(schema) else { return schema.into() };
    reduce(&mut value);
    value.to_string()
}

fn reduce(schema: &mut Value) {
    let members = match schema {
        Value::Object(members) => members,
        Value::Array(schemas) => return schemas.iter_mut().for_each(reduce),
        _ => return,
    };
    members.retain(|keyword, value| match (keyword.as_str(), value) {
        ("required", Value::Array(names)) => !names.is_empty(),
        ("properties", Value::Object(properties)) => !properties.is_empty(),
        (keyword, _) => !PROSE.contains(&keyword),
    });
    for (keyword, value) in members {
        match (holds(keyword), value) {
            (Holds::ByName, Value::Object(named)) => named.values_mut().for_each(reduce),
            (Holds::Directly, value) => reduce(value),
            (_, Value::Array(set)) if matches!(keyword.as_str(), "required" | "enum" | "type") => {
                set.sort_by_cached_key(Value::to_string);
            }
            _ => {}
        }
    }
}
