//! What is done to the final result of a tool call, whether it comes as the reply or from a task.

use super::definitions::{signature_hint, withheld};
use super::plan::Effect;
use super::shaping::shape;
use super::view::View;
use crate::audit::Outcome;
use crate::catalog::{Lookup, Place, policy};
use crate::memory::{Shaping, ToolNotes};
use crate::protocol::json::{self, Object};
use crate::protocol::message::Reply;
use crate::protocol::schema::Types;
use crate::protocol::{List, result};
use crate::secrets;
use crate::snapshot::{RecordedCall, SentCall};
use crate::tenant::Note;

/// A call as its backend got it.
#[derive(Clone, Copy)]
pub struct Sent<'a> {
    pub notes: &'a ToolNotes,
    pub params: &'a str,
}

/// `reply` has been masked. Returns it as the client gets it, and how the call has ended.
pub fn finish(
    view: View,
    sent: Sent,
    mut reply: Reply<'static>,
    mut outcome: Outcome,
    effects: &mut Vec<Effect>,
) -> (Reply<'static>, Outcome) {
    let notes = sent.notes;
    if let (Some((tenants, choice)), Reply::Result(raw)) = (view.tenants.zip(notes.choice), &reply)
        && let org = &tenants.settings.orgs[choice.org]
        && let Some(explained) = tenants.explain_expiry(org, raw)
    {
        // It is not recorded, where it would replace a good answer to the same call.
        (reply, outcome) = (Reply::Result(explained.into()), Outcome::LoginExpired);
        effects.extend(
            notes.token.clone().map(|token| Effect::Tenant(Note::Expired { org: org.key.clone(), token })),
        );
    } else {
        effects.extend(view.is_recording.then(|| Effect::Record(recorded(view, sent, &reply))));
        if outcome != Outcome::Ok
            && let Some(hinted) = with_signature(view, sent, &reply)
        {
            reply = hinted;
        }
    }
    if let Reply::Result(raw) = &mut reply {
        if view.offers(notes.source, List::Resources) && raw.contains("resource_link") {
            let blocks = json::pointer(raw, "/content").and_then(json::items).unwrap_or_default();
            let uris = blocks.into_iter().filter_map(|block| json::string(json::pointer(block, "/uri")?));
            effects.extend(uris.map(|uri| Effect::Link(notes.source, uri.into_owned())));
        }
        // An error is never filtered.
        let shaping = if outcome == Outcome::Ok { &notes.shaping } else { &Shaping::default() };
        if let Some(shaped) = shape(view, raw, shaping, effects) {
            *raw = shaped.into();
        }
    }
    // Last, so that it is neither recorded nor cut.
    (notes.default_note.as_ref().and_then(|note| with_block(&reply, note)).unwrap_or(reply), outcome)
}

fn recorded(view: View, Sent { notes, params }: Sent, reply: &Reply) -> RecordedCall {
    let source = view.catalog.source(notes.source);
    let name = json::pointer(params, "/name").and_then(json::string).unwrap_or_default();
    let place = source.position(&name).map(|position| Place { source: notes.source, position });
    let overrides = place.map(|place| view.catalog.overrides(place)).unwrap_or_default();
    let tenant =
        view.tenants.zip(notes.choice).map(|(tenants, choice)| (tenants, &tenants.settings.orgs[choice.org]));
    let as_written = tenant.map(|(tenants, org)| tenants.with_id_as_written(org, params).to_json());
    let call = SentCall {
        backend: &source.name,
        params: as_written.as_deref().unwrap_or(params),
        org: tenant.map(|(_, org)| &*org.key),
        credential_field: tenant.map(|(tenants, _)| &*tenants.settings.credential_field),
        fixed: &policy::fixed_names(&overrides),
    };
    RecordedCall::new(&call, reply, &secrets::known())
}

/// A failure with the tool's signature added, if it came through a call tool and its arguments do not fit.
fn with_signature(view: View, Sent { notes, params }: Sent, reply: &Reply) -> Option<Reply<'static>> {
    let Lookup::Found(target) = notes.is_indirect.then(|| view.catalog.lookup(&notes.name))? else {
        return None;
    };
    let types = Types::of(view.catalog.tool(target.copies[0]).schema());
    let fault = types.first_fault(json::pointer(params, "/arguments")?, &withheld(view, target.copies[0]))?;
    let hint = view.language().translate(&format!("The argument {fault}. {}", signature_hint(view, &target)));
    with_block(reply, &result::text_block(&secrets::known().mask(&hint)))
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
