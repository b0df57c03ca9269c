//! A backend behind a URL: Streamable HTTP, or the older HTTP+SSE.
//!
//! `HttpLink` queues a `Task` in the `Pool`; a worker runs it as an `Exchange` on a leased connection.

mod errors;
mod exchange;
pub mod fetch;
mod flight;
mod headers;
mod mail;
mod origin;
mod pool;
mod proxy;
mod replies;
mod sse;
mod streams;
mod tls;
mod wire;

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use exchange::Exchange;
use flight::Flight;
use headers::Headers;
pub use mail::{Mail, Post, RunRequest};
use origin::Origin;
pub use pool::Pool;
#[cfg(test)]
pub use sse::{Bookmark, Event, read_events};

use crate::config::{Http, HttpFlavor};
use crate::ids::RequestId;
use crate::link::{Failure, Lane, Outgoing, Reach, Report};
use crate::log;
use crate::threads::lock;
use crate::url::Url;

/// A server that never accepts its notifications must not make them pile up.
const MOST_UNFINISHED: usize = 4096;

pub struct HttpLink {
    link: Arc<Link>,
    listener: Mutex<Option<Arc<Flight>>>,
}

struct Link {
    name: String,
    /// The origin and the URL, or what is wrong with the URL.
    target: Result<(Arc<Origin>, Url), String>,
    headers: Headers,
    pool: Pool,
    post: Post,
    closed: AtomicBool,
    running: pool::Counts,
    /// How many reply streams in a row have stayed open after their reply.
    lingerers: AtomicU8,
    flights: Mutex<Vec<Arc<Flight>>>,
    destination: Mutex<Destination>,
}

/// Where messages are posted.
enum Destination {
    OwnUrl,
    /// HTTP+SSE, before its `endpoint` event.
    Awaited(Vec<Task>),
    Endpoint(Url),
}

struct Task {
    link: Arc<Link>,
    flight: Arc<Flight>,
    lane: Lane,
    queued: Instant,
    job: Job,
}

enum Job {
    Send(Outgoing),
    Listen(Vec<(String, String)>),
    EndSession(Vec<(String, String)>),
    /// The stream of HTTP+SSE, which carries all that the server says.
    MainStream,
}

impl HttpLink {
    pub fn open(name: &str, config: &Http, flavor: HttpFlavor, pool: &Pool, post: Post) -> HttpLink {
        let parsed = Url::parse(&config.url);
        let basic = parsed.as_ref().ok().and_then(|(_, basic)| basic.clone());
        let link = Arc::new(Link {
            name: name.into(),
            target: parsed.map(|(url, _)| (pool.origin(&url, config), url)),
            headers: Headers::new(config, basic, post.clone()),
            pool: pool.clone(),
            post,
            closed: AtomicBool::new(false),
            running: pool::Counts::default(),
            lingerers: AtomicU8::new(0),
            flights: Mutex::default(),
            destination: Mutex::new(match flavor {
                HttpFlavor::Streamable => Destination::OwnUrl,
                HttpFlavor::Sse => Destination::Awaited(Vec::new()),
            }),
        });
        if flavor == HttpFlavor::Sse {
            pool.submit(link.task(None, Lane::Standing, Job::MainStream));
        }
        HttpLink { link, listener: Mutex::default() }
    }

    pub fn send(&self, outgoing: Outgoing) {
        let link = &self.link;
        if link.closed.load(SeqCst)
            || outgoing.request.is_none() && lock(&link.flights).len() > MOST_UNFINISHED
        {
            return;
        }
        let task = link.task(outgoing.request, outgoing.lane, Job::Send(outgoing));
        match &mut *lock(&link.destination) {
            Destination::Awaited(waiting) => waiting.push(task),
            _ => link.pool.submit(task),
        }
    }

    /// Drops the request from the queue, or closes its connection. Says whether it was never sent.
    pub fn cancel(&self, request: RequestId) -> bool {
        let flight = lock(&self.link.flights).iter().find(|flight| flight.request == Some(request)).cloned();
        flight.is_some_and(|flight| self.stop(&flight))
    }

