//! Log lines on stderr, as text or JSON, with secrets masked and no control characters.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::protocol::json::Object;
use crate::{secrets, text};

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
static PROGRESS_COLUMNS: AtomicUsize = AtomicUsize::new(0);

pub fn init(level: Level, format: Format) {
    STYLE.get_or_init(|| (level, format));
}

/// Shows a line of this many columns until the next log line or progress. For a terminal only.
pub fn progress(line: &str, columns: usize) {
    let _ = write!(std::io::stderr(), "{}{line}\r", erase_progress());
    PROGRESS_COLUMNS.store(columns, Relaxed);
}

fn erase_progress() -> String {
    match PROGRESS_COLUMNS.swap(0, Relaxed) {
        0 => String::new(),
        columns => " ".repeat(columns) + "\r",
    }
}

/// Writes one line. `source` is a backend's name, or `None` for the bridge itself.
pub fn write(level: Level, source: Option<&str>, message: &str) {
    let (most, format) = STYLE.get().copied().unwrap_or_default();
    if level > most {
        return;
    }
    let message = secrets::mask(message);
    let name = format!("{level:?}").to_lowercase();
    let line = match format {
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
    };

    // A closed stderr is no reason to stop serving.
    let _ = std::io::stderr().write_all([&erase_progress(), &line, "\n"].concat().as_bytes());
}
