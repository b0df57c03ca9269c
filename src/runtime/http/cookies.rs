//! The cookies that one backend's server has set, such as a load balancer's.
//!
//! A link reaches one origin only, so `Domain`, `Path` and `Secure` are not needed.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use ureq::http::{HeaderMap, HeaderValue, header};

use crate::threads::lock;

/// For one organization, and again for all. Servers refuse much longer headers.
const MAX_BYTES: usize = 4096;

type Cookies = BTreeMap<String, String>;

/// By the organization to whose call they came. Those that came to a handshake or a list are for all.
/// Unset until the first cookie, so that other servers' requests take no lock.
#[derive(Default)]
pub struct CookieJar(OnceLock<Mutex<BTreeMap<Option<String>, Cookies>>>);

impl CookieJar {
    pub fn store(&self, org: Option<&str>, response: &HeaderMap) {
        for line in response.get_all(header::SET_COOKIE) {
            let mut parts = line.to_str().unwrap_or_default().split(';').filter_map(pair);
            let Some((name, value)) = parts.next() else { continue };
            let mut jar = lock(self.0.get_or_init(Mutex::default));
            let cookies = jar.entry(org.map(String::from)).or_default();
            cookies.remove(name);
            let bytes: usize = cookies.iter().map(|(name, value)| name.len() + value.len()).sum();
            if !parts.any(is_expiry) && bytes + name.len() + value.len() <= MAX_BYTES {
                cookies.insert(name.into(), value.into());
            }
        }
    }

    /// Adds them to a request's headers. A cookie that the user has written down wins.
    pub fn add_to(&self, org: Option<&str>, request: &mut HeaderMap) {
        let Some(jar) = self.0.get().map(lock) else { return };
        let mut cookies = jar.get(&None).cloned().unwrap_or_default();
        cookies.extend(jar.get(&org.map(String::from)).cloned().unwrap_or_default());
        let mut line = request.get(header::COOKIE).map_or(Vec::new(), |own| own.as_bytes().to_vec());
        for (name, _) in String::from_utf8_lossy(&line).split(';').filter_map(pair) {
            cookies.remove(name);
        }
        for (name, value) in &cookies {
            let separator = if line.is_empty() { "" } else { "; " };
            line.extend(format!("{separator}{name}={value}").bytes());
        }
        if let Ok(line) = HeaderValue::from_bytes(&line)
            && !cookies.is_empty()
        {
            request.insert(header::COOKIE, line);
        }
    }
}

fn pair(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    Some((name.trim(), value.trim())).filter(|(name, _)| !name.is_empty())
}

/// The two ways in which servers delete a cookie. Any other lifetime is the server's to enforce.
fn is_expiry((attribute, value): (&str, &str)) -> bool {
    attribute.eq_ignore_ascii_case("max-age") && value.parse::<i64>().is_ok_and(|seconds| seconds <= 0)
        || attribute.eq_ignore_ascii_case("expires") && value.contains("1970")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_of_one_organizations_call_goes_to_no_other() {
        let jar = CookieJar::default();
        for (org, line) in [(None, "node=1; Path=/"), (Some("a"), "user=a"), (Some("b"), "node=2")] {
            jar.store(org, &HeaderMap::from_iter([(header::SET_COOKIE, HeaderValue::from_static(line))]));
        }
        for (org, expected) in
            [(None, "node=1"), (Some("a"), "node=1; user=a"), (Some("b"), "node=2"), (Some("c"), "node=1")]
        {
            let mut request = HeaderMap::new();
            jar.add_to(org, &mut request);
            assert_eq!(request[header::COOKIE], expected);
        }
    }
}
