//! `check` and `snapshot`, which contact every backend.

use std::path::Path;

use super::failure::Failure;
use super::output::{Output, row};
use crate::audit::{Outcome, Record};
use crate::handlers::{self, Status, warnings};
use crate::log::{self, Level};
use crate::pin::Kind;
use crate::protocol::revision::Identity;
use crate::runtime::{Runtime, audit_log};
use crate::snapshot::{self, Change};
use crate::{invisible, secrets, text};

pub fn check(runtime: &mut Runtime, against: Option<&Path>, output: &mut Output) -> Result<(), Failure> {
    let against = against.map(snapshot::read_definitions).transpose().map_err(Failure::Usage)?;
    let client = if against.is_some() { snapshot_client(runtime) } else { Identity::typical() };
    output.settle(runtime, client)?;
    let pin = runtime.bridge().view().catalog.policy().pin.as_ref().filter(|pin| pin.problem.is_none());
    let changes = against.as_ref().or(pin).map(|saved| snapshot::drift(saved, &runtime.inventory()));
    // Only a write shows that the log can be written.
    let line = Record { method: "check".into(), outcome: Outcome::Ok, ..Record::default() };
    let audit_failure = audit_log::append(&runtime.bridge().view().settings.audit_log, line).err();
    report(runtime, changes, audit_failure, output)
}

pub fn snapshot(runtime: &mut Runtime, folder: &Path, output: &mut Output) -> Result<(), Failure> {
    output.settle(runtime, snapshot_client(runtime))?;
    snapshot::save(folder, &runtime.inventory()).map_err(Failure::Failed)?;
    report(runtime, None, None, output)?;
    if output.is_json {
        Ok(())
    } else {
        output.text(&format!(
            "\nSaved. Serve it with: mcp-multi-bridge --config {}",
            folder.join("config.json").display()
        ))
    }
}

/// Some servers list more to a client that can do more. A pin has to cover what real clients are offered.
fn snapshot_client(runtime: &Runtime) -> Identity {
    match runtime.bridge().view().catalog.policy().pin_to {
        Some(_) => Identity::typical(),
        None => Identity::default(),
    }
}

fn report(
    runtime: &Runtime,
    changes: Option<Vec<Change>>,
    audit_failure: Option<String>,
    output: &mut Output,
) -> Result<(), Failure> {
    let view = runtime.bridge().view();
    let Status { backends, mut organizations, mut warnings, .. } = handlers::status(view, &runtime.files());
    // One that is disabled, or that `paths` leaves out, has a cause too, but no warning.
    organizations.retain(|org| {
        let is_warned_of = |cause: &String| warnings.iter().any(|warning| warning.ends_with(cause));
        org.state == "unavailable" && org.cause.as_ref().is_some_and(is_warned_of)
    });
    if backends.is_empty() {
        return Err(Failure::Usage("the config has no usable backend; see --status".into()));
    }
    let down = text::list(
        backends.iter().filter(|backend| backend.state == "down").map(|backend| &backend.name),
        10,
    );
    let is_fine = down.is_empty()
        && !warnings::has_failed_closed(view)
        && backends.iter().all(|backend| backend.held_back.is_empty())
        && audit_failure.is_none()
        && changes.as_ref().is_none_or(Vec::is_empty);
    warnings.extend(audit_failure.map(|cause| cause + "; until then calls are refused"));
    if output.is_json {
        output.report(&serde_json::json!({"ok": is_fine, "backends": backends, "malformedOrganizations": organizations, "changes": changes, "warnings": warnings}))?;
        return Failure::unless(is_fine);
    }
    for warning in warnings.iter().skip(view.settings.warnings.len()) {
        log::write(Level::Warn, None, warning);
    }
    let mut rows = vec![row([&"BACKEND", &"STATE", &"PROTOCOL", &"TOOLS", &"TIME", &""])];
    for backend in &backends {
        let (time, cause) = (
            format!("{} ms", backend.list_ms.unwrap_or(0)),
            backend.last_error.as_deref().unwrap_or_default(),
        );
        rows.push(row([
            &backend.name,
            &backend.state,
            &backend.protocol.unwrap_or("-"),
            &backend.tools,
            &time,
            &cause,
        ]));
    }
    for org in &organizations {
        let cause = org.cause.as_deref().unwrap_or_default();
        rows.push(row([&format!("organization {}", org.key), &"malformed", &"-", &"-", &"-", &cause]));
    }
    output.table(&rows, 3..5, false)?;
    if let Some(changes) = changes {
        output.text(&secrets::mask(&describe_changes(&changes)))?;
        if !down.is_empty() {
            output.text(&format!("Down, so not compared: {down}"))?;
        }
    }
    Failure::unless(is_fine)
}

fn describe_changes(changes: &[Change]) -> String {
    let mut lines = vec![match changes.len() {
        0 => "\nNothing differs from the snapshot.".into(),
        count => format!("\nDifferences from the snapshot: {count}"),
    }];
    for change in changes {
        let kind =
            if change.kind == Kind::Tool { String::new() } else { format!(" ({})", change.kind.name()) };
        lines.push(format!("{:8} {}{kind}", change.change, text::one_line(&change.name)));
        for difference in &change.differences {
            if !difference.at.is_empty() {
                lines.push(format!("  {}", text::one_line(&difference.at)));
            }
            let sides = [("-", &difference.before), ("+", &difference.after)];
            lines.extend(
                sides.into_iter().filter_map(|(sign, value)| Some(format!("    {sign} {}", value.as_ref()?))),
            );
        }
    }
    // A terminal shows nothing for a tag character, and the difference may be just that.
    let mut shown = String::new();
    for character in lines.join("\n").chars() {
        if invisible::is_tag(character) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}