    /// Keeps a GET stream open for what the server says unasked, in place of any earlier one.
    pub fn listen(&self, headers: Vec<(String, String)>) {
        let task = self.link.task(None, Lane::Standing, Job::Listen(headers));
        if let Some(earlier) = lock(&self.listener).replace(task.flight.clone()) {
            self.stop(&earlier);
        }
        self.link.pool.submit(task);
    }

    /// `Mail::SessionEnded` follows. It is sent even if the link is dropped first.
    pub fn end_session(&self, headers: Vec<(String, String)>) {
        let task = self.link.task(None, Lane::Control, Job::EndSession(headers));
        self.link.forget(&task.flight);
        self.link.pool.submit(task);
    }

    fn stop(&self, flight: &Arc<Flight>) -> bool {
        let unsent = flight.stop();
        self.link.forget(flight);
        if unsent {
            if let Destination::Awaited(waiting) = &mut *lock(&self.link.destination) {
                waiting.retain(|task| !Arc::ptr_eq(&task.flight, flight));
            }
            self.link.pool.withdraw(|task| Arc::ptr_eq(&task.flight, flight));
        }
        unsent
    }
}

impl Drop for HttpLink {
    fn drop(&mut self) {
        self.link.closed.store(true, SeqCst);
        self.link.stop_all();
    }
}

impl Link {
    fn task(self: &Arc<Self>, request: Option<RequestId>, lane: Lane, job: Job) -> Task {
        let flight = Arc::new(Flight::new(request));
        lock(&self.flights).push(flight.clone());
        Task { link: self.clone(), flight, lane, queued: Instant::now(), job }
    }

    fn forget(&self, flight: &Arc<Flight>) {
        lock(&self.flights).retain(|other| !Arc::ptr_eq(other, flight));
    }

    fn stop_all(self: &Arc<Self>) {
        if let Destination::Awaited(waiting) = &mut *lock(&self.destination) {
            waiting.clear();
        }
        let flights = mem::take(&mut *lock(&self.flights));
        if flights.iter().filter(|flight| flight.stop()).count() > 0 {
            self.pool.withdraw(|task| Arc::ptr_eq(&task.link, self) && task.flight.is_stopped());
        }
    }

    fn origin(&self) -> Option<&Arc<Origin>> {
        self.target.as_ref().ok().map(|(origin, _)| origin)
    }
}

impl Task {
    /// Does the work, and returns the last report, which is posted once the connection is free again.
    fn run(&self) -> Result<Option<Report>, Failure> {
        if !self.flight.start() {
            return Ok(None);
        }
        if let (Lane::Catalog, Some(request)) = (self.lane, self.flight.request) {
            self.report(Report::Started(request));
        }
        let (origin, url) = self.link.target.as_ref().map_err(|cause| Failure::new(Reach::NotSent, cause))?;
        let exchange = Exchange::new(self, origin, url);
        match &self.job {
            Job::Send(outgoing) => replies::send(&exchange, outgoing),
            Job::EndSession(headers) => replies::end_session(&exchange, headers).map(|()| None),
            Job::MainStream => Err(streams::follow_main(&exchange)),
            Job::Listen(headers) => streams::listen(&exchange, headers).map(|()| None),
        }
    }

    fn finish(&self, outcome: Result<Option<Report>, Failure>) {
        self.link.forget(&self.flight);
        match (outcome, self.flight.request) {
            _ if matches!(self.job, Job::EndSession(_)) => (self.link.post)(Mail::SessionEnded),
            (Ok(Some(report)), _) => self.report(report),
            (Ok(None), _) => {}
            (Err(failure), _) if matches!(self.job, Job::MainStream) => {
                if !self.link.closed.swap(true, SeqCst) {
                    self.link.stop_all();
                    (self.link.post)(Mail::Report(Report::Closed(failure)));
                }
            }
            (Err(failure), Some(request)) => self.report(Report::Failed { request, failure }),
            (Err(failure), None) => log::write(log::Level::Debug, Some(&self.link.name), &failure.text),
        }
    }

    fn report(&self, report: Report) {
        if !self.flight.is_stopped() && !self.link.closed.load(SeqCst) {
            (self.link.post)(Mail::Report(report));
        }
    }
}
