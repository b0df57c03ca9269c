//! A tool's definition as the client gets it, made from its copies.

use super::names::Place;
use super::policy;
use super::store::Catalog;
use crate::protocol::json::{self, Object};
use crate::protocol::keys::NEEDS_PERSON;
use crate::protocol::{envelope, schema};

impl Catalog {
    /// Whether the copies have one definition, to the letter.
    pub fn are_identical(&self, copies: &[Place]) -> bool {
        let description = |place| policy::description(&self.overrides(place));
        copies.windows(2).all(|pair| {
            let (a, b) = (self.tool(pair[0]), self.tool(pair[1]));
            (std::ptr::eq(a, b) || a.raw == b.raw) && description(pair[0]) == description(pair[1])
        })
    }

    /// A tool's definition under its full name, with `toolOverrides` applied.
    pub fn definition<'a>(&'a self, name: &str, copies: &[Place]) -> Object<'a> {
        let (tool, overrides) = (self.tool(copies[0]), self.overrides(copies[0]));
        let mut definition = Object::parse(&tool.raw).unwrap_or_default().with_string("name", name);
        if let Some(description) = policy::description(&overrides) {
            definition = definition.with_string("description", description);
        }
        let fixed = policy::fixed_names(&overrides);
        if !fixed.is_empty() {
            definition.set("inputSchema", schema::without(tool.schema(), &fixed));
        }
        // What only some copies promise would mislead a client about the others.
        for other in copies[1..]
            .iter()
            .map(|&place| self.tool(place))
            .filter(|&other| !std::ptr::eq(other, tool) && other.raw != tool.raw)
        {
            keep_shared_claims(&mut definition, &Object::parse(&other.raw).unwrap_or_default());
        }
        if copies[1..].iter().any(|&place| self.tool(place).marks.needs_person) {
            envelope::set_meta(&mut definition, NEEDS_PERSON, Some("true"));
        }
        let (annotations, read_only) =
            (definition.object("annotations").unwrap_or_default(), self.is_read_only(copies));
        if annotations.is_true("readOnlyHint") != read_only {
            let annotations = annotations.with("readOnlyHint", read_only.to_string()).to_json();
            definition.set("annotations", annotations);
        }
        definition
    }
}

/// Removes the title, output schema and annotations that another copy does not have too.
fn keep_shared_claims(definition: &mut Object, other: &Object) {
    if definition.string("title") != other.string("title") {
        definition.remove("title");
    }
    if definition.get("outputSchema").map(schema::structure)
        != other.get("outputSchema").map(schema::structure)
    {
        definition.remove("outputSchema");
    }
    if let Some(own) = definition.object("annotations") {
        let (mut shared, others) = (Object::new(), other.object("annotations").unwrap_or_default());
        for (key, raw) in own.iter() {
            if others.get(&key).is_some_and(|other| json::equal(raw, other)) {
                shared.push(&key, raw);
            }
        }
        definition.set("annotations", shared.to_json());
    }
}
