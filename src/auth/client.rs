//! Who this program is to an authorization server, and its requests for tokens.

use super::discovery::AuthServer;
use super::server::{ACCEPT_JSON, Reply, Server};
use super::{Failure, address};
use crate::login::command;
use crate::login::store::{self, AuthMethod, Client, Login, Tokens};
use crate::protocol::json::{self, Object};
use crate::{base64, percent, secrets};

const METHODS_KEY: &str = "token_endpoint_auth_methods_supported";
/// By preference. With Basic, some servers need `client_id` in the form too and others refuse it there.
const METHODS: [(&str, AuthMethod); 3] = [
    ("none", AuthMethod::None),
    ("client_secret_post", AuthMethod::ClientSecretPost),
    ("client_secret_basic", AuthMethod::ClientSecretBasic),
];

/// The client that the config names, if this authorization server can take it.
pub fn configured(server: &Server, auth: &AuthServer) -> Option<Client> {
    let oauth = server.oauth;
    let has_documents = auth.metadata.is_true("client_id_metadata_document_supported");
    let id = oauth.client_id.clone().or(oauth.client_metadata_url.clone().filter(|_| has_documents))?;
    Some(Client { id, secret: None, auth_method: method(auth, oauth.client_secret.is_some()) })
}

fn method(auth: &AuthServer, has_secret: bool) -> AuthMethod {
    if !has_secret {
        return AuthMethod::None;
    }
    let listed = METHODS[1..].iter().chain(&METHODS[..1]).find(|(name, _)| auth.lists(METHODS_KEY, name));
    listed.map_or(AuthMethod::ClientSecretBasic, |(_, method)| *method)
}

/// Registers anew for each login (RFC 7591). An earlier client may have another port or fewer scopes, and one
/// that the server has forgotten fails in the browser, where this program does not hear of it.
pub fn register(
    server: &Server,
    auth: &AuthServer,
    redirect_uri: &str,
    scope: &str,
) -> Result<Client, String> {
    let remedy = format!("register a client for {redirect_uri} yourself, and set `oauth.clientId`");
    let endpoint = auth.endpoint("registration_endpoint")?;
    let endpoint =
        endpoint.ok_or_else(|| format!("{} lets no client register itself; {remedy}", auth.issuer))?;
    let (wanted, _) =
        METHODS.into_iter().find(|(name, _)| auth.lists(METHODS_KEY, name)).unwrap_or(METHODS[0]);
    let mut request = Object::new()
        .with_string("client_name", command::PROGRAM)
        .with_string("application_type", "native")
        .with_string("token_endpoint_auth_method", wanted)
        .with("redirect_uris", json::strings([redirect_uri]))
        .with("grant_types", r#"["authorization_code","refresh_token"]"#)
        .with("response_types", r#"["code"]"#);
    if !scope.is_empty() {
        request = request.with_string("scope", scope);
    }
    let headers = [ACCEPT_JSON, ("Content-Type", "application/json")];
    let reply = server.request(&endpoint, &headers, Some(&request.to_json()))?;
    let answer = reply.json();
    let Some(id) = text(&answer, "client_id").filter(|_| reply.response.status().is_success()) else {
        return Err(format!("{}; {remedy}", reply.describe()));
    };
    let secret = text(&answer, "client_secret").inspect(|secret| secrets::register(secret));
    let given = answer.string("token_endpoint_auth_method");
    let auth_method = match METHODS.into_iter().find(|(name, _)| Some(*name) == given.as_deref()) {
        Some((_, given)) => given,
        None => method(auth, secret.is_some()),
    };
    Ok(Client { id, secret, auth_method })
}

/// Posts a form as the login's client, which proves itself in exactly one way.
pub fn post(
    server: &Server,
    client: &Client,
    endpoint: &str,
    fields: &[(&str, &str)],
) -> Result<Reply, String> {
    let mut headers = vec![ACCEPT_JSON, ("Content-Type", "application/x-www-form-urlencoded")];
    let mut fields = fields.to_vec();
    let basic;
    match (client.auth_method, server.oauth.client_secret.as_ref().or(client.secret.as_ref())) {
        (AuthMethod::ClientSecretBasic, Some(secret)) => {
            let pair = [&client.id, secret].map(|part| percent::encode_component(part)).join(":");
            basic = format!("Basic {}", base64::encode(pair.as_bytes()));
            secrets::register(&basic);
            headers.push(("Authorization", &basic));
        }
        (AuthMethod::ClientSecretPost, Some(secret)) => {
            fields.extend([("client_id", client.id.as_str()), ("client_secret", secret)]);
        }
        _ => fields.push(("client_id", &client.id)),
    }
    server.request(&address::written(endpoint)?, &headers, Some(&percent::encode_form(&fields)))
}

/// Trades a grant for tokens, and puts them in the login. A failure leaves the login as it was.
pub fn redeem(server: &Server, login: &mut Login, grant: &[(&str, &str)]) -> Result<(), Failure> {
    let issued_at_ms = store::now_ms();
    let fields = [grant, &[("resource", &login.resource)]].concat();
    let reply = post(server, &login.client, &login.token_endpoint, &fields)?;
    let answer = reply.json();
    let Some(access) = text(&answer, "access_token").filter(|_| reply.response.status().is_success()) else {
        // Some servers send their errors with a 200.
        let is_final = match answer.string("error").as_deref() {
            _ if matches!(reply.status(), 408 | 429 | 500..) => false,
            Some(error) => !matches!(error, "server_error" | "temporarily_unavailable" | "slow_down"),
            None => matches!(reply.status(), 400 | 401),
        };
        return Err(match is_final {
            true => Failure::LoginNeeded(reply.describe()),
            false => Failure::Failed(format!("{} and gave no token; try again later", reply.describe())),
        });
    };
    let is_bound_to_key = answer.string("token_type").is_some_and(|kind| kind.eq_ignore_ascii_case("dpop"));
    if is_bound_to_key || !access.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(format!("{} gave a token that is no bearer token; tell its owner", login.issuer).into());
    }
    let seconds = answer.get("expires_in").and_then(|raw| raw.trim_matches('"').parse::<f64>().ok());
    let lifetime_ms = seconds.filter(|seconds| *seconds > 0.0).map(|seconds| (seconds * 1000.0) as u64);
    login.tokens = Tokens {
        access,
        // A server that does not rotate it leaves it out.
        refresh: text(&answer, "refresh_token").or(login.tokens.refresh.take()),
        issued_at_ms,
        expires_at_ms: lifetime_ms.map(|lifetime| issued_at_ms.saturating_add(lifetime)),
    };
    Ok(())
}

fn text(object: &Object, key: &str) -> Option<String> {
    object.string(key).filter(|text| !text.is_empty()).map(String::from)
}
