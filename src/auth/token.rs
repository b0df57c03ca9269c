//! Using a stored login: its token, the refresh, and its end.

use super::server::Server;
use super::{Failure, client, discovery, login};
use crate::login::command;
use crate::login::store::{Login, Tokens};

/// The stored header, if it needs no renewal. `refused` is the fingerprint of one that the server refused.
pub fn stored(server: &Server, refused: Option<&str>) -> Result<Option<String>, Failure> {
    match server.store.read()? {
        None if !server.oauth.client_credentials => Err(not_logged_in()),
        login => Ok(login.and_then(|login| fresh(&login.tokens, refused))),
    }
}

/// The header, renewed unless another process has done that while this one waited for the lock.
pub fn renewed(server: &Server, refused: Option<&str>) -> Result<String, Failure> {
    let lock = server.store.lock()?;
    let login = server.store.read()?;
    let tokens = login.as_ref().map(|login| &login.tokens);
    if let Some(header) = tokens.and_then(|tokens| fresh(tokens, refused)) {
        return Ok(header);
    }
    let old = tokens.filter(|tokens| !tokens.is_expired()).and_then(|tokens| unrefused(tokens, refused));
    match renew(server, login) {
        Ok(login) => {
            lock.save(&login)?;
            Ok(login.tokens.authorization())
        }
        Err(failure) => old.ok_or(failure),
    }
}

fn fresh(tokens: &Tokens, refused: Option<&str>) -> Option<String> {
    unrefused(tokens, refused).filter(|_| !tokens.is_expiring())
}

fn unrefused(tokens: &Tokens, refused: Option<&str>) -> Option<String> {
    Some(tokens.authorization()).filter(|header| refused != Some(&command::fingerprint(header)))
}

fn renew(server: &Server, login: Option<Login>) -> Result<Login, Failure> {
    if server.oauth.client_credentials {
        return login::obtain(server, discovery::probe(server)?.as_ref(), &login::Options::default());
    }
    let mut login = login.ok_or_else(not_logged_in)?;
    let Some(refresh) = login.tokens.refresh.clone() else {
        return Err(Failure::LoginNeeded("the login has ended".into()));
    };
    client::redeem(server, &mut login, &[("grant_type", "refresh_token"), ("refresh_token", &refresh)])?;
    Ok(login)
}

fn not_logged_in() -> Failure {
    Failure::LoginNeeded("not logged in".into())
}

/// Deletes the login whatever the authorization server says, and tells how it went.
pub fn logout(server: &Server) -> Result<String, String> {
    let lock = server.store.lock()?;
    if !server.store.path().exists() {
        return Ok("not logged in".into());
    }
    let login = server.store.read()?;
    lock.delete()?;
    drop(lock);
    Ok(match login.map(|login| revoke(server, &login)) {
        Some(Err(cause)) => format!("logged out here, but the tokens were not revoked: {cause}"),
        _ => "logged out".into(),
    })
}

fn revoke(server: &Server, login: &Login) -> Result<(), String> {
    let endpoint = login.revocation_endpoint.as_ref();
    let endpoint = endpoint.ok_or_else(|| format!("{} offers no way to", login.issuer))?;
    // Revoking a refresh token ends its access tokens too (RFC 7009).
    let (kind, token) = match &login.tokens.refresh {
        Some(refresh) => ("refresh_token", refresh),
        None => ("access_token", &login.tokens.access),
    };
    let reply =
        client::post(server, &login.client, endpoint, &[("token", token), ("token_type_hint", kind)])?;
    if reply.response.status().is_success() { Ok(()) } else { Err(reply.describe()) }
}
