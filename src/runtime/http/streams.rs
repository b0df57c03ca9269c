//! The GET streams on which a server speaks unasked.

use std::mem;
use std::time::{Duration, Instant};

use ureq::Body;
use ureq::http::{Method, Response};

use super::exchange::{Exchange, HttpRequest, is_event_stream, refuse_compressed};
use super::sse::{ResumePoint, read_events};
use super::task::Destination;
use crate::link::{Failure, Reach, Report};
use crate::runtime::incoming;
use crate::runtime::lines::Ends;
use crate::threads::lock;

/// No deadline of the loop runs yet for the requests that wait for the `endpoint` event.
const ENDPOINT_TIME: Duration = Duration::from_secs(9);
/// A stream that is picked up must say something in this time, or it is opened afresh. Java servers take
/// `Last-Event-ID` and stay silent for good.
const REPLAY_TIME: Duration = Duration::from_secs(2);
const MAX_BACKOFF: Duration = Duration::from_secs(60);
const NO_STREAM: &str = "it answered with something other than an event stream; check the URL and `type`";

pub fn open(
    exchange: &Exchange,
    headers: &[(String, String)],
    last_id: Option<&str>,
    time: Option<Duration>,
) -> Result<Response<Body>, Failure> {
    let last_id = last_id.map(|id| ("Last-Event-ID".into(), id.into()));
    let headers: Vec<_> = headers.iter().cloned().chain(last_id).collect();
    let response = exchange.request(&HttpRequest {
        method: Method::GET,
        url: exchange.url,
        headers: &headers,
        body: None,
        time,
    })?;
    refuse_compressed(&response)?;
    match is_event_stream(&response) {
        true => Ok(response),
        false => Err(Failure::new(
            Reach::Status { status: response.status().as_u16(), body: String::new(), challenge: None },
            NO_STREAM,
        )),
    }
}

/// What the server asked for, but never so little that reconnecting becomes a busy loop.
pub fn retry_time(resume_point: &ResumePoint) -> Duration {
    resume_point
        .retry
        .unwrap_or(Duration::from_secs(1))
        .clamp(Duration::from_millis(50), Duration::from_secs(3600))
}

/// Streamable HTTP before 2026-07-28. Ends when it is stopped, or when the server offers no such stream.
pub fn listen(exchange: &Exchange, headers: &[(String, String)]) -> Result<(), Failure> {
    let (mut resume_point, mut backoff) = (ResumePoint::default(), Duration::ZERO);
    loop {
        let (opened, mut heard) = (Instant::now(), false);
        let resumed_at = resume_point.last_id.clone();
        match open(exchange, headers, resumed_at.as_deref(), resumed_at.as_ref().map(|_| REPLAY_TIME)) {
            Ok(response) => {
                if resumed_at.is_none() {
                    exchange.task.report(Report::Listening);
                }
                let body = response.into_body().into_reader();
                // However it ends, it is opened again.
                let _ = read_events(body, exchange.limit(), &mut resume_point, |event| {
                    heard = true;
                    exchange.lift_deadline();
                    if event.name.is_empty() {
                        pass_on(exchange, event.data);
                    }
                    true
                });
            }
            Err(failure) => match failure.reach {
                // 409: the server has not yet noticed that the last stream is gone.
                Reach::NotSent
                | Reach::Unknown
                | Reach::Status { status: 408 | 409 | 429 | 500 | 502.., .. } => {}
                // It may only have forgotten that event.
                _ if resumed_at.is_some() => {}
                _ => return Err(failure),
            },
        }
        if resumed_at.is_some() && !heard && !exchange.task.token.is_cancelled() {
            resume_point.last_id = None;
            continue;
        }
        let was_sound = heard || opened.elapsed() > MAX_BACKOFF / 2;
        backoff = retry_time(&resume_point).max(if was_sound {
            Duration::ZERO
        } else {
            MAX_BACKOFF.min(backoff * 2)
        });
        if !exchange.task.token.pause(backoff) {
            return Ok(());
        }
    }
}

/// HTTP+SSE (2024-11-05). The session lasts as long as this stream, whose end is returned.
pub fn follow_main(exchange: &Exchange) -> Failure {
    let mut resume_point = ResumePoint::default();
    let body = match open(exchange, &[], None, Some(ENDPOINT_TIME)) {
        Ok(response) => response.into_body().into_reader(),
        Err(failure @ Failure { reach: Reach::Status { .. } | Reach::LoginNeeded, .. }) => return failure,
        Err(failure) => return Failure { reach: Reach::NotSent, ..failure },
    };
    let (mut is_open, mut refusal) = (false, None);
    let read = read_events(body, exchange.limit(), &mut resume_point, |event| {
        match (event.name.as_str(), event.data) {
            ("", data) => pass_on(exchange, data),
            ("endpoint", Ok(reference)) => {
                refusal = accept_endpoint(exchange, &String::from_utf8_lossy(&reference)).err();
                is_open |= refusal.is_none();
            }
            _ => {}
        }
        refusal.is_none()
    });
    let text = refusal.unwrap_or_else(|| match read {
        _ if !is_open => "its event stream named no endpoint to post to; check the URL and `type`".into(),
        Ok(()) => "it closed its event stream".into(),
        Err(error) => exchange.broken(error).text,
    });
    Failure::new(if is_open { Reach::Unknown } else { Reach::NotSent }, &text)
}

fn accept_endpoint(exchange: &Exchange, reference: &str) -> Result<(), String> {
    let endpoint = exchange.url.join(reference).ok_or("the endpoint that it names is not a URL")?;
    if endpoint.origin() != exchange.url.origin() {
        let remedy = "use that origin in the config, or have the server name a path";
        return Err(format!("it names an endpoint of another origin, {}; {remedy}", endpoint.origin()));
    }
    exchange.lift_deadline();
    let link = &exchange.task.link;
    let earlier = mem::replace(&mut *lock(&link.destination), Destination::Endpoint(endpoint));
    if let Destination::Awaited(waiting) = earlier {
        for job in waiting {
            link.submit(job);
        }
    }
    Ok(())
}

fn pass_on(exchange: &Exchange, frame: Result<Vec<u8>, Ends>) {
    let task = exchange.task;
    for report in incoming::reports(&task.link.name, frame, exchange.limit()) {
        task.report(report);
    }
}
