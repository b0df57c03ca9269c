//! The client's requests that a backend has, and what is done to each answer on its way back.

use std::time::Instant;

use super::Bridge;
use super::audit::{self, Record};
use super::client::Asker;
use super::questions::InputRound;
use crate::backend::Call;
use crate::catalog::Lookup;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INTERNAL_ERROR, Kind, Message, Reply};
use crate::protocol::schema::Parameters;
use crate::protocol::{Severity, envelope, result};
use crate::tenant::Choice;

pub struct Forward {
    pub backend: usize,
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
    pub choice: Option<Choice>,
    /// A raw content block that ends the answer.
    pub default_note: Option<String>,
    pub token: Option<String>,
    pub is_indirect: bool,
    pub request_bytes: usize,
    pub started: Instant,
}

pub struct Forwarded {
    pub asker: Asker,
    pub backend: usize,
    /// Raw JSON.
    pub progress_token: Option<String>,
    /// What a 2026-07-28 client wants logged during this request.
    pub log_level: Option<Severity>,
    pub aftercare: Aftercare,
    /// Present while an older client is asked for what the backend needs.
    pub round: Option<InputRound>,
    pub rounds: u32,
}

impl Bridge {
    pub(super) fn forward(&mut self, asker: Asker, Forward { backend, call, aftercare }: Forward) {
        if let (Some(tenants), Aftercare::Tool(ToolNotes { choice: Some(choice), .. })) =
            (&mut self.tenants, &aftercare)
            && choice.is_default
        {
            tenants.history.note_default_used(&tenants.settings.orgs[choice.org].key);
        }
        let meta = call.meta();
        let (progress_token, log_level) =
            (meta.get("progressToken").map(String::from), Severity::of(&meta, envelope::LOG_LEVEL));
        let ticket = self.backends[backend].call(&mut self.shared, call);
        self.forwarded.insert(
            ticket,
            Forwarded { asker, backend, progress_token, log_level, aftercare, round: None, rounds: 0 },
        );
    }

    /// Takes back a request that the client has cancelled.
    pub(super) fn withdraw(&mut self, ticket: u64, reason: Option<&str>) -> Option<Asker> {
        let forwarded = self.forwarded.remove(&ticket)?;
        self.backends[forwarded.backend].cancel(&mut self.shared, ticket, reason);
        self.withdraw_questions(|question| question.is_input_for(ticket));
        self.audit_call(&forwarded, 0, "cancelled");
        Some(forwarded.asker)
    }

    pub(super) fn on_answer(&mut self, ticket: u64, call: Call, answer: Result<Message, String>) {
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
                    self.record_for_replay(forwarded.backend, notes, call, &reply);
                }
                if let Some(explained) = explained {
                    (reply, outcome) = (Reply::Result(explained.into()), "login_expired");
                    if let (Some(tenants), Some(key), Some(token)) =
                        (&mut self.tenants, &call.org, &notes.token)
                    {
                        tenants.history.note_expired(key, token);
                    }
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
                // Last, so that it is neither recorded nor cut.
                if let Some(noted) = notes.default_note.as_ref().and_then(|note| with_block(&reply, note)) {
                    reply = noted;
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

    fn record_for_replay(&mut self, backend: usize, notes: &ToolNotes, call: &Call, reply: &Reply) {
        match (&self.tenants, notes.choice) {
            (Some(tenants), Some(choice)) if self.recorder.is_some() => {
                let params = tenants.with_id_as_written(&tenants.settings.orgs[choice.org], &call.params);
                self.record_call(
                    backend,
                    &Call { org: call.org.clone(), ..Call::new(call.method, params) },
                    reply,
                );
            }
            _ => self.record_call(backend, call, reply),
        }
    }

    fn explain_expiry(&self, notes: &ToolNotes, reply: &Reply) -> Option<String> {
        let (tenants, Reply::Result(raw)) = (self.tenants.as_ref()?, reply) else { return None };
        tenants.explain_expiry(&tenants.settings.orgs[notes.choice?.org], raw)
    }

    /// A failure with the tool's schema added, if the model called blind and left out a required argument.
    fn with_schema(&self, notes: &ToolNotes, call: &Call, reply: &Reply) -> Option<Reply<'static>> {
        let Lookup::Found(target) = notes.is_indirect.then(|| self.catalog.lookup(&notes.name))? else {
            return None;
        };
        let arguments = Object::parse(json::pointer(&call.params, "/arguments")?)?;
        let required = Parameters::of(self.catalog.tool(target.copies[0]).schema()).required;
        required.iter().find(|name| arguments.get(name).is_none())?;
        with_block(reply, &result::text_block(&self.schema_hint(&target)))
    }

    /// Counts a tool call that has ended, for the status tool and the audit log.
    pub(super) fn audit_call(&mut self, forwarded: &Forwarded, response_bytes: usize, outcome: &str) {
        let Aftercare::Tool(notes) = &forwarded.aftercare else { return };
        let (backend, took) = (&mut self.backends[forwarded.backend], notes.started.elapsed());
        backend.health.calls += 1;
        backend.health.errors += u64::from(audit::is_error(outcome));
        backend.health.time_in_calls += took;
        if let Some(audit) = &mut self.audit {
            audit.append(Record {
                org: self
                    .tenants
                    .as_ref()
                    .zip(notes.choice)
                    .map(|(tenants, choice)| tenants.settings.orgs[choice.org].key.clone()),
                duration_ms: took.as_micros() as f64 / 1e3,
                request_bytes: notes.request_bytes,
                response_bytes,
                ..Record::new(&notes.name, &backend.name, outcome)
            });
        }
    }
}

/// The reply with a text block after its content. An error has no blocks, so its message gains the text.
fn with_block(reply: &Reply, block: &str) -> Option<Reply<'static>> {
    Some(match reply {
        Reply::Result(raw) => {
            let result = Object::parse(raw)?;
            let content = json::array(result.items("content").into_iter().chain([block]));
            Reply::Result(result.with("content", content).to_json().into())
        }
        Reply::Error(raw) => {
            let error = Object::parse(raw)?;
            let message = format!("{}\n{}", error.string("message")?, result::block_text(block)?);
            Reply::Error(error.with_string("message", &message).to_json().into())
        }
    })
}
