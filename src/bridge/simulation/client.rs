//! A client of either era, which does not always answer, wait or retry as it should.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ledger::{Intent, Ledger};
use super::schedule::{Input, Schedule, Step};
use super::settings::{ORGS, SERVERS};
use super::tools;
use crate::config::Settings;
use crate::protocol::envelope::{CAPABILITIES, VERSION};
use crate::protocol::json::{self, Object};
use crate::protocol::keys::TASKS_EXTENSION;
use crate::protocol::message::{self, Kind, Message, Reply};

pub struct Client {
    is_modern: bool,
    /// As in `Intent::server`.
    targets: Vec<Option<&'static str>>,
    /// By the id of a request that is about a tool call: the call's mark, and the request's params.
    calls: BTreeMap<u64, (u64, String)>,
}

impl Client {
    pub fn new(schedule: &mut Schedule, settings: &Settings) -> Client {
        let is_configured = |name: &&str| settings.servers.iter().any(|server| server.name == *name);
        let servers = SERVERS.into_iter().filter(is_configured).map(Some);
        let targets = servers.chain(settings.tenancy.as_ref().map(|_| None)).collect();
        let mut client = Client { is_modern: true, targets, calls: BTreeMap::new() };
        let (probes, stays_modern) = (schedule.random.one_in(3), schedule.random.one_in(2));
        if probes {
            client.send(schedule, Duration::ZERO, "server/discover", "{}");
        }
        client.is_modern = stays_modern;
        schedule.cover(if stays_modern { "newer client" } else { "older client" });
        if !stays_modern {
            if probes {
                schedule.cover("client changes era");
            }
            let params = r#"{"protocolVersion":"2025-11-25","capabilities":{"roots":{},"elicitation":{}}}"#;
            client.send(schedule, Duration::ZERO, "initialize", params);
            let initialized = message::notification("notifications/initialized", "{}");
            schedule.after(Duration::ZERO, Step::Input(Input::Other, initialized));
        }
        client
    }

