//! Log lines on stderr, as text or JSON, with secrets masked and no control characters.

use std::sync::OnceLock;

use crate::protocol::json::Object;
use crate::{secrets, stderr, text};

#[derive(Clone, Copy, PartialEq, PartialOrd, Default, Debug)]
pub enum Level {
    Off,
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub enum Format {
    #[default]
    Text,
    Json,
}

static STYLE: OnceLock<(Level, Format)> = OnceLock::new();

pub fn init(level: Level, format: Format) {
    STYLE.get_or_init(|| (level, format));
}

/// Writes one line, without ever waiting. `source` is a backend's name, or `None` for the bridge itself.
pub fn write(level: Level, source: Option<&str>, message: &str) {
    if level <= STYLE.get().copied().unwrap_or_default().0 {
        stderr::write_line(&format_line(level, source, message), describe_dropped);
    }
}

fn describe_dropped(count: usize) -> String {
    format_line(Level::Warn, None, &format!("{count} log lines were dropped, because stderr was not read"))
}

fn format_line(level: Level, source: Option<&str>, message: &str) -> String {
    let message = secrets::mask(message);
    let name = format!("{level:?}").to_lowercase();
    match STYLE.get().copied().unwrap_or_default().1 {
        Format::Json => {
            let mut record =
                Object::new().with_string("time", &text::timestamp()).with_string("level", &name);
            if let Some(source) = source {
                record = record.with_string("backend", source);
            }
            record.with_string("message", &message).to_json()
        }
        Format::Text => {
            let label = if level == Level::Info { String::new() } else { name + ": " };
            text::one_line(&format!("[{}] {label}{message}", source.unwrap_or(env!("CARGO_PKG_NAME"))))
        }
    }
}
