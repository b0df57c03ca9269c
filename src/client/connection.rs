//! What is known of the client, and the notifications and requests that go to it.

use std::rc::Rc;

use crate::action::Action;
use crate::context::Context;
use crate::protocol::revision::Identity;
use crate::protocol::{Severity, message};

#[derive(Default)]
pub struct Client {
    identity: Rc<Identity>,
    /// Whether its first request has come.
    is_known: bool,
    /// Whether it opened with `initialize` or `server/discover`, and so is likely to stay for a while.
    has_greeted: bool,
    has_ended: bool,
    /// What an older client asked for with `logging/setLevel`.
    log_level: Option<Severity>,
    /// Between the reply to `initialize` and the client's next message, what the bridge has to say waits here.
    held: Option<Vec<String>>,
    /// Patterns from `load_toolset`.
    loaded: Vec<String>,
    shown_tools: Option<ShownTools>,
}

/// The tool list that the client has, or has been told to fetch.
#[derive(Clone, Copy, PartialEq)]
pub struct ShownTools {
    /// Changes when the list does.
    pub fingerprint: u64,
    /// Once listed, the core tools stay, for clients that ignore `list_changed`.
    pub has_search: bool,
    pub has_read_call: bool,
}

impl Client {
    pub fn identity(&self) -> &Rc<Identity> {
        &self.identity
    }

    pub fn is_modern(&self) -> bool {
        self.identity.revision.is_modern()
    }

    pub fn is_known(&self) -> bool {
        self.is_known
    }

    pub fn has_greeted(&self) -> bool {
        self.has_greeted
    }

    /// Returns whether this is news.
    pub fn identify(&mut self, identity: Identity, is_greeting: bool) -> bool {
        let is_news = !self.is_known || *self.identity != identity;
        (self.identity, self.is_known) = (identity.into(), true);
        self.has_greeted |= is_greeting;
        is_news
    }

    /// Whether its input has ended.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn on_input_ended(&mut self) {
        self.has_ended = true;
    }

    pub fn log_level(&self) -> Option<Severity> {
        self.log_level
    }

    pub fn set_log_level(&mut self, level: Severity) {
        self.log_level = Some(level);
    }

    pub fn loaded_patterns(&self) -> &[String] {
        &self.loaded
    }

    pub fn load_patterns(&mut self, patterns: Vec<String>) {
        self.loaded.extend(patterns);
        self.loaded.sort_unstable();
        self.loaded.dedup();
    }

    pub fn shown_tools(&self) -> Option<ShownTools> {
        self.shown_tools
    }

    /// Returns whether the list differs from the last.
    pub fn show_tools(&mut self, shown: ShownTools) -> bool {
        self.shown_tools.replace(shown) != Some(shown)
    }

    pub fn notify(&mut self, cx: &mut Context, method: &str, params: &str) {
        self.send(cx, message::notification(method, params));
    }

    /// Sends a notification or a request.
    pub fn send(&mut self, cx: &mut Context, text: String) {
        const MAX_HELD: usize = 64;
        match &mut self.held {
            Some(held) if held.len() < MAX_HELD => held.push(text),
            _ => {
                self.release(cx);
                cx.act(Action::Write(text));
            }
        }
    }

    pub fn hold(&mut self) {
        self.held.get_or_insert_default();
    }

    pub fn release(&mut self, cx: &mut Context) {
        for text in self.held.take().into_iter().flatten() {
            cx.act(Action::Write(text));
        }
    }
}
