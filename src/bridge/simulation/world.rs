//! The runtime's part: one schedule, from the first message until nothing is left to happen.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::client::Client;
use super::ledger::Ledger;
use super::schedule::{Input, Schedule, Step};
use super::server::Server;
use super::settings::{self, ORGS};
use super::tools::Tools;
use crate::action::{Action, Event, Files};
use crate::bridge::{Bridge, Options};
use crate::ids::{BackendId, CallId, LinkId};
use crate::link::{Command, Report};
use crate::protocol::message::Frame;
use crate::tenant::Tokens;

/// Far more than any schedule needs, unless the bridge keeps itself busy.
const MAX_TURNS: usize = 5_000;

pub struct World<'a> {
    schedule: Schedule<'a>,
    start: Instant,
    bridge: Bridge,
    client: Client,
    servers: BTreeMap<BackendId, Server>,
    ledger: Ledger,
    /// The default organization in the token file, if there is one.
    default_org: Option<usize>,
    has_input_ended: bool,
}

impl<'a> World<'a> {
    pub fn new(mut schedule: Schedule<'a>) -> Self {
        let (settings, start) = (settings::random(&mut schedule.random), Instant::now());
        let client = Client::new(&mut schedule, &settings);
        let mut ledger = Ledger::default();
        ledger.has_audit_log = settings.audit_log.is_some();
        ledger.is_pinned = settings.policy.pin.is_some();
        let span = *schedule.random.pick(&[300, 1_000, 3_000, 20_000]);
        let requests = (0..1 + schedule.random.below(4)).map(|_| Step::Request);
        let disturbances = (0..schedule.random.below(4)).map(|_| Step::Disturb);
        let end = schedule.random.one_in(5).then_some(Step::EndInput);
        for step in requests.chain(disturbances).chain(end) {
            let delay = Duration::from_millis(schedule.random.below(span) as u64);
            schedule.after(delay, step);
        }
        let default_org = settings.tenancy.as_ref().map(|_| schedule.random.below(ORGS.len()));
        let (bridge, servers) = (Bridge::new(settings, Options::default(), start), BTreeMap::new());
        World { schedule, start, bridge, client, servers, ledger, default_org, has_input_ended: false }
    }

    pub fn run(mut self) {
        // Some runs go on where the runtime would exit, to show that what is left expires.
        let exits = self.schedule.random.one_in(2);
        let mut turns = 0;
        while !(exits && self.has_input_ended && self.bridge.is_idle()) && self.turn() {
            turns += 1;
            assert!(turns < MAX_TURNS, "the bridge never comes to rest");
        }
        if exits && self.has_input_ended {
            if self.ledger.has_open_audit_entry() {
                self.schedule.cover("shutdown with a call open");
            }
            self.handle(Event::Shutdown);
        }
        self.ledger.check_end();
        assert!(self.bridge.calls.is_empty(), "a call, a sent request or a question is left");
        if exits && self.has_input_ended {
            return;
        }
        assert!(self.bridge.unsettled().is_empty(), "a list is being fetched for ever");
        if self.bridge.settings.cache_dir.is_some() {
            assert!(
                !self.servers.values().any(|server| server.is_unused(&self.ledger)),
                "a child never sleeps"
            );
        }
        for backend in self.bridge.peers.backends.ids() {
            assert!(self.bridge.peers.backends[backend].is_idle(), "a backend has a request or a hold left");
        }
    }

