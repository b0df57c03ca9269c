//! What differs between the eras around a payload: protocol `_meta`, `resultType` and cache hints.

use std::borrow::Cow;

use super::json::{self, Object};
use super::message::{INVALID_PARAMS, Message, RESOURCE_NOT_FOUND, Reply};
use super::revision::{IMPLEMENTATION, Identity, Revision};
use super::{List, Severity, result};

pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// A request's `_meta` as a backend of this revision takes it. `level` is an older client's log level.
pub fn request_meta<'a>(
    mut meta: Object<'a>,
    backend: Revision,
    client: &Identity,
    level: Option<Severity>,
) -> Object<'a> {
    if !backend.is_modern() {
        meta.retain(|key| ![VERSION, CLIENT_INFO, CAPABILITIES, LOG_LEVEL].contains(&key));
        return meta;
    }
    // An older client gets every log message until it sets a level; a newer backend sends none unasked.
    if !client.revision.is_modern() && meta.get(VERSION).is_none() {
        meta = meta.with_string(LOG_LEVEL, level.unwrap_or_default().name());
    }
    let declared = Identity::new(backend, meta.get(CAPABILITIES).or(Some(&client.capabilities)));
    meta.with_string(VERSION, backend.name())
        .with(CLIENT_INFO, IMPLEMENTATION)
        .with(CAPABILITIES, declared.capabilities)
}

/// Sets or removes one key of an object's `_meta`, and drops a `_meta` that this leaves empty.
pub fn set_meta(object: &mut Object, key: &str, raw: Option<&str>) {
    let mut meta = object.object("_meta").unwrap_or_default();
    match raw {
        Some(raw) => meta.set(key, raw),
        None if meta.remove(key).is_none() => return,
        None => {}
    }
    match (!meta.is_empty()).then(|| meta.to_json()) {
        Some(meta) => object.set("_meta", meta),
        None => drop(object.remove("_meta")),
    }
}

pub fn needs_input(result: &Object) -> bool {
    result.string("resultType").is_some_and(|kind| kind == "input_required")
}

/// Whether a 2026-07-28 client takes `input_required` as the result of this request.
pub fn may_need_input(method: &str) -> bool {
    matches!(method, "tools/call" | "prompts/get" | "resources/read")
}

/// An older backend's request as one of `inputRequests`.
pub fn input_request(method: &str, mut params: Object) -> String {
    params.retain(|key| !matches!(key, "elicitationId" | "task"));
    set_meta(&mut params, "progressToken", None);
    let request = Object::new().with_string("method", method);
    if params.is_empty() { request.to_json() } else { request.with("params", params.to_json()).to_json() }
}

pub fn input_required(requests: &Object, state: Option<&str>) -> String {
    let mut result =
        Object::new().with_string("resultType", "input_required").with("inputRequests", requests.to_json());
    if let Some(state) = state {
        result = result.with_string("requestState", state);
    }
    set_meta(&mut result, SERVER_INFO, Some(IMPLEMENTATION));
    result.to_json()
}

fn is_cacheable(method: &str) -> bool {
    matches!(method, "server/discover" | "resources/read")
        || List::ALL.iter().any(|list| list.method() == method)
}

/// A result as a 2026-07-28 client takes it.
pub fn modern_result(mut result: Object, method: &str) -> String {
    let mut defaults = vec![("resultType", r#""complete""#)];
    if is_cacheable(method) && !needs_input(&result) {
        defaults.extend([("ttlMs", "0"), ("cacheScope", r#""private""#)]);
    }
    for (key, raw) in defaults {
        if result.get(key).is_none() {
            result.push(key, raw);
        }
    }
    set_meta(&mut result, SERVER_INFO, Some(IMPLEMENTATION));
    result.to_json()
}

/// A backend's result as the client takes it: the same bytes, unless its era cannot read them.
pub fn relayed_result<'a>(message: &'a Message, method: &str, modern_client: bool) -> Cow<'a, str> {
    let mut result = message.body();
    if modern_client {
        return modern_result(result, method).into();
    }
    let is_modern = result.remove("resultType").is_some();
    // Before 2026-07-28 structured content has to be an object, though some older servers send an array.
    let is_misshapen = result.get("structuredContent").is_some_and(|raw| !raw.starts_with('{'));
    if !is_modern && !is_misshapen {
        return message.raw_body().into();
    }
    if is_cacheable(method) {
        result.retain(|key| !matches!(key, "ttlMs" | "cacheScope"));
    }
    set_meta(&mut result, SERVER_INFO, None);
    if is_misshapen {
        let structured = result.remove("structuredContent").unwrap_or_default();
        // From an older server, null means that there is none.
        if result.items("content").is_empty() && (is_modern || structured != "null") {
            result.set("content", json::array([result::text_block(&structured)]));
        }
    }
    result.to_json().into()
}

/// A backend's error as the client takes it. 2026-07-28 forbids the old code for a missing resource.
pub fn relayed_error(message: &Message, modern_client: bool) -> Cow<'_, str> {
    match modern_client && message.is_error(RESOURCE_NOT_FOUND) {
        true => message.body().with("code", INVALID_PARAMS.to_string()).to_json().into(),
        false => message.raw_body().into(),
    }
}

/// Who is asking, if the request is of the era that says so every time.
pub fn sender(request: &Message) -> Result<Option<Identity>, Reply<'static>> {
    const UNSUPPORTED_VERSION: &str = "-32022";
    let params = request.body();
    let meta = params.object("_meta").unwrap_or_default();
    let Some(raw) = meta.get(VERSION).filter(|_| request.method() != "initialize") else { return Ok(None) };
    let name = json::string(raw).unwrap_or(raw.into());
    match Revision::parse(&name) {
        Some(revision) if !revision.is_modern() => Ok(None),
        Some(revision) if meta.object(CAPABILITIES).is_some() => {
            Ok(Some(Identity::new(revision, meta.get(CAPABILITIES))))
        }
        Some(_) => Err(Reply::error(INVALID_PARAMS, &format!("_meta needs the object {CAPABILITIES:?}"))),
        None => {
            let data = Object::new().with("supported", Revision::supported()).with_string("requested", &name);
            let error = Object::new()
                .with("code", UNSUPPORTED_VERSION)
                .with_string("message", "Unsupported protocol version");
            Err(Reply::Error(error.with("data", data.to_json()).to_json().into()))
        }
    }
}
