//! The entries under `servers` and `mcpServers`, in each client's spelling.

use super::defaults::Defaults;
use super::program::Launch;
use super::section::{Entry, Section};
use super::value::Value;
use super::{Endpoint, Http, HttpFlavor, Process, Server, http, keys, oauth, policy, recursion};
use crate::url::Parts;

const URL_KEYS: &[&str] = &["url", "serverUrl", "httpUrl"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Stdio,
    Http(HttpFlavor),
}

const KINDS: &[(&str, Kind)] = &[
    ("stdio", Kind::Stdio),
    ("http", Kind::Http(HttpFlavor::Streamable)),
    ("sse", Kind::Http(HttpFlavor::Sse)),
    ("streamable-http", Kind::Http(HttpFlavor::Streamable)),
    ("streamableHttp", Kind::Http(HttpFlavor::Streamable)),
    ("streamable_http", Kind::Http(HttpFlavor::Streamable)),
    ("local", Kind::Stdio),
];

pub fn resolve(top: &Section, defaults: &Defaults) -> Vec<Server> {
    let resolve_entry = |entry: Entry| {
        server(&entry, defaults).unwrap_or_else(|problem| {
            top.context.warn(format!("server {} is not usable: {problem}", entry.name));
            Some(defaults.server(entry.name, Endpoint::Broken(problem)))
        })
    };
    let entries = top.entries(&["servers", "mcpServers"], Some("name"));
    entries.into_iter().filter_map(resolve_entry).collect()
}

/// `None` for one that is turned off or skipped.
fn server(entry: &Entry, defaults: &Defaults) -> Result<Option<Server>, String> {
    let value = entry.value()?;
    let mut section = Section::of(value)?;
    if section.strict("disabled", Value::flag)? == Some(true)
        || section.strict("enabled", Value::flag)? == Some(false)
    {
        return Ok(None);
    }
    // Cline and MCP Funnel put the same keys one level down.
    if let Some(nested) = section.get(&["transport"])?.and_then(|transport| Section::of(transport).ok()) {
        section.members.retain(|(key, _)| key != "transport");
        section.members.extend(nested.members);
    }
    keys::SERVER.check(&section)?;

    let endpoint = endpoint(value, &section, defaults)?;
    if matches!(&endpoint, Endpoint::Process(child) if recursion::starts_same_config(&child.program, section.context))
    {
        section
            .context
            .warn(value.problem("is skipped, since it would start the bridge on this config again"));
        return Ok(None);
    }
    let mut connection = defaults.connection(endpoint);
    connection.list_timeout =
        section.tolerant("listTimeoutMs", Value::timeout).unwrap_or(connection.list_timeout);
    connection.call_timeout =
        section.tolerant("callTimeoutMs", Value::timeout).unwrap_or(connection.call_timeout);
    Ok(Some(Server {
        name: entry.name.clone(),
        description: section.tolerant("description", Value::prose),
        scope: policy::scope(&section)?,
        connection,
    }))
}

fn endpoint(entry: &Value, section: &Section, defaults: &Defaults) -> Result<Endpoint, String> {
    let mut kinds = (section.all(&["type", "transportType", "transport"]))
        .filter_map(|kind| section.context.tolerate(kind.choice(KINDS).map(Some)));
    let kind = kinds.next();
    if kinds.any(|other| Some(other) != kind) {
        return Err(entry.problem("has two types that differ; keep one"));
    }
    let url = section.get(URL_KEYS)?.filter(|_| kind != Some(Kind::Stdio) || !section.has("command"));
    let has_command = section.has("command") && (url.is_none() || kind.is_none());
    match (section.get(&["fixture"])?, url, has_command) {
        (Some(fixture), None, false) => fixture.json_file().map(Endpoint::Fixture),
        (None, Some(url), false) => {
            let flavor = match kind {
                Some(Kind::Http(flavor)) => Some(flavor),
                _ => section.has("httpUrl").then_some(HttpFlavor::Streamable),
            };
            remote(section, url, flavor, defaults).map(Endpoint::Http)
        }
        (None, None, true) => Ok(Endpoint::Process(Process {
            program: Launch::of(section)?.command(entry, &defaults.pass_env)?,
            eager: section.tolerant("start", |start| start.choice(&[("lazy", false), ("eager", true)]))
                == Some(true),
            idle_timeout: section.tolerant("idleTimeoutMs", Value::timeout),
        })),
        _ => Err(entry.problem("needs exactly one of `command`, `url` and `fixture`")),
    }
}

fn remote<'a>(
    section: &'a Section<'a>,
    url: &Value,
    flavor: Option<HttpFlavor>,
    defaults: &Defaults,
) -> Result<Http, String> {
    let launch = Launch::of(section)?;
    let own = Some(&launch.own);
    let mut headers = section.strict("headers", |headers| http::headers(headers, own))?.unwrap_or_default();
    if let Some(token) = section.strict("auth", |auth| bearer_token(auth, &launch))?.flatten() {
        let header = format!("Bearer {token}");
        section.context.secrets.note_named("Authorization", &header);
        headers.insert("authorization".to_owned(), ("Authorization".to_owned(), header));
    }
    let headers_command = section.strict("headersCommand", |argv| {
        let mut words = argv.list(|word| word.scalar(own))?.into_iter();
        let command = words.next().ok_or_else(|| argv.must_be("a program and its arguments"))?;
        launch.program(command, words.collect(), &defaults.pass_env)
    })?;
    let client_identity = match (section.strict("clientCert", Value::path)?, section.get(&["clientKey"])?) {
        (Some(certificate), Some(key)) => Some((certificate, key.path()?)),
        (Some(both), None) => Some((both.clone(), both)),
        (None, Some(key)) => return Err(key.problem("needs `clientCert` beside it")),
        (None, None) => None,
    };
    let url = http::url(url, own)?;
    let has_key = headers.contains_key("authorization")
        || Parts::of(&url).is_some_and(|parts| !parts.credentials.is_empty());
    Ok(Http {
        url,
        oauth: oauth::resolve(section, own, has_key)?.map(Box::new),
        flavor,
        headers: headers.into_values().collect(),
        headers_command,
        ca_file: section
            .strict("caFile", Value::path)?
            .map_or_else(|| defaults.ca_file.clone(), |path| Ok(Some(path)))?,
        client_identity,
        proxy: section.strict("proxy", http::proxy)?.map_or_else(|| defaults.proxy.clone(), Ok)?,
    })
}

/// MCP Funnel's `auth`.
fn bearer_token(auth: &Value, launch: &Launch) -> Result<Option<String>, String> {
    let section = Section::of(auth)?;
    match (section.strict("type", Value::text)?.as_deref(), section.get(&["token"])?) {
        (Some("none"), _) => Ok(None),
        _ if oauth::is_cursor_auth(auth) => Ok(None),
        (Some("bearer"), Some(token)) => {
            http::header_value(token, "Authorization", token.text_with(Some(&launch.own))?).map(Some)
        }
        _ => Err(auth.problem(
            "must have the `type` bearer and a `token`; otherwise write `oauth` or `headersCommand`",
        )),
    }
}
