//! Appends to the audit log, which several bridges may share.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::audit::{FORMAT, Record};
use crate::{os, text};

/// The file is opened for each line, so that it may be rotated or mended while the bridge runs.
pub fn append(setting: &Option<Result<PathBuf, String>>, record: Record) -> Result<(), String> {
    let Some(path) = setting.clone().transpose()? else { return Ok(()) };
    let record = Record { format: FORMAT, time: text::timestamp(), ..record };
    write_line(&path, &serde_json::to_string(&record).unwrap_or_default()).map_err(|error| {
        format!(
            "auditLog: cannot write {} ({error}); make room, or name a file that may be written",
            path.display()
        )
    })
}

fn write_line(path: &Path, line: &str) -> io::Result<()> {
    let open = || os::private_file().create(true).append(true).open(path);
    let mut file =
        open().or_else(|error| os::create_private_dir(path.parent().ok_or(error)?).and_then(|()| open()))?;
    let line = [if ends_in_torn_line(path, &file) { "\n" } else { "" }, line, "\n"].concat();
    // One write, so that no other bridge's line comes in between.
    let written = file.write(line.as_bytes())?;
    if written == line.len() {
        return Ok(());
    }
    let end = file.stream_position()?;
    if end == file.metadata()?.len() {
        file.set_len(end - written as u64)?;
    }
    Err(io::ErrorKind::StorageFull.into())
}

/// A power cut can leave half a line, which must not swallow the next.
fn ends_in_torn_line(path: &Path, file: &File) -> bool {
    let last_byte = || {
        let (mut reader, mut byte) = (File::open(path)?, [0]);
        reader.seek(SeekFrom::End(-1))?;
        reader.read_exact(&mut byte).map(|()| byte[0])
    };
    file.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
        && last_byte().is_ok_and(|byte| byte != b'\n')
}
