//! Where a server's metadata may send this program and the browser.

use std::net::{IpAddr, ToSocketAddrs};

use crate::text;
use crate::url::Url;

/// From the nearest to the farthest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Zone {
    /// Where cloud machines keep their credentials.
    LinkLocal,
    Loopback,
    Private,
    Public,
}

/// A URL that the user wrote, which only has to be safe from eavesdroppers.
pub fn written(text: &str) -> Result<Url, String> {
    named_by(&Url::parse(text)?.0, text)
}

/// A URL that `source` gave.
pub fn named_by(source: &Url, text: &str) -> Result<Url, String> {
    check(source, text, |host| {
        // Behind a proxy a name may not resolve here. A later lookup may also differ from this one. Either
        // way HTTPS still holds, and no local service has a certificate for a stranger's name.
        (host, 0).to_socket_addrs().into_iter().flatten().map(|address| address.ip()).collect()
    })
}

fn check(source: &Url, text: &str, resolve: impl Fn(&str) -> Vec<IpAddr>) -> Result<Url, String> {
    let Ok((url, None)) = Url::parse(text) else {
        let text = text::shorten(text, 200);
        return Err(format!("{} names {text:?}, which is not a plain http(s) URL", source.public()));
    };
    if !url.is_secure() && !is_loopback(&url) {
        return Err(format!("{} is refused, because a login needs HTTPS or loopback", url.public()));
    }
    if url.host().eq_ignore_ascii_case(source.host()) {
        return Ok(url);
    }
    let zones = |url: &Url| match literal(url) {
        Some(address) => vec![zone(address)],
        None => resolve(url.host()).into_iter().map(zone).collect(),
    };
    let is_nearer = |source: &Url| {
        zones(&url).into_iter().min().unwrap_or(Zone::Public)
            < zones(source).into_iter().max().unwrap_or(Zone::Public)
    };
    // Without TLS only the spelling counts, since whoever owns a name decides what it resolves to.
    if !url.is_secure() && !is_loopback(source) || is_nearer(source) {
        return Err(format!(
            "{} names {}, a more local address than its own; if you trust it, write it in the entry's `oauth`",
            source.public(),
            url.public()
        ));
    }
    Ok(url)
}

/// The address of a host that needs no lookup.
pub fn literal(url: &Url) -> Option<IpAddr> {
    if url.host().eq_ignore_ascii_case("localhost") {
        return Some([127, 0, 0, 1].into());
    }
    url.host().trim_matches(['[', ']']).parse().ok()
}

pub fn is_loopback(url: &Url) -> bool {
    literal(url).is_some_and(|address| zone(address) == Zone::Loopback)
}

fn zone(address: IpAddr) -> Zone {
    match address.to_canonical() {
        address if address.is_loopback() || address.is_unspecified() => Zone::Loopback,
        IpAddr::V4(address) if address.is_link_local() => Zone::LinkLocal,
        IpAddr::V6(address) if address.is_unicast_link_local() => Zone::LinkLocal,
        // The second range is that of carrier NAT and of VPNs.
        IpAddr::V4(address) if address.is_private() || matches!(address.octets(), [100, 64..128, ..]) => {
            Zone::Private
        }
        IpAddr::V6(address) if address.is_unique_local() => Zone::Private,
        _ => Zone::Public,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(host: &str) -> Vec<IpAddr> {
        let addresses: &[&str] = match host {
            "far.test" => &["203.0.113.1"],
            "corp.test" => &["10.0.0.1"],
            "here.test" => &["127.0.0.1"],
            "both.test" => &["203.0.113.1", "127.0.0.1"],
            _ => &[],
        };
        addresses.iter().map(|address| address.parse().unwrap()).collect()
    }

    #[test]
    fn no_source_leads_nearer_than_itself_or_off_https() {
        for (source, allowed, refused) in [
            (
                "https://far.test",
                "https://far.test:8443 https://unknown.test https://203.0.113.2 https://100.128.0.1",
                "http://far.test http://localhost https://LOCALHOST https://127.0.0.2 https://[::1] https://0.0.0.0 \
                 https://[::ffff:127.0.0.1] https://192.168.0.1 https://100.64.0.1 https://[fd00::1] \
                 https://169.254.0.1 https://[fe80::1] https://corp.test https://here.test https://both.test \
                 https://me@far.test javascript:x file:///x ftp://far.test /token -x",
            ),
            ("https://unknown.test", "https://far.test", "https://corp.test"),
            ("https://corp.test", "https://far.test https://10.0.0.2", "https://here.test http://10.0.0.2"),
            ("https://both.test", "https://far.test", "https://here.test https://corp.test"),
            ("https://here.test", "https://localhost", "http://localhost http://here.test"),
            (
                "http://localhost:1",
                "http://127.0.0.1:2 http://[::1] https://corp.test",
                "https://169.254.0.1",
            ),
        ] {
            let source = Url::parse(source).unwrap().0;
            for (targets, expected) in [(allowed, true), (refused, false)] {
                for target in targets.split_whitespace() {
                    assert_eq!(
                        check(&source, target, resolve).is_ok(),
                        expected,
                        "{} {target}",
                        source.public()
                    );
                }
            }
        }
    }
}
