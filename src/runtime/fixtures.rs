//! Plays the backends that are fixtures.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::local;
use super::worker::Worker;
use crate::catalog::cache::About;
use crate::config::{Endpoint, JsonFile};
use crate::handlers::View;
use crate::ids::{LinkId, RequestId, SourceId};
use crate::link::{Outgoing, Report};
use crate::log::{self, Level};
use crate::protocol::List;
use crate::protocol::message::Reply;
use crate::snapshot::fixture::{Answer, Contents, Fixture};

pub struct Fixtures {
    open: BTreeMap<LinkId, Fixture>,
    reader: Worker<Reading>,
    /// Slow answers.
    delayed: Vec<(Instant, LinkId, Report)>,
    /// Patterns of the arguments that do not count in matching.
    ignored: Arc<[String]>,
    /// How many requests found no answer.
    pub misses: usize,
}

struct Reading {
    link: LinkId,
    request: RequestId,
    /// Whether the request is `initialize`, and not `tools/list`.
    is_greeting: bool,
    contents: Result<Contents, String>,
}

impl Fixtures {
    pub fn new(ignored: &[String]) -> Fixtures {
        let reader = Worker::new("fixtures");
        Fixtures { open: BTreeMap::new(), reader, delayed: Vec::new(), ignored: ignored.into(), misses: 0 }
    }

    pub fn open(&mut self, link: LinkId, file: JsonFile) {
        self.open.insert(link, Fixture::new(file));
    }

    pub fn close(&mut self, link: LinkId) {
        self.open.remove(&link);
        self.delayed.retain(|(_, other, _)| *other != link);
    }

    /// The reply, unless it is to come from `pump`.
    pub fn send(&mut self, link: LinkId, mut outgoing: Outgoing) -> Option<Report> {
        let (fixture, org) = (self.open.get_mut(&link)?, outgoing.org.take());
        let (request, message) = local::request(outgoing)?;
        let (method, is_greeting) = (message.method(), message.method() == "initialize");
        if is_greeting || method == "tools/list" && fixture.needs_reading() {
            let (file, ignored) = (fixture.file().clone(), self.ignored.clone());
            let read =
                move || Reading { link, request, is_greeting, contents: Contents::read(&file, &ignored) };
            self.reader.submit(read);
            return None;
        }
        let reply = match method {
            "tools/call" | "prompts/get" | "resources/read" => {
                let Answer { reply, delay, miss } =
                    fixture.answer(method, &message.body(), org.as_deref(), &self.ignored);
                if let Some(miss) = miss {
                    self.misses += 1;
                    log::write(Level::Warn, None, &miss);
                }
                if !delay.is_zero() {
                    self.delayed.push((Instant::now() + delay, link, local::report(request, Ok(reply))));
                    return None;
                }
                reply
            }
            "resources/subscribe" | "resources/unsubscribe" => Reply::Result("{}".into()),
            _ => match List::ALL.into_iter().find(|list| list.method() == method) {
                Some(list) => fixture.list(list),
                None => local::other_reply(&message),
            },
        };
        Some(local::report(request, Ok(reply)))
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.delayed.iter().map(|(due, ..)| *due).min()
    }

    pub fn pump(&mut self, now: Instant) -> Vec<(LinkId, Report)> {
        let due = self.delayed.extract_if(.., |(due, ..)| *due <= now);
        let mut reports: Vec<_> = due.map(|(_, link, report)| (link, report)).collect();
        while let Some(Reading { link, request, is_greeting, contents }) = self.reader.next_result() {
            let Some(fixture) = self.open.get_mut(&link) else { continue };
            let read = contents.map(|contents| fixture.adopt(contents));
            // What is wrong with the file is the listing's to say.
            let reply =
                if is_greeting { Ok(fixture.greeting()) } else { read.map(|()| fixture.list(List::Tools)) };
            reports.push((link, local::report(request, reply)));
        }
        reports
    }
}

/// What a snapshot's servers say of themselves, which live ones have in the cache. Blocks, so it is for
/// before the loop.
pub fn previews(view: View) -> Vec<(SourceId, About)> {
    let mut previews = Vec::new();
    if view.settings.as_written.iter().any(|(key, raw)| key == "snapshotFormat" && raw != "1") {
        for id in view.catalog.sources().ids() {
            if let Endpoint::Fixture(file) = view.lister(id).endpoint()
                && let Ok(contents) = Contents::read(file, &[])
            {
                previews.push((id, contents.about()));
            }
        }
    }
    previews
}
