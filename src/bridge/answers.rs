//! The client's requests that a backend has, and what is done to each answer on its way back.

use std::time::Instant;

use super::Bridge;
use super::audit::{self, Record};
use super::client::Asker;
use super::questions::InputRound;
use crate::backend::Request as Call;
use crate::catalog::Lookup;
use crate::ids::{BackendId, RequestId};
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INTERNAL_ERROR, Kind, Message, Reply};
use crate::protocol::schema::Parameters;
use crate::protocol::{Severity, envelope, result};

pub struct Forward {
    pub backend: BackendId,
    pub call: Call,
    pub aftercare: Aftercare,
}

pub enum Aftercare {
    None,
    Tool(ToolNotes),
    /// The client asked under a qualified URI, so the contents get this prefix back.
    Requalify(String),
}

pub struct ToolNotes {
    /// The full name.
    pub name: String,
    pub org: Option<usize>,
    pub token: Option<String>,
    pub is_indirect: bool,
    pub request_bytes: usize,
    pub started: Instant,
}

pub struct Forwarded {
    pub asker: Asker,
    pub backend: BackendId,
    /// Raw JSON.
    pub progress_token: Option<String>,
    /// What a 2026-07-28 client wants logged during this request.
    pub log_level: Option<Severity>,
    pub aftercare: Aftercare,
    /// Present while an older client is asked for what the backend needs.
    pub round: Option<InputRound>,
    pub rounds: u32,
    pub made: Instant,
    pub timeout: std::time::Duration,
    pub deadline: Instant,
}

impl Bridge {
    pub(super) fn forward(&mut self, asker: Asker, Forward { backend, call, aftercare }: Forward) {
        let meta = call.meta();
        let (progress_token, log_level) =
            (meta.get("progressToken").map(String::from), Severity::of(&meta, envelope::LOG_LEVEL));
        let (made, timeout) = (self.cx.now(), self.backends[backend].call_timeout(&call));
        let deadline = self.cx.wake_after(timeout);
        let ticket = self.backends[backend].call(&mut self.cx, call);
        self.forwarded.insert(
            ticket,
            Forwarded {
                asker,
                backend,
                progress_token,
                log_level,
                aftercare,
                round: None,
                rounds: 0,
                made,
                timeout,
                deadline,
            },
        );
    }

    /// Gives a call a new timeout, or each of the backend's if the sign of life names none.
    pub(super) fn renew(&mut self, backend: BackendId, during: Option<RequestId>) {
        for (&id, call) in &mut self.forwarded {
            if call.backend == backend && during.is_none_or(|during| during == id) {
                call.deadline = (self.cx.now() + call.timeout).min(call.made + call.timeout * 12);
            }
        }
    }

    /// Takes back a request that the client has cancelled.
    pub(super) fn withdraw(&mut self, ticket: RequestId, reason: Option<&str>) -> Option<Asker> {
        let forwarded = self.forwarded.remove(&ticket)?;
        self.backends[forwarded.backend].cancel(&mut self.cx, ticket, reason);
        self.withdraw_questions(|question| question.is_input_for(ticket));
        self.audit_call(&forwarded, 0, "cancelled");
        Some(forwarded.asker)
    }

    pub(super) fn on_answer(&mut self, ticket: RequestId, call: Call, answer: Result<Message, String>) {
        let Some(forwarded) = self.forwarded.remove(&ticket) else {
            return self
                .on_subscription_settled(ticket, answer.is_ok_and(|reply| reply.kind() == Kind::Result));
        };
        match answer {
            Ok(message)
                if !forwarded.asker.is_modern
                    && message.kind() == Kind::Result
                    && envelope::needs_input(&message.body()) =>
            {
                self.ask_for_input(ticket, forwarded, call, &message.body());
            }
            Ok(message) => self.relay(forwarded, &call, &message),
            Err(text) => self.give_up(forwarded, &text),
        }
    }

