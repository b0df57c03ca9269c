//! One HTTP request, from the user's headers to a 2xx response.
//!
//! A request is sent again only on proof that it did not run: a 401 that is not a tool's own answer, a
//! redirect, or a failed write.

use std::borrow::Cow;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ureq::http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use ureq::{Body, Error, Timeout};

use super::errors;
use super::origin::Origin;
use super::task::Task;
use super::wire::Lease;
use crate::link::{Failure, Headers, Reach};
use crate::login::challenge::Challenge;
use crate::protocol::json;
use crate::protocol::message::own_id;
use crate::url::Url;

const MAX_REDIRECTS: usize = 5;
const MAX_UNWANTED_BYTES: u64 = 64 * 1024;
const ERROR_BODY_TIME: Duration = Duration::from_secs(2);

pub struct Exchange<'a> {
    pub task: &'a Task,
    pub url: &'a Url,
    origin: &'a Origin,
    org: Option<&'a str>,
    lease: Lease,
}

/// What to send.
pub struct HttpRequest<'a> {
    pub method: Method,
    pub url: &'a Url,
    pub headers: &'a [(String, String)],
    pub body: Option<&'a str>,
    /// For the request and its response, if no deadline of the loop watches over it.
    pub time: Option<Duration>,
}

impl<'a> Exchange<'a> {
    pub fn new(task: &'a Task, origin: &'a Arc<Origin>, url: &'a Url, org: Option<&'a str>) -> Self {
        let lease = task.link.pool.lease(origin);
        task.token.attach(&lease);
        Exchange { task, url, origin, org, lease }
    }

    pub fn limit(&self) -> usize {
        self.task.link.pool.max_message_bytes()
    }

    pub fn lift_deadline(&self) {
        self.lease.allow(None);
    }

    /// Requests that queued behind an attempt to connect share its fate, instead of each waiting as long.
    pub fn refuse_if_unreachable(&self) -> Result<(), Failure> {
        match self.origin.timed_out_since(self.task.queued) {
            true => Err(self.failure(Reach::NotSent, &Error::Timeout(Timeout::Connect))),
            false => Ok(()),
        }
    }

    pub fn request(&self, request: &HttpRequest) -> Result<Response<Body>, Failure> {
        let not_sent = |cause: String| Failure::new(Reach::NotSent, &cause);
        let link = &self.task.link;
        self.origin.proxy.clone().map_err(not_sent)?;
        let mut printed = link.headers.printed(None)?;
        let (mut url, mut redirects, mut renewed, mut redialed) =
            (Cow::Borrowed(request.url), 0, false, false);
        loop {
            let mut headers = link.headers.map(printed.as_deref(), request.headers).map_err(not_sent)?;
            link.cookies.add_to(self.org, &mut headers);
            self.lease.allow(request.time);
            let response = match self.lease.run(build(request, &url, headers), request.body) {
                Ok(response) => response,
                Err(error) if self.lease.was_sent() => return Err(self.failure(Reach::Unknown, &error)),
                Err(_) if self.lease.was_reused() && !redialed => {
                    redialed = true;
                    continue;
                }
                Err(error) => return Err(self.failure(Reach::NotSent, &error)),
            };
            link.cookies.store(self.org, response.headers());
            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }
            let challenge = header_text(&response, "www-authenticate").map(String::from);
            let location = header_text(&response, "location").and_then(|location| url.join(location));
            let body = self.error_body(response);
            let text = match location.filter(|_| status.is_redirection()) {
                None if status == StatusCode::UNAUTHORIZED => {
                    if renewed {
                        link.headers.pause_renewals();
                    } else if may_have_run(request, &body) {
                        // For the next call's sake.
                        if let Ok(Some(_)) = self.renew(printed.as_ref()) {
                            link.headers.pause_renewals();
                        }
                    } else if let Some(fresh) = self.renew(printed.as_ref())? {
                        (printed, renewed) = (Some(fresh), true);
                        continue;
                    }
                    let text = errors::describe_status(status, &url, &body);
                    if printed.is_none() && bars_entry(request, challenge.as_deref()) {
                        link.headers.await_login(&text);
                    }
                    text
                }
                None => errors::describe_status(status, &url, &body),
                Some(target) => match refuse_redirect(request, status, &target, redirects) {
                    Some(why) => format!(
                        "{} redirects (HTTP {}) to {}, {why}",
                        url.public(),
                        status.as_u16(),
                        target.public()
                    ),
                    None => {
                        (url, redirects) = (Cow::Owned(target), redirects + 1);
                        continue;
                    }
                },
            };
            return Err(Failure::new(Reach::Status { status: status.as_u16(), body, challenge }, &text));
        }
    }

    /// Other headers to try after a 401, if there are any.
    fn renew(&self, refused: Option<&Arc<Headers>>) -> Result<Option<Arc<Headers>>, Failure> {
        match self.task.link.headers.printed(refused) {
            Ok(fresh) => {
                Ok(fresh.filter(|fresh| !refused.is_some_and(|refused| Arc::ptr_eq(refused, fresh))))
            }
            // The 401 leads to the same remedy, and may only mean that the session is lost.
            Err(failure) if failure.reach == Reach::LoginNeeded => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    fn error_body(&self, response: Response<Body>) -> String {
        if let Err(failure) = refuse_compressed(&response) {
            return failure.text;
        }
        let mut body = Vec::new();
        self.lease.allow(Some(ERROR_BODY_TIME));
        // The status is the news, with or without the rest.
        let _ = response.into_body().into_reader().take(MAX_UNWANTED_BYTES).read_to_end(&mut body);
        String::from_utf8_lossy(&body).into_owned()
    }

    /// Reads a body to its end, which keeps the connection. A server that tends to leave its streams open
    /// is given almost no time.
    pub fn drain(&self, body: impl Read) {
        let unclosed_streams = &self.task.link.unclosed_streams;
        let count = unclosed_streams.load(Relaxed);
        self.lease.allow(Some(Duration::from_millis(if count < 2 { 50 } else { 1 })));
        let ended = io::copy(&mut body.take(MAX_UNWANTED_BYTES), &mut io::sink()).is_ok();
        unclosed_streams.store(if ended { 0 } else { count.saturating_add(1) }, Relaxed);
    }

    /// For an error while reading a body.
    pub fn broken(&self, error: io::Error) -> Failure {
        self.failure(Reach::Unknown, &error.into())
    }

    fn failure(&self, reach: Reach, error: &Error) -> Failure {
        Failure::new(reach, &errors::describe(error, &self.origin.address, self.origin.proxy()))
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if let Some(lease) = self.task.token.detach().filter(|_| !std::thread::panicking()) {
            self.task.link.pool.give_back(lease);
        }
    }
}

fn member<'a>(request: &HttpRequest<'a>, pointer: &str) -> Option<&'a str> {
    json::pointer(request.body?, pointer)
}

