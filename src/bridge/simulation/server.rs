//! A backend together with the link to it. It acts at once, and what it says takes a while to arrive.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ledger::{Ledger, Session, number};
use super::schedule::{Schedule, Step};
use super::settings::{ROUTES, SERVERS};
use super::tools::{CAPABILITIES, Tools};
use crate::config::Endpoint;
use crate::ids::{LinkId, RequestId};
use crate::link::{Command, Failure, Headers, Lane, Outgoing, Reach, Report};
use crate::protocol::json::{self, Object};
use crate::protocol::keys::TASKS_EXTENSION;
use crate::protocol::message::{self, Kind, METHOD_NOT_FOUND, Message, Reply};

pub struct Server {
    name: &'static str,
    link: LinkId,
    is_open: bool,
    /// The user's headers. `None` for a child.
    headers: Option<Headers>,
    /// A child's life, or the one HTTP session that it knows.
    session: u64,
    is_hung: bool,
    /// Whether it has been sent a client's request since it was opened.
    has_served: bool,
    tools: Tools,
    /// Its open questions, each with the request, mark and session of the call that waits for the answer.
    asked: BTreeMap<u64, Option<(RequestId, u64, u64)>>,
    /// The lists that are on their way, and that the bridge still waits for.
    lists: BTreeMap<RequestId, (Session, Tools)>,
}

impl Server {
    pub fn new(name: &str, link: LinkId, endpoint: &Endpoint) -> Server {
        Server {
            name: SERVERS.into_iter().chain(ROUTES).find(|known| *known == name).unwrap(),
            link,
            is_open: false,
            headers: if let Endpoint::Http(http) = endpoint { Some(http.headers.clone()) } else { None },
            session: 0,
            is_hung: false,
            has_served: false,
            tools: Tools::new(),
            asked: BTreeMap::new(),
            lists: BTreeMap::new(),
        }
    }

    fn is_child(&self) -> bool {
        self.headers.is_none()
    }

    fn is_modern(&self) -> bool {
        self.name.starts_with("new")
    }

    /// Whether it is a child that is up only because it was listed.
    pub fn is_unused(&self, ledger: &Ledger) -> bool {
        let was_listed = ledger.listed.contains_key(&(self.name, self.session));
        self.is_child() && self.is_open && was_listed && !self.has_served
    }

    pub fn execute(&mut self, schedule: &mut Schedule, ledger: &mut Ledger, link: LinkId, command: Command) {
        match command {
            Command::Open { .. } => {
                assert!(!self.is_open, "{} was opened twice", self.name);
                (self.link, self.is_open, self.is_hung, self.has_served) = (link, true, false, false);
                if self.is_child() {
                    self.begin_session(schedule);
                }
            }
            Command::Send(outgoing) => self.receive(schedule, ledger, outgoing),
            Command::Cancel { request, cause: Some(cause), .. } => {
                let failure = Failure { reach: Reach::Unknown, text: cause };
                schedule.after(Duration::ZERO, Step::Report(link, Report::Failed { request, failure }));
            }
            Command::Cancel { .. } | Command::EndSession(_) => {}
            Command::Listen(_) => schedule.soon(Step::Report(link, Report::Listening)),
            Command::Close => {
                self.is_open = false;
                self.lists.clear();
                self.asked.clear();
            }
        }
    }

    /// For a report that is about to reach the bridge.
    pub fn on_report(&mut self, schedule: &mut Schedule, ledger: &mut Ledger, report: &Report) {
        match report {
            Report::Message { message, .. } if matches!(message.kind(), Kind::Result) => {
                ledger.listed.extend(message.answers().and_then(|id| self.lists.remove(&RequestId(id))));
            }
            Report::Failed { request, .. } => _ = self.lists.remove(request),
            Report::Closed(_) => schedule.cover("crash"),
            _ => {}
        }
    }

    /// It may have been upgraded since the last one.
    fn begin_session(&mut self, schedule: &mut Schedule) {
        self.session = schedule.next_number();
        if schedule.goes_wrong(4) {
            self.tools.change(&mut schedule.random);
        }
    }

    pub fn disturb(&mut self, schedule: &mut Schedule) {
        match schedule.random.below(5) {
            0 => self.is_hung = true,
            1 | 2 if self.is_child() => self.crash(schedule),
            1 | 2 if self.name == "old-http" => self.session = 0,
            _ => {
                let change = self.tools.change(&mut schedule.random);
                schedule.cover(change);
                if !schedule.random.one_in(4) {
                    self.say(schedule, None, message::notification("notifications/tools/list_changed", "{}"));
                }
            }
        }
    }

