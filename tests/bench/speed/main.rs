//! Speed and memory, beside other proxies: `cargo bench --bench speed -- [--no-peers] [WORD]...`.
//! docs/performance.md has the method.

mod growth;
mod install;
mod measure;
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
mod workload;

use std::process::ExitCode;

use report::Table;

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if args.first().is_some_and(|first| first == "mock") {
        let number = |place: usize| args[place].parse().expect("a number");
        mock::child(number(1), number(2), number(3));
        return ExitCode::SUCCESS;
    }
    let (flags, words): (Vec<_>, Vec<_>) = args.into_iter().partition(|arg| arg.starts_with('-'));
    // `cargo test --all-targets` also runs this program, without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    let mut known = vec![targets::GROUP, growth::GROUP];
    known.extend(targets::WORKLOADS.iter().map(|workload| workload.word));
    known.extend(growth::SERIES.iter().map(|series| series.word));
    if flags.iter().any(|flag| flag != "--bench" && flag != "--no-peers")
        || words.iter().any(|word| !known.contains(&word.as_str()))
    {
        eprintln!("usage: cargo bench --bench speed -- [--no-peers] [WORD]...\nwords: {}", known.join(" "));
        return ExitCode::from(2);
    }
    let peers = !flags.iter().any(|flag| flag == "--no-peers");
    let wanted = |group, word| words.is_empty() || words.iter().any(|given| given == group || given == word);

    println!("Measured on {}.", usage::machine());
    let mut targets = Table::new(workload::COLUMNS);
    for workload in targets::WORKLOADS {
        if wanted(targets::GROUP, workload.word) {
            targets.add(workload.word, || workload.measure(peers));
        }
    }
    let mut growth = Table::new(growth::COLUMNS);
    for series in growth::SERIES {
        if wanted(growth::GROUP, series.word) {
            growth.add(series.word, || series.measure());
        }
    }
    ExitCode::from(u8::from(targets.failed || growth.failed))
}
