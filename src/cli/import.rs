//! `import`: the config on stdout, and everything else on stderr.

use std::path::{self, Path, PathBuf};

use super::failure::Failure;
use super::output::{self, Output};
use crate::login::command;
use crate::{config, os, secrets, text};

pub fn run(source: &Path, output: &mut Output) -> Result<(), Failure> {
    let unknown = |error| Failure::Failed(format!("cannot tell where the bridge or this folder is: {error}"));
    let binary = os::plain_path(std::env::current_exe().map_err(unknown)?);
    let saved = redirected_to();
    let target = saved.clone().map_or_else(|| path::absolute("bridge.json"), Ok).map_err(unknown)?;
    let mut import = config::import(source, &binary, &target).map_err(Failure::Usage)?;
    output.text(&if cfg!(windows) { ascii(&import.config) } else { import.config })?;

    if let Some(first) = import.logins.first() {
        let program = command::path_beside(&binary);
        import.notes.push(format!(
            "Logins stay with the client. If you had one for {}, log in again, as in: {}",
            text::list(&import.logins, 20),
            command::login(&program.to_string_lossy(), &target, first, &[])
        ));
    }
    let step = match saved {
        Some(_) => "Now".to_owned(),
        None => format!("Save the config as {}. Then", text::one_line(&target.to_string_lossy())),
    };
    let mut advice = format!(
        "{step} back up {}, and replace the imported servers in it with:\n\n{}\n",
        import.client_file, import.entry
    );
    if !import.notes.is_empty() {
        advice += "\nNeeds attention:\n";
    }
    for note in &import.notes {
        advice += &format!("- {}\n", text::one_line(&secrets::mask(note)));
    }
    output::advise(&advice);
    Ok(())
}

/// The JSON file that stdout goes to, on a system that tells.
fn redirected_to() -> Option<PathBuf> {
    let path = std::fs::read_link("/proc/self/fd/1").ok()?;
    path.extension().is_some_and(|extension| extension == "json" || extension == "jsonc").then_some(path)
}

/// PowerShell's `>` reads a program's output in the console's code page, which garbles anything else.
fn ascii(json: &str) -> String {
    let mut escaped = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit).ok().filter(u8::is_ascii) {
            Some(byte) => escaped.push(byte.into()),
            None => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped
}
