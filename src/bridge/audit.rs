//! The audit log: one JSON line for each call, with no arguments and no results.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::log::{self, Level};
use crate::{os, secrets, text};

pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub format: u32,
    pub time: String,
    pub tool: String,
    pub backend: String,
    pub org: Option<String>,
    pub duration_ms: f64,
    pub request_bytes: usize,
    pub response_bytes: usize,
    pub outcome: String,
}

impl Record {
    pub fn new(tool: &str, backend: &str, outcome: &str) -> Record {
        let (tool, backend) = (secrets::mask(tool).into(), secrets::mask(backend).into());
        Record {
            format: FORMAT,
            time: text::timestamp(),
            tool,
            backend,
            outcome: outcome.into(),
            ..Record::default()
        }
    }
}

pub fn is_error(outcome: &str) -> bool {
    !matches!(outcome, "ok" | "cancelled")
}

pub struct Audit {
    file: File,
    is_failing: bool,
}

impl Audit {
    pub fn open(path: &Path) -> Result<Audit, String> {
        let folder = path.parent().map_or(Ok(()), os::create_private_dir);
        match folder.and_then(|()| os::private_file().create(true).append(true).open(path)) {
            Ok(file) => Ok(Audit { file, is_failing: false }),
            Err(error) => Err(format!(
                "auditLog: cannot open {} ({error}), so calls are not logged; name a file that may be written",
                path.display()
            )),
        }
    }

    /// A call of a known tool that the bridge did not send.
    pub fn refusal(&mut self, tool: &str, backend: &str) {
        self.append(Record::new(tool, backend, "refused"));
    }

    /// One write for each line, so that several bridges can share the file.
    pub fn append(&mut self, record: Record) {
        let line = serde_json::to_string(&record).unwrap_or_default() + "\n";
        let written = self.file.write_all(line.as_bytes());
        if let (Err(error), false) = (&written, self.is_failing) {
            log::write(
                Level::Error,
                None,
                &format!("auditLog: cannot write ({error}), so calls are not logged"),
            );
        }
        self.is_failing = written.is_err();
    }
}
