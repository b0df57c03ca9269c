//! Follows the `$ref`s of one schema.

use std::collections::HashMap;

use crate::protocol::json::{self, Object};

pub struct References<'a> {
    root: &'a str,
    /// What each object or array on the way holds, by its address, so that none is scanned twice.
    opened: HashMap<*const u8, HashMap<String, &'a str>>,
}

impl<'a> References<'a> {
    pub fn new(root: &'a str) -> Self {
        References { root, opened: HashMap::new() }
    }

    /// The raw value that a local reference such as `#/$defs/a` points at.
    pub fn target(&mut self, reference: &str) -> Option<&'a str> {
        let mut raw = self.root;
        for step in json::pointer_steps(reference.strip_prefix('#')?)? {
            raw = self.opened.entry(raw.as_ptr()).or_insert_with(|| open(raw)).get(&step)?;
        }
        Some(raw)
    }
}

fn open(raw: &str) -> HashMap<String, &str> {
    match Object::parse(raw) {
        Some(object) => object.into_members().map(|(key, value)| (key.into_owned(), value)).collect(),
        None => {
            let items = json::items(raw).unwrap_or_default();
            items.into_iter().enumerate().map(|(place, item)| (place.to_string(), item)).collect()
        }
    }
}
