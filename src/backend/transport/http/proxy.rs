//! Which proxy, if any, leads to a URL.

use std::net::IpAddr;

use ureq::Proxy;

use super::url::Url;
use crate::config::ProxyChoice;
use crate::secrets;

pub fn choose(
    url: &Url,
    choice: &ProxyChoice,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>, String> {
    let lookup = |name: &str| {
        let set = |name: String| {
            variable(&name).filter(|value| !value.trim().is_empty()).map(|value| (name, value))
        };
        set(name.into()).or_else(|| set(name.to_ascii_uppercase()))
    };
    let (host, port) = (url.host(), url.port());
    let chosen = match choice {
        ProxyChoice::Direct => None,
        ProxyChoice::Url(proxy) => Some(("`proxy`".into(), proxy.clone())),
        _ if is_loopback(host)
            || lookup("no_proxy").is_some_and(|(_, list)| is_exempt(&list, host, port)) =>
        {
            None
        }
        _ => {
            lookup(if url.is_secure() { "https_proxy" } else { "http_proxy" }).or_else(|| lookup("all_proxy"))
        }
    };
    let Some((source, text)) = chosen else { return Ok(None) };
    // The value is not shown, since it may hold a password.
    let proxy = Proxy::new(text.trim()).map_err(|_| {
        format!(
            "{source} is not a proxy URL; write http://HOST:PORT, https://HOST:PORT or socks5h://HOST:PORT"
        )
    })?;
    proxy
        .password()
        .into_iter()
        .filter(|password| secrets::is_secret("password", password))
        .for_each(secrets::register);
    Ok(Some(proxy))
}

/// A host in digits, with or without brackets.
pub fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok().map(|address: IpAddr| address.to_canonical())
}

fn is_loopback(host: &str) -> bool {
    address(host).map_or_else(
        || is_within(host, "localhost"),
        |address| address.is_loopback() || address.is_unspecified(),
    )
}

/// `NO_PROXY` as curl reads it. Also takes `*.domain` and `host:port`, which curl never matches.
fn is_exempt(list: &str, host: &str, port: u16) -> bool {
    let port = format!(":{port}");
    let matches = |entry: &str| {
        let entry = entry.strip_suffix(&port).filter(|_| address(entry).is_none()).unwrap_or(entry);
        match address(host) {
            Some(host) => is_in_network(host, entry).unwrap_or(false),
            None => is_within(host, entry.strip_prefix("*.").or(entry.strip_prefix('.')).unwrap_or(entry)),
        }
    };
    list.trim() == "*" || list.split([',', ' ', '\t']).any(matches)
}

fn is_within(host: &str, domain: &str) -> bool {
    let plain = |name: &str| name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase();
    let (host, domain) = (plain(host), plain(domain));
    !domain.is_empty()
        && host.strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn is_in_network(host: IpAddr, entry: &str) -> Option<bool> {
    let (network, prefix) =
        entry.split_once('/').map_or((entry, None), |(network, bits)| (network, Some(bits)));
    let (shared_bits, width) = match (host, address(network)?) {
        (IpAddr::V4(host), IpAddr::V4(network)) => ((host.to_bits() ^ network.to_bits()).leading_zeros(), 32),
        (IpAddr::V6(host), IpAddr::V6(network)) => {
            ((host.to_bits() ^ network.to_bits()).leading_zeros(), 128)
        }
        _ => return None,
    };
    Some(shared_bits >= prefix.map_or(Ok(width), str::parse).ok()?)
}
