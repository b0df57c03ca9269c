//! Log lines on stderr, as text or JSON, with secrets masked and no control characters.

use std::io::Write;
use std::sync::OnceLock;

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

pub fn init(level: Level, format: Format) {
    STYLE.get_or_init(|| (level, format));
}

/// Writes one line. `source` is a backend's name, or `None` for the bridge itself.
pub fn write(level: Level, source: Option<&str>, message: &str) {
    let (most, format) = STYLE.get().copied().unwrap_or_default();
    if level > most {
        return;
    }
    let message = secrets::mask(message);
    let name = format!("{level:?}").to_lowercase();
    let mut line = match format {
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
    line.push('\n');
    // A closed stderr is no reason to stop serving.
    let _ = std::io::stderr().write_all(line.as_bytes());
}
