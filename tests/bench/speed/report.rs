//! Figures as Markdown. A figure that was not measured is NaN, and prints as a dash.

use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Bytes,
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

/// Prints its rows as they come, under a heading once there is one.
pub struct Table<'a> {
    pub columns: &'a [&'a str],
    pub filters: &'a [String],
    pub started: bool,
    pub failed: bool,
}

impl Table<'_> {
    /// Measures a workload, if its name is wanted. A wrong answer panics, and fails this workload alone.
    pub fn add(&mut self, name: &str, measure: impl FnOnce() -> Vec<Vec<String>>) {
        let wanted = |filter: &String| name.to_lowercase().contains(&filter.to_lowercase());
        if !self.filters.is_empty() && !self.filters.iter().any(wanted) {
            return;
        }
        let rows = catch_unwind(AssertUnwindSafe(measure)).unwrap_or_else(|_| {
            self.failed = true;
            vec![vec![name.into(), "FAILED".into()]]
        });
        if !std::mem::replace(&mut self.started, true) {
            println!("\n| {} |\n|---|{}", self.columns.join(" | "), "--:|".repeat(self.columns.len() - 1));
        }
        rows.iter().for_each(|cells| println!("| {} |", cells.join(" | ")));
    }
}
