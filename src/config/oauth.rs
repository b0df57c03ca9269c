//! A server's `oauth`, as Claude Code and Gemini CLI write it, and Cursor's `auth`.

use super::environment::Variables;
use super::section::Section;
use super::value::Value;
use super::{OAuth, http, keys};

const GRANTS: &[(&str, bool)] = &[("authorization_code", false), ("client_credentials", true)];

/// MCP Funnel's `auth` has a `type` instead.
pub fn is_cursor_auth(auth: &Value) -> bool {
    Section::of(auth).is_ok_and(|auth| auth.has("CLIENT_ID"))
}

/// `has_key` says that the entry sets the `Authorization` header itself.
pub fn resolve(server: &Section, own: Option<&Variables>, has_key: bool) -> Result<Option<OAuth>, String> {
    let is_cursor = server.get(&["auth"])?.is_some_and(is_cursor_auth);
    let Some(value) = server.get(if is_cursor { &["oauth", "auth"] } else { &["oauth"] })? else {
        return Ok((!has_key).then(OAuth::default));
    };
    match value.flag() {
        Ok(false) => Ok(None),
        _ if has_key => {
            let problem = "is not applied, because the entry sets the `Authorization` header; keep one";
            server.context.warn(value.problem(problem));
            Ok(None)
        }
        Ok(true) => Ok(Some(OAuth::default())),
        Err(_) => read(value, own),
    }
}

fn read(value: &Value, own: Option<&Variables>) -> Result<Option<OAuth>, String> {
    let section = Section::of(value)?;
    if section.strict("enabled", Value::flag)? == Some(false) {
        return Ok(None);
    }
    keys::OAUTH.check(&section)?;
    let text = |spellings| section.get(spellings)?.map(|value| value.text_with(own)).transpose();
    let url = |key| section.strict(key, |value| http::url(value, own));
    let client_secret = text(&["clientSecret", "CLIENT_SECRET"])?;
    if let Some(secret) = &client_secret {
        section.context.secrets.note_named("clientSecret", secret);
    }
    let scopes = match section.get(&["scopes", "scope"])? {
        Some(list) if list.items().is_some() => list.list(|scope| scope.text_with(own))?.join(" "),
        Some(words) => words.text_with(own)?,
        None => String::new(),
    };
    let port = section.strict("callbackPort", |port| port.count(1, 65_535))?;
    let oauth = OAuth {
        client_id: text(&["clientId", "CLIENT_ID"])?,
        client_secret,
        client_metadata_url: url("clientMetadataUrl")?,
        client_credentials: section.strict("grantType", |grant| grant.choice(GRANTS))? == Some(true),
        scopes: scopes.split_whitespace().map(String::from).collect(),
        // The address that a client registered for Claude Code has.
        redirect_uri: url("redirectUri")?.or(port.map(|port| format!("http://localhost:{port}/callback"))),
        issuer: url("issuer")?,
        authorization_url: url("authorizationUrl")?,
        token_url: url("tokenUrl")?,
        program: None,
    };
    if oauth.client_secret.is_some() && oauth.client_id.is_none() {
        return Err(value.problem("needs `clientId` beside `clientSecret`"));
    }
    if oauth.client_credentials && oauth.client_secret.is_none() {
        return Err(value.problem("needs `clientId` and `clientSecret` for the client-credentials grant"));
    }
    Ok(Some(oauth))
}