    fn send(&self, schedule: &mut Schedule, delay: Duration, method: &str, params: &str) -> u64 {
        let (id, mut params) = (schedule.next_number(), Object::parse(params).unwrap());
        if self.is_modern {
            let declared =
                format!(r#"{{"roots":{{}},"elicitation":{{}},"extensions":{{"{TASKS_EXTENSION}":{{}}}}}}"#);
            params.push("_meta", format!(r#"{{"{VERSION}":"2026-07-28","{CAPABILITIES}":{declared}}}"#));
        }
        schedule.after(
            delay,
            Step::Input(Input::Request(id), message::request(id, method, &[&params.to_json()])),
        );
        if method != "initialize" && schedule.goes_wrong(8) {
            let text = message::notification("notifications/cancelled", &format!(r#"{{"requestId":{id}}}"#));
            let delay = delay + schedule.delay();
            schedule.after(delay, Step::Input(Input::Cancellation(id), text));
        }
        id
    }

    pub fn request(&mut self, schedule: &mut Schedule, ledger: &mut Ledger) {
        if ledger.is_pinned && schedule.random.one_in(4) {
            self.send(schedule, Duration::ZERO, "tools/list", "{}");
            return;
        }
        if schedule.random.one_in(20) {
            let method = *schedule.random.pick(&["tools/list", "prompts/list", "ping"]);
            self.send(schedule, Duration::ZERO, method, "{}");
            return;
        }
        let (mark, params) = self.new_call(schedule, ledger);
        let id = self.send(schedule, Duration::ZERO, "tools/call", &params);
        self.calls.insert(id, (mark, params));
    }

    fn new_call(&self, schedule: &mut Schedule, ledger: &mut Ledger) -> (u64, String) {
        let (mark, random) = (schedule.next_number(), &mut schedule.random);
        let (server, tool) = (*random.pick(&self.targets), *random.pick(&tools::NAMES));
        let org = (server.is_none() && random.one_in(2)).then(|| random.below(ORGS.len()));
        let name = server.map_or(tool.into(), |server| format!("{server}__{tool}"));
        let org_key = org.map(|org| format!(r#","orgKey":"{}""#, ORGS[org].0)).unwrap_or_default();
        let mut params = format!(r#""name":"{name}","arguments":{{"mark":{mark}{org_key}}}"#);
        let must_be_read_only = random.one_in(2);
        if must_be_read_only {
            params = format!(r#""name":"call_read_tool","arguments":{{{params}}}"#);
        } else if !self.is_modern && random.one_in(3) {
            params += r#","task":{}"#;
        }
        ledger.intents.insert(mark, Intent { server, org, must_be_read_only, ..Intent::default() });
        (mark, format!("{{{params}}}"))
    }

    pub fn receive(&mut self, schedule: &mut Schedule, ledger: &mut Ledger, line: String) {
        let Ok(message) = Message::parse(line) else { panic!("the bridge wrote a malformed message") };
        match message.kind() {
            Kind::Notification => {}
            Kind::Request => on_question(schedule, &message),
            _ => {
                let id = message.id().parse().unwrap();
                ledger.on_reply(id);
                if let Some((mark, params)) = self.calls.remove(&id) {
                    self.on_result(schedule, ledger, mark, params, &message);
                }
            }
        }
    }

    fn on_result(
        &mut self,
        schedule: &mut Schedule,
        ledger: &mut Ledger,
        mark: u64,
        params: String,
        reply: &Message,
    ) {
        let result = reply.body();
        if let Some((_, rest)) = reply.raw_body().split_once("result of ") {
            assert!(rest.starts_with(&format!("{mark}.")), "call {mark} got another's result");
        } else if ["was not sent.", "othing was run."].iter().any(|words| reply.raw_body().contains(words)) {
            let has_run = ledger.intents.get(&mark).is_some_and(|intent| intent.has_run);
            assert!(!has_run || !params.contains("mark"), "call {mark} has run, but its reply denies that");
        } else if result.get("inputRequests").is_some() {
            assert!(self.is_modern, "an older client got input_required");
            self.retry(schedule, ledger, mark, params, &result);
        } else if result.get("task").is_some() || result.get("resultType") == Some(r#""task""#) {
            let task = result.object("task").unwrap_or(result.clone());
            let params = Object::new().with("taskId", task.get("taskId").unwrap()).to_json();
            let fetch = if self.is_modern { "tasks/get" } else { "tasks/result" };
            if let Some(method) =
                *schedule.random.pick(&[Some(fetch), Some(fetch), Some("tasks/cancel"), None])
            {
                let delay = schedule.delay();
                self.calls.insert(self.send(schedule, delay, method, &params), (mark, params));
            }
        }
    }

    fn retry(
        &mut self,
        schedule: &mut Schedule,
        ledger: &mut Ledger,
        mark: u64,
        params: String,
        result: &Object,
    ) {
        if schedule.random.one_in(6) {
            return schedule.cover("question abandoned");
        }
        let mut responses = Object::new();
        for (key, request) in result.object("inputRequests").unwrap().iter() {
            if !schedule.goes_wrong(8) {
                responses.push(&key, answer(json::pointer(request, "/params/message")));
            }
        }
        let (state, delay) = (result.get("requestState").unwrap(), schedule.delay());
        let with_input = |params: &str| {
            let params = Object::parse(params).unwrap().with("inputResponses", responses.to_json());
            params.with("requestState", state).to_json()
        };
        // A backend's own state passes through in a new call, and is for the backend to judge.
        let is_the_bridges = state.contains("mcp-multi-bridge");
        ledger.intent(mark).is_logged &= is_the_bridges;
        if is_the_bridges && schedule.random.one_in(5) {
            schedule.cover("foreign requestState");
            let (other, params) = self.new_call(schedule, ledger);
            ledger.intent(other).is_foreign = true;
            self.calls
                .insert(self.send(schedule, delay, "tools/call", &with_input(&params)), (other, params));
        }
        schedule.cover("right requestState");
        self.calls
            .insert(self.send(schedule, delay, "tools/call", &with_input(&params)), (mark, params.clone()));
        if is_the_bridges && schedule.random.one_in(5) {
            schedule.cover("used requestState");
            // No result has mark 0, so this one must get none.
            let delay = delay + schedule.delay();
            self.calls.insert(self.send(schedule, delay, "tools/call", &with_input(&params)), (0, params));
        }
    }
}

fn on_question(schedule: &mut Schedule, question: &Message) {
    let (situation, reply) = match schedule.random.below(6) {
        0 => return schedule.cover("question abandoned"),
        1 => ("question refused", Reply::error(-1, "no")),
        _ => ("question answered", Reply::Result(answer(question.body().get("message")).into())),
    };
    schedule.cover(situation);
    schedule.soon(Step::Input(Input::Other, reply.into_message(question.id())));
}

/// An elicitation gets its own raw message back. A question without one is for roots.
fn answer(message: Option<&str>) -> String {
    match message {
        Some(message) => format!(r#"{{"action":"accept","content":{{"echo":{message}}}}}"#),
        None => r#"{"roots":[{"uri":"file:///work"}]}"#.into(),
    }
}
