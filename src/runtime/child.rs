//! A child from the wish to start it until it is gone: a server that is spoken to, or a program that is run
//! once for its output.

use std::collections::VecDeque;
use std::mem;
use std::time::{Duration, Instant};

use super::incoming;
use super::lines::{Line, Lines};
use super::pipe::{self, Outbox};
use super::process::Process;
use crate::config::Program;
use crate::os::{CLOSE_GRACE, Poller};
use crate::{log, text};

const MAX_STDERR_LINE_BYTES: usize = 16 * 1024;
const KEPT_STDERR_LINES: usize = 12;
/// After its exit, a daemon that it started may hold its pipes for ever. They are given up when they are
/// empty after the first time, or at the second.
const LAST_OUTPUT: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(2));

/// How a child ended, and what it wrote that was not passed on as it came.
pub struct Output {
    pub success: bool,
    /// Such as `exit status 1`.
    pub status: String,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

enum Sink {
    /// Stdout is cut into messages. Stderr is logged under the name, and its last lines are kept.
    Server {
        name: String,
        messages: Lines,
        log: Lines,
        last_lines: VecDeque<String>,
    },
    Collect {
        stdout: Vec<u8>,
        stderr: Vec<u8>,
        limit: usize,
    },
}

pub struct Child {
    pub program: Program,
    /// `None` until it has started.
    process: Option<Process>,
    pub outbox: Outbox,
    sink: Sink,
    is_wanted: bool,
    /// Why its output will not be given.
    failure: Option<String>,
    /// Whether `take_output` has given its answer.
    is_reported: bool,
    /// Whether its stdout has been found empty, or given up, since its exit.
    is_drained: bool,
    /// Whether its stdout was left out of the last wait.
    is_paused: bool,
}

impl Child {
    pub fn server(name: &str, program: Program, limit: usize) -> Child {
        let (messages, log) = (Lines::new(limit), Lines::new(MAX_STDERR_LINE_BYTES));
        Child::new(program, Sink::Server { name: name.into(), messages, log, last_lines: VecDeque::new() })
    }

    /// `limit` bounds stdout and stderr each.
    pub fn one_off(program: Program, limit: usize) -> Child {
        Child::new(program, Sink::Collect { stdout: Vec::new(), stderr: Vec::new(), limit })
    }

    fn new(program: Program, sink: Sink) -> Child {
        Child {
            program,
            process: None,
            outbox: Outbox::default(),
            sink,
            is_wanted: true,
            failure: None,
            is_reported: false,
            is_drained: false,
            is_paused: false,
        }
    }

    /// The name under which a server is logged.
    pub fn server_name(&self) -> Option<&str> {
        match &self.sink {
            Sink::Server { name, .. } => Some(name),
            Sink::Collect { .. } => None,
        }
    }

    pub fn on_spawned(&mut self, spawned: Result<Process, String>, now: Instant) {
        match spawned {
            Ok(process) => {
                // Its exit may have been signalled before it was known here.
                self.process.insert(process).supervise(now);
                self.flush(now);
                if !self.is_wanted {
                    self.stop(now);
                }
            }
            Err(cause) => self.failure = Some(cause),
        }
    }

    /// A server gets what is owed to it, the end of its input, and time to notice that.
    pub fn stop(&mut self, now: Instant) {
        self.is_wanted = false;
        let grace = if self.server_name().is_some() { CLOSE_GRACE } else { Duration::ZERO };
        if let Some(process) = &mut self.process {
            process.stop(now, grace);
            process.stdin.take_if(|_| self.outbox.is_empty());
        }
    }

    pub fn fail(&mut self, cause: String, now: Instant) {
        self.failure.get_or_insert(cause);
        self.stop(now);
    }

    pub fn flush(&mut self, now: Instant) {
        let Some(stdin) = self.process.as_mut().and_then(|process| process.stdin.as_mut()) else { return };
        // If it takes no more input, its end fails what was sent, with its exit status.
        if self.outbox.flush(stdin).is_err() {
            self.outbox = Outbox::default();
            self.is_wanted = false;
        }
        if !self.is_wanted {
            self.stop(now);
        }
    }

    /// Stdout is left unread while `is_paused`, which in the end makes the child wait.
    pub fn watch(&mut self, poller: &mut Poller, is_paused: bool) {
        self.is_paused = is_paused;
        let Some(process) = &mut self.process else { return };
        if let Some(stdin) = process.stdin.as_mut().filter(|_| !self.outbox.is_empty()) {
            poller.watch_writer(stdin, true);
        }
        for pipe in process.stdout.iter_mut().filter(|_| !is_paused).chain(&mut process.stderr) {
            poller.watch_reader(pipe);
        }
    }

