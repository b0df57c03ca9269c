//! From a server's URL to its authorization server's endpoints (RFC 9728 and RFC 8414).

use super::address;
use super::server::{ACCEPT_JSON, Reply, Server};
use crate::config::HttpFlavor;
use crate::login::challenge::Challenge;
use crate::protocol::json::{self, Object};
use crate::url::Url;

/// What the server says of itself.
pub struct Resource {
    pub id: String,
    pub scopes: Vec<String>,
    /// `None` for a server of 2025-03-26, which is its own authorization server.
    issuer: Option<(String, Url)>,
}

pub struct AuthServer {
    pub issuer: String,
    /// Where the metadata came from.
    source: Url,
    pub metadata: Object<'static>,
}

/// What the server asks of a request without a token, or `None` if it does not ask for one.
pub fn probe(server: &Server) -> Result<Option<Challenge>, String> {
    // Some servers let anyone `initialize`, and that would leave a session behind.
    let body = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    let headers = [("Accept", "application/json, text/event-stream"), ("Content-Type", "application/json")];
    let mut reply = server.request(&server.url, &headers, Some(body))?;
    if reply.status() != 401
        && (server.http.flavor == Some(HttpFlavor::Sse) || matches!(reply.status(), 404 | 405))
    {
        reply = server.request(&server.url, &[("Accept", "text/event-stream")], None)?;
    }
    if reply.status() >= 500 {
        return Err(format!("{}; try again later", reply.describe()));
    }
    let values = reply.response.headers().get_all("www-authenticate");
    let values: Vec<_> = values.iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
    let is_challenge = reply.status() == 401 || reply.status() == 403 && !values.is_empty();
    Ok(is_challenge.then(|| Challenge::parse(&values.join(","))))
}

pub fn discover(server: &Server, challenge: Option<&Challenge>) -> Result<(Resource, AuthServer), String> {
    address::written(&server.http.url)?;
    let resource = resource(server, challenge)?;
    let (issuer, url) = match (&server.oauth.issuer, &resource.issuer) {
        (Some(issuer), _) => (issuer.clone(), address::written(issuer)?),
        (None, Some(named)) => named.clone(),
        (None, None) => {
            let root = at(&server.url, "/")?;
            (root.public().trim_end_matches('/').to_owned(), root)
        }
    };
    let is_own = server.oauth.issuer.is_none() && resource.issuer.is_none();
    let path = url.uri().path().trim_end_matches('/');
    let paths = vec![
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ];
    let Some(reply) = first_document(server, &url, paths, "issuer")? else {
        if server.oauth.token_url.is_some() || is_own && challenge.is_some() {
            return Ok((resource, AuthServer::without_metadata(issuer, url)));
        }
        return Err(match is_own {
            true => format!("{} neither asks for a login nor offers one", server.url.public()),
            false => format!(
                "{issuer} publishes no OAuth metadata; set `oauth.authorizationUrl` and `oauth.tokenUrl`"
            ),
        });
    };
    let document = reply.json();
    let claimed = document.string("issuer").unwrap_or_default().into_owned();
    // With and without a final slash, an issuer has its metadata at the same place.
    let is_same = claimed.trim_end_matches('/') == issuer.trim_end_matches('/')
        || is_own && Url::parse(&claimed).is_ok_and(|(claimed, _)| claimed.origin() == url.origin());
    if !is_same {
        return Err(format!(
            "the metadata of {issuer} is that of another issuer, {claimed}; if you trust that one, set `oauth.issuer`"
        ));
    }
    let mut metadata = Object::new();
    for (key, raw) in document.iter() {
        metadata.push(&key, raw.to_owned());
    }
    Ok((resource, AuthServer { issuer: claimed, source: reply.url.clone(), metadata }))
}