    fn crash(&mut self, schedule: &mut Schedule) {
        self.is_hung = true;
        let failure = Failure { reach: Reach::Unknown, text: "it exited".into() };
        schedule.soon(Step::Report(self.link, Report::Closed(failure)));
    }

    /// Returns whether there were any.
    pub fn withdraw_questions(&mut self, schedule: &mut Schedule) -> bool {
        let asked = std::mem::take(&mut self.asked);
        for id in asked.keys() {
            let params = format!(r#"{{"requestId":{id}}}"#);
            self.say(schedule, None, message::notification("notifications/cancelled", &params));
        }
        !asked.is_empty()
    }

    fn say(&self, schedule: &mut Schedule, during: Option<RequestId>, text: String) {
        let Ok(message) = Message::parse(text) else { panic!("{} wrote a malformed message", self.name) };
        let (during, delay) = (during.filter(|_| !self.is_child()), schedule.delay());
        if message.kind() == Kind::Result && delay > Duration::from_secs(5) {
            schedule.cover("late reply");
        }
        schedule.after(delay, Step::Report(self.link, Report::Message { message, during }));
    }

    fn reply(&self, schedule: &mut Schedule, request: RequestId, result: &str) {
        self.say(schedule, Some(request), Reply::Result(result.into()).into_message(&request.0.to_string()));
    }

    fn fail(&self, schedule: &mut Schedule, request: RequestId, status: u16, body: &str) {
        let reach = Reach::Status { status, body: body.into(), challenge: None };
        let failure = Failure { reach, text: format!("HTTP {status}") };
        schedule.soon(Step::Report(self.link, Report::Failed { request, failure }));
    }

    fn receive(&mut self, schedule: &mut Schedule, ledger: &mut Ledger, outgoing: Outgoing) {
        let Ok(message) = Message::parse(outgoing.text) else {
            panic!("the bridge sent a malformed message")
        };
        let named = outgoing.headers.iter().find(|(name, _)| name == "Mcp-Session-Id");
        let named = named.map(|(_, id)| id.parse().unwrap());
        let session = (self.name, if self.is_child() { self.session } else { named.unwrap_or(0) });
        self.has_served |= message.method() == "tools/call" || message.method().starts_with("tasks/");
        if message.method() == "tools/call" {
            ledger.on_sent(schedule, session, &self.headers.clone().unwrap_or_default(), &message.body());
        }
        if let Some(request) = outgoing.request.filter(|_| outgoing.lane == Lane::Catalog && !self.is_child())
        {
            schedule.after(Duration::ZERO, Step::Report(self.link, Report::Started(request)));
        }
        if self.is_hung && !schedule.is_calm() {
            return schedule.cover("hang");
        }
        match outgoing.request {
            Some(request) if named.is_some_and(|named| named != self.session) => {
                schedule.cover("expired session");
                self.fail(schedule, request, 404, "Session not found");
            }
            _ if message.method() == "notifications/initialized" => {
                if let Some(request) = outgoing.request {
                    schedule.soon(Step::Report(self.link, Report::Delivered(request)));
                }
                if self.session.is_multiple_of(2) {
                    schedule.cover("roots after the handshake");
                    self.ask(schedule, None);
                }
            }
            Some(request) if message.method() == "tools/list" => {
                // The bridge does not read the list with which it probes a session.
                if outgoing.lane == Lane::Catalog {
                    self.lists.insert(request, (session, self.tools.clone()));
                }
                self.reply(
                    schedule,
                    request,
                    &format!(r#"{{"tools":{}}}"#, json::array(self.tools.definitions())),
                );
            }
            Some(request) => self.on_request(schedule, ledger, request, &message),
            None if message.method() == "notifications/roots/list_changed" => self.ask(schedule, None),
            None if message.kind() != Kind::Notification => self.on_answer(schedule, session, &message),
            None => {}
        }
    }

    fn on_request(
        &mut self,
        schedule: &mut Schedule,
        ledger: &mut Ledger,
        request: RequestId,
        message: &Message,
    ) {
        let task = || number(&message.body(), "taskId");
        let result = match message.method() {
            "initialize" if !self.is_modern() => return self.initialize(schedule, request),
            "server/discover" if self.is_modern() => {
                format!(r#"{{"supportedVersions":["2026-07-28"],"capabilities":{CAPABILITIES}}}"#)
            }
            "subscriptions/listen" => {
                let text = message::notification("notifications/subscriptions/acknowledged", "{}");
                return self.say(schedule, Some(request), text);
            }
            "tools/call" => return self.call(schedule, ledger, request, message),
            "ping" => "{}".into(),
            "tasks/cancel" => format!(r#"{{"taskId":"{}","status":"cancelled"}}"#, task()),
            "tasks/result" => {
                schedule.cover("task's result");
                result_of(task())
            }
            "tasks/get" => {
                format!(
                    r#"{{"taskId":"{}","status":"completed","ttlMs":9000,"result":{}}}"#,
                    task(),
                    result_of(task())
                )
            }
            _ => {
                let text = Reply::error(METHOD_NOT_FOUND, "Method not found").into_message(message.id());
                return self.say(schedule, Some(request), text);
            }
        };
        self.reply(schedule, request, &result);
    }

    fn initialize(&mut self, schedule: &mut Schedule, request: RequestId) {
        if !self.is_child() {
            self.begin_session(schedule);
            let report = Report::Session { request, id: self.session.to_string() };
            schedule.after(Duration::ZERO, Step::Report(self.link, report));
        }
        let result = format!(r#"{{"protocolVersion":"2025-11-25","capabilities":{CAPABILITIES}}}"#);
        self.reply(schedule, request, &result);
    }

    fn call(&mut self, schedule: &mut Schedule, ledger: &mut Ledger, request: RequestId, message: &Message) {
        let params = message.body();
        let mark = number(&params.object("arguments").unwrap(), "mark");
        if self.is_modern() && schedule.random.one_in(3) {
            schedule.cover("input_required from a backend");
            let question = format!(r#"{{"method":"elicitation/create","params":{}}}"#, elicitation(mark));
            let members = format!(r#""inputRequests":{{"q":{question}}},"requestState":"{mark}""#);
            return self.reply(schedule, request, &format!(r#"{{"resultType":"input_required",{members}}}"#));
        }
        ledger.on_run(mark);
        schedule.cover(self.name);
        let task = format!(r#""taskId":"{mark}","status":"working""#);
        if schedule.goes_wrong(12) {
            if self.is_child() {
                self.crash(schedule)
            } else {
                self.fail(schedule, request, 500, "no session")
            }
        } else if params.get("task").is_some() {
            schedule.cover("task of 2025-11-25");
            self.reply(schedule, request, &format!(r#"{{"task":{{{task},"ttl":9000}}}}"#));
        } else if message.raw_body().contains(TASKS_EXTENSION) && schedule.random.one_in(4) {
            schedule.cover("task of 2026-07-28");
            self.reply(schedule, request, &format!(r#"{{"resultType":"task",{task},"ttlMs":9000}}"#));
        } else if self.name.starts_with("old") && schedule.random.one_in(3) {
            schedule.cover("elicitation during a call");
            self.ask(schedule, Some((request, mark)));
        } else {
            self.reply(schedule, request, &result_of(mark));
        }
    }

    /// Elicits during a call, and asks for roots outside one.
    fn ask(&mut self, schedule: &mut Schedule, call: Option<(RequestId, u64)>) {
        let id = schedule.next_number();
        let text = match call {
            Some((_, mark)) => message::request(id, "elicitation/create", &[&elicitation(mark)]),
            None => message::request(id, "roots/list", &["{}"]),
        };
        self.asked.insert(id, call.map(|(request, mark)| (request, mark, self.session)));
        self.say(schedule, call.map(|(request, _)| request), text);
    }

    fn on_answer(&mut self, schedule: &mut Schedule, session: Session, answer: &Message) {
        let Some(Some((request, mark, asked_in))) = answer.answers().and_then(|id| self.asked.remove(&id))
        else {
            return;
        };
        // Real servers number their questions anew in each session.
        assert_eq!(session.1, asked_in, "an answer went to another session than the one that asked");
        if let Some(content) = answer.body().object("content") {
            assert_eq!(number(&content, "echo"), mark, "a question got another's answer");
        }
        self.reply(schedule, request, &result_of(mark));
    }
}

fn elicitation(mark: u64) -> String {
    Object::new().with_string("message", &mark.to_string()).to_json()
}

fn result_of(mark: u64) -> String {
    format!(r#"{{"content":[{{"type":"text","text":"result of {mark}."}}]}}"#)
}
