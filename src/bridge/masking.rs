//! Keeps secrets out of a backend's replies.

use super::Bridge;
use super::answers::{Aftercare, Forwarded, ToolNotes};
use crate::backend::Request as Call;
use crate::config::Endpoint;
use crate::protocol::envelope;
use crate::protocol::message::{Kind, Message, Reply};
use crate::secrets::{self, Secrets};

impl Bridge {
    pub(super) fn masked_reply<'a>(
        &self,
        forwarded: &Forwarded,
        call: &Call,
        message: &'a Message,
    ) -> Reply<'a> {
        let is_modern = forwarded.asker.is_modern;
        let reply = match message.kind() {
            Kind::Error => Reply::Error(envelope::relayed_error(message, is_modern)),
            _ => Reply::Result(envelope::relayed_result(message, call.method, is_modern)),
        };
        let known = secrets::known();
        secrets::mask_reply(reply, &self.sent_secrets(forwarded, &known), &known)
    }

    fn sent_secrets(&self, forwarded: &Forwarded, known: &Secrets) -> Secrets {
        let (backend, mut sent) = (&self.backends[forwarded.backend], Secrets::default());
        for value in backend
            .sent_headers()
            .filter(|(name, value)| secrets::is_secret(name, value))
            .map(|(_, value)| value)
            .chain(&self.catalog.policy().fixed_credentials)
        {
            if !known.is_only_suspect(value) {
                sent.add(value);
            }
        }
        if let Endpoint::Http(http) = backend.endpoint() {
            sent.note_url(&http.url);
        }
        if let Aftercare::Tool(ToolNotes { token: Some(token), .. }) = &forwarded.aftercare {
            sent.add(token);
        }
        sent
    }
}