    /// Writes and reads what the last wait allows.
    pub fn pump(&mut self, poller: &Poller, buffer: &mut [u8], any_exited: bool, now: Instant) {
        if !self.outbox.is_empty() {
            self.flush(now);
        }
        let Some(process) = &mut self.process else { return };
        if let Some(bytes) = pipe::read(poller, &mut process.stderr, buffer) {
            self.sink.take_stderr(bytes);
        }
        if !self.is_paused {
            let read = pipe::read(poller, &mut process.stdout, buffer);
            if let Some(exit) = process.exit() {
                self.is_drained = read.is_none() || now > exit.at + LAST_OUTPUT.1;
            }
            if let Some(bytes) = read {
                self.sink.take_stdout(bytes);
            }
        }
        if any_exited || process.is_stopping() {
            process.supervise(now);
        }
        match &self.sink {
            // A server that cannot answer is of no more use.
            Sink::Server { .. } if process.stdout.is_none() => self.stop(now),
            Sink::Collect { stdout, stderr, limit } if stdout.len().max(stderr.len()) > *limit => {
                (process.stdout, process.stderr) = (None, None);
                self.fail(
                    format!("it wrote more than {limit} bytes and was stopped; have it write less"),
                    now,
                );
            }
            _ => {}
        }
    }

    pub fn next_message(&mut self) -> Option<Line> {
        match &mut self.sink {
            Sink::Server { messages, .. } => messages.pop(),
            Sink::Collect { .. } => None,
        }
    }

    /// Once, when it has ended and all that it wrote has been read. The error says why there is no output.
    pub fn take_output(&mut self, now: Instant) -> Option<Result<Output, String>> {
        if self.is_reported {
            return None;
        }
        if let Some(cause) = self.failure.take() {
            self.is_reported = true;
            return Some(Err(cause));
        }
        let process = self.process.as_mut()?;
        let exit = process.exit()?.clone();
        let has_pipes = process.stdout.is_some() || process.stderr.is_some();
        if has_pipes && !(self.is_drained && now > exit.at + LAST_OUTPUT.0) {
            return None;
        }
        (process.stdin, process.stdout, process.stderr) = (None, None, None);
        self.is_reported = true;
        self.sink.take_stderr(&[]);
        let (stdout, stderr) = match &mut self.sink {
            Sink::Server { last_lines, .. } => (Vec::new(), last_lines.make_contiguous().join(" | ").into()),
            Sink::Collect { stdout, stderr, .. } => (mem::take(stdout), mem::take(stderr)),
        };
        Some(Ok(Output { success: exit.success, status: exit.status, stdout, stderr }))
    }

    /// Whether it is being stopped, and so needs looking at even when nothing happens.
    pub fn is_ending(&self) -> bool {
        self.process.as_ref().is_some_and(Process::is_stopping)
    }

    pub fn is_gone(&self) -> bool {
        self.is_reported && self.process.as_ref().is_none_or(Process::is_gone)
    }
}

impl Sink {
    /// No bytes mean the end of the pipe.
    fn take_stdout(&mut self, bytes: &[u8]) {
        match self {
            Sink::Server { messages, .. } if bytes.is_empty() => messages.end_line(),
            Sink::Server { messages, .. } => messages.push(bytes),
            Sink::Collect { stdout, .. } => stdout.extend_from_slice(bytes),
        }
    }

    fn take_stderr(&mut self, bytes: &[u8]) {
        let (name, lines, last_lines) = match self {
            Sink::Server { name, log, last_lines, .. } => (name, log, last_lines),
            Sink::Collect { stderr, .. } => return stderr.extend_from_slice(bytes),
        };
        if bytes.is_empty() {
            lines.end_line()
        } else {
            lines.push(bytes)
        }
        while let Some(line) = lines.pop() {
            let line = line.map_or_else(|ends| incoming::excerpt(&ends.head), |line| incoming::whole(&line));
            // The frames of a stack trace would push out the reason above them.
            if !(line.starts_with(' ') && line.trim_start().starts_with("at ")) {
                last_lines.push_back(text::shorten(line.trim(), 300).into_owned());
                if last_lines.len() > KEPT_STDERR_LINES {
                    last_lines.pop_front();
                }
            }
            log::write(log::Level::Info, Some(name), &line);
        }
    }
}
