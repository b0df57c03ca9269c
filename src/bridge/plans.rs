//! Runs handlers, and carries out what they plan.

use super::state::Bridge;
use crate::action::Action;
use crate::audit::Outcome;
use crate::handlers::plan::{Done, Effect, Finished, Halt, Plan, ToolList};
use crate::handlers::results::{self, Answer};
use crate::handlers::tool_list::{self, Progress};
use crate::handlers::{self, warnings};
use crate::ids::CallId;
use crate::memory::tasks::Task;
use crate::protocol::List;
use crate::protocol::message::INVALID_PARAMS;

impl Bridge {
    pub(super) fn plan(&mut self, call: CallId) {
        let Some(request) = self.calls.request(call) else { return };
        let Plan { step, effects, audit } = handlers::plan(self.view(), request);
        if let Some(record) = audit {
            self.calls.set_audit(call, record);
        }
        self.apply(effects);
        let peers = &mut self.peers;
        match step {
            Ok(Done::Result(result)) => self.calls.answer(peers, call, result),
            Ok(Done::ToolList(list)) => self.write_list(call, list),
            Ok(Done::Forward(forward)) => self.calls.forward(peers, call, *forward),
            Ok(Done::Parts(parts)) => self.calls.open_parts(peers, call, parts),
            Ok(Done::Listen(filter)) => self.open_listener(call, filter),
            Err(Halt::Wait(wait)) => self.calls.wait(&mut peers.cx, self.loader.catalog(), call, wait),
            Err(Halt::Refuse(text)) => self.calls.fail(peers, call, Outcome::Refused, INVALID_PARAMS, &text),
            Err(Halt::Error(error)) => self.calls.end(peers, call, Outcome::Refused, Some(error), 0),
        }
    }

    pub(super) fn write_list(&mut self, call: CallId, mut list: ToolList) {
        match tool_list::write_some(self.view(), &mut list) {
            Progress::Unfinished => self.calls.keep_list(call, list),
            Progress::Outdated => self.plan(call),
            Progress::Finished(reply) => self.calls.end(&mut self.peers, call, Outcome::Ok, Some(reply), 0),
        }
    }

    pub(super) fn finish(&mut self, call: CallId, answer: Answer) {
        let Some(request) = self.calls.request(call) else { return };
        let response_bytes = answer.message.raw_body().len();
        let Finished { reply, outcome, effects, task } = results::finish(self.view(), request, answer);
        self.apply(effects);
        match task {
            Some(_) if self.calls.is_part(call) => self.calls.fail_part_as_task(&mut self.peers, call),
            Some(task) => {
                self.calls.continue_as_task(&mut self.peers, call, reply, task.expires);
                self.memory.tasks.add(Task { call: Some(call), ..task }, self.peers.cx.now());
            }
            None => self.calls.end(&mut self.peers, call, outcome, Some(reply), response_bytes),
        }
    }

    pub(super) fn apply(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            self.apply_one(effect);
        }
    }

    fn apply_one(&mut self, effect: Effect) {
        let peers = &mut self.peers;
        match effect {
            Effect::Load(source) => self.loader.load(peers, source),
            Effect::Fetch(source) => self.loader.fetch_all(peers, source),
            Effect::FetchList(source, list) => self.loader.fetch(peers, source, list),
            Effect::Force(source) => self.loader.force(peers, source),
            Effect::RefreshIfStale(source) => self.loader.refresh_if_stale(peers, source),

            Effect::ShowTools(shown) => {
                peers.client.show_tools(shown);
                let warnings = warnings::of_catalog(self.view());
                self.announcer.log_new(&mut self.peers.cx, warnings);
            }
            Effect::ShowItems(list) => self.subscriptions.on_listed(list),
            Effect::LoadPatterns(patterns) => {
                peers.client.load_patterns(patterns);
                self.announce(List::Tools);
            }
            Effect::Watch(watch) => self.subscriptions.watch(watch),
            Effect::Unwatch(shown) => self.subscriptions.unwatch(&shown),
            Effect::SetLogLevel(level) => {
                peers.client.set_log_level(level);
                for backend in peers.backends.ids() {
                    peers.backends[backend].set_log_level(&mut peers.cx, level);
                }
            }

            Effect::Tenant(note) => {
                if let Some(tenants) = &mut self.tenants {
                    tenants.history.note(note);
                }
            }
            Effect::ReserveResultId => self.memory.results.reserve_id(),
            Effect::Keep(kept) => self.memory.results.keep(kept),
            Effect::GaveInstructions(hash) => _ = self.memory.instructions.insert(hash),
            Effect::Link(source, uri) => self.memory.links.add(source, uri),
            Effect::Record(call) => {
                let version = self.loader.catalog().version();
                if self.recorded.replace(version) != Some(version) {
                    let inventory = handlers::inventory(self.view(), None);
                    self.peers.cx.act(Action::UpdateRecording(inventory));
                }
                self.peers.cx.act(Action::Record(call));
            }
            Effect::UpdateTask { id, status, expires } => {
                if let Some(call) = self.memory.tasks.update(&id, status, expires) {
                    self.calls.extend_task(peers, call, expires);
                }
            }
            Effect::EndTask { id, outcome, response_bytes } => {
                if let Some(call) = self.memory.tasks.take_call(&id) {
                    self.calls.end(peers, call, outcome, None, response_bytes);
                }
            }
        }
    }
}
