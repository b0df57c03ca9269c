//! One question for the client: roots, elicitation or sampling.

use std::time::Instant;

use crate::ids::{BackendId, CallId};

pub const ROOTS: &str = "roots/list";
pub const MAX_OPEN_PER_BACKEND: usize = 256;
pub const MAX_ROUNDS: u32 = 100;

pub struct Question {
    pub backend: BackendId,
    pub method: String,
    pub asked: Instant,
    /// The calls that it may be about. Over stdio, that is all that the backend had when it asked.
    pub calls: Vec<CallId>,
    pub origin: Origin,
}

pub enum Origin {
    /// An older backend's request, with its raw id and progress token.
    Request { id: String, progress_token: Option<String>, delivery: Delivery },
    /// The entry of this key in a 2026-07-28 backend's `inputRequests`.
    Input(String),
}

pub enum Delivery {
    /// It has gone to an older client as a request.
    Sent,
    /// For a 2026-07-28 client: its entry in `inputRequests`, and the calls whose replies have carried it.
    Carried { entry: String, by: Vec<CallId> },
}

impl Question {
    pub fn carriers(&self) -> Option<&[CallId]> {
        match &self.origin {
            Origin::Request { delivery: Delivery::Carried { by, .. }, .. } => Some(by),
            _ => None,
        }
    }
}
