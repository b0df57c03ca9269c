//! Posts one message and finds its reply, in a JSON body or on an event stream.

use std::io::Read;
use std::time::{Duration, Instant};

use ureq::Body;
use ureq::http::{Method, Response};

use super::exchange::{Exchange, HttpRequest, header_text, is_event_stream, refuse_compressed};
use super::sse::{ResumePoint, read_events};
use super::streams;
use super::task::Destination;
use crate::ids::RequestId;
use crate::link::{Failure, Headers, Lane, Outgoing, Reach, Report};
use crate::protocol::message::{Kind, Message};
use crate::runtime::incoming;
use crate::runtime::lines::Ends;
use crate::text;
use crate::threads::lock;

const SESSION: &str = "mcp-session-id";
const CONTROL_TIME: Duration = Duration::from_secs(10);
/// In a row, without a new event.
const MAX_RESUMPTIONS: usize = 3;
/// For the head of a stream that is picked up. Java servers take the request, and never answer it.
const RESUME_TIME: Duration = Duration::from_secs(4);

pub fn send(exchange: &Exchange, outgoing: &Outgoing) -> Result<Option<Report>, Failure> {
    exchange.refuse_if_unreachable()?;
    let endpoint = match &*lock(&exchange.task.link.destination) {
        Destination::Endpoint(url) => Some(url.clone()),
        _ => None,
    };
    let is_control = outgoing.lane == Lane::Control;
    let response = exchange.request(&HttpRequest {
        method: Method::POST,
        url: endpoint.as_ref().unwrap_or(exchange.url),
        headers: &outgoing.headers,
        body: Some(&outgoing.text),
        time: is_control.then_some(CONTROL_TIME),
    })?;
    let Some(request) = outgoing.request.filter(|_| !is_control && endpoint.is_none()) else {
        exchange.drain(response.into_body().into_reader());
        return Ok(outgoing.request.filter(|_| is_control).map(Report::Delivered));
    };
    let had_session = outgoing.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(SESSION));
    let session =
        header_text(&response, SESSION).filter(|id| !had_session && !id.is_empty()).map(String::from);
    if let Some(id) = session.clone() {
        exchange.task.report(Report::Session { request, id });
    }
    refuse_compressed(&response)?;
    let reader = ReplyReader { exchange, request, outcome: None, noise: None };
    if !is_event_stream(&response) {
        return reader.read_json(response).map(Some);
    }
    let resume_with = outgoing
        .resumable
        .then(|| outgoing.headers.iter().cloned().chain(session.map(|id| (SESSION.into(), id))).collect());
    reader.read_stream(response, resume_with).map(|()| None)
}

pub fn end_session(exchange: &Exchange, headers: &Headers) -> Result<(), Failure> {
    let request = HttpRequest {
        method: Method::DELETE,
        url: exchange.url,
        headers,
        body: None,
        time: Some(CONTROL_TIME),
    };
    exchange.drain(exchange.request(&request)?.into_body().into_reader());
    Ok(())
}

/// Picks the reply to one request out of its response.
struct ReplyReader<'a> {
    exchange: &'a Exchange<'a>,
    request: RequestId,
    outcome: Option<Result<Report, Failure>>,
    /// The last thing that was no message, which explains a reply that never comes.
    noise: Option<Failure>,
}

