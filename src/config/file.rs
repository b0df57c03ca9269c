//! The one reader of config, token, fixture and env files.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::{JsonFile, jsonc};

const MAX_JSON_MIB: u64 = 256;

#[derive(Debug)]
pub struct ReadError {
    pub missing: bool,
    /// The file, the cause and the remedy. Never any of the content, which may be a token.
    pub text: String,
}

impl JsonFile {
    /// Valid, compact JSON, with keys in their order and numbers with their digits.
    pub fn read(&self) -> Result<String, ReadError> {
        match self {
            JsonFile::Path(path) => self.parse(&read_text(path, MAX_JSON_MIB)?),
            JsonFile::BuiltIn { text, .. } => self.parse(text),
        }
    }

    fn parse(&self, text: &str) -> Result<String, ReadError> {
        jsonc::compact(text).map_err(|error| {
            let place = position(&text.as_bytes()[..error.offset]);
            refusal(format!("{self} is not valid JSON at {place}: {}; correct it there", error.cause))
        })
    }
}

/// A config's compact JSON. It may be in UTF-16, which is how Windows PowerShell's `>` saves a command's output.
pub fn read_config(path: &Path) -> Result<String, String> {
    let bytes = read_bytes(path, MAX_JSON_MIB).map_err(|error| error.text)?;
    let text = from_utf16(&bytes).map_or_else(|| from_utf8(path, bytes), Ok).map_err(|error| error.text)?;
    JsonFile::Path(path.to_owned()).parse(&text).map_err(|error| {
        let has_tables = text.lines().any(|line| line.starts_with("[mcp_servers"));
        if !has_tables && path.extension().is_none_or(|extension| extension != "toml") {
            return error.text;
        }
        format!(
            "{} is TOML, which the bridge does not read; for Codex's servers, run \
             `codex mcp list --json > codex.json` and then `mcp-multi-bridge import codex.json`",
            path.display()
        )
    })
}

fn from_utf16(bytes: &[u8]) -> Option<String> {
    let ([mark, pairs @ ..], []) = bytes.as_chunks() else { return None };
    let unit = match mark {
        [0xff, 0xfe] => u16::from_le_bytes,
        [0xfe, 0xff] => u16::from_be_bytes,
        _ => return None,
    };
    char::decode_utf16(pairs.iter().map(|pair| unit(*pair))).collect::<Result<_, _>>().ok()
}

impl fmt::Display for JsonFile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            JsonFile::Path(path) => path.display().fmt(formatter),
            JsonFile::BuiltIn { name, .. } => write!(formatter, "demo/{name}"),
        }
    }
}

/// A UTF-8 file's text, without its byte order mark.
pub fn read_text(path: &Path, largest_mib: u64) -> Result<String, ReadError> {
    from_utf8(path, read_bytes(path, largest_mib)?)
}

fn read_bytes(path: &Path, largest_mib: u64) -> Result<Vec<u8>, ReadError> {
    let name = path.display();
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => {
            ReadError { missing: true, text: format!("{name} does not exist; check the path") }
        }
        _ => refusal(format!("{name} cannot be read: {error}; check the path and its permissions")),
    };
    // Asked before opening, because opening a FIFO waits for a writer.
    let metadata = fs::metadata(path).map_err(failed)?;
    if !metadata.is_file() {
        let kind = if metadata.is_dir() { "a folder" } else { "a pipe or device" };
        return Err(refusal(format!("{name} is {kind}; name a regular file")));
    }
    let largest = largest_mib << 20;
    if metadata.len() > largest {
        return Err(refusal(format!("{name} is over the limit of {largest_mib} MiB; name a smaller file")));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path).and_then(|file| file.take(largest).read_to_end(&mut bytes)).map_err(failed)?;
    Ok(bytes)
}

fn from_utf8(path: &Path, bytes: Vec<u8>) -> Result<String, ReadError> {
    let name = path.display();
    let not_text = |before: &[u8]| {
        refusal(format!("{name} is not UTF-8 text at {}; save it as UTF-8", position(before)))
    };
    let mut text = String::from_utf8(bytes)
        .map_err(|error| not_text(&error.as_bytes()[..error.utf8_error().valid_up_to()]))?;
    // UTF-16 without its mark passes for UTF-8, with every other byte zero.
    if let Some(at) = text.find('\0') {
        return Err(not_text(&text.as_bytes()[..at]));
    }
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

fn refusal(text: String) -> ReadError {
    ReadError { missing: false, text }
}

/// The line and column of what follows these bytes.
fn position(before: &[u8]) -> String {
    let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
    let last_line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    format!("line {line}, column {}", String::from_utf8_lossy(last_line).chars().count() + 1)
}
