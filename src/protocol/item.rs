//! Whether an item can stand in a merged list, which a client accepts or rejects as a whole.

use std::borrow::Cow;

use super::json::{self, Object};
use super::{List, shape, strict};

const MAX_PARAMETER_NAME: usize = 64;

/// What identifies an item, or why it cannot be asked for.
pub fn key<'a>(list: List, item: &'a Object) -> Result<Cow<'a, str>, String> {
    let raw = item.get(list.key()).unwrap_or_default();
    let key = json::string(raw).ok_or_else(|| format!("it has no {}", list.key()))?;
    // Mended, it would name something that the backend does not have.
    if strict::valid_unicode(raw) != raw {
        return Err(format!("its {} is not valid Unicode", list.key()));
    }
    Ok(key)
}

/// The key of a prompt, resource or template, and the item as strict clients take it.
pub fn repair(list: List, raw: &str) -> Result<(String, String), String> {
    let mut item = Object::parse(raw).unwrap_or_default();
    let key = key(list, &item)?.into_owned();
    strict::repair_members(&mut item);
    shape::conform_item(&mut item, if list == List::Prompts { shape::PROMPT } else { shape::RESOURCE });
    if item.string("name").is_none() {
        item.set("name", json::quote(&key));
    }
    Ok((key, item.to_json()))
}

/// A model API refuses every request while one of its tools has a parameter with any other name.
pub fn is_legal_parameter(name: &str) -> bool {
    (1..=MAX_PARAMETER_NAME).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}