/// A server that answers under a call's id has read it, so the error may be the tool's own.
fn may_have_run(request: &HttpRequest, reply: &str) -> bool {
    member(request, "/method") == Some(r#""tools/call""#)
        && json::pointer(reply, "/id").and_then(own_id) == member(request, "/id").and_then(own_id)
}

/// Whether even the handshake needs OAuth.
fn bars_entry(request: &HttpRequest, challenge: Option<&str>) -> bool {
    matches!(member(request, "/method"), Some(r#""initialize""# | r#""server/discover""#))
        && Challenge::parse(challenge.unwrap_or_default()).resource_metadata.is_some()
}

fn build(request: &HttpRequest, url: &Url, mut headers: HeaderMap) -> Request<()> {
    let accept = if request.method == Method::GET {
        "text/event-stream"
    } else {
        "application/json, text/event-stream"
    };
    headers.insert(header::ACCEPT, HeaderValue::from_static(accept));
    // Without this, any coding is allowed. Compression would hold back the events of a stream.
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    if request.body.is_some() {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    let mut built = Request::new(());
    *built.method_mut() = request.method.clone();
    *built.uri_mut() = url.uri().clone();
    *built.headers_mut() = headers;
    built
}

fn refuse_redirect(
    request: &HttpRequest,
    status: StatusCode,
    target: &Url,
    redirects: usize,
) -> Option<&'static str> {
    if target.origin() != request.url.origin() {
        Some("which is another origin and is not given the headers; if it is right, put it in the config")
    } else if request.method != Method::GET && !matches!(status.as_u16(), 307 | 308) {
        Some("in a way that would drop the message; if that URL is right, put it in the config")
    } else {
        (redirects >= MAX_REDIRECTS).then_some("again and again; check the URL")
    }
}

pub fn refuse_compressed(response: &Response<Body>) -> Result<(), Failure> {
    let coding = header_text(response, "content-encoding").unwrap_or_default().to_ascii_lowercase();
    // Some servers put a character set there, with a plain body.
    let is_compressed = |name: &&str| coding.split(',').any(|used| used.trim() == *name);
    let Some(name) = ["gzip", "x-gzip", "deflate", "br", "zstd", "compress"].into_iter().find(is_compressed)
    else {
        return Ok(());
    };
    let text = format!(
        "its reply is compressed ({name}), though the bridge asked for none; turn that off in the server or its proxy"
    );
    Err(Failure::new(Reach::Unknown, &text))
}

pub fn header_text<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    str::from_utf8(response.headers().get(name)?.as_bytes()).ok()
}

pub fn is_event_stream(response: &Response<Body>) -> bool {
    response.body().mime_type().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("text/event-stream"))
}
