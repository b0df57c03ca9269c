//! The loop's side of one HTTP backend: turns commands into jobs for the pool.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::cancel::CancelToken;
use super::cookies::CookieJar;
use super::exchange::Exchange;
use super::headers::UserHeaders;
use super::mail::{Mail, Post};
use super::pool::{Job, Pool};
use super::queue::Owner;
use super::task::{Destination, LinkState, Task};
use super::{replies, streams};
use crate::config::{Http, HttpFlavor};
use crate::ids::RequestId;
use crate::link::{Failure, Headers, Lane, Outgoing, Reach, Report};
use crate::log;
use crate::threads::lock;
use crate::url::Url;

/// A server that never accepts its notifications must not make them pile up.
const MAX_UNFINISHED: usize = 4096;

pub struct HttpLink {
    link: Arc<LinkState>,
    listener: Mutex<Option<Arc<CancelToken>>>,
}

enum Work {
    Send(Outgoing),
    Listen(Headers),
    EndSession(Headers),
    /// The stream of HTTP+SSE, which carries all that the server says.
    MainStream,
}

impl HttpLink {
    pub fn open(name: &str, config: &Http, flavor: HttpFlavor, pool: &Pool, post: Post) -> HttpLink {
        let parsed = Url::parse(&config.url);
        let basic = parsed.as_ref().ok().and_then(|(_, basic)| basic.clone());
        let target = parsed.map(|(url, _)| (pool.origin(&url, config), url));
        let host = target.as_ref().map(|(origin, _)| origin.load.clone()).unwrap_or_default();
        let link = Arc::new(LinkState {
            name: name.into(),
            target,
            headers: UserHeaders::new(name, config, basic, post.clone()),
            cookies: CookieJar::default(),
            pool: pool.clone(),
            owner: Owner { backend: Arc::default(), host },
            post,
            closed: AtomicBool::new(false),
            unclosed_streams: AtomicU8::new(0),
            unfinished: Mutex::default(),
            destination: Mutex::new(match flavor {
                HttpFlavor::Streamable => Destination::OwnUrl,
                HttpFlavor::Sse => Destination::Awaited(Vec::new()),
            }),
        });
        let http = HttpLink { link, listener: Mutex::default() };
        if flavor == HttpFlavor::Sse {
            http.link.submit(http.job(None, Lane::Standing, Work::MainStream));
        }
        http
    }

    pub fn send(&self, outgoing: Outgoing) {
        let link = &self.link;
        if link.closed.load(SeqCst)
            || outgoing.request.is_none() && lock(&link.unfinished).len() > MAX_UNFINISHED
        {
            return;
        }
        let job = self.job(outgoing.request, outgoing.lane, Work::Send(outgoing));
        if let Destination::Awaited(waiting) = &mut *lock(&link.destination) {
            return waiting.push(job);
        }
        link.submit(job);
    }

    /// Drops the request from the queue, or closes its connection. Says whether it was never sent.
    pub fn cancel(&self, request: RequestId) -> bool {
        let token = lock(&self.link.unfinished).iter().find(|token| token.request == Some(request)).cloned();
        token.is_some_and(|token| self.link.cancel(&token))
    }

    /// Keeps a GET stream open for what the server says unasked, in place of any earlier one.
    pub fn listen(&self, headers: Headers) {
        let job = self.job(None, Lane::Standing, Work::Listen(headers));
        if let Some(earlier) = lock(&self.listener).replace(job.token.clone()) {
            self.link.cancel(&earlier);
        }
        self.link.submit(job);
    }

    /// `Mail::SessionEnded` follows. It is sent even if the link is dropped first.
    pub fn end_session(&self, headers: Headers) {
        let job = self.job(None, Lane::Control, Work::EndSession(headers));
        self.link.forget(&job.token);
        self.link.submit(job);
    }

    fn job(&self, request: Option<RequestId>, lane: Lane, work: Work) -> Job {
        let token = Arc::new(CancelToken::new(request));
        lock(&self.link.unfinished).push(token.clone());
        let task = Task { link: self.link.clone(), token: token.clone(), queued: Instant::now() };
        let run = move |worker: Result<(), String>| {
            let outcome = match worker {
                Ok(()) => panic::catch_unwind(AssertUnwindSafe(|| work.run(&task))).unwrap_or_else(|_| {
                    let cause = "the HTTP client failed; please report the panic on stderr";
                    Err(Failure::new(Reach::Unknown, cause))
                }),
                Err(cause) => Err(Failure::new(Reach::NotSent, &cause)),
            };
            work.finish(&task, outcome);
        };
        Job { lane, token, run: Box::new(run) }
    }
}

impl Drop for HttpLink {
    fn drop(&mut self) {
        self.link.close();
    }
}

impl Work {
    /// Returns the last report, which is posted once the connection is free again.
    fn run(&self, task: &Task) -> Result<Option<Report>, Failure> {
        if !task.token.start() {
            return Ok(None);
        }
        if let Work::Send(Outgoing { lane: Lane::Catalog, request: Some(request), .. }) = self {
            task.report(Report::Started(*request));
        }
        let (origin, url) = task.link.target.as_ref().map_err(|cause| Failure::new(Reach::NotSent, cause))?;
        let org = if let Work::Send(outgoing) = self { outgoing.org.as_deref() } else { None };
        let exchange = Exchange::new(task, origin, url, org);
        match self {
            Work::Send(outgoing) => replies::send(&exchange, outgoing),
            Work::EndSession(headers) => replies::end_session(&exchange, headers).map(|()| None),
            Work::MainStream => Err(streams::follow_main(&exchange)),
            Work::Listen(headers) => streams::listen(&exchange, headers).map(|()| None),
        }
    }

    fn finish(&self, task: &Task, outcome: Result<Option<Report>, Failure>) {
        let link = &task.link;
        link.forget(&task.token);
        match (self, outcome) {
            (Work::EndSession(_), _) => (link.post)(Mail::SessionEnded),
            (_, Ok(Some(report))) => task.report(report),
            (_, Ok(None)) => {}
            (Work::MainStream, Err(failure)) => {
                if link.close() {
                    (link.post)(Mail::Report(Report::Closed(failure)));
                }
            }
            (Work::Send(Outgoing { request: Some(request), .. }), Err(failure)) => {
                task.report(Report::Failed { request: *request, failure });
            }
            (_, Err(failure)) => {
                log::write(log::Level::Debug, Some(&link.name), &failure.text);
                if matches!(self, Work::Listen(_)) {
                    task.report(Report::ListenRefused);
                }
            }
        }
    }
}
