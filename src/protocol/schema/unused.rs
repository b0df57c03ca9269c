//! Generators put all of an API's definitions in each tool's schema.

use std::collections::HashMap;

use crate::percent;
use crate::protocol::json::{self, Object};

const SECTIONS: [&str; 2] = ["$defs", "definitions"];

/// The schema without the definitions that nothing leads to. `None` if it has none, or if that is not sure.
pub fn without_unused_definitions(raw: &str) -> Option<String> {
    let mut schema = Object::parse(raw)?;
    let (mut unused, mut unread) = (HashMap::new(), Vec::new());
    for (keyword, value) in schema.clone().into_members() {
        match Object::parse(value).filter(|_| SECTIONS.contains(&&*keyword)) {
            Some(section) => unused
                .extend(section.into_members().map(|(name, raw)| ([keyword.to_string(), name.into()], raw))),
            None => unread.push(value),
        }
    }
    // A reference may also mean a definition by a name that this gives itself.
    let names_itself = |raw: &&str| ["$id\"", "$anchor\"", "Anchor\""].iter().any(|key| raw.contains(key));
    if unused.is_empty() || unused.values().any(names_itself) {
        return None;
    }
    while let Some(part) = unread.pop() {
        for text in json::tokens(part).filter_map(json::string) {
            let Some((_, fragment)) = text.split_once('#') else { continue };
            let pointer = String::from_utf8_lossy(&percent::decode(fragment)).into_owned();
            let mut steps = json::pointer_steps(&pointer).into_iter().flatten();
            if let (Some(section), Some(name)) = (steps.next(), steps.next()) {
                unread.extend(unused.remove(&[section, name]));
            }
        }
    }
    for keyword in SECTIONS {
        let Some(mut section) = schema.object(keyword) else { continue };
        section.retain(|name| !unused.contains_key(&[keyword.into(), name.into()]));
        match (!section.is_empty()).then(|| section.to_json()) {
            Some(section) => schema.set(keyword, section),
            None => drop(schema.remove(keyword)),
        }
    }
    Some(schema.to_json())
}
