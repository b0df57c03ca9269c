//! Which proxy, if any, leads to a URL.

use std::net::IpAddr;

use ureq::Proxy;

use crate::config::ProxyChoice;
use crate::url::Url;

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

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, choice: &ProxyChoice, variables: &[(&str, &str)]) -> Option<String> {
        let variable =
            |name: &str| variables.iter().find(|(set, _)| *set == name).map(|&(_, value)| value.into());
        choose(&Url::parse(url).unwrap().0, choice, variable).unwrap().map(|proxy| proxy.host().into())
    }

    #[test]
    fn variables_apply_by_scheme_and_never_to_loopback() {
        let all = [("HTTP_PROXY", "upper:1"), ("http_proxy", "plain:1"), ("HTTPS_PROXY", "http://secure:1")];
        let from = |url, variables: &[_]| chosen(url, &ProxyChoice::FromEnvironment, variables);
        assert_eq!(from("http://a.test", &all).as_deref(), Some("plain"));
        assert_eq!(from("https://a.test", &all).as_deref(), Some("secure"));
        assert_eq!(from("http://a.test", &all[2..]), None);
        assert_eq!(
            from("http://a.test", &[("http_proxy", ""), ("ALL_PROXY", "socks5h://any")]).as_deref(),
            Some("any")
        );
        assert_eq!(from("http://a.test", &[all[0], ("NO_PROXY", "a.test")]), None);
        for url in [
            "http://LOCALHOST:1",
            "http://a.localhost",
            "http://127.1.2.3",
            "http://[::1]:1",
            "http://0.0.0.0",
        ] {
            assert_eq!(from(url, &all), None, "{url}");
            assert_eq!(chosen(url, &ProxyChoice::Url("named:1".into()), &all).as_deref(), Some("named"));
        }
        assert_eq!(chosen("http://a.test", &ProxyChoice::Direct, &all), None);
    }

    #[test]
    fn no_proxy_matches_whole_labels_and_networks() {
        for (list, exempt, proxied) in [
            ("corp.test", "corp.test A.Corp.Test a.b.corp.test.", "notcorp.test corp.test.evil test"),
            (".corp.test.", "corp.test a.corp.test", "acorp.test"),
            ("*.corp.test", "a.corp.test", "acorp.test"),
            ("a.test,b.test , c.test\td.test,,", "a.test b.test c.test d.test", "e.test"),
            (" * ", "a.test 10.0.0.1", ""),
            ("*,.,a.test", "a.test", "b.test"),
            ("10.1.0.0/16,0.0.1", "10.1.0.1 10.1.255.255", "10.2.0.1 10.0.0.1 10.1.test [a01::1]"),
            ("10.0.0.1,10.0.0.2/33,10.0.0.3/x", "10.0.0.1", "10.0.0.10 10.0.0.2 10.0.0.3"),
            ("0.0.0.0/0", "192.0.2.1", "a.test [fd00::1]"),
            (
                "fd00::/8,[2001:db8::1],2001:db8::2:443",
                "[fd12::1] [2001:db8::1] [2001:db8::2:443]",
                "[2001:db8::2]",
            ),
            ("a.test:443,b.test:80,10.0.0.1:443,[fd00::1]:443", "a.test 10.0.0.1 [fd00::1]", "b.test"),
        ] {
            for host in exempt.split_whitespace() {
                assert!(is_exempt(list, host, 443), "{list}: {host}");
            }
            for host in proxied.split_whitespace() {
                assert!(!is_exempt(list, host, 443), "{list}: {host}");
            }
        }
    }
}
