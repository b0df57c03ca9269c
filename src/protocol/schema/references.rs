//! Follows the `$ref`s of one schema.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::percent;
use crate::protocol::json::{self, Object};

pub struct References<'a> {
    root: &'a str,
    /// What each object or array on the way holds, by its address, so that none is scanned twice.
    opened: HashMap<*const u8, HashMap<String, &'a str>>,
    /// Whether some part gives itself a name, by which a reference may mean it.
    has_names: OnceCell<bool>,
}

impl<'a> References<'a> {
    pub fn new(root: &'a str) -> Self {
        References { root, opened: HashMap::new(), has_names: OnceCell::new() }
    }

    /// The raw value that a local reference such as `#/$defs/a` points at.
    pub fn target(&mut self, reference: &str) -> Option<&'a str> {
        let mut raw = self.root;
        let pointer = percent::decode(reference.strip_prefix('#')?);
        for step in json::pointer_steps(&String::from_utf8_lossy(&pointer))? {
            raw = self.opened.entry(raw.as_ptr()).or_insert_with(|| open(raw)).get(&step)?;
        }
        Some(raw)
    }

    /// Whether the raw value of a `$ref` surely leads to no schema in this one.
    pub fn dangles(&mut self, raw: &str) -> bool {
        let Some(reference) = json::string(raw) else { return true };
        if reference == "#" || reference.starts_with("#/") {
            return !self.target(&reference).is_some_and(|target| target.starts_with(['{', 't', 'f']));
        }
        !self.has_names.get_or_init(|| self.root.contains(r#""$id""#) || self.root.contains(r#""$anchor""#))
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
