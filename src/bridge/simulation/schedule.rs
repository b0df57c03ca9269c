//! Simulated time, chance, and what is yet to happen.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::action::Event;
use crate::ids::{CallId, LinkId};
use crate::link::Report;
use crate::random::Random;

/// How often each situation has come about.
pub type Coverage = BTreeMap<&'static str, u32>;

pub enum Step {
    /// The client thinks of a new request.
    Request,
    Input(Input, String),
    EndInput,
    Report(LinkId, Report),
    /// Something happens to a backend or to the token file.
    Disturb,
    ReadFiles(CallId),
    WriteAudit(CallId),
    Event(Event),
}

/// What a message of the client means for the replies that it is owed.
pub enum Input {
    Request(u64),
    Cancellation(u64),
    Other,
}

pub struct Schedule<'a> {
    pub random: Random,
    pub now: Duration,
    /// By time, and then in the order they were added.
    steps: BTreeMap<(Duration, u64), Step>,
    last_number: u64,
    is_traced: bool,
    coverage: &'a mut Coverage,
}

impl<'a> Schedule<'a> {
    pub fn new(seed: u64, is_traced: bool, coverage: &'a mut Coverage) -> Self {
        let (random, steps) = (Random(seed), BTreeMap::new());
        Schedule { random, now: Duration::ZERO, steps, last_number: 0, is_traced, coverage }
    }

    pub fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    /// From then on nothing goes wrong any more.
    pub fn is_calm(&self) -> bool {
        self.now > Duration::from_secs(60)
    }

    pub fn goes_wrong(&mut self, odds: usize) -> bool {
        !self.is_calm() && self.random.one_in(odds)
    }

    /// Mostly a moment, and at times longer than any timeout.
    pub fn delay(&mut self) -> Duration {
        let longest = *self.random.pick(&[5, 5, 50, 50, 300]);
        let longest = if self.goes_wrong(12) { 8_000 } else { longest };
        Duration::from_millis(self.random.below(longest) as u64)
    }

    pub fn after(&mut self, delay: Duration, step: Step) {
        let number = self.next_number();
        self.steps.insert((self.now + delay, number), step);
    }

    pub fn soon(&mut self, step: Step) {
        let delay = self.delay();
        self.after(delay, step);
    }

    /// The next step, unless the deadline comes before it.
    pub fn next_step(&mut self, deadline: Option<Duration>) -> Option<Step> {
        let first = self.steps.first_entry().filter(|first| deadline.is_none_or(|at| first.key().0 <= at))?;
        self.now = first.key().0;
        Some(first.remove())
    }

    pub fn cover(&mut self, situation: &'static str) {
        self.trace(format_args!("({situation})"));
        *self.coverage.entry(situation).or_default() += 1;
    }

    pub fn trace(&self, line: fmt::Arguments) {
        if self.is_traced {
            println!("{:8.3} {line}", self.now.as_secs_f64());
        }
    }
}
