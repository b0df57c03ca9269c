//! `stats`: what the audit log says of each tool.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::Serialize;

use super::failure::Failure;
use super::output::{Output, complain, row};
use crate::audit::{self, Outcome, Record};
use crate::config::Settings;
use crate::handlers::DEFAULT_RESIDENTS;
use crate::protocol::json;

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
struct ToolStats {
    tool: String,
    calls: usize,
    errors: usize,
    median_ms: f64,
    p95_ms: f64,
    #[serde(skip)]
    durations: Vec<f64>,
    /// Whether some backend has it.
    #[serde(skip)]
    is_known: bool,
}

fn count(by_tool: &mut BTreeMap<String, ToolStats>, record: Record) {
    let Some(tool) = record.tool else { return };
    let stats = by_tool.entry(tool).or_default();
    stats.calls += 1;
    stats.errors += usize::from(record.outcome.is_error());
    stats.is_known |= record.backend.is_some();
    // A refused call reached no backend, so its time says nothing.
    if !matches!(record.outcome, Outcome::Refused | Outcome::Started) {
        stats.durations.push(record.duration_ms);
    }
}

pub fn run(settings: &Settings, output: &mut Output) -> Result<(), Failure> {
    let no_log = || {
        Failure::Usage(
            r#"the config has no auditLog; add "auditLog": "calls.jsonl" and use the bridge for a while"#
                .into(),
        )
    };
    let path = &settings.audit_log.clone().ok_or_else(no_log)?.map_err(Failure::Usage)?;
    let unreadable = |error| {
        Failure::Failed(format!(
            "cannot read the auditLog {}: {error}; serving or calling writes it",
            path.display()
        ))
    };
    let (mut by_tool, mut skipped) = (BTreeMap::<String, ToolStats>::new(), 0);
    let mut unfinished = HashMap::new();
    for line in BufReader::new(File::open(path).map_err(unreadable)?).split(b'\n') {
        let line = line.map_err(unreadable)?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match serde_json::from_slice::<Record>(line).ok().filter(|record| record.format <= audit::FORMAT) {
            Some(record) if record.outcome == Outcome::Started => {
                _ = unfinished.insert(record.id.clone(), record)
            }
            Some(record) => {
                unfinished.remove(&record.id);
                // The retry that follows is counted instead.
                if record.outcome != Outcome::InputRequired {
                    count(&mut by_tool, record);
                }
            }
            None => skipped += usize::from(!line.is_empty()),
        }
    }
    for record in unfinished.into_values() {
        count(&mut by_tool, record);
    }
    let mut tools: Vec<_> = by_tool.into_iter().map(|(tool, stats)| finish(tool, stats)).collect();
    tools.sort_by_key(|stats| Reverse(stats.calls));
    let resident: Vec<_> = tools
        .iter()
        .filter(|stats| stats.is_known)
        .take(settings.resident_count.unwrap_or(DEFAULT_RESIDENTS))
        .map(|stats| &stats.tool)
        .collect();
    if skipped > 0 {
        complain(&format!(
            "skipped {skipped} lines of {} that are cut short or not audit records",
            path.display()
        ));
    }
    if output.is_json {
        return output
            .report(&serde_json::json!({"tools": tools, "resident": resident, "skippedLines": skipped}));
    }
    let mut rows = vec![row([&"TOOL", &"CALLS", &"ERRORS", &"MEDIAN MS", &"P95 MS"])];
    rows.extend(tools.iter().map(|stats| {
        row([
            &stats.tool,
            &stats.calls,
            &stats.errors,
            &format!("{:.1}", stats.median_ms),
            &format!("{:.1}", stats.p95_ms),
        ])
    }));
    output.table(&rows, 1..5, false)?;
    output.text(&format!(
        "\nTo keep the most used tools listed, add to the config:\n\"resident\": {}",
        json::strings(resident)
    ))
}

fn finish(tool: String, mut stats: ToolStats) -> ToolStats {
    stats.durations.sort_unstable_by(f64::total_cmp);
    let percentile = |percent: usize| {
        stats
            .durations
            .get((stats.durations.len() * percent).div_ceil(100).saturating_sub(1))
            .copied()
            .unwrap_or(0.0)
    };
    ToolStats { tool, median_ms: percentile(50), p95_ms: percentile(95), ..stats }
}
