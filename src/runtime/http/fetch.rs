//! One blocking request, with the proxy and certificates of a backend, for a program that has no loop.

use std::sync::Arc;
use std::time::Duration;

use ureq::http::{Request, Response};

use super::errors;
use super::origin::Origin;
use super::tls::{Trust, TrustFiles};
use super::wire::Lease;
use crate::config::Http;
use crate::url::Url;

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_BODY_BYTES: u64 = 1024 * 1024;

/// A POST if there is a body, else a GET. No redirect is followed, and an event stream is not read.
pub fn send(
    config: &Http,
    url: &Url,
    headers: &[(&str, &str)],
    body: Option<&str>,
) -> Result<Response<String>, String> {
    let files = TrustFiles::of(config);
    let origin = Arc::new(Origin::new(url, &config.proxy, Arc::new(Trust::new(files))));
    origin.proxy.clone()?;
    let mut request = if body.is_some() { Request::post(url.uri()) } else { Request::get(url.uri()) };
    for (name, value) in headers {
        request = request.header(*name, value.as_bytes());
    }
    let request = request.body(()).map_err(|error| format!("a header cannot be sent ({error})"))?;
    let lease = Lease::new(&origin);
    lease.allow(Some(TIMEOUT));
    let describe = |error| errors::describe(&error, &origin.address, origin.proxy());
    let (head, body) = lease.run(request, body).map_err(describe)?.into_parts();
    let bytes = match body.mime_type() {
        Some("text/event-stream") => Vec::new(),
        _ => body.into_with_config().limit(MAX_BODY_BYTES).read_to_vec().map_err(describe)?,
    };
    Ok(Response::from_parts(head, String::from_utf8_lossy(&bytes).into_owned()))
}
