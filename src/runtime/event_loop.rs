//! The loop: wait for input, let the core handle it, carry out the core's actions.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::{Duration, Instant};

use super::children::Turn;
use super::disk::Disk;
use super::fixtures;
use super::links::Links;
use super::stdio::Stdio;
use crate::action::{Action, Event, Files};
use crate::bridge::{Bridge, Options};
use crate::config::Settings;
use crate::os::Poller;
use crate::protocol::message::{Frame, Message};
use crate::snapshot::{Inventory, Recorder};
use crate::{handlers, log};

const READ_BYTES: usize = 256 * 1024;
/// A deadline found this late means that the bridge was not running.
const STALL: Duration = Duration::from_millis(200);
/// After a stall, deadlines wait this long, so that replies which came in time are read first.
const CATCH_UP: Duration = Duration::from_millis(500);
/// At the end: how long HTTP servers get to hear of it, and files to be written.
const SESSION_GRACE: Duration = Duration::from_millis(500);
const DISK_GRACE: Duration = Duration::from_secs(3);

pub struct Runtime {
    bridge: Bridge,
    poller: Poller,
    buffer: Vec<u8>,
    links: Links,
    disk: Disk,
    recorder: Option<Recorder>,
    max_message_bytes: usize,
    /// The client, while one is served on stdin and stdout.
    stdio: Option<Stdio>,
    /// The messages for a client in this process.
    outbox: VecDeque<String>,
    /// Until when the core's deadlines are held back.
    catching_up: Option<Instant>,
    was_paused: bool,
    is_interrupted: bool,
}

impl Runtime {
    pub fn new(settings: Settings, options: Options, recorder: Option<Recorder>) -> io::Result<Runtime> {
        let (run, folder) = (RandomState::new().hash_one(0), std::env::current_dir().unwrap_or_default());
        let options = Options { run, folder, is_recording: recorder.is_some(), ..options };
        Ok(Runtime {
            poller: Poller::new()?,
            buffer: vec![0; READ_BYTES],
            links: Links::new(
                settings.fetch_concurrency,
                settings.max_message_bytes,
                &settings.ignored_arguments,
            ),
            disk: Disk::new(&settings),
            recorder,
            max_message_bytes: settings.max_message_bytes,
            stdio: None,
            outbox: VecDeque::new(),
            catching_up: None,
            was_paused: false,
            is_interrupted: false,
            bridge: Bridge::new(settings, options, Instant::now()),
        })
    }

    pub fn bridge(&self) -> &Bridge {
        &self.bridge
    }

    /// Blocks, so it is for outside the loop.
    pub fn files(&self) -> Files {
        self.disk.read_files_now()
    }

    /// What a snapshot would hold now.
    pub fn inventory(&self) -> Inventory {
        let view = self.bridge.view();
        let current = view.tenants.and_then(|tenants| self.files().tokens?.current(&tenants.settings));
        handlers::inventory(view, current)
    }

    /// Serves until the input has ended and been answered, the client has gone, or a signal comes.
    pub fn serve(&mut self) -> io::Result<()> {
        self.stdio = Some(Stdio::open(self.max_message_bytes)?);
        for (source, key) in self.bridge.cache_keys() {
            if let Some(about) = self.disk.preview(key) {
                self.dispatch(Event::Preview(source, Box::new(about)));
            }
        }
        for (source, about) in fixtures::previews(self.bridge.view()) {
            self.dispatch(Event::Preview(source, Box::new(about)));
        }
        while let Some(stdio) = &self.stdio
            && !(self.is_interrupted || stdio.is_gone() || stdio.is_drained() && self.bridge.is_idle())
        {
            self.turn(None);
        }
        self.stdio = None;
        Ok(())
    }

    /// Hands the core a message from a client in this process.
    pub fn send(&mut self, text: String) {
        self.dispatch(Event::Client(Frame::parse(text.into_bytes())));
    }

    /// The next message for that client.
    pub fn receive(&mut self) -> Option<Message> {
        Message::parse(self.outbox.pop_front()?).ok()
    }

    /// How many requests a fixture had no answer for.
    pub fn misses(&self) -> usize {
        self.links.fixtures.misses
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted
    }