    /// Returns false if nothing is left to happen.
    fn turn(&mut self) -> bool {
        let deadline = self.bridge.next_deadline().map(|deadline| deadline - self.start);
        if self.bridge.has_work() && self.schedule.random.one_in(4) {
            self.handle(Event::Work);
        } else if let Some(step) = self.schedule.next_step(deadline) {
            self.take(step);
        } else if let Some(deadline) = deadline {
            self.schedule.now = self.schedule.now.max(deadline);
            self.handle(Event::Timeout);
        } else if self.bridge.has_work() {
            self.handle(Event::Work);
        } else {
            // The bridge rightly keeps a question for as long as its backend waits for the answer.
            return self.servers.values_mut().any(|server| server.withdraw_questions(&mut self.schedule));
        }
        true
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Request | Step::Input(..) if self.has_input_ended => {}
            Step::Request => self.client.request(&mut self.schedule, &mut self.ledger),
            Step::Input(input, text) => {
                self.schedule.trace(format_args!("client -> {text}"));
                match input {
                    Input::Request(id) => _ = self.ledger.owed.insert(id),
                    Input::Cancellation(id) if self.ledger.owed.remove(&id) => {
                        self.schedule.cover("cancellation")
                    }
                    _ => {}
                }
                self.handle(Event::Client(Frame::parse(text.into_bytes())));
            }
            Step::EndInput => {
                let is_owed = !self.ledger.owed.is_empty();
                self.schedule.cover(if is_owed { "input ended with a request open" } else { "input ended" });
                self.has_input_ended = true;
                self.handle(Event::InputEnded);
            }
            Step::Report(link, report) => self.report(link, report),
            Step::Disturb => self.disturb(),
            Step::ReadFiles(call) => {
                self.ledger.defaults_read.extend(self.default_org);
                let tokens = self.default_org.map(|org| Tokens::new(Ok(settings::token_file(org))));
                self.handle(Event::Files(call, Files { tokens, has_config_changed: false }));
            }
            Step::WriteAudit(call) => self.write_audit(call),
            Step::Event(event) => self.handle(event),
        }
    }

    fn report(&mut self, link: LinkId, report: Report) {
        match &report {
            Report::Message { message, .. } => self.schedule.trace(format_args!(
                "{link:?} -> {} {} {}",
                message.id(),
                message.method(),
                message.raw_body()
            )),
            Report::Failed { request, failure } => {
                self.schedule.trace(format_args!("{link:?} -> {request:?} failed: {}", failure.text))
            }
            _ => {}
        }
        self.servers.get_mut(&link.backend).unwrap().on_report(&mut self.schedule, &mut self.ledger, &report);
        self.handle(Event::Link(link, report));
    }

    fn disturb(&mut self) {
        if let Some(org) = self.default_org.as_mut().filter(|_| self.schedule.random.one_in(2)) {
            *org = (*org + 1) % ORGS.len();
            return self.schedule.cover("default changed");
        }
        let place = self.schedule.random.below(self.servers.len().max(1));
        if let Some(server) = self.servers.values_mut().nth(place) {
            server.disturb(&mut self.schedule);
        }
    }

    fn write_audit(&mut self, call: CallId) {
        if self.schedule.goes_wrong(12) {
            self.schedule.cover("failed audit write");
            return self.handle(Event::Audited(call, Err("the disk is full".into())));
        }
        // The line holds no arguments, so only the core knows which call it is of.
        if let Some(request) = self.bridge.calls.request(call) {
            let (_, rest) = request.message.raw_body().split_once(r#""mark":"#).unwrap();
            let mark = rest.split([',', '}']).next().unwrap().parse().unwrap();
            self.ledger.intent(mark).is_logged = true;
        }
        self.handle(Event::Audited(call, Ok(())));
    }

    fn handle(&mut self, event: Event) {
        self.bridge.handle(event, self.start + self.schedule.now);
        while let Some(action) = self.bridge.next_action() {
            self.execute(action);
        }
    }

    fn execute(&mut self, action: Action) {
        let (schedule, ledger) = (&mut self.schedule, &mut self.ledger);
        match action {
            Action::Write(line) => {
                schedule.trace(format_args!("client <- {line}"));
                ledger.on_written(schedule, &line);
                self.client.receive(schedule, ledger, line);
            }
            Action::Link(link, command) => {
                match &command {
                    Command::Open { name, endpoint, .. } => {
                        self.servers.entry(link.backend).or_insert_with(|| Server::new(name, link, endpoint));
                    }
                    Command::Send(outgoing) => schedule.trace(format_args!("{link:?} <- {}", outgoing.text)),
                    _ => {}
                }
                self.servers.get_mut(&link.backend).unwrap().execute(schedule, ledger, link, command);
            }
            Action::LoadCatalog(source, _) => {
                let saved = (!schedule.random.one_in(4)).then(|| {
                    schedule.cover("catalog from the cache");
                    let mut tools = Tools::new();
                    if ledger.is_pinned && schedule.random.one_in(3) {
                        tools.change(&mut schedule.random);
                        schedule.cover("cached catalog that differs from the pin");
                    }
                    Box::new(tools.saved(&mut schedule.random))
                });
                schedule.soon(Step::Event(Event::Cached(source, saved)));
            }
            Action::ReadFiles { call, .. } => schedule.soon(Step::ReadFiles(call)),
            Action::Audit(record, waiting) => {
                schedule.trace(format_args!("audit {} {:?}", record.id, record.outcome));
                ledger.on_audit(&record);
                if let Some(call) = waiting {
                    let delay = schedule.delay();
                    if delay > Duration::from_secs(1) {
                        schedule.cover("slow audit write");
                    }
                    schedule.after(delay, Step::WriteAudit(call));
                }
            }
            Action::Log { text, .. } => schedule.trace(format_args!("log {text}")),
            Action::SaveCatalog(..) | Action::Record(_) | Action::UpdateRecording(_) => {}
        }
    }
}
