//! One server of the config, and the requests made on its behalf.

use ureq::http::Response;

use super::{Failure, address};
use crate::config::{self, Endpoint, Http, OAuth};
use crate::login::store::Store;
use crate::protocol::json::Object;
use crate::runtime::fetch;
use crate::text;
use crate::url::Url;

const MAX_REDIRECTS: usize = 5;
pub const ACCEPT_JSON: (&str, &str) = ("Accept", "application/json");

pub struct Server<'a> {
    pub name: &'a str,
    pub url: Url,
    pub http: &'a Http,
    pub oauth: &'a OAuth,
    pub store: Store,
}

pub struct Reply {
    /// After redirects.
    pub url: Url,
    pub response: Response<String>,
}

impl<'a> Server<'a> {
    pub fn of(entry: &'a config::Server) -> Result<Server<'a>, Failure> {
        let name = entry.name.as_str();
        let unfit = |cause: &str| Failure::Usage(format!("server {name} takes no login: {cause}"));
        let http = match &entry.connection.endpoint {
            Endpoint::Http(http) => http,
            Endpoint::Broken(cause) => return Err(unfit(cause)),
            _ => return Err(unfit("it has no `url`")),
        };
        let oauth = http.oauth.as_deref();
        let oauth =
            oauth.ok_or_else(|| unfit("its entry sets the `Authorization` header, or turns `oauth` off"))?;
        let (url, _) = Url::parse(&http.url).map_err(|cause| unfit(&cause))?;
        Ok(Server { name, url, http, oauth, store: Store::of(name, &http.url, oauth)? })
    }

    /// A POST if there is a body. That holds secrets, so it follows no redirect to another origin.
    pub fn request(&self, url: &Url, headers: &[(&str, &str)], body: Option<&str>) -> Result<Reply, String> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut headers = headers.to_vec();
            if url.origin() == self.url.origin() {
                headers.extend(self.http.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
            }
            let response = fetch::send(self.http, &url, &headers, body)?;
            let location =
                response.headers().get("location").and_then(|value| url.join(value.to_str().ok()?));
            url = match (response.status().as_u16(), location) {
                (307 | 308, Some(target)) if target.origin() == url.origin() => target,
                (301..=308, Some(target)) if body.is_none() => {
                    address::named_by(&url, &target.uri().to_string())?
                }
                _ => return Ok(Reply { url, response }),
            };
        }
        Err(format!("{} redirects again and again; check the URL", url.public()))
    }
}

impl Reply {
    pub fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    /// Empty if the body is no JSON object.
    pub fn json(&self) -> Object<'_> {
        Object::parse(self.response.body()).unwrap_or_default()
    }

    /// The rest of the body is not shown, since it may hold tokens.
    pub fn describe(&self) -> String {
        let json = self.json();
        let said = describe_error(|key| json.string(key).map(String::from));
        format!("{} answered HTTP {}{said}", self.url.public(), self.status())
    }
}

/// An OAuth error in brackets, if there is one.
pub fn describe_error(field: impl Fn(&str) -> Option<String>) -> String {
    let said: Vec<_> = ["error", "error_description"].into_iter().filter_map(field).collect();
    if said.is_empty() {
        return String::new();
    }
    // Masked first, because half of a secret would not be recognized.
    format!(" ({})", text::shorten(&crate::secrets::mask(&said.join(": ")), 300))
}
