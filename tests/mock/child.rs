//! The scripted server of `server.rs` as a child process: `mock SCRIPT JOURNAL`.
//!
//! `mock --print WORDS` instead prints its arguments as a JSON array, and `mock --cat FILE` prints a file.

mod server;

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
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
    match arguments[0].as_str() {
        "--print" => println!("{}", json!(arguments[1..])),
        "--cat" => print!("{}", fs::read_to_string(&arguments[1])?),
        script => serve(Mock::new(serde_json::from_slice(&fs::read(script)?)?, arguments[1].as_ref()))?,
    }
    Ok(())
}

fn serve(mock: Mock) -> io::Result<()> {
    let mock = Arc::new(mock);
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
