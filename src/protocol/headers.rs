//! The HTTP headers that mirror a request's body in 2026-07-28.

use std::collections::HashSet;

use super::json::{self, MAX_DEPTH, Object};
use crate::base64;

const ANNOTATION: &str = "x-mcp-header";
/// Each costs a scan of a call's arguments, and few servers take more headers.
const MAX_MIRRORED: usize = 100;

/// A parameter that is sent as a header too.
pub struct Mirrored {
    header: String,
    path: Vec<String>,
}

/// Any text as a header value: itself where that is safe, else in the specification's Base64 form.
pub fn encode(value: &str) -> String {
    let plain = value.bytes().all(|byte| (0x20..0x7f).contains(&byte))
        && value.trim() == value
        && !(value.starts_with("=?base64?") && value.ends_with("?="));
    if plain { value.into() } else { format!("=?base64?{}?=", base64::encode(value.as_bytes())) }
}

/// The parameters that a schema marks with `x-mcp-header`, or why the marks are invalid.
pub fn mirrored(schema: &str) -> Result<Vec<Mirrored>, String> {
    let mut found = Vec::new();
    if schema.contains(ANNOTATION) {
        collect(schema, Some(&[]), 0, &mut found)?;
    }
    let mut seen = HashSet::new();
    match found.iter().find(|mirrored| !seen.insert(mirrored.header.to_ascii_lowercase())) {
        Some(twice) => Err(format!("{ANNOTATION} {:?} is used twice", twice.header)),
        None => Ok(found),
    }
}

/// `path` is `None` once the way from the root has left `properties`.
fn collect(raw: &str, path: Option<&[&str]>, depth: usize, found: &mut Vec<Mirrored>) -> Result<(), String> {
    let Some(schema) = Object::parse(raw).filter(|_| raw.contains(ANNOTATION)) else { return Ok(()) };
    if depth > MAX_DEPTH {
        return Err(format!("{ANNOTATION} is nested more than {MAX_DEPTH} levels deep"));
    }
    if let Some(name) = schema.get(ANNOTATION) {
        let is_token = |name: &str| ureq::http::HeaderName::from_bytes(name.as_bytes()).is_ok();
        let header = json::string(name).filter(|name| is_token(name));
        let header = header.ok_or_else(|| format!("{ANNOTATION} {name} is not a header name"))?.into_owned();
        let kinds = schema.get("type").map(json::one_or_many).unwrap_or_default();
        let primitive =
            |kind: &&str| matches!(*kind, r#""string""# | r#""integer""# | r#""boolean""# | r#""null""#);
        let path = path.filter(|path| !path.is_empty() && kinds.iter().any(|kind| *kind != r#""null""#));
        match path.filter(|_| kinds.iter().all(primitive)) {
            Some(_) if found.len() == MAX_MIRRORED => {
                return Err(format!("{ANNOTATION} is used more than {MAX_MIRRORED} times"));
            }
            Some(path) => found.push(Mirrored { header, path: path.iter().map(|&key| key.into()).collect() }),
            None => {
                return Err(format!(
                    "{ANNOTATION} {name} is not on a plain string, integer or boolean property"
                ));
            }
        }
    }
    for (keyword, value) in schema.iter() {
        for (name, child) in super::schema::children(&keyword, value) {
            let path = path.zip(name.as_deref()).filter(|_| keyword == "properties");
            let path = path.map(|(path, name)| [path, &[name]].concat());
            collect(child, path.as_deref(), depth + 1, found)?;
        }
    }
    Ok(())
}

/// The `Mcp-Param-*` headers for these arguments.
pub fn parameters(mirrored: &[Mirrored], arguments: &str) -> Vec<(String, String)> {
    let header = |mirrored: &Mirrored| {
        let raw = mirrored.path.iter().try_fold(arguments, |raw, key| Object::parse(raw)?.into_value(key))?;
        let value =
            json::string(raw).or_else(|| (!raw.starts_with(['n', '{', '['])).then_some(raw.into()))?;
        Some((format!("Mcp-Param-{}", mirrored.header), encode(&value)))
    };
    mirrored.iter().filter_map(header).collect()
}
