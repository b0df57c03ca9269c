//! What has been seen from outside the core, and the assertions about it.

use std::collections::{BTreeMap, BTreeSet};

use super::schedule::Schedule;
use super::settings::{self, ORGS};
use super::tools::{CHANGED, Tools};
use crate::audit::{Outcome, Record};
use crate::link::Headers;
use crate::protocol::json::Object;

/// What the client means by a tool call. The call carries its number as the argument `mark`.
#[derive(Default)]
pub struct Intent {
    /// A server's name, or `None` for a route.
    pub server: Option<&'static str>,
    pub org: Option<usize>,
    pub must_be_read_only: bool,
    /// It comes with another call's `requestState`.
    pub is_foreign: bool,
    pub is_logged: bool,
    pub has_run: bool,
}

/// A backend's name and session. One that keeps no sessions has number 0.
pub type Session = (&'static str, u64);

#[derive(Default)]
pub struct Ledger {
    pub has_audit_log: bool,
    pub is_pinned: bool,
    pub intents: BTreeMap<u64, Intent>,
    /// The ids of the requests that are owed a reply.
    pub owed: BTreeSet<u64>,
    /// The last list that the bridge got from each session.
    pub listed: BTreeMap<Session, Tools>,
    /// The defaults that the bridge has read in the token file, and the one that calls have gone to.
    pub defaults_read: BTreeSet<usize>,
    default_used: Option<usize>,
    /// By the id of an audit line, whether it has had its last line.
    audited: BTreeMap<String, bool>,
}

impl Ledger {
    pub fn intent(&mut self, mark: u64) -> &mut Intent {
        self.intents.get_mut(&mark).expect("the client made no such call")
    }

    pub fn on_reply(&mut self, id: u64) {
        assert!(self.owed.remove(&id), "request {id} was answered twice, or after it was cancelled");
    }

    /// For a `tools/call` as it leaves the bridge. `headers` are those of its link.
    pub fn on_sent(&mut self, schedule: &mut Schedule, session: Session, headers: &Headers, params: &Object) {
        let (arguments, tool) = (params.object("arguments").unwrap(), params.string("name").unwrap());
        let mark = number(&arguments, "mark");
        self.check_tenant(schedule, mark, session.0, headers, &arguments);
        self.check_definition(schedule, mark, session, &tool);
        assert!(!self.intent(mark).is_foreign, "call {mark} was sent with another's requestState");
        if self.has_audit_log {
            assert!(self.intent(mark).is_logged, "call {mark} was sent before its audit line was written");
            schedule.cover("audited call");
        }
    }

    fn check_tenant(
        &mut self,
        schedule: &mut Schedule,
        mark: u64,
        backend: &str,
        headers: &Headers,
        arguments: &Object,
    ) {
        let token = arguments.string("token").map(String::from);
        if let Some(server) = self.intent(mark).server {
            return assert_eq!((backend, token), (server, None), "call {mark} went astray");
        }
        let reached = number(arguments, "orgId") as usize;
        let meant = if let Some(named) = self.intent(mark).org {
            schedule.cover("call for a named organization");
            named
        } else {
            schedule.cover("call for the default organization");
            assert!(self.defaults_read.contains(&reached), "call {mark} went to what was never the default");
            *self.default_used.get_or_insert(reached)
        };
        let (_, route, connection) = ORGS[meant];
        assert_eq!(
            (reached, token, headers),
            (meant, Some(settings::token(meant)), &settings::gateway_headers(route, connection)),
            "call {mark} has another organization's id, token or headers"
        );
    }

    /// The place for all assertions about which definition a call may rest on.
    fn check_definition(&mut self, schedule: &mut Schedule, mark: u64, session: Session, tool: &str) {
        let definition = self.listed.get(&session).and_then(|tools| tools.0.get(tool)).copied();
        if self.is_pinned {
            let pinned = Tools::new().0.get(tool).copied();
            assert_eq!(
                definition, pinned,
                "call {mark} went to {tool}, which {session:?} has not listed as pinned"
            );
            schedule.cover("pinned call");
        }
        if self.intent(mark).must_be_read_only {
            assert!(
                definition.is_some_and(|definition| definition.is_read_only),
                "call {mark} must only read, but {session:?} has listed {tool} as {definition:?}"
            );
            schedule.cover("read-only call");
        }
    }

    /// For every line that the client gets.
    pub fn on_written(&self, schedule: &mut Schedule, line: &str) {
        if self.is_pinned {
            assert!(!line.contains(CHANGED), "the client was shown an unpinned definition: {line}");
            if line.contains("is held back") {
                schedule.cover("list with a tool held back");
            }
        }
    }

    pub fn on_run(&mut self, mark: u64) {
        assert!(!std::mem::replace(&mut self.intent(mark).has_run, true), "call {mark} was run twice");
    }

    pub fn on_audit(&mut self, record: &Record) {
        let is_last = record.outcome != Outcome::Started;
        match self.audited.insert(record.id.clone(), is_last) {
            Some(true) => panic!("audit entry {} goes on after its last line", record.id),
            Some(false) => assert!(is_last, "audit entry {} has two first lines", record.id),
            None => {}
        }
    }

    pub fn has_open_audit_entry(&self) -> bool {
        self.audited.values().any(|has_ended| !has_ended)
    }

    pub fn check_end(&self) {
        assert!(self.owed.is_empty(), "requests {:?} got no reply", self.owed);
        assert!(!self.has_open_audit_entry(), "an audit entry has no last line: {:?}", self.audited);
    }
}

pub fn number(object: &Object, key: &str) -> u64 {
    let number = object.get(key).and_then(|raw| raw.trim_matches('"').parse().ok());
    number.unwrap_or_else(|| panic!("no number {key} in {}", object.to_json()))
}
