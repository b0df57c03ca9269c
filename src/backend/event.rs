//! What a backend has to tell the rest of the core.

use super::listing::Listing;
use super::request::Request;
use crate::ids::RequestId;
use crate::protocol::List;
use crate::protocol::message::Message;

pub enum BackendEvent {
    /// The end of what `Backend::call` began. The request comes back too, so that it can be sent on with
    /// a client's input.
    Answered { id: RequestId, request: Request, answer: Result<Message, CallFailure> },
    /// The end of what `Backend::list` began.
    Listed { list: List, listing: Result<Listing, ListFailure> },
    /// A notification, or a question for the client. `during` is known only over Streamable HTTP.
    Message { message: Message, during: Option<RequestId> },
    /// Its questions are void, and the next session may list other tools.
    SessionEnded,
}

pub struct CallFailure {
    /// The backend, the cause, and whether the call may have run.
    pub text: String,
    /// It has not run, and was judged by a list that no longer holds. It may be judged again.
    pub is_outdated: bool,
}

pub struct ListFailure {
    pub text: String,
    pub is_key_refused: bool,
}
