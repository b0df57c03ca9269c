//! Getting a new login: the authorization-code grant with PKCE, or the client-credentials grant.

use std::collections::HashSet;

use super::callback::Callback;
use super::discovery::{self, AuthServer, Resource};
use super::server::{Server, describe_error};
use super::{Failure, client, say};
use crate::login::challenge::Challenge;
use crate::login::store::{self, Client, Login, Tokens};
use crate::{base64, os, percent, secrets, sha256};

#[derive(Default)]
pub struct Options {
    pub no_browser: bool,
    pub scopes: Vec<String>,
}

/// The caller saves it.
pub fn obtain(server: &Server, challenge: Option<&Challenge>, options: &Options) -> Result<Login, Failure> {
    let oauth = server.oauth;
    let (resource, auth) = discovery::discover(server, challenge)?;
    let mut earlier = server.store.read()?;
    if let Some(moved) = earlier.take_if(|earlier| earlier.issuer != auth.issuer)
        && oauth.client_id.is_some()
    {
        return Err(Failure::Failed(format!(
            "its client belongs to {}, but the server names {}; if the client is good there, log out first",
            moved.issuer, auth.issuer
        )));
    }
    let mut scopes = match challenge {
        _ if !oauth.scopes.is_empty() => oauth.scopes.clone(),
        Some(challenge) if !challenge.scopes.is_empty() => challenge.scopes.clone(),
        _ => resource.scopes.clone(),
    };
    // A step up keeps what other calls need.
    scopes.extend(earlier.into_iter().flat_map(|earlier| earlier.scopes));
    scopes.extend(options.scopes.iter().cloned());
    // Alone, it would take the place of the server's default scopes.
    if !scopes.is_empty() && !oauth.client_credentials && auth.lists("scopes_supported", "offline_access") {
        scopes.push("offline_access".into());
    }
    let mut seen = HashSet::new();
    scopes.retain(|scope| seen.insert(scope.clone()));

    let outcome = match client::configured(server, &auth) {
        Some(client) if oauth.client_credentials => {
            as_client(server, new_login(server, &auth, resource, scopes, client)?)
        }
        client => as_person(server, &auth, resource, scopes, client, options),
    };
    outcome.map_err(|failure| match failure {
        Failure::LoginNeeded(cause) => {
            format!("{cause}; check the client and scopes in the entry's `oauth`").into()
        }
        other => other,
    })
}

fn new_login(
    server: &Server,
    auth: &AuthServer,
    resource: Resource,
    scopes: Vec<String>,
    client: Client,
) -> Result<Login, String> {
    let token_endpoint = auth.required_endpoint("token_endpoint", server.oauth.token_url.as_deref())?;
    // Tokens from an endpoint that the config names are not shown to one that the server names.
    let revocation_endpoint = auth.endpoint("revocation_endpoint")?.filter(|revocation| {
        server.oauth.token_url.is_none() || revocation.origin() == token_endpoint.origin()
    });
    Ok(Login {
        format: store::FORMAT,
        issuer: auth.issuer.clone(),
        resource: resource.id,
        token_endpoint: token_endpoint.uri().to_string(),
        revocation_endpoint: revocation_endpoint.map(|url| url.uri().to_string()),
        client,
        scopes,
        tokens: Tokens::default(),
    })
}

fn as_client(server: &Server, mut login: Login) -> Result<Login, Failure> {
    let scope = login.scopes.join(" ");
    let mut grant = vec![("grant_type", "client_credentials")];
    if !scope.is_empty() {
        grant.push(("scope", &scope));
    }
    client::redeem(server, &mut login, &grant)?;
    Ok(login)
}

fn as_person(
    server: &Server,
    auth: &AuthServer,
    resource: Resource,
    scopes: Vec<String>,
    client: Option<Client>,
    options: &Options,
) -> Result<Login, Failure> {
    if !auth.lists("code_challenge_methods_supported", "S256") {
        return Err(format!(
            "{} does not offer PKCE with S256, which MCP requires; tell its owner",
            auth.issuer
        )
        .into());
    }
    let endpoint =
        auth.required_endpoint("authorization_endpoint", server.oauth.authorization_url.as_deref())?;
    let callback = Callback::open(server.oauth.redirect_uri.as_deref())?;
    let (redirect_uri, scope) = (callback.redirect_uri.clone(), scopes.join(" "));
    let client = match client {
        Some(client) => client,
        None => client::register(server, auth, &redirect_uri, &scope)?,
    };
    let mut login = new_login(server, auth, resource, scopes, client)?;

    let (state, verifier) = (random_text()?, random_text()?);
    let code_challenge = base64::encode_url_safe(&sha256::digest(verifier.as_bytes()));
    let mut query = vec![
        ("response_type", "code"),
        ("client_id", &login.client.id),
        ("redirect_uri", &redirect_uri),
        ("state", &state),
        ("code_challenge", &code_challenge),
        ("code_challenge_method", "S256"),
        ("resource", &login.resource),
    ];
    if !scope.is_empty() {
        query.push(("scope", &scope));
    }
    let separator = if endpoint.uri().query().is_some() { '&' } else { '?' };
    let link = format!("{}{separator}{}", endpoint.uri(), percent::encode_form(&query));
    say(&format!("To log in to {}, open this link:", server.name));
    say(&link);
    say(
        "If the browser is on another machine, it ends on a page that does not load. Paste that page's address here.",
    );
    if !options.no_browser && os::launch::browser(&link).is_err() {
        say("No browser could be started.");
    }

    let code = code_in(&callback.wait(&state)?, auth)?;
    secrets::register(&code);
    secrets::register(&verifier);
    let grant = [
        ("grant_type", "authorization_code"),
        ("code", &code),
        ("redirect_uri", &redirect_uri),
        ("code_verifier", &verifier),
    ];
    client::redeem(server, &mut login, &grant)?;
    Ok(login)
}

/// Nothing of a redirect is used or shown unless it is from the issuer that was asked (RFC 9207).
fn code_in(query: &str, auth: &AuthServer) -> Result<String, String> {
    let field = |name: &str| percent::form_value(query, name);
    let is_from_issuer = match field("iss") {
        Some(issuer) => issuer == auth.issuer,
        None => !auth.metadata.is_true("authorization_response_iss_parameter_supported"),
    };
    if !is_from_issuer {
        return Err(format!(
            "the redirect does not name {} as its issuer; tell the server's owner",
            auth.issuer
        ));
    }
    field("code").ok_or_else(|| format!("{} did not grant the login{}", auth.issuer, describe_error(field)))
}

fn random_text() -> Result<String, String> {
    let mut bytes = [0; 32];
    os::entropy::fill(&mut bytes).map_err(|error| format!("the system gives no random bytes ({error})"))?;
    Ok(base64::encode_url_safe(&bytes))
}