impl ReplyReader<'_> {
    fn read_json(mut self, response: Response<Body>) -> Result<Report, Failure> {
        let (status, limit) = (response.status().as_u16(), self.exchange.limit());
        let length = usize::try_from(response.body().content_length().unwrap_or(0)).unwrap_or(usize::MAX);
        let mut bytes = Vec::new();
        if length <= limit {
            bytes.reserve_exact(length);
            let mut body = response.into_body().into_reader().take((limit as u64).saturating_add(1));
            body.read_to_end(&mut bytes).map_err(|error| self.exchange.broken(error))?;
        }
        if length.max(bytes.len()) > limit {
            self.take(Err(Ends::of(b"")));
        } else if !bytes.trim_ascii().is_empty() {
            self.take(Ok(bytes));
        }
        if status == 202 && self.outcome.is_none() {
            return Ok(Report::Accepted(self.request));
        }
        let missing =
            || unknown(&format!("it answered HTTP {status} without a reply; check the URL and `type`"));
        self.outcome.unwrap_or_else(|| Err(self.noise.unwrap_or_else(missing)))
    }

    fn read_stream(mut self, response: Response<Body>, resume_with: Option<Headers>) -> Result<(), Failure> {
        let (exchange, task) = (self.exchange, self.exchange.task);
        let (mut resume_point, mut empty_resumptions, mut opened) = (ResumePoint::default(), 0, Ok(response));
        loop {
            let before = resume_point.last_id.clone();
            let cause = match opened {
                Ok(response) => {
                    let mut body = response.into_body().into_reader();
                    let read = read_events(&mut body, exchange.limit(), &mut resume_point, |event| {
                        if event.name.is_empty() {
                            self.take(event.data);
                        }
                        self.outcome.is_none()
                    });
                    if let Some(outcome) = self.outcome.take() {
                        task.report(outcome?);
                        exchange.drain(body);
                        return Ok(());
                    }
                    let ended = || unknown("its reply stream ended before the reply; see the server's log");
                    read.map_or_else(
                        |error| exchange.broken(error),
                        |()| self.noise.take().unwrap_or_else(ended),
                    )
                }
                // Whatever the GET met, the request itself has arrived.
                Err(Failure { reach, text }) => {
                    let cause =
                        unknown(&format!("its reply stream broke and could not be picked up: {text}"));
                    if matches!(reach, Reach::Status { status: ..500, .. }) {
                        return Err(cause);
                    }
                    cause
                }
            };
            empty_resumptions = if resume_point.last_id == before { empty_resumptions + 1 } else { 0 };
            let can_resume = resume_point.last_id.is_some() && empty_resumptions < MAX_RESUMPTIONS;
            let Some(headers) = resume_with.as_ref().filter(|_| can_resume) else { return Err(cause) };
            if !task.token.pause(streams::retry_time(&resume_point)) {
                return Err(cause);
            }
            let asked = Instant::now();
            opened = streams::open(exchange, headers, resume_point.last_id.as_deref(), Some(RESUME_TIME));
            if opened.is_err() && asked.elapsed() >= RESUME_TIME {
                return Err(unknown(
                    "its reply stream broke, and the request to pick it up got no answer; raise the idle timeout of any proxy before it",
                ));
            }
            exchange.lift_deadline();
        }
    }

    fn take(&mut self, frame: Result<Vec<u8>, Ends>) {
        let is_too_long = frame.is_err();
        for message in incoming::parse(frame, self.exchange.limit()) {
            match message {
                Ok(message) if matches!(message.kind(), Kind::Request | Kind::Notification) => {
                    self.exchange.task.report(Report::Message { message, during: Some(self.request) });
                }
                Ok(message) if message.answers() == Some(self.request.0) => {
                    self.outcome = Some(Ok(Report::Message { message, during: Some(self.request) }));
                }
                Ok(message) => _ = self.outcome.get_or_insert_with(|| Err(misdirected(&message))),
                Err(fault) if is_too_long || fault.request.is_some() => {
                    _ = self.outcome.get_or_insert(Err(fault.failure()))
                }
                Err(fault) => self.noise = Some(fault.failure()),
            }
        }
    }
}

fn unknown(text: &str) -> Failure {
    Failure::new(Reach::Unknown, text)
}

/// A reply with another id is never passed on, since it might be taken for another call's.
fn misdirected(message: &Message) -> Failure {
    let said = message.body().string("message").filter(|_| message.kind() == Kind::Error).map(|said| {
        format!(", with the error \"{}\"", text::shorten(&incoming::whole(said.as_bytes()), 300))
    });
    let id = text::shorten(message.id(), 40);
    unknown(&format!("it answered under another id ({id}){}; see the server's log", said.unwrap_or_default()))
}
