//! Figures as Markdown. A figure that was not measured is NaN, and prints as a dash.

use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Bytes,
    Count,
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied().unwrap_or(f64::NAN)
}

impl Unit {
    pub fn show(self, figure: f64) -> String {
        let scales = match self {
            Unit::Seconds => [(1.0, " s"), (1e-3, " ms"), (1e-6, " µs")],
            Unit::Bytes => [(1e6, " MB"), (1e3, " KB"), (1.0, " B")],
            Unit::Count => return number(figure, "", 1),
        };
        let (size, name) = scales.into_iter().find(|(size, _)| figure.abs() >= *size).unwrap_or(scales[2]);
        number(figure / size, name, 3)
    }
}

pub fn ratio(figure: f64) -> String {
    number(figure, "×", if figure < 1.0 { 2 } else { 3 })
}

fn number(figure: f64, suffix: &str, digits: i32) -> String {
    let decimals =
        if figure == 0.0 { 0 } else { (digits - 1).saturating_sub(figure.abs().log10().floor() as i32) };
    if figure.is_finite() { format!("{figure:.*}{suffix}", decimals.max(0) as usize) } else { "–".into() }
}

pub fn verdict(figure: f64, limit: f64) -> String {
    match figure.partial_cmp(&limit) {
        None => "–",
        Some(Ordering::Greater) => "no",
        Some(_) => "yes",
    }
    .into()
}

/// Each row as its cells. `None` when the workload needs npm or the real catalogs, and they are missing.
pub type Rows = Option<Vec<Vec<String>>>;

/// Prints its rows as they come, under a heading once there is one.
pub struct Table {
    columns: &'static [&'static str],
    started: bool,
    pub failed: bool,
}

impl Table {
    pub fn new(columns: &'static [&'static str]) -> Table {
        Table { columns, started: false, failed: false }
    }

    /// A wrong answer panics, and fails this workload alone.
    pub fn add(&mut self, word: &str, measure: impl FnOnce() -> Rows) {
        let rows = match catch_unwind(AssertUnwindSafe(measure)) {
            Ok(Some(rows)) => rows,
            Ok(None) => vec![vec!["skipped".into()]],
            Err(_) => {
                self.failed = true;
                vec![vec!["FAILED".into()]]
            }
        };
        if !std::mem::replace(&mut self.started, true) {
            let (names, rules) = (self.columns.join(" | "), "--:|".repeat(self.columns.len() - 1));
            println!("\n| Word | {names} |\n|---|---|{rules}");
        }
        for cells in rows {
            println!("| `{word}` | {} |", cells.join(" | "));
        }
    }
}
