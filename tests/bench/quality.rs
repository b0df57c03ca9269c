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
    println!("| Set | Tools | Queries | hit@1 | hit@5 | MRR | Named | Reply | Typed | Flat list |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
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
    let ranks: Vec<_> = cases.iter().map(|case| rank(&mut bridge, case)).collect();
    let (named, mut bytes): (Vec<_>, Vec<_>) =
        cases.iter().map(|case| first_reply(&mut bridge, case)).unzip();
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
    let listed = flat["tools"].as_array().into_iter().flatten();
    let tools: Vec<_> = listed.filter(|tool| tool["name"] != "bridge_status").collect();
    let typed = tools.iter().filter(|tool| is_typed_in_full(&mut bridge, tool)).count();
    let [hit1, hit5, mrr] = figures;
    println!(
        "| {name} | {} | {} | {hit1:.3} | {hit5:.3} | {mrr:.3} | {:.3} | {} | {:.3} | {} |",
        tools.len(),
        cases.len(),
        named.iter().filter(|&&is_named| is_named).count() as f64 / cases.len() as f64,
        bytes[bytes.len() / 2],
        typed as f64 / tools.len() as f64,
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

impl Case {
    fn is_relevant(&self, name: &Value) -> bool {
        self.relevant.iter().any(|(server, tool)| *name == format!("{server}__{tool}"))
    }
}

/// The rank of the first relevant tool among ten.
fn rank(bridge: &mut Client, case: &Case) -> Option<usize> {
    let (found, _) = search(bridge, json!({"query": case.query, "limit": 10}));
    items(&found["tools"]).position(|hit| case.is_relevant(&hit["name"])).map(|place| place + 1)
}

/// Whether a default search names a relevant tool, and the bytes of its reply.
fn first_reply(bridge: &mut Client, case: &Case) -> (bool, usize) {
    let (found, bytes) = search(bridge, json!({"query": case.query}));
    let mut names = items(&found["tools"]).map(|hit| &hit["name"]).chain(items(&found["more"]));
    (names.any(|name| case.is_relevant(name)), bytes)
}

/// Whether the tool's hit has each required parameter, with no mark in its type.
fn is_typed_in_full(bridge: &mut Client, tool: &Value) -> bool {
    let (found, _) = search(bridge, json!({"query": tool["name"], "limit": 1}));
    let lines: Vec<_> = items(&found["tools"][0]["params"]).filter_map(Value::as_str).collect();
    items(&tool["inputSchema"]["required"]).filter_map(Value::as_str).all(|name| {
        let written = lines.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        // Words on the format follow the type, in brackets.
        let is_whole = |written: &str| {
            written.find('…').is_none_or(|mark| written[..mark].contains(" (") && written.ends_with("…)"))
        };
        written.is_some_and(is_whole)
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn search(bridge: &mut Client, arguments: Value) -> (Value, usize) {
    let text = text(bridge, "search_tools", arguments);
    (serde_json::from_str(&text).expect("search_tools answers with JSON"), text.len())
}

fn text(bridge: &mut Client, tool: &str, arguments: Value) -> String {
    let result = bridge.call(tool, arguments);
    assert!(result["isError"] != true, "{tool} failed: {result}");
    result["content"][0]["text"].as_str().expect("a text block").to_owned()
}
