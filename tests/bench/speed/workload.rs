//! Runs a workload's contestants in turns, and sets the bridge's figures against their targets.

use crate::report::{Rows, Unit, median, ratio, verdict};
use crate::scene::Scene;
use crate::session::Session;
use crate::session::Who::{self, Bridge, Compressor, Floor, Mcpzip};
use crate::support::scratch::Scratch;

pub const COLUMNS: &[&str] =
    &["Workload", "Bridge", "mcpzip", "mcp-compressor", "Floor", "Ratio", "Target", "Met"];

#[derive(Clone, Copy)]
pub enum Target {
    /// At most this many times the best peer's figure.
    TimesPeer(f64),
    /// The same, for what each adds to the floor.
    Added(f64),
    /// At most this many times a floor that the bridge's own sample gives, after the figures of its rows.
    TimesFloor(f64),
    AtMost(f64),
}

pub struct Workload {
    /// Selects it on the command line.
    pub word: &'static str,
    pub name: &'static str,
    pub rows: &'static [(&'static str, Unit, Target)],
    pub contestants: &'static [Who],
    pub rounds: usize,
    pub scene: fn() -> Option<Scene>,
    /// One figure for each row, from a new process in a new home.
    pub sample: fn(&mut Session) -> Vec<f64>,
}

impl Workload {
    pub fn measure(&self, peers: bool) -> Rows {
        let scene = (self.scene)()?;
        let mut contestants = self.contestants.to_vec();
        contestants.retain(|who| peers || matches!(who, Bridge | Floor));
        let mut samples = Vec::new();
        for _ in 0..self.rounds {
            for &who in &contestants {
                samples.push((who, (self.sample)(&mut Session::start(who, &scene, &Scratch::new()))));
            }
            // Nobody always runs in the wake of the same other.
            contestants.reverse();
        }
        Some((0..self.rows.len()).map(|place| self.row(place, &samples)).collect())
    }

    fn row(&self, place: usize, samples: &[(Who, Vec<f64>)]) -> Vec<String> {
        let figure = |who, place: usize| {
            median(samples.iter().filter(|(of, _)| *of == who).map(|(_, figures)| figures[place]).collect())
        };
        let (label, unit, target) = self.rows[place];
        let floor = match target {
            Target::TimesFloor(_) => figure(Bridge, self.rows.len()),
            _ => figure(Floor, place),
        };
        let base = if let Target::Added(_) = target { floor } else { 0.0 };
        let [ours, mcpzip, compressor] = [Bridge, Mcpzip, Compressor].map(|who| figure(who, place) - base);
        let times = |limit: f64, other: f64| {
            [ratio(ours / other), format!("≤ {limit}×"), verdict(ours, limit * other)]
        };

        let mut cells = vec![format!("{}: {label}", self.name)];
        cells.extend([ours, mcpzip, compressor, floor].map(|figure| unit.show(figure)));
        cells.extend(match target {
            Target::TimesPeer(limit) | Target::Added(limit) => times(limit, mcpzip.min(compressor)),
            Target::TimesFloor(limit) => {
                let [ratio, goal, met] = times(limit, floor);
                [ratio, goal + " the floor", met]
            }
            Target::AtMost(limit) => ["–".into(), format!("≤ {}", unit.show(limit)), verdict(ours, limit)],
        });
        cells
    }
}
