//! The scripted server of `server.rs` as a child process: `mock SCRIPT JOURNAL`.
//!
//! It also stands in for other programs:
//! - `--print WORDS` prints its arguments as a JSON array;
//! - `--cat [FILE]` prints a file, or its input, and `--flood` prints for ever;
//! - `--parent FILE SCRIPT JOURNAL` serves, after starting `--hold FILE`, which locks the file and sleeps.

mod server;

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::{Value, json};
use server::{MODERN, Mock, find_step};

fn write_line(line: &str) -> bool {
    io::stdout().write_all(format!("{line}\n").as_bytes()).is_ok()
}

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--print", ref words @ ..] => println!("{}", json!(words)),
        ["--cat"] => _ = io::copy(&mut io::stdin(), &mut io::stdout())?,
        ["--cat", file] => io::stdout().write_all(&fs::read(file)?)?,
        ["--flood"] => while write_line(&"y".repeat(999)) {},
        ["--hold", file] => {
            let file = fs::File::open(file)?;
            file.lock()?;
            thread::sleep(Duration::from_secs(100));
        }
        ["--parent", file, script, journal] => {
            Command::new(env::current_exe()?).args(["--hold", file]).stdin(Stdio::null()).spawn()?;
            serve(script, journal)?;
        }
        [script, journal, ..] => serve(script, journal)?,
        _ => panic!("unknown arguments {arguments:?}"),
    }
    Ok(())
}

fn serve(script: &str, journal: &str) -> io::Result<()> {
    let mock = Arc::new(Mock::new(serde_json::from_slice(&fs::read(script)?)?, journal.as_ref()));
    let environment: BTreeMap<_, _> = env::vars().collect();
    let start =
        json!({"method": "start", "pid": process::id(), "env": environment, "cwd": env::current_dir()?});
    mock.record(&start.to_string());
    mock.handle(&start, &mut write_line);
    for line in io::stdin().lock().lines() {
        let line = line?;
        mock.record(&line);
        let message: Value = serde_json::from_str(&line)?;
        if let Some(step) = find_step(&message, "deaf") {
            thread::sleep(Duration::from_millis(step[1].as_u64().unwrap_or(100_000)));
        }
        // A thousand of these may come at once, and need no thread.
        if message["params"]["arguments"]["do"] == json!([["silent"]]) {
            continue;
        }
        let (mock, method) = (Arc::clone(&mock), message["method"].as_str().unwrap_or(""));
        if method == "notifications/initialized" && !mock.speaks(MODERN) {
            thread::spawn(move || mock.listen(&Value::Null, &mut write_line));
        } else if method.ends_with("/list") || method.ends_with("/listen") || method == "tools/call" {
            thread::spawn(move || mock.handle(&message, &mut write_line));
        } else {
            mock.handle(&message, &mut write_line);
        }
    }
    let end = json!({"method": "end"});
    mock.record(&end.to_string());
    mock.handle(&end, &mut write_line);
    Ok(())
}
