//! Cuts a `text/event-stream` into events, in bounded memory (HTML standard, section 9.2.6).

use std::io::{self, Read};
use std::mem;
use std::time::Duration;

use serde::de::IgnoredAny;

use crate::runtime::lines::{END_BYTES, Ends};
use crate::text::line_length;

/// Of a field's name, and of any value but `data`.
const MAX_FIELD_BYTES: usize = 4096;

#[derive(PartialEq, Debug)]
pub struct Event {
    /// Empty for the default, `message`.
    pub name: String,
    /// An event past the limit is reported at once, and again at its end if its head shows no id.
    pub data: Result<Vec<u8>, Ends>,
}

/// Where, and after how long, a broken stream is picked up.
#[derive(Default, PartialEq, Debug)]
pub struct ResumePoint {
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

/// Calls `each` for every event with data, until it returns false or the input ends.
pub fn read_events(
    mut input: impl Read,
    limit: usize,
    resume_point: &mut ResumePoint,
    mut each: impl FnMut(Event) -> bool,
) -> io::Result<()> {
    let mut parser = Parser { limit, ..Parser::default() };
    let mut buffer = vec![0; 32 * 1024];
    let mut after_cr = false;
    loop {
        let count = input.read(&mut buffer)?;
        if count == 0 {
            // The standard drops an event that lacks its blank line, but whole JSON cannot have been cut.
            if serde_json::from_slice::<IgnoredAny>(&parser.data).is_ok() {
                parser.end_event(resume_point).map(each);
            }
            return Ok(());
        }
        let mut rest = &buffer[..count];
        while let Some(&first) = rest.first() {
            if mem::replace(&mut after_cr, first == b'\r') && first == b'\n' {
                rest = &rest[1..];
                continue;
            }
            let (event, used) = match line_length(rest) {
                0 => (parser.end_line(resume_point), 1),
                length => (parser.extend_line(&rest[..length]), length),
            };
            if event.is_some_and(|event| !each(event)) {
                return Ok(());
            }
            rest = &rest[used..];
        }
    }
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Field,
    AfterColon,
    Value,
}

#[derive(Default)]
struct Parser {
    limit: usize,
    place: Place,
    field: Vec<u8>,
    value: Vec<u8>,
    name: String,
    id: Option<String>,
    data: Vec<u8>,
    has_data: bool,
    overflow: Option<Ends>,
}

impl Parser {
    fn field(&self) -> &[u8] {
        self.field.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.field)
    }

    fn extend_line(&mut self, mut bytes: &[u8]) -> Option<Event> {
        let extend = |kept: &mut Vec<u8>, bytes: &[u8]| {
            kept.extend(&bytes[..bytes.len().min(MAX_FIELD_BYTES - kept.len())]);
        };
        if self.place == Place::Field {
            let colon = bytes.iter().position(|&byte| byte == b':');
            extend(&mut self.field, &bytes[..colon.unwrap_or(bytes.len())]);
            bytes = &bytes[colon? + 1..];
            self.place = Place::AfterColon;
        }
        let starts_value = self.place == Place::AfterColon && !bytes.is_empty();
        if starts_value {
            bytes = bytes.strip_prefix(b" ").unwrap_or(bytes);
            self.place = Place::Value;
        }
        if self.field() != b"data" {
            extend(&mut self.value, bytes);
            return None;
        }
        self.extend_data(starts_value, bytes)
    }

    fn extend_data(&mut self, starts_line: bool, bytes: &[u8]) -> Option<Event> {
        let joint: &[u8] = if starts_line && mem::replace(&mut self.has_data, true) { b"\n" } else { b"" };
        if let Some(ends) = &mut self.overflow {
            ends.extend(joint);
            ends.extend(bytes);
            return None;
        }
        self.data.extend(joint);
        self.data.extend(bytes);
        // The head must be whole, or it might show only the first digits of the id.
        if self.data.len() <= self.limit.max(END_BYTES) {
            return None;
        }
        let ends = self.overflow.insert(Ends::of(&mem::take(&mut self.data)));
        Some(Event { name: self.name.clone(), data: Err(ends.head_only()) })
    }

    fn end_line(&mut self, resume_point: &mut ResumePoint) -> Option<Event> {
        let place = mem::take(&mut self.place);
        let value = String::from_utf8_lossy(&mem::take(&mut self.value)).into_owned();
        let mut event = None;
        match self.field() {
            b"" if place == Place::Field => event = self.end_event(resume_point),
            b"data" if place != Place::Value => event = self.extend_data(true, b""),
            b"event" => self.name = if value == "message" { String::new() } else { value },
            b"id" if !value.contains('\0') => self.id = Some(value),
            b"retry" => {
                resume_point.retry = value.parse().ok().map(Duration::from_millis).or(resume_point.retry)
            }
            _ => {}
        }
        self.field.clear();
        event
    }

    fn end_event(&mut self, resume_point: &mut ResumePoint) -> Option<Event> {
        // An id counts only now, or a stream that broke inside this event would be picked up after it.
        if let Some(id) = self.id.take() {
            resume_point.last_id = Some(id).filter(|id| !id.is_empty());
        }
        self.has_data = false;
        let (name, data) = (mem::take(&mut self.name), mem::take(&mut self.data));
        match self.overflow.take() {
            Some(ends) => ends.head_only().id().is_none().then_some(Event { name, data: Err(ends) }),
            None if data.len() > self.limit => Some(Event { name, data: Err(Ends::of(&data)) }),
            None => (!data.trim_ascii().is_empty()).then_some(Event { name, data: Ok(data) }),
        }
    }
}
