//! Environment variables as config values, so that they are read by the same rules as the file.

use super::context::Source;
use super::value::Value;
use crate::protocol::json;

pub fn single<'a>(variables: &'a Source<'a>, name: &str) -> Option<Value<'a>> {
    let text = variables.context.environment.setting(name)?;
    Some(Value { source: variables, label: name.to_owned(), raw: json::quote(text) })
}

/// Separated by commas, including the one that a Chinese keyboard types.
pub fn list<'a>(variables: &'a Source<'a>, name: &str) -> Option<Value<'a>> {
    let text = variables.context.environment.setting(name)?;
    let items = text.split([',', '，']).map(str::trim).filter(|item| !item.is_empty());
    Some(Value { source: variables, label: name.to_owned(), raw: json::strings(items) })
}
