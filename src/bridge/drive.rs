//! The two ways to run the loop, for an MCP client and for a shell command, and the one way to end it.

use std::time::{Duration, Instant};

use super::{Bridge, Event};
use crate::backend::transport::{self, Line};
use crate::os;
use crate::protocol::message::{self, Frame, INVALID_REQUEST, Malformed, Message};
use crate::protocol::revision::Identity;

/// How often a shell command hears how it is going.
const PROGRESS_EVERY: Duration = Duration::from_millis(200);

impl Bridge {
    /// Serves until the input has ended and been answered, the client has gone, or a signal comes.
    pub fn serve(&mut self) -> std::io::Result<()> {
        let (post, limit) = (self.post.clone(), self.settings.max_message_bytes);
        std::thread::Builder::new().name("stdin".into()).spawn(move || {
            transport::read_frames(std::io::stdin().lock(), limit, |line| {
                let frame = match line {
                    Line::Whole(bytes) => Frame::parse(bytes),
                    Line::TooLong { id } => {
                        let reason =
                            format!("it is larger than maxMessageBytes ({limit}); send less, or raise that");
                        Frame::One(Err(Malformed { id, code: INVALID_REQUEST, reason }))
                    }
                };
                post.send(Event::Client(frame)).is_ok()
            });
            let _ = post.send(Event::InputEnded);
        })?;
        while !(self.is_interrupted || self.client.is_gone || self.client.has_ended && self.in_flight() == 0)
        {
            self.turn(None);
        }
        Ok(())
    }

    /// Needed from the first backend on: until then a signal has nothing to tidy up.
    pub(super) fn listen_for_signals(&self) {
        let post = self.post.clone();
        os::on_termination(move || drop(post.send(Event::Signal)));
    }

    /// Waits until every backend has been listed or has failed. False if a signal came first.
    pub fn settle(&mut self, progress: &mut dyn FnMut(&str)) -> bool {
        self.introduce(Identity::default());
        self.run_until(progress, |bridge| {
            bridge.cache_loads == 0 && bridge.catalog.sources.iter().all(|source| !source.is_fetching_any())
        })
    }

    /// Makes one request as a client would, and returns its reply. `None` if a signal came first.
    pub fn request(&mut self, method: &str, params: &str, progress: &mut dyn FnMut(&str)) -> Option<Message> {
        self.on_frame(Frame::One(Message::parse(message::request(1, method, &[params]))));
        self.run_until(progress, |bridge| bridge.client.kept_reply.is_some());
        Message::parse(self.client.kept_reply.take()?).ok()
    }

    fn run_until(&mut self, progress: &mut dyn FnMut(&str), is_done: impl Fn(&Bridge) -> bool) -> bool {
        self.follow_up();
        let mut report_at = Instant::now() + PROGRESS_EVERY;
        while !is_done(self) && !self.is_interrupted {
            self.turn(Some(report_at));
            if Instant::now() >= report_at {
                report_at = Instant::now() + PROGRESS_EVERY;
                progress(&self.activity());
            }
        }
        !self.is_interrupted
    }

    fn activity(&self) -> String {
        if let Some(call) = self.forwarded.values().next() {
            return format!("waiting for {} {}", self.backends[call.backend].name, self.client.kept_progress);
        }
        let sources = &self.catalog.sources;
        let busy: Vec<_> =
            sources.iter().filter(|source| source.is_fetching_any()).map(|source| &source.name).collect();
        format!(
            "{} of {} backends listed; waiting for {}",
            sources.len() - busy.len(),
            sources.len(),
            crate::text::list(busy, 3)
        )
    }

    /// Ends sessions, stops children and finishes writing. Returns why a recording failed, if it did.
    pub fn shut_down(mut self) -> Result<(), String> {
        const SESSION_GRACE: Duration = Duration::from_millis(500);
        for (_, call) in std::mem::take(&mut self.forwarded) {
            self.audit_call(&call, 0, "interrupted");
        }
        // A slow list of resources must not keep the tools from the cache.
        (0..self.catalog.sources.len()).for_each(|source| _ = self.save_to_cache(source));
        let recorded = self.finish_recording();
        let mut ending =
            self.backends.iter_mut().map(|backend| usize::from(backend.end_session())).sum::<usize>();
        self.backends.clear();
        let until = Instant::now() + SESSION_GRACE;
        while ending > 0 && Instant::now() < until {
            if let Some(Event::Backend(delivery)) = self.inbox.wait(Some(until)) {
                ending -= usize::from(delivery.ends_session());
            }
        }
        // Readers that wait for room in the channel must not hold up their children's end.
        drop(self.inbox);
        transport::wait_for_children();
        self.cache.iter_mut().for_each(|cache| cache.finish());
        // Freeing 40,000 tools one by one would only delay the exit.
        std::mem::forget(self.catalog);
        recorded
    }
}