    /// Waits once, but not past `until`, and does all that follows.
    pub fn turn(&mut self, until: Option<Instant>) {
        let is_paused = self.stdio.as_ref().is_some_and(Stdio::is_backlogged);
        let has_resumed = std::mem::replace(&mut self.was_paused, is_paused) && !is_paused;
        let now = Instant::now();
        self.poller.begin();
        let mut timeout = self.links.watch(&mut self.poller, is_paused, now);
        if let Some(stdio) = &mut self.stdio {
            stdio.watch(&mut self.poller);
        }
        let deadline = self.catching_up.or(self.bridge.next_deadline()).filter(|_| !is_paused);
        for deadline in deadline.into_iter().chain(until) {
            timeout = timeout.into_iter().chain([deadline.saturating_duration_since(now)]).min();
        }
        if has_resumed
            || !is_paused && self.bridge.has_work()
            || self.stdio.as_ref().is_some_and(Stdio::has_event)
        {
            timeout = Some(Duration::ZERO);
        }

        let wakeup = self.poller.wait(timeout);
        let now = Instant::now();
        self.is_interrupted |= wakeup.terminated;
        if wakeup.resumed || has_resumed {
            self.catching_up = Some(now + CATCH_UP);
        }
        self.links.pump(&mut Turn { poller: &self.poller, buffer: &mut self.buffer, wakeup, is_paused, now });
        self.carry_out();
        while wakeup.has_mail
            && let Some(event) = self.disk.next_event()
        {
            self.dispatch(event);
        }
        if let Some(stdio) = &mut self.stdio {
            stdio.pump(&self.poller, &mut self.buffer);
        }
        while let Some(event) = self.stdio.as_mut().and_then(Stdio::next_event) {
            self.dispatch(event);
        }
        if !is_paused {
            self.fire_deadline();
            if self.bridge.has_work() {
                self.dispatch(Event::Work);
            }
        }
    }

    /// Comes after all reading, so that a reply that is there counts.
    fn fire_deadline(&mut self) {
        let now = Instant::now();
        let has_caught_up = self.catching_up.take_if(|until| *until <= now).is_some();
        match self.bridge.next_deadline() {
            Some(deadline) if deadline > now || self.catching_up.is_some() => {}
            Some(deadline) if now - deadline > STALL && !has_caught_up => {
                self.catching_up = Some(now + CATCH_UP)
            }
            Some(_) => self.dispatch(Event::Timeout),
            None => {}
        }
    }

    pub fn dispatch(&mut self, event: Event) {
        self.bridge.handle(event, Instant::now());
        self.carry_out();
    }

    /// Runs until the core has no action left, and the links no report.
    fn carry_out(&mut self) {
        loop {
            if let Some(action) = self.bridge.next_action() {
                self.execute(action);
            } else if let Some((link, report)) = self.links.next_report() {
                self.bridge.handle(Event::Link(link, report), Instant::now());
            } else {
                return;
            }
        }
    }

    fn execute(&mut self, action: Action) {
        match action {
            Action::Write(line) => match &mut self.stdio {
                Some(stdio) => stdio.write(line),
                None => self.outbox.push_back(line),
            },
            Action::Link(link, command) => self.links.execute(link, command),
            Action::Log { level, backend, text } => log::write(level, backend.as_deref(), &text),
            Action::LoadCatalog(source, key) => self.disk.load_catalog(source, key),
            Action::SaveCatalog(key, unsaved) => self.disk.save_catalog(key, *unsaved),
            Action::ReadFiles { call, checks_config } => self.disk.read_files(call, checks_config),
            Action::Audit(record, waiting) => self.disk.audit(*record, waiting),
            Action::Record(call) => {
                if let Some(recorder) = &self.recorder {
                    recorder.record(call)
                }
            }
            Action::UpdateRecording(inventory) => {
                if let Some(recorder) = &self.recorder {
                    recorder.update(inventory)
                }
            }
        }
    }

    /// Ends sessions, stops children and finishes writing. Returns why the recording is not whole, if it is not.
    pub fn shut_down(mut self) -> Result<(), String> {
        let recorded = self.recorder.take().map_or(Ok(()), |recorder| {
            recorder.update(self.inventory());
            recorder.finish()
        });
        self.dispatch(Event::Shutdown);
        let until = Instant::now() + SESSION_GRACE;
        loop {
            let awaits_sessions = self.links.is_ending_sessions() && Instant::now() < until;
            if !awaits_sessions && self.links.stop_children() {
                break;
            }
            self.turn(awaits_sessions.then_some(until));
        }
        self.disk.finish(Instant::now() + DISK_GRACE);
        // Freeing 40,000 tools one by one would only delay the exit.
        std::mem::forget(self.bridge);
        recorded
    }
}