fn resource(server: &Server, challenge: Option<&Challenge>) -> Result<Resource, String> {
    let reply = match challenge.and_then(|challenge| challenge.resource_metadata.as_ref()) {
        Some(named) => {
            let reply = server.request(&address::named_by(&server.url, named)?, &[ACCEPT_JSON], None)?;
            if reply.status() != 200 || reply.json().string("resource").is_none() {
                return Err(format!("{}, not resource metadata; tell the server's owner", reply.describe()));
            }
            Some(reply)
        }
        None => {
            let paths = [server.url.uri().path().trim_end_matches('/'), ""];
            let paths = paths.map(|path| format!("/.well-known/oauth-protected-resource{path}"));
            first_document(server, &server.url, paths.into(), "resource")?
        }
    };
    let Some(reply) = reply else {
        let id = server.url.public().trim_end_matches('/').to_owned();
        return Ok(Resource { id, scopes: Vec::new(), issuer: None });
    };
    let document = reply.json();
    let id = document.string("resource").unwrap_or_default().into_owned();
    // Otherwise this server would be handed a token that is good at another.
    if !Url::parse(&id).is_ok_and(|(resource, _)| covers(&resource, &server.url)) {
        let own = server.url.public();
        return Err(format!("{own} gives the metadata of another resource, {id}; check the entry's `url`"));
    }
    let issuer = match strings(&document, "authorization_servers").into_iter().next() {
        Some(issuer) if server.oauth.issuer.is_none() => {
            let url = address::named_by(&reply.url, &issuer)?;
            Some((issuer, url))
        }
        _ => None,
    };
    Ok(Resource { id, scopes: strings(&document, "scopes_supported"), issuer })
}

fn covers(resource: &Url, url: &Url) -> bool {
    let folder = |url: &Url| format!("{}{}/", url.origin(), url.uri().path().trim_end_matches('/'));
    folder(url).starts_with(&folder(resource))
}

/// The first of these paths that holds a JSON object with this key. Sites answer others in many ways.
fn first_document(
    server: &Server,
    base: &Url,
    mut paths: Vec<String>,
    key: &str,
) -> Result<Option<Reply>, String> {
    paths.dedup();
    let mut outcome = Ok(None);
    for path in paths {
        let reply = server.request(&at(base, &path)?, &[ACCEPT_JSON], None)?;
        match reply.status() {
            200 if reply.json().string(key).is_some() => return Ok(Some(reply)),
            429 | 500.. => outcome = Err(format!("{}; try again later", reply.describe())),
            _ => {}
        }
    }
    outcome
}

/// Not `join`, which would take a path that starts with two slashes for a host.
fn at(base: &Url, path: &str) -> Result<Url, String> {
    let root = base.public();
    Ok(Url::parse(&format!("{}{path}", root.strip_suffix(base.uri().path()).unwrap_or(&root)))?.0)
}

fn strings(object: &Object, key: &str) -> Vec<String> {
    object.items(key).into_iter().filter_map(json::string).map(String::from).collect()
}

impl AuthServer {
    /// With the default paths of 2025-03-26.
    fn without_metadata(issuer: String, source: Url) -> AuthServer {
        let root = issuer.trim_end_matches('/');
        let metadata = Object::new()
            .with_string("authorization_endpoint", &format!("{root}/authorize"))
            .with_string("token_endpoint", &format!("{root}/token"))
            .with_string("registration_endpoint", &format!("{root}/register"))
            .with("code_challenge_methods_supported", r#"["S256"]"#);
        AuthServer { issuer, source, metadata }
    }

    pub fn endpoint(&self, key: &str) -> Result<Option<Url>, String> {
        self.metadata.string(key).map(|text| address::named_by(&self.source, &text)).transpose()
    }

    /// The config's URL comes before the metadata's.
    pub fn required_endpoint(&self, key: &str, written: Option<&str>) -> Result<Url, String> {
        match written {
            Some(written) => address::written(written),
            None => {
                self.endpoint(key)?.ok_or_else(|| format!("{} has no `{key}`; tell its owner", self.issuer))
            }
        }
    }

    pub fn lists(&self, key: &str, value: &str) -> bool {
        strings(&self.metadata, key).iter().any(|listed| listed == value)
    }
}
