//! What every part of the core is handed while it handles an event: the time, and a place for its actions.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::action::Action;
use crate::config::Language;
use crate::log::Level;

pub struct Context {
    /// Of the texts that end a call.
    pub language: Language,
    now: Instant,
    actions: VecDeque<Action>,
    /// Only the earliest is kept. When it comes, every owner of a deadline is asked and sets its own again,
    /// so ending a request early costs nothing here.
    deadline: Option<Instant>,
    last_number: u64,
}

impl Context {
    pub fn new(now: Instant) -> Context {
        Context { language: Language::English, now, actions: VecDeque::new(), deadline: None, last_number: 0 }
    }

    pub fn now(&self) -> Instant {
        self.now
    }

    pub fn advance_to(&mut self, now: Instant) {
        self.now = now;
    }

    pub fn act(&mut self, action: Action) {
        self.actions.push_back(action);
    }

    pub fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    pub fn log(&mut self, level: Level, backend: Option<&str>, text: &str) {
        self.act(Action::Log { level, backend: backend.map(String::from), text: text.into() });
    }

    /// A number that nothing else in this run has.
    pub fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub fn wake_at(&mut self, deadline: Instant) -> Instant {
        self.deadline = Some(self.deadline.map_or(deadline, |earlier| earlier.min(deadline)));
        deadline
    }

    pub fn wake_after(&mut self, delay: Duration) -> Instant {
        self.wake_at(self.now + delay)
    }

    /// Whether the deadline has passed. One that has not is set again.
    pub fn is_due(&mut self, deadline: Option<Instant>) -> bool {
        deadline.is_some_and(|deadline| deadline <= self.now || self.wake_at(deadline) <= self.now)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Clears the earliest deadline if it has passed, and says whether it had.
    pub fn take_due_deadline(&mut self) -> bool {
        self.deadline.take_if(|deadline| *deadline <= self.now).is_some()
    }
}
