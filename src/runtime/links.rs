//! Carries out the core's commands on each backend's link, over whichever transport, and gathers the reports.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::children::{ChildId, Children, Owner, Turn};
use super::fixtures::Fixtures;
use super::http::{HttpLink, Mail, Pool, RunRequest};
use super::{commands, local};
use crate::config::{Endpoint, HttpFlavor, LocalCommand};
use crate::ids::{LinkId, RequestId};
use crate::link::{Command, Failure, Outgoing, Reach, Report};
use crate::os::{self, Poller};

/// Few, so that HTTP workers wait when the loop does, and a client that stops reading causes no growth.
const MAX_UNREAD_MAIL: usize = 8;

type LinkMail = (LinkId, Mail);

enum Link {
    Child(ChildId),
    Http(HttpLink),
    Fixture,
    Commands(Vec<LocalCommand>),
}

pub struct Links {
    open: BTreeMap<LinkId, Link>,
    children: Children,
    pool: Pool,
    mail: (SyncSender<LinkMail>, Receiver<LinkMail>),
    /// What the loop posts to itself when no worker can be had. It must not wait for room in `mail`.
    own_mail: (Sender<LinkMail>, Receiver<LinkMail>),
    reports: VecDeque<(LinkId, Report)>,
    pub fixtures: Fixtures,
    /// HTTP servers that have yet to hear that their session is over.
    ending_sessions: usize,
    max_message_bytes: usize,
}

impl Links {
    pub fn new(fetch_concurrency: usize, max_message_bytes: usize, ignored_arguments: &[String]) -> Links {
        Links {
            open: BTreeMap::new(),
            children: Children::new(max_message_bytes),
            pool: Pool::new(fetch_concurrency, max_message_bytes),
            mail: mpsc::sync_channel(MAX_UNREAD_MAIL),
            own_mail: mpsc::channel(),
            reports: VecDeque::new(),
            fixtures: Fixtures::new(ignored_arguments),
            ending_sessions: 0,
            max_message_bytes,
        }
    }

    pub fn execute(&mut self, id: LinkId, command: Command) {
        match (command, self.open.get(&id)) {
            (Command::Open { name, endpoint, sse }, _) => self.open(id, &name, *endpoint, sse),
            (Command::Send(outgoing), _) => self.send(id, outgoing),
            (Command::Cancel { request, notice, cause }, _) => {
                let may_have_arrived = !self.withdraw(id, request);
                if let Some(notice) = notice.filter(|_| may_have_arrived) {
                    self.send(id, notice);
                }
                if let Some(cause) = cause {
                    let failure =
                        Failure::new(if may_have_arrived { Reach::Unknown } else { Reach::NotSent }, &cause);
                    self.reports.push_back((id, Report::Failed { request, failure }));
                }
            }
            (Command::Listen(headers), Some(Link::Http(http))) => http.listen(headers),
            (Command::EndSession(headers), Some(Link::Http(http))) => {
                http.end_session(headers);
                self.ending_sessions += 1;
            }
            (Command::Listen(_) | Command::EndSession(_), _) => {}
            (Command::Close, _) => {
                self.open.remove(&id);
                self.fixtures.close(id);
                self.children.abandon(
                    |owner| matches!(owner, Owner::Server(link) | Owner::Command(link, _) if *link == id),
                );
            }
        }
    }

    fn open(&mut self, id: LinkId, name: &str, endpoint: Endpoint, sse: bool) {
        let link = match endpoint {
            Endpoint::Process(process) => Link::Child(self.children.start_server(id, name, process.program)),
            Endpoint::Http(http) => {
                let (from_worker, from_loop) = (self.mail.0.clone(), self.own_mail.0.clone());
                let loop_thread = thread::current().id();
                let post = move |mail| {
                    let _ = if thread::current().id() == loop_thread {
                        from_loop.send((id, mail))
                    } else {
                        from_worker.send((id, mail))
                    };
                    os::wake();
                };
                let flavor = if sse { HttpFlavor::Sse } else { HttpFlavor::Streamable };
                Link::Http(HttpLink::open(name, &http, flavor, &self.pool, Arc::new(post)))
            }
            Endpoint::Fixture(file) => {
                self.fixtures.open(id, file);
                Link::Fixture
            }
            Endpoint::Commands(commands) => Link::Commands(commands),
            Endpoint::Broken(cause) => {
                return self.reports.push_back((id, Report::Closed(Failure::new(Reach::NotSent, &cause))));
            }
        };
        self.open.insert(id, link);
    }

