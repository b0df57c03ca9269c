//! The right to reply to one request.

use std::cell::RefCell;
use std::rc::Rc;

use crate::action::Action;
use crate::context::Context;
use crate::protocol::json::{self, Object};
use crate::protocol::message::Reply;
use crate::protocol::{envelope, result};
use crate::secrets;

/// The replies to one batch, which go out together when its last member is done.
#[derive(Clone, Default)]
pub struct Batch(Rc<RefCell<Vec<String>>>);

impl Batch {
    pub fn leave(self, cx: &mut Context) {
        if let Some(replies) =
            Rc::into_inner(self.0).map(RefCell::into_inner).filter(|replies| !replies.is_empty())
        {
            cx.act(Action::Write(json::array(replies)));
        }
    }
}

/// Replying uses it up, so no request gets two replies.
pub struct Responder {
    /// Raw JSON.
    pub id: String,
    pub method: String,
    pub is_modern: bool,
    pub batch: Option<Batch>,
}

impl Responder {
    /// A result that the bridge made itself, in the form of the client's era.
    pub fn own_result(method: &str, is_modern: bool, result: String) -> Reply<'static> {
        match is_modern {
            true => Reply::Result(
                envelope::modern_result(Object::parse(&result).unwrap_or_default(), method).into(),
            ),
            false => Reply::Result(result.into()),
        }
    }

    /// Says that a request could not be carried out: to the model for a tool call, else as an error.
    pub fn refusal(method: &str, is_modern: bool, code: i64, text: &str) -> Reply<'static> {
        let text = secrets::mask(text);
        match method {
            "tools/call" => Responder::own_result(method, is_modern, result::error(&text)),
            _ => Reply::error(code, &text),
        }
    }

    /// Replies with something that is already in the form of the client's era.
    pub fn reply(self, cx: &mut Context, reply: Reply) {
        let message = reply.into_message(&self.id);
        match self.batch {
            Some(batch) => {
                batch.0.borrow_mut().push(message);
                batch.leave(cx);
            }
            None => cx.act(Action::Write(message)),
        }
    }

    pub fn answer(self, cx: &mut Context, result: String) {
        let reply = Responder::own_result(&self.method, self.is_modern, result);
        self.reply(cx, reply);
    }

    pub fn refuse(self, cx: &mut Context, code: i64, text: &str) {
        let reply = Responder::refusal(&self.method, self.is_modern, code, text);
        self.reply(cx, reply);
    }

    /// A cancelled request gets no reply, but must not hold up its batch.
    pub fn discard(self, cx: &mut Context) {
        if let Some(batch) = self.batch {
            batch.leave(cx);
        }
    }
}
