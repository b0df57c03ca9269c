//! The core against a made-up client, backends and disk, on simulated time, through random schedules.
//!
//! `SIMULATION_SEED=17 cargo test --lib simulation -- --nocapture` runs one schedule, with a trace.

mod client;
mod ledger;
mod schedule;
mod server;
mod settings;
mod tools;
mod world;

use std::panic::{self, AssertUnwindSafe};
use std::thread;

use schedule::{Coverage, Schedule};
use world::World;

const SCHEDULES: u64 = 10_000;
const MAX_FAILURES: usize = 10;

/// What the schedules must have come to, for the assertions to mean something.
const SITUATIONS: [&str; 41] = [
    "older client",
    "newer client",
    "client changes era",
    "old-child",
    "new-child",
    "old-http",
    "new-http",
    "mes",
    "wms",
    "call for a named organization",
    "call for the default organization",
    "default changed",
    "crash",
    "expired session",
    "hang",
    "late reply",
    "cancellation",
    "roots after the handshake",
    "elicitation during a call",
    "input_required from a backend",
    "question answered",
    "question refused",
    "question abandoned",
    "right requestState",
    "used requestState",
    "foreign requestState",
    "task of 2025-11-25",
    "task of 2026-07-28",
    "task's result",
    "tool no longer read-only",
    "tool vanished",
    "read-only call",
    "pinned call",
    "list with a tool held back",
    "cached catalog that differs from the pin",
    "catalog from the cache",
    "audited call",
    "slow audit write",
    "failed audit write",
    "input ended with a request open",
    "shutdown with a call open",
];

fn run(seed: u64, is_traced: bool, coverage: &mut Coverage) {
    World::new(Schedule::new(seed, is_traced, coverage)).run();
}

/// The seeds that fail, up to a few, and what the schedules came to.
fn run_all(seeds: impl Iterator<Item = u64>) -> (Vec<u64>, Coverage) {
    let mut coverage = Coverage::new();
    let fails =
        |&seed: &u64| panic::catch_unwind(AssertUnwindSafe(|| run(seed, false, &mut coverage))).is_err();
    (seeds.filter(fails).take(MAX_FAILURES).collect(), coverage)
}

#[test]
fn every_schedule_keeps_the_invariants() {
    let (mut failed, mut coverage) = (Vec::new(), Coverage::new());
    if let Ok(seed) = std::env::var("SIMULATION_SEED") {
        return run(seed.parse().expect("SIMULATION_SEED is a number"), true, &mut coverage);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let start = |first: u64| thread::spawn(move || run_all((first..SCHEDULES).step_by(cores)));
    for share in (0..cores as u64).map(start).collect::<Vec<_>>() {
        let (seeds, situations) = share.join().unwrap();
        failed.extend(seeds);
        for (situation, count) in situations {
            *coverage.entry(situation).or_default() += count;
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?} fail; for a trace, rerun with one as SIMULATION_SEED");
    println!("{coverage:#?}");
    for situation in SITUATIONS {
        assert!(coverage.contains_key(situation), "no schedule came to this: {situation}");
    }
}
