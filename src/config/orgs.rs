//! One organization: where its route is, and how it is reached.

use std::path::Path;

use super::context::Source;
use super::defaults::Defaults;
use super::http::{self, Headers};
use super::section::Section;
use super::value::Value;
use super::{Connection, Endpoint, Http, HttpFlavor, JsonFile, Org, jsonc, keys, policy};
use crate::protocol::json;
use crate::text;
use crate::url::Parts;

/// The top-level settings for gateway routes. A wrong one disables only the organizations that would use it.
pub struct Gateway<'a> {
    pub url: Result<Option<String>, String>,
    headers: Result<Headers, String>,
    pub defaults: &'a Defaults,
}

impl<'a> Gateway<'a> {
    pub fn of(top: &Section, variables: &Source, defaults: &'a Defaults) -> Self {
        let headers = top.strict("headers", |headers| http::headers(headers, None)).and_then(|written| {
            Ok(written.into_iter().flatten().chain(headers_variable(variables)?).collect())
        });
        Gateway { url: top.strict("gateway", gateway_url), headers, defaults }
    }
}

fn headers_variable(variables: &Source) -> Result<Headers, String> {
    const NAME: &str = "MCP_BRIDGE_HEADERS";
    let context = variables.context;
    let Some(text) = context.environment.setting(NAME) else { return Ok(Headers::new()) };
    match jsonc::compact(text) {
        Ok(raw) => http::headers(&Value { source: variables, label: NAME.to_owned(), raw }, None),
        Err(error) => {
            let cause = error.cause;
            context
                .warn(format!("`{NAME}` is not JSON ({cause}); it is ignored; write {{\"Name\":\"value\"}}"));
            Ok(Headers::new())
        }
    }
}

/// With its host in lower case and no default port or final slash, so that one gateway has one spelling.
fn gateway_url(value: &Value) -> Result<String, String> {
    let url = http::url(value, None)?;
    let parts = Parts::of(&url).filter(|_| !url.contains(['?', '#'])).ok_or_else(|| {
        value.problem("must not have a query or fragment; write a query at the end of each `path`")
    })?;
    Ok(parts.normalized())
}

/// Anything else, joined to the gateway, could name another host or climb out of its prefix.
fn route_path(value: &Value) -> Result<String, String> {
    let path = value.text()?;
    value.source.context.secrets.note_url(&format!("://{path}"));
    let is_plain = path.starts_with('/')
        && !path.starts_with("//")
        && !path.contains(['\\', '#', ' '])
        && !without_query(&path).split('/').any(|segment| matches!(segment, "." | ".."))
        && !path.contains(text::is_control);
    if is_plain {
        Ok(path)
    } else {
        Err(value.must_be("a plain path that starts with one slash, such as /mcp-servers/erp"))
    }
}

fn without_query(path: &str) -> &str {
    path.split('?').next().unwrap_or_default()
}

enum Target {
    Url(String),
    Fixture(JsonFile),
}

/// Where an organization's route is. Known even when the rest of its entry is wrong.
pub struct Place {
    target: Target,
    /// Without its query, which may hold a secret.
    path: Option<String>,
}

impl Place {
    pub fn of(entry: &Value, section: &Section, gateway: &Gateway) -> Result<Self, String> {
        let path = section.strict("path", route_path)?;
        let target = match (section.strict("fixture", Value::json_file)?, &path) {
            (Some(fixture), _) => Target::Fixture(fixture),
            (None, Some(path)) => {
                let own = section.strict("gateway", gateway_url)?;
                let base = own.map_or_else(|| gateway.url.clone(), |url| Ok(Some(url)))?;
                let base =
                    base.ok_or_else(|| entry.problem("needs a `gateway`, there or at the top level"))?;
                Target::Url(base + path)
            }
            (None, None) => return Err(entry.problem("needs a `path` or a `fixture`")),
        };
        Ok(Place { target, path: path.map(|path| without_query(&path).to_owned()) })
    }

    /// Equal for the organizations of one route. A query or credentials are like headers: they give a route
    /// another connection, and its organizations still share what is behind it.
    pub fn identity(&self) -> String {
        match &self.target {
            Target::Url(url) => Parts { credentials: "", ..Parts::of(url).unwrap_or_default() }.normalized(),
            Target::Fixture(file) => format!("{file}\0{}", self.whole_path()),
        }
    }

    fn whole_path(&self) -> &str {
        self.path.as_deref().unwrap_or_default().trim_end_matches('/')
    }

    /// The path's last segment, else the fixture's file stem.
    pub fn last_segment(&self) -> String {
        match (&self.target, &self.path) {
            (Target::Fixture(file), None) => {
                Path::new(&file.to_string()).file_stem().unwrap_or_default().display().to_string()
            }
            _ => self.whole_path().rsplit('/').next().unwrap_or_default().to_owned(),
        }
    }

    /// What `paths` may call this route, without outer slashes.
    pub fn selectors(&self) -> [String; 2] {
        let last = self.last_segment();
        let whole = self.path.as_ref().map_or(last.as_str(), |path| path.trim_matches('/')).to_owned();
        [whole, last]
    }

    pub fn connection(&self, section: &Section, gateway: &Gateway) -> Result<Connection, String> {
        let own = section.strict("headers", |headers| http::headers(headers, None))?;
        let endpoint = match &self.target {
            Target::Fixture(file) => Endpoint::Fixture(file.clone()),
            Target::Url(url) => {
                let mut headers = gateway.headers.clone()?;
                headers.extend(own.into_iter().flatten());
                Endpoint::Http(Http {
                    oauth: None,
                    url: url.clone(),
                    flavor: Some(HttpFlavor::Streamable),
                    headers: headers.into_values().collect(),
                    headers_command: None,
                    ca_file: gateway.defaults.ca_file.clone()?,
                    client_identity: None,
                    proxy: gateway.defaults.proxy.clone()?,
                })
            }
        };
        Ok(gateway.defaults.connection(endpoint))
    }
}

/// The organization, not yet placed on a route.
pub fn org(key: &str, section: &Section) -> Result<Org, String> {
    keys::ORG.check(section)?;
    // With no id, the gateway would answer for its default tenant.
    if let Some(id) = section.all(&["tenantId", "id"]).next().filter(|_| !section.has("orgId")) {
        return Err(id.problem("is not read; write `orgId`, whatever `tenantIdField` is"));
    }
    Ok(Org {
        key: key.to_owned(),
        name: section.tolerant("name", Value::prose).filter(|name| !name.trim().is_empty()),
        id: section.strict("orgId", tenant_id)?,
        requires_login: section.tolerant("requiresLogin", Value::flag).unwrap_or(true),
        scope: policy::scope(section)?,
        route: Default::default(),
        connection: 0,
    })
}

fn tenant_id(value: &Value) -> Result<String, String> {
    match value.digits() {
        Some(digits) => Ok(digits.to_owned()),
        None if value.raw.starts_with('"') => Ok(json::quote(&value.text()?)),
        _ => Err(value.must_be("a whole number or a string")),
    }
}
