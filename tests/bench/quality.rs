//! Search quality through the real `search_tools`: `cargo bench --bench quality -- DIR[=HIT1,HIT5,MRR]...`.
//! Exits 1 if a figure is below its floor. docs/search.md has the method and the folders' form.

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../support/mod.rs"]
mod support;

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, path};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use support::client::Client;
use support::scratch::Scratch;

const USAGE: &str = "usage: cargo bench --bench quality -- DIR[=HIT1,HIT5,MRR]...";
const FIGURES: [&str; 3] = ["hit@1", "hit@5", "MRR"];

type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
struct Case {
    query: String,
    /// Server and tool. Any of them is a hit.
    relevant: Vec<(String, String)>,
}

fn main() -> ExitCode {
    let (flags, sets): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|arg| arg.starts_with('-'));
    // `cargo test --all-targets` also runs this program, without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    if sets.is_empty() {
        eprintln!("No folder was named, so search quality is not measured.\n{USAGE}");
        return ExitCode::SUCCESS;
    }
    println!("| Set | Tools | Queries | hit@1 | hit@5 | MRR | Bytes to first call | Flat list |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    let mut status = 0;
    for set in sets {
        match evaluate(&set) {
            Ok(held) => status = status.max(u8::from(!held)),
            Err(error) => {
                eprintln!("{set}: {error}\n{USAGE}");
                status = 2;
            }
        }
    }
    ExitCode::from(status)
}

/// Prints the set's row, and returns whether its floors hold.
fn evaluate(set: &str) -> Outcome<bool> {
    let (folder, floors) = set.rsplit_once('=').unwrap_or((set, "0,0,0"));
    let floors = floors.split(',').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let floors: [f64; 3] = floors.try_into().map_err(|_| "give three floors or none")?;
    let folder = path::absolute(folder)?;
    let lines = fs::read_to_string(folder.join("queries.jsonl"))
        .map_err(|error| format!("queries.jsonl: {error}"))?;
    let cases = serde_json::Deserializer::from_str(&lines).into_iter().collect::<Result<Vec<Case>, _>>()?;
    if cases.is_empty() {
        return Err("queries.jsonl is empty".into());
    }

    let (scratch, servers) = (Scratch::new(), servers(&folder)?);
    let flat = start(&scratch, &servers, "flat").result("tools/list", json!({}));
    let mut bridge = start(&scratch, &servers, "layered");
    let list_bytes = bridge.result("tools/list", json!({})).to_string().len();
    let (ranks, mut bytes): (Vec<_>, Vec<_>) = cases.iter().map(|case| ask(&mut bridge, case)).unzip();
    bytes.sort_unstable();

    let mean = |score: fn(usize) -> f64| {
        ranks.iter().flatten().copied().map(score).sum::<f64>() / cases.len() as f64
    };
    let figures = [
        mean(|rank| f64::from(rank == 1)),
        mean(|rank| f64::from(rank <= 5)),
        mean(|rank| 1.0 / rank as f64),
    ];
    let name = folder.file_name().unwrap_or_default().display();
    // The flat list also has the status tool.
    let tools = flat["tools"].as_array().map_or(0, Vec::len).saturating_sub(1);
    let [hit1, hit5, mrr] = figures;
    println!(
        "| {name} | {tools} | {} | {hit1:.3} | {hit5:.3} | {mrr:.3} | {} | {} |",
        cases.len(),
        list_bytes + bytes[bytes.len() / 2],
        flat.to_string().len()
    );
    let below: Vec<_> = (0..FIGURES.len()).filter(|&at| figures[at] < floors[at]).collect();
    for &at in &below {
        eprintln!("{name}: {} is {:.3}, below its floor of {}", FIGURES[at], figures[at], floors[at]);
    }
    Ok(below.is_empty())
}

/// One fixture backend for each file of the set's catalog.
fn servers(folder: &Path) -> Outcome<Map<String, Value>> {
    let mut servers = Map::new();
    for file in fs::read_dir(folder.join("catalog")).map_err(|error| format!("catalog: {error}"))? {
        let file = file?.path();
        if let Some(name) = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".json")) {
            servers.insert(name.into(), json!({"fixture": file}));
        }
    }
    Ok(servers)
}

fn start(scratch: &Scratch, servers: &Map<String, Value>, mode: &str) -> Client {
    let config = json!({"servers": servers, "toolMode": mode, "startupWaitMs": 60_000});
    let config = scratch.write(format!("{mode}.json"), config.to_string());
    let mut bridge = Client::spawn(scratch.command(env!("CARGO_BIN_EXE_mcp-multi-bridge")).arg(config));
    bridge.initialize("2025-11-25", json!({}));
    bridge
}

/// The rank of the first relevant tool among ten, and the bytes of a default search and one description.
fn ask(bridge: &mut Client, case: &Case) -> (Option<usize>, usize) {
    let relevant: Vec<_> = case.relevant.iter().map(|(server, tool)| format!("{server}__{tool}")).collect();
    let found = text(bridge, "search_tools", json!({"query": case.query, "limit": 10}));
    let found: Value = serde_json::from_str(&found).expect("search_tools answers with JSON");
    let names = found["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["name"].as_str());
    let hit = (1..).zip(names).find(|(_, name)| relevant.iter().any(|relevant| relevant == name));

    let described = hit.map(|(_, name)| name).or(found["tools"][0]["name"].as_str());
    let search_bytes = text(bridge, "search_tools", json!({"query": case.query})).len();
    let describe_bytes =
        described.map_or(0, |name| text(bridge, "describe_tool", json!({"name": name})).len());
    (hit.map(|(rank, _)| rank), search_bytes + describe_bytes)
}

fn text(bridge: &mut Client, tool: &str, arguments: Value) -> String {
    let result = bridge.call(tool, arguments);
    assert!(result["isError"] != true, "{tool} failed: {result}");
    result["content"][0]["text"].as_str().expect("a text block").to_owned()
}
