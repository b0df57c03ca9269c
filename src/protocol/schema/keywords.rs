//! Which keywords of a JSON Schema hold further schemas.

use crate::protocol::json::{self, Object};

pub const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// How a keyword holds schemas.
#[derive(PartialEq)]
pub enum Holds {
    ByName,
    /// One schema, or an array of them.
    Directly,
    Nothing,
}

pub fn holds(keyword: &str) -> Holds {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => Holds::ByName,
        "items"
        | "prefixItems"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => Holds::Directly,
        _ => Holds::Nothing,
    }
}

/// The schemas that a keyword's value holds, with their names where they have any.
pub fn children<'a>(keyword: &str, value: &'a str) -> Vec<(Option<String>, &'a str)> {
    match holds(keyword) {
        Holds::ByName => {
            let named = Object::parse(value).unwrap_or_default().into_members();
            named.map(|(name, child)| (Some(name.into_owned()), child)).collect()
        }
        Holds::Directly => json::one_or_many(value).into_iter().map(|child| (None, child)).collect(),
        Holds::Nothing => Vec::new(),
    }
}
