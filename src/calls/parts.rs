//! A call for several organizations. Each part is a call of its own, whose reply goes to its parent.

use super::call::{Call, Slot, State};
use super::table::Calls;
use crate::audit::Outcome;
use crate::config::Language;
use crate::handlers::plan::Part;
use crate::ids::CallId;
use crate::memory::Content;
use crate::peers::Peers;
use crate::protocol::json::Object;
use crate::protocol::message::{INTERNAL_ERROR, Reply};
use crate::protocol::result;

const NEEDS_INPUT: &str = "The backend needs input to go on, which a call for several organizations cannot give. Call this organization alone.";
const BECAME_TASK: &str = "The backend has started a task, which a call for several organizations cannot follow. It may still run; check before you call this organization alone.";

impl Calls {
    pub fn open_parts(&mut self, peers: &mut Peers, parent: CallId, parts: Vec<Part>) {
        let mut slots = Vec::new();
        for Part { label, request } in parts {
            let call = self.insert(peers, Call { parent: Some(parent), ..Call::new(request) });
            slots.push(Slot { call, label, blocks: Vec::new(), has_failed: false });
        }
        if let Some(call) = self.calls.get_mut(&parent) {
            // Each part has its own line in the audit log.
            (call.state, call.audit) = (State::Joining(slots), None);
        }
    }

    pub(super) fn parts_of(&self, parent: CallId) -> Vec<CallId> {
        match self.calls.get(&parent).map(|call| &call.state) {
            Some(State::Joining(slots)) => slots.iter().map(|slot| slot.call).collect(),
            _ => Vec::new(),
        }
    }

    pub fn is_part(&self, id: CallId) -> bool {
        self.calls.get(&id).is_some_and(|call| call.parent.is_some())
    }

    pub fn fail_part_as_task(&mut self, peers: &mut Peers, id: CallId) {
        self.fail(peers, id, Outcome::Failed, INTERNAL_ERROR, BECAME_TASK);
    }

    /// Ends a part whose backend has a question that only a reply could carry. Returns whether it did.
    pub(super) fn fail_asking_part(&mut self, peers: &mut Peers, id: CallId) -> bool {
        let is_stuck = self.questions.values().any(|question| {
            question.carriers() == Some(&[])
                && question.calls.contains(&id)
                && question.calls.iter().all(|&call| self.is_part(call))
        });
        if is_stuck {
            self.fail(peers, id, Outcome::Failed, INTERNAL_ERROR, NEEDS_INPUT);
        }
        is_stuck
    }

    /// Takes a part's reply. With the last one, the parent answers.
    pub(super) fn join(
        &mut self,
        peers: &mut Peers,
        parent: CallId,
        part: CallId,
        outcome: Outcome,
        reply: Reply,
    ) {
        let Some(Call { state: State::Joining(slots), .. }) = self.calls.get_mut(&parent) else { return };
        if let Some(slot) = slots.iter_mut().find(|slot| slot.call == part) {
            slot.has_failed = outcome != Outcome::Ok;
            slot.blocks = labelled(slot, outcome, &reply, peers.cx.language);
        }
        if slots.iter().all(|slot| !slot.blocks.is_empty()) {
            let is_error = slots.iter().all(|slot| slot.has_failed);
            let result = result::from_blocks(slots.iter().flat_map(|slot| &slot.blocks), is_error);
            self.answer(peers, parent, result);
        }
    }
}

/// One text block that begins with the label, then the blocks that are not text.
fn labelled(slot: &Slot, outcome: Outcome, reply: &Reply, language: Language) -> Vec<String> {
    let body = Object::parse(reply.body()).unwrap_or_default();
    let (content, others) = Content::of(&body);
    let text: &str = match reply {
        _ if outcome == Outcome::InputRequired => &language.translate(NEEDS_INPUT),
        Reply::Result(_) => &content.text,
        Reply::Error(error) => error,
    };
    let label =
        if slot.has_failed { &language.translate(&format!("{}: failed", slot.label)) } else { &slot.label };
    let first = result::text_block(&format!("[{label}]\n{text}"));
    [first].into_iter().chain(others.into_iter().map(String::from)).collect()
}