    pub(super) fn give_up(&mut self, forwarded: Forwarded, text: &str) {
        self.audit_call(&forwarded, 0, "failed");
        self.client.refuse(forwarded.asker, INTERNAL_ERROR, text);
    }

    fn relay(&mut self, forwarded: Forwarded, call: &Call, message: &Message) {
        let body = message.body();
        let mut reply = self.masked_reply(&forwarded, call, message);
        match (&forwarded.aftercare, &mut reply) {
            (Aftercare::Tool(notes), _) if !envelope::needs_input(&body) => {
                let mut outcome = match message.kind() {
                    Kind::Error => "error",
                    _ if body.is_true("isError") => "tool_error",
                    _ => "ok",
                };
                let explained = self.explain_expiry(notes, &reply);
                // It would replace a good answer to the same call.
                if explained.is_none() {
                    self.record_call(forwarded.backend, call, &reply);
                }
                if let Some(explained) = explained {
                    (reply, outcome) = (Reply::Result(explained.into()), "login_expired");
                } else if outcome != "ok"
                    && let Some(hinted) = self.with_schema(notes, call, &reply)
                {
                    reply = hinted;
                }
                if let Reply::Result(raw) = &mut reply {
                    self.note_links(forwarded.backend, raw);
                    if let Some(cut) =
                        self.settings.max_result_chars.and_then(|most| self.overflow.cut(raw, most))
                    {
                        *raw = cut.into();
                    }
                }
                self.audit_call(&forwarded, message.raw_body().len(), outcome);
            }
            (Aftercare::Requalify(prefix), Reply::Result(raw)) => {
                *raw = super::resources::requalify(raw, prefix).into()
            }
            _ => {}
        }
        self.client.reply(forwarded.asker, &reply);
    }

    fn explain_expiry(&self, notes: &ToolNotes, reply: &Reply) -> Option<String> {
        let (tenants, Reply::Result(raw)) = (self.tenants.as_ref()?, reply) else { return None };
        tenants.explain_expiry(&tenants.settings.orgs[notes.org?], raw)
    }

    /// A failure with the tool's schema added, if the model called blind and left out a required argument.
    fn with_schema(&self, notes: &ToolNotes, call: &Call, reply: &Reply) -> Option<Reply<'static>> {
        let Lookup::Found(target) = notes.is_indirect.then(|| self.catalog.lookup(&notes.name))? else {
            return None;
        };
        let arguments = Object::parse(json::pointer(&call.params, "/arguments")?)?;
        let required = Parameters::of(self.catalog.tool(target.copies[0]).schema()).required;
        required.iter().find(|name| arguments.get(name).is_none())?;
        let hint = self.schema_hint(&target);
        Some(match reply {
            Reply::Result(raw) => {
                let failed = Object::parse(raw)?;
                let content =
                    json::array(failed.items("content").into_iter().chain([&*result::text_block(&hint)]));
                Reply::Result(failed.with("content", content).to_json().into())
            }
            Reply::Error(raw) => {
                let error = Object::parse(raw)?;
                let message = format!("{}\n{hint}", error.string("message")?);
                Reply::Error(error.with_string("message", &message).to_json().into())
            }
        })
    }

    /// Counts a tool call that has ended, for the status tool and the audit log.
    pub(super) fn audit_call(&mut self, forwarded: &Forwarded, response_bytes: usize, outcome: &str) {
        let Aftercare::Tool(notes) = &forwarded.aftercare else { return };
        let (backend, took) = (&mut self.backends[forwarded.backend], notes.started.elapsed());
        backend.count_tool_call(took, audit::is_error(outcome));
        if let Some(audit) = &mut self.audit {
            audit.append(Record {
                org: self
                    .tenants
                    .as_ref()
                    .zip(notes.org)
                    .map(|(tenants, org)| tenants.settings.orgs[org].key.clone()),
                duration_ms: took.as_micros() as f64 / 1e3,
                request_bytes: notes.request_bytes,
                response_bytes,
                ..Record::new(&notes.name, backend.name(), outcome)
            });
        }
    }
}
