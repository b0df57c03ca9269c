//! The one place where URLs are taken apart.

use ureq::http::Uri;
use ureq::http::uri::Authority;

use crate::{base64, percent};

/// The parts of a URL of any scheme, as written and not yet checked. The fragment is dropped.
#[derive(Clone, Copy, Default)]
pub struct Parts<'a> {
    pub scheme: &'a str,
    /// `user:password`, or empty.
    pub credentials: &'a str,
    /// The host and any port.
    pub address: &'a str,
    pub path: &'a str,
    pub query: Option<&'a str>,
}

impl<'a> Parts<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let rest = rest.split('#').next()?;
        let (rest, query) = rest.split_once('?').map_or((rest, None), |(rest, query)| (rest, Some(query)));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (credentials, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        Some(Parts { scheme, credentials, address, path, query })
    }

    /// Whether it has a host and one of these schemes.
    pub fn is_valid(&self, schemes: &[&str]) -> bool {
        // A port that is not a number must not quietly become the default one.
        let has_host = Authority::try_from(self.address).is_ok_and(|parsed| {
            !parsed.host().is_empty()
                && (parsed.port().is_some() || parsed.host() == self.address.trim_end_matches(':'))
        });
        has_host && schemes.iter().any(|scheme| scheme.eq_ignore_ascii_case(self.scheme))
    }

    /// The credentials as the value of an `Authorization` header.
    pub fn basic_authorization(&self) -> Option<String> {
        let credentials = Some(self.credentials).filter(|credentials| !credentials.is_empty())?;
        let colon = if credentials.contains(':') { "" } else { ":" };
        Some(format!("Basic {}", base64::encode(&percent::decode(&format!("{credentials}{colon}")))))
    }

    /// One spelling for one place: the host in lower case, and no default port, final slash or query.
    pub fn normalized(&self) -> String {
        let (scheme, address) = (self.scheme.to_ascii_lowercase(), self.address.to_ascii_lowercase());
        let address =
            address.strip_suffix(if scheme == "https" { ":443" } else { ":80" }).unwrap_or(&address);
        let at = if self.credentials.is_empty() { "" } else { "@" };
        format!("{scheme}://{}{at}{address}{}", self.credentials, self.path.trim_end_matches('/'))
    }
}

/// An `http` or `https` URL, held without its credentials.
#[derive(Clone)]
pub struct Url(Uri);

impl Url {
    /// The URL, and its credentials as the value of an `Authorization` header.
    pub fn parse(text: &str) -> Result<(Url, Option<String>), String> {
        // The text is not shown, since it may hold a key.
        split(text.trim())
            .ok_or_else(|| "its URL is not valid; write http://HOST/PATH or https://HOST/PATH".into())
    }

    pub fn uri(&self) -> &Uri {
        &self.0
    }

    pub fn is_secure(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }

    pub fn host(&self) -> &str {
        self.0.host().unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.0.port_u16().unwrap_or(if self.is_secure() { 443 } else { 80 })
    }

    pub fn origin(&self) -> String {
        format!(
            "{}://{}:{}",
            self.0.scheme_str().unwrap_or_default(),
            self.host().to_ascii_lowercase(),
            self.port()
        )
    }

    /// What may be shown: no credentials and no query.
    pub fn public(&self) -> String {
        format!("{}{}", self.root(), self.0.path())
    }

    fn root(&self) -> String {
        let authority = self.0.authority().map_or("", |authority| authority.as_str());
        format!("{}://{authority}", self.0.scheme_str().unwrap_or_default())
    }

    /// Resolves a `Location` or an `endpoint` (RFC 3986, section 5.2). The result may be of another origin.
    pub fn join(&self, reference: &str) -> Option<Url> {
        let reference = reference.trim();
        let (path, rest) = reference.split_at(reference.find(['?', '#']).unwrap_or(reference.len()));
        let own_path = self.0.path();
        let whole = if path.split('/').next().is_some_and(|first| first.contains(':')) {
            reference.into()
        } else if path.starts_with("//") {
            format!("{}:{reference}", self.0.scheme_str()?)
        } else if path.is_empty() {
            if rest.starts_with('?') { self.public() + rest } else { self.0.to_string() }
        } else {
            let folder = if path.starts_with('/') { "" } else { &own_path[..=own_path.rfind('/')?] };
            format!("{}{}{rest}", self.root(), without_dots(&format!("{folder}{path}")))
        };
        split(&whole).map(|(url, _)| url)
    }
}

fn split(text: &str) -> Option<(Url, Option<String>)> {
    let parts = Parts::of(text).filter(|parts| parts.is_valid(&["http", "https"]))?;
    let path = if parts.path.is_empty() { "/" } else { parts.path };
    let target = parts.query.map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"));
    let uri = format!("{}://{}{}", parts.scheme.to_ascii_lowercase(), parts.address, escape(&target));
    Some((Url(uri.parse().ok()?), parts.basic_authorization()))
}

fn without_dots(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            ".." => drop(kept.pop()),
            "." => {}
            _ => kept.push(segment),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        kept.push("");
    }
    format!("/{}", kept.join("/"))
}

/// Percent-encodes what people type into a path or query but a request line cannot hold.
fn escape(text: &str) -> String {
    percent::encode(text, |byte| byte.is_ascii_graphic() && !b"\"<>`".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_leave_the_url_and_become_a_header() {
        let (url, basic) = Url::parse("HTTPS://me:p%40ss@Host.test?q=太 仓#part").unwrap();
        assert_eq!(url.uri().to_string(), "https://Host.test/?q=%E5%A4%AA%20%E4%BB%93");
        assert_eq!([url.origin(), url.public()], ["https://host.test:443", "https://Host.test/"]);
        assert_eq!(basic, Some(format!("Basic {}", base64::encode(b"me:p@ss"))));
    }

    #[test]
    fn what_is_no_http_url_is_refused() {
        for text in
            ["", "host/mcp", "ftp://host", "http://", "http://host:99999", "http://host:x", "http://a b"]
        {
            assert!(Url::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn references_resolve_as_in_the_rfc() {
        let (base, _) = Url::parse("http://a/b/c/d?q").unwrap();
        for (reference, expected) in [
            ("g?y=http://x", "http://a/b/c/g?y=http://x"),
            ("/g/", "http://a/g/"),
            ("//g", "http://g/"),
            ("?y", "http://a/b/c/d?y"),
            ("", "http://a/b/c/d?q"),
            ("..", "http://a/b/"),
            ("../../../g", "http://a/g"),
            ("https://a@g/", "https://g/"),
        ] {
            assert_eq!(base.join(reference).unwrap().uri().to_string(), expected);
        }
    }
}
