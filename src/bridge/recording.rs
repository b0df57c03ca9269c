//! Hands a run's calls to its recorder.

use std::sync::Arc;

use super::{Bridge, inventory};
use crate::backend::Call;
use crate::catalog::{Place, Tool, policy};
use crate::protocol::json;
use crate::protocol::message::Reply;
use crate::secrets;
use crate::snapshot::{Inventory, RecordedCall, Recorder, SentCall};
use crate::tenant::Tokens;

pub struct Recording {
    recorder: Recorder,
    /// By source, its tools in the recorder's inventory.
    tools: Vec<Arc<[Tool]>>,
}

impl Bridge {
    pub fn inventory(&self) -> Inventory {
        let tenancy = self.tenants.as_ref().map(|tenants| &tenants.settings);
        let default_org = tenancy.and_then(|tenancy| Tokens::new(tenancy).current().ok().flatten());
        let (policy, sources) = (self.catalog.policy(), &self.catalog.sources);
        inventory::build(&self.settings, policy, tenancy, sources, default_org, &secrets::known())
    }

    pub fn record_with(&mut self, recorder: Recorder) {
        self.recording = Some(Recording { recorder, tools: Vec::new() });
    }

    pub(super) fn record_call(&mut self, backend: usize, call: &Call, reply: &Reply) {
        let Some(mut recording) = self.recording.take() else { return };
        let (number, sources) = (self.source_of[backend], &self.catalog.sources);
        let source = &sources[number];
        if !recording.tools.get(number).is_some_and(|tools| Arc::ptr_eq(tools, &source.tools)) {
            recording.tools = sources.iter().map(|source| Arc::clone(&source.tools)).collect();
            recording.recorder.update(self.inventory());
        }
        let name = json::pointer(&call.params, "/name").and_then(json::string).unwrap_or_default();
        let place = source.position(&name).map(|position| Place { source: number, position });
        let overrides = place.map(|place| self.catalog.overrides(place)).unwrap_or_default();
        let tenants = self.tenants.as_ref().filter(|_| call.org.is_some());
        let sent = SentCall {
            backend: &source.name,
            params: &call.params,
            org: call.org.as_deref(),
            credential_field: tenants.map(|tenants| &*tenants.settings.credential_field),
            fixed: &policy::fixed_names(&overrides),
        };
        recording.recorder.record(RecordedCall::new(&sent, reply, &secrets::known()));
        self.recording = Some(recording);
    }

    pub(super) fn finish_recording(&mut self) -> Result<(), String> {
        let Some(Recording { recorder, .. }) = self.recording.take() else { return Ok(()) };
        recorder.update(self.inventory());
        recorder.finish()
    }
}
