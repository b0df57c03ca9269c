//! `check` and `snapshot`, which contact every backend.

use std::path::Path;

use super::Failure;
use super::output::{Output, row};
use crate::bridge::{Bridge, Status};
use crate::log::{self, Level};
use crate::snapshot::{self, Change, Folder};
use crate::{secrets, text};

pub fn check(bridge: &mut Bridge, against: Option<&Path>, output: &mut Output) -> Result<(), Failure> {
    let snapshot = against.map(Folder::open).transpose().map_err(Failure::Usage)?;
    output.settle(bridge)?;
    let changes = snapshot.map(|folder| snapshot::drift(&folder, &bridge.inventory()));
    let changes = changes.transpose().map_err(Failure::Usage)?;
    report(bridge, changes, output)
}

pub fn snapshot(bridge: &mut Bridge, folder: &Path, output: &mut Output) -> Result<(), Failure> {
    output.settle(bridge)?;
    snapshot::save(folder, &bridge.inventory()).map_err(Failure::Failed)?;
    report(bridge, None, output)?;
    if output.is_json {
        Ok(())
    } else {
        output.text(&format!(
            "\nSaved. Serve it with: mcp-multi-bridge --config {}",
            folder.join("config.json").display()
        ))
    }
}

fn report(bridge: &Bridge, changes: Option<Vec<Change>>, output: &mut Output) -> Result<(), Failure> {
    let Status { backends, warnings, .. } = bridge.status();
    if backends.is_empty() {
        return Err(Failure::Usage("the config has no usable backend; see --status".into()));
    }
    let down = text::list(
        backends.iter().filter(|backend| backend.state == "down").map(|backend| &backend.name),
        10,
    );
    let is_fine =
        down.is_empty() && !bridge.has_failed_closed() && changes.as_ref().is_none_or(Vec::is_empty);
    if output.is_json {
        output.report(&serde_json::json!({"ok": is_fine, "backends": backends, "changes": changes, "warnings": warnings}))?;
        return Failure::unless(is_fine);
    }
    warnings
        .iter()
        .skip(bridge.config_warnings().len())
        .for_each(|warning| log::write(Level::Warn, None, warning));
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
        0 => "\nNo tool differs from the snapshot.".into(),
        count => format!("\nTools that differ from the snapshot: {count}"),
    }];
    for change in changes {
        lines.push(format!("{:8} {}", change.change, text::one_line(&change.tool)));
        for difference in &change.differences {
            lines.push(format!("  {}", text::one_line(&difference.at)));
            let sides = [("-", &difference.before), ("+", &difference.after)];
            lines.extend(
                sides.into_iter().filter_map(|(sign, value)| Some(format!("    {sign} {}", value.as_ref()?))),
            );
        }
    }
    lines.join("\n")
}
