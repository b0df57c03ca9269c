//! Everything that is written to the client goes through here.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::Mode;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{self, Reply};
use crate::protocol::{envelope, result};
use crate::secrets;

/// The replies to one batch, which go out together when its last `Asker` is used up.
pub type Batch = Rc<RefCell<Vec<String>>>;

/// The right to reply to one request. Replying uses it up, so no request gets two replies.
pub struct Asker {
    /// Raw JSON.
    pub id: String,
    pub method: String,
    pub is_modern: bool,
    pub batch: Option<Batch>,
}

pub struct Client {
    pub mode: Mode,
    /// Between the reply to `initialize` and the client's next message, what the bridge has to say waits here.
    held: Option<Vec<String>>,
    /// Whether its input has ended.
    pub has_ended: bool,
    pub outbox: VecDeque<String>,
}

impl Client {
    pub fn new(mode: Mode) -> Client {
        Client { mode, held: None, has_ended: false, outbox: VecDeque::new() }
    }

    /// Replies with something that is already in the form of the client's era.
    pub fn reply(&mut self, asker: Asker, reply: &Reply) {
        match &asker.batch {
            Some(batch) => batch.borrow_mut().push(reply.to_message(&asker.id)),
            None => self.write(&reply.pieces(&asker.id)),
        }
        self.leave_batch(asker.batch);
    }

    /// Replies with a result that the bridge made itself.
    pub fn answer(&mut self, asker: Asker, result: &str) {
        let result = match asker.is_modern {
            true => envelope::modern_result(Object::parse(result).unwrap_or_default(), &asker.method).into(),
            false => result.into(),
        };
        self.reply(asker, &Reply::Result(result));
    }

    /// Says that a request could not be carried out: to the model for a tool call, else as an error.
    pub fn refuse(&mut self, asker: Asker, code: i64, text: &str) {
        let text = secrets::mask(text);
        match asker.method == "tools/call" {
            true => self.answer(asker, &result::error(&text)),
            false => self.reply(asker, &Reply::error(code, &text)),
        }
    }

    /// Also for a cancelled request, which gets no reply but must not hold up its batch.
    pub fn leave_batch(&mut self, batch: Option<Batch>) {
        if let Some(replies) =
            batch.and_then(Rc::into_inner).map(RefCell::into_inner).filter(|replies| !replies.is_empty())
        {
            self.write(&[&json::array(replies)]);
        }
    }

    pub fn notify(&mut self, method: &str, params: &str) {
        self.say(message::notification(method, params));
    }

    /// Sends a notification or a request.
    pub fn say(&mut self, text: String) {
        const MOST_HELD: usize = 64;
        match &mut self.held {
            Some(held) if held.len() < MOST_HELD => held.push(text),
            _ => {
                self.release();
                self.write(&[&text]);
            }
        }
    }

    pub fn hold(&mut self) {
        self.held.get_or_insert_default();
    }

    pub fn release(&mut self) {
        self.held.take().into_iter().flatten().for_each(|text| self.write(&[&text]));
    }

    fn write(&mut self, pieces: &[&str]) {
        self.outbox.push_back(pieces.concat());
    }
}
