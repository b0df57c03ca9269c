//! `--status`.

use super::failure::Failure;
use super::output::{Output, row};
use crate::config::Language;
use crate::handlers::Status;
use crate::{os, secrets};

pub fn print(status: &Status, language: Language, output: &mut Output) -> Result<(), Failure> {
    #[derive(serde::Serialize)]
    struct Report<'a> {
        binary: &'a str,
        #[serde(flatten)]
        status: &'a Status,
    }
    let binary = std::env::current_exe()
        .and_then(std::fs::canonicalize)
        .map_or("unknown".into(), |path| os::plain_path(path).display().to_string());
    if output.is_json {
        return output.report(&Report { binary: &binary, status });
    }
    let say = |text: &str| language.translate(text);
    let mut facts = vec![row([&say("Version"), &status.version]), row([&say("Binary"), &binary])];
    facts.extend(status.config_files.iter().map(|file| row([&say("Config"), file])));
    facts.extend(status.gateway.iter().map(|gateway| row([&say("Gateway"), gateway])));
    output.table(&facts, 0..0, false)?;

    let backends = status
        .backends
        .iter()
        .map(|backend| row([&backend.name, &say(backend.kind), &backend.organizations.join(", ")]));
    let orgs_heading = if status.organizations.is_empty() { "" } else { "ORGANIZATIONS" };
    section(row([&say("BACKEND"), &say("KIND"), &say(orgs_heading)]), backends, output)?;
    let orgs = status.organizations.iter().map(|org| {
        let state = say(&format!("{}{}", org.state, if org.current { " (current)" } else { "" }));
        let remedy = org.login_command.as_ref().or(org.cause.as_ref());
        row([&org.key, &org.name.as_deref().unwrap_or_default(), &state, &remedy.map_or("", String::as_str)])
    });
    section(row([&say("ORGANIZATION"), &say("NAME"), &say("LOGIN"), &""]), orgs, output)?;

    // When nobody is logged in, the token file may be at fault; one cause stands for all.
    let nobody_is_in = status.organizations.iter().all(|org| org.state != "logged in");
    let cause = status
        .organizations
        .iter()
        .filter(|org| nobody_is_in && org.login_command.is_some())
        .find_map(|org| org.cause.as_ref())
        .filter(|cause| !status.warnings.contains(cause));
    let notes: String = status
        .warnings
        .iter()
        .chain(cause)
        .map(|warning| format!("\n{}", say(&format!("Warning: {warning}"))))
        .collect();
    if notes.is_empty() { Ok(()) } else { output.text(&secrets::mask(&notes)) }
}

fn section(
    heading: Vec<String>,
    rows: impl Iterator<Item = Vec<String>>,
    output: &mut Output,
) -> Result<(), Failure> {
    let rows: Vec<_> = [heading].into_iter().chain(rows).collect();
    if rows.len() == 1 { Ok(()) } else { output.text("").and_then(|()| output.table(&rows, 0..0, false)) }
}
