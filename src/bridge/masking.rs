//! Keeps secrets out of a backend's replies.

use super::Bridge;
use super::answers::{Aftercare, Forwarded, ToolNotes};
use crate::backend::Request as Call;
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
        match message.kind() {
            Kind::Error => {
                Reply::Error(secrets::known().mask_json(envelope::relayed_error(message, is_modern)))
            }
            _ => Reply::Result(self.sent_secrets(forwarded).mask_json(envelope::relayed_result(
                message,
                call.method,
                is_modern,
            ))),
        }
    }

    /// Only these are masked in a result: anything else in it is the user's data.
    fn sent_secrets(&self, forwarded: &Forwarded) -> Secrets {
        let mut sent = Secrets::default();
        self.backends[forwarded.backend]
            .sent_headers()
            .filter(|(name, value)| secrets::is_secret(name, value))
            .for_each(|(_, value)| sent.add(value));
        if let Aftercare::Tool(ToolNotes { token: Some(token), .. }) = &forwarded.aftercare {
            sent.add(token);
        }
        sent
    }
}
