//! Speed and memory, beside other proxies: `cargo bench --bench speed -- [--no-peers] [FILTER]...`.
//! docs/performance.md has the method.

mod install;
mod mock;
#[allow(dead_code, reason = "shared with the unit tests")]
#[path = "../../../src/random.rs"]
mod random;
mod report;
mod scene;
mod session;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../support/mod.rs"]
mod support;
mod targets;
mod tools;
mod usage;
mod wide;

use std::process::ExitCode;

use report::Table;

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if args.first().is_some_and(|first| first == "mock") {
        let number = |place: usize| args[place].parse().expect("a number");
        mock::child(number(1), number(2), number(3), number(4));
        return ExitCode::SUCCESS;
    }
    let (flags, filters): (Vec<_>, Vec<_>) = args.into_iter().partition(|arg| arg.starts_with('-'));
    // `cargo test --all-targets` also runs this program, without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    if flags.iter().any(|flag| flag != "--bench" && flag != "--no-peers") {
        eprintln!("usage: cargo bench --bench speed -- [--no-peers] [targets | wide | PART OF A NAME]...");
        return ExitCode::from(2);
    }

    println!("Measured on {}.", usage::machine());
    let table = |columns| Table { columns, filters: &filters, started: false, failed: false };
    let mut tables = [targets::COLUMNS, wide::COLUMNS, wide::SLEEP_COLUMNS].map(table);
    targets::run(&mut tables[0], !flags.iter().any(|flag| flag == "--no-peers"));
    wide::run(&mut tables[1]);
    wide::run_asleep(&mut tables[2]);
    if !tables.iter().any(|table| table.started) {
        eprintln!("no workload's name contains {filters:?}");
        return ExitCode::from(2);
    }
    ExitCode::from(u8::from(tables.iter().any(|table| table.failed)))
}