    fn send(&mut self, id: LinkId, outgoing: Outgoing) {
        let report = match self.open.get_mut(&id) {
            Some(Link::Child(child)) => match (outgoing.request, self.children.send(*child, outgoing)) {
                (Some(request), Err(failure)) => Report::Failed { request, failure },
                _ => return,
            },
            Some(Link::Http(http)) => return http.send(outgoing),
            Some(Link::Fixture) => match self.fixtures.send(id, outgoing) {
                Some(report) => report,
                None => return,
            },
            Some(Link::Commands(list)) => {
                let Some((request, message)) = local::request(outgoing) else { return };
                match message.method() {
                    "tools/list" => local::report(request, Ok(commands::list(list))),
                    "tools/call" => {
                        match commands::program(list, &message.body(), self.children.running_commands()) {
                            Ok(program) => {
                                self.children.run(
                                    program,
                                    self.max_message_bytes,
                                    Owner::Command(id, request),
                                );
                                return;
                            }
                            Err(cause) => commands::report(request, Err(cause)),
                        }
                    }
                    _ => local::report(request, Ok(local::other_reply(&message))),
                }
            }
            None => return,
        };
        self.reports.push_back((id, report));
    }

    /// Stops the request wherever it is, and says whether it was never sent.
    fn withdraw(&mut self, id: LinkId, request: RequestId) -> bool {
        match self.open.get(&id) {
            Some(Link::Child(child)) => self.children.withdraw(*child, request),
            Some(Link::Http(http)) => http.cancel(request),
            Some(Link::Commands(_)) => {
                self.children
                    .abandon(|owner| matches!(owner, Owner::Command(_, running) if *running == request));
                false
            }
            Some(Link::Fixture) | None => false,
        }
    }

    /// Returns how soon the links need looking at if nothing happens.
    pub fn watch(&mut self, poller: &mut Poller, is_paused: bool, now: Instant) -> Option<Duration> {
        let due = self.fixtures.next_due().into_iter().chain(self.pool.start_waiting(now));
        let waits = due.map(|due| due.saturating_duration_since(now));
        waits.chain(self.children.watch(poller, is_paused, now)).min()
    }

    /// Does what the last wait allows. What there is to report then comes from `next_report`.
    pub fn pump(&mut self, turn: &mut Turn) {
        self.children.pump(turn, &mut self.reports);
        self.reports.extend(self.fixtures.pump(turn.now));
        if turn.is_paused {
            return;
        }
        // Bounded, so that a server that never stops talking leaves turns for the others.
        for (link, mail) in self.own_mail.1.try_iter().chain(self.mail.1.try_iter().take(2 * MAX_UNREAD_MAIL))
        {
            match mail {
                Mail::Report(report) => self.reports.push_back((link, report)),
                Mail::Run(RunRequest { program, limit, deadline, done }) => {
                    self.children.run(program, limit, Owner::Thread(done, deadline));
                }
                Mail::SessionEnded => self.ending_sessions -= 1,
            }
        }
    }

    pub fn next_report(&mut self) -> Option<(LinkId, Report)> {
        self.reports.pop_front()
    }

    pub fn is_ending_sessions(&self) -> bool {
        self.ending_sessions > 0
    }

    /// Stops the children that are left, and says whether all are gone.
    pub fn stop_children(&mut self) -> bool {
        self.children.abandon(|_| true);
        self.children.is_empty()
    }
}
