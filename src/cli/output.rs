//! What a person reads. Backends' text passes through here, so it cannot control the terminal.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use super::failure::Failure;
use crate::action::Event;
use crate::protocol::message::{self, INTERNAL_ERROR, Kind, Message, Reply};
use crate::protocol::revision::Identity;
use crate::runtime::Runtime;
use crate::{os, secrets, stderr, text};

pub struct Output {
    pub is_json: bool,
    started: Instant,
}

impl Output {
    pub fn new(is_json: bool) -> Output {
        Output { is_json, started: Instant::now() }
    }

    /// Prints lines of text, with any control character in them spelt out.
    pub fn text(&mut self, text: &str) -> Result<(), Failure> {
        stderr::flush();
        let text = visible(text);
        let ending = if text.ends_with('\n') { "" } else { "\n" };
        match write!(io::stdout().lock(), "{text}{ending}") {
            // On a closed pipe the reader has what it wanted.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::Failed(format!("cannot write the output: {error}")))
            }
            _ => Ok(()),
        }
    }

    /// Prints the bridge's own report as JSON.
    pub fn report(&mut self, report: &impl serde::Serialize) -> Result<(), Failure> {
        let masked = secrets::known().mask_json(serde_json::to_string(report).unwrap_or_default().into());
        self.text(&masked)
    }

    /// Prints aligned columns, of which `numeric` go right. On a terminal the last is cut to fit if `may_cut`.
    pub fn table(
        &mut self,
        rows: &[Vec<String>],
        numeric: std::ops::Range<usize>,
        may_cut: bool,
    ) -> Result<(), Failure> {
        const WIDEST_COLUMN: usize = 72;
        let rows: Vec<Vec<String>> = rows
            .iter()
            .map(|row| row.iter().map(|cell| text::one_line(&secrets::mask(cell))).collect())
            .collect();
        let columns = rows.first().map_or(0, Vec::len);
        let widest = |column: usize| {
            rows.iter()
                .map(|row| width(&row[column]))
                .filter(|&width| width <= WIDEST_COLUMN)
                .max()
                .unwrap_or(0)
        };
        let (widths, room): (Vec<usize>, _) =
            ((0..columns).map(widest).collect(), os::terminal_width().filter(|_| may_cut));
        let mut table = String::new();
        for row in &rows {
            let mut line = String::new();
            for (column, cell) in row.iter().enumerate() {
                let padding = " ".repeat(widths[column].saturating_sub(width(cell)));
                match room.filter(|_| column + 1 == columns) {
                    Some(room) => line += &fit(cell, room.saturating_sub(width(&line)).max(20)),
                    None if numeric.contains(&column) => line.extend([&padding, cell, "  "]),
                    None => line.extend([cell, &padding, "  "]),
                }
            }
            table.extend([line.trim_end(), "\n"]);
        }
        self.text(&table)
    }

    /// Waits until every backend has been listed or has failed.
    pub fn settle(&mut self, runtime: &mut Runtime, client: Identity) -> Result<(), Failure> {
        runtime.dispatch(Event::LoadAll(client));
        self.wait(runtime, |runtime| {
            while let Some(question) = runtime.receive() {
                if question.kind() == Kind::Request {
                    runtime.send(
                        Reply::error(INTERNAL_ERROR, "this is a check, with nobody to ask")
                            .into_message(question.id()),
                    );
                }
            }
            let busy = runtime.bridge().unsettled();
            if busy.is_empty() { Ok(()) } else { Err(format!("waiting for {}", text::list(busy, 3))) }
        })
    }

    /// Makes one request as a client would, and returns its reply.
    pub fn request(&mut self, runtime: &mut Runtime, method: &str, params: &str) -> Result<Message, Failure> {
        runtime.send(message::request(1, method, &[params]));
        let mut activity = String::from("waiting for the reply");
        self.wait(runtime, |runtime| {
            while let Some(message) = runtime.receive() {
                if matches!(message.kind(), Kind::Result | Kind::Error) {
                    return Ok(message);
                } else if message.method() == "notifications/progress" {
                    let progress = message.body();
                    let amount: Vec<_> =
                        ["progress", "total"].iter().filter_map(|key| progress.get(key)).collect();
                    activity =
                        format!("{} {}", amount.join("/"), progress.string("message").unwrap_or_default());
                }
            }
            Err(activity.clone())
        })
    }

    /// Runs the loop until `poll` gives a value. Until then it says what is going on.
    fn wait<T>(
        &self,
        runtime: &mut Runtime,
        mut poll: impl FnMut(&mut Runtime) -> Result<T, String>,
    ) -> Result<T, Failure> {
        const PROGRESS_EVERY: Duration = Duration::from_millis(200);
        let mut show_at = Instant::now() + PROGRESS_EVERY;
        let outcome = loop {
            match poll(runtime) {
                _ if runtime.is_interrupted() => break Err(Failure::Interrupted),
                Ok(value) => break Ok(value),
                Err(activity) if Instant::now() >= show_at => {
                    show_at = Instant::now() + PROGRESS_EVERY;
                    self.show_progress(&activity);
                }
                Err(_) => {}
            }
            runtime.turn(Some(show_at));
        };
        progress("");
        outcome
    }

    fn show_progress(&self, activity: &str) {
        let line =
            text::one_line(&format!("{} s: {}", self.started.elapsed().as_secs(), secrets::mask(activity)));
        progress(&fit(&line, os::terminal_width().unwrap_or(80).saturating_sub(1)));
    }
}

fn progress(line: &str) {
    if io::stderr().is_terminal() {
        stderr::show_progress(line, width(line));
    }
}

pub fn complain(text: &str) {
    stderr::flush();
    let _ = writeln!(io::stderr(), "mcp-multi-bridge: {}", visible(&secrets::mask(text)));
}

/// Text for a person, where stdout is taken. The caller masks it.
pub fn advise(text: &str) {
    let _ = write!(io::stderr(), "{}", visible(text));
}

pub fn row<const N: usize>(cells: [&dyn ToString; N]) -> Vec<String> {
    cells.map(ToString::to_string).into()
}

/// Control characters as `\u001b`, which is also right inside a JSON string.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut done = 0;
    for (at, control) in
        text.match_indices(|character| text::is_control(character) && !matches!(character, '\n' | '\t'))
    {
        if !text[at..].starts_with("\r\n") {
            shown += &text[done..at];
            shown.extend(control.chars().map(|control| format!("\\u{:04x}", u32::from(control))));
            done = at + control.len();
        }
    }
    shown + &text[done..]
}

fn fit(text: &str, room: usize) -> String {
    if width(text) <= room {
        return text.into();
    }
    let mut used = 0;
    let fitting = text.chars().take_while(|&character| {
        used += columns(character);
        used < room
    });
    fitting.chain(['…']).collect()
}

fn width(text: &str) -> usize {
    text.chars().map(columns).sum()
}

/// East Asian characters and emoji take two columns, and combining marks none.
fn columns(character: char) -> usize {
    match u32::from(character) {
        0x300..=0x36f | 0x200b..=0x200f | 0x3099..=0x309a | 0xfe00..=0xfe0f => 0,
        0x1100..=0x115f
        | 0x2e80..=0xa4cf
        | 0xac00..=0xd7a3
        | 0xf900..=0xfaff
        | 0xfe30..=0xfe6f
        | 0xff00..=0xff60
        | 0xffe0..=0xffe6
        | 0x1f300..=0x1faff
        | 0x20000..=0x3fffd => 2,
        _ => 1,
    }
}
