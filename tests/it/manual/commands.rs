//! Runs the commands that the pages show.
//!
//! - A `console` fence holds `$ command` lines, each followed by its stdout and then its stderr. There `...`
//!   stands for any text. A command goes on after a line that ends in a backslash.
//! - Each page has a scratch folder, which is `HOME` and holds a copy of `fixtures/`. `/home/you` stands for it.
//!   `cd`, `export` and `$?` carry over from one command to the next.
//! - A fence with `title="FILE"` is written to that file.
//! - An `sh` fence is not run. It is for what needs the network, a real client or an installation.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use super::{ROOT, blocks, pages};
use crate::prelude::*;
use crate::world::BRIDGE;

const HOME: &str = "/home/you";

/// `cargo run` stands for the binary under test: building it again would only take longer.
const CARGO: &str = r#"#!/bin/sh
[ "$1" = run ] || exit 9
while [ "$1" != -- ]; do shift; done; shift
exec mcp-multi-bridge "$@"
"#;

/// A folder to be the whole `PATH`: both binaries, and the system's tools but for those that fetch servers.
fn programs() -> World {
    let programs = World::new();
    fs::set_permissions(programs.write("cargo", CARGO), fs::Permissions::from_mode(0o755)).unwrap();
    for name in ["mcp-multi-bridge", "mcp-multi-auth"] {
        symlink(BRIDGE.with_file_name(name), programs.path(name)).unwrap();
    }
    for entry in ["/usr/bin", "/bin"].into_iter().flat_map(fs::read_dir).flatten().flatten() {
        if !["npx", "npm", "uvx", "docker"].iter().any(|name| entry.file_name() == *name) {
            // Of two programs with one name, the first stays.
            let _ = symlink(entry.path(), programs.path(entry.file_name()));
        }
    }
    programs
}

/// Each command of a `console` fence, with the output shown for it.
fn examples(text: &str) -> Vec<(String, String)> {
    let mut examples = Vec::<(String, String)>::new();
    for line in text.split_inclusive('\n') {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (Some(command), _) => examples.push((command.into(), String::new())),
            (None, Some((command, _))) if command.ends_with("\\\n") => command.push_str(line),
            (None, Some((_, output))) => output.push_str(line),
            (None, None) => panic!("a console fence must begin with a command:\n{text}"),
        }
    }
    examples
}

fn is_as_shown(shown: &str, printed: &str) -> bool {
    let tidy = |text: &str| text.trim_end().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let (shown, printed) = (tidy(shown), tidy(printed));
    let Some((shown, end)) = shown.rsplit_once("...") else { return shown == printed };
    let mut pieces = shown.split("...");
    let middle = printed.strip_prefix(pieces.next().unwrap()).and_then(|rest| rest.strip_suffix(end));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

/// Returns how many commands were run.
fn run_page(page: &Path, programs: &World, faults: &mut Vec<String>) -> usize {
    let (world, shell) = (World::new(), World::new());
    let home = world.path("").canonicalize().unwrap().display().to_string();
    Run::of(world.command("cp").args(["-R", &format!("{ROOT}/fixtures"), "."]), "").exits(0);
    let state = shell.write("state", "").display().to_string();
    let mut count = 0;
    for block in blocks(page) {
        let (fence, text) = (block.fence.unwrap_or_default(), block.text);
        if let Some((_, title)) = fence.split_once("title=\"") {
            let file = title.split('"').next().unwrap().trim_start_matches("~/");
            let file = file.strip_prefix(&format!("{HOME}/")).unwrap_or(file);
            assert!(!file.starts_with('/') && !file.contains(".."), "{file} is outside the home folder");
            world.write(file, text.replace(HOME, &home));
        } else if fence == "console" {
            for (command, shown) in examples(&text) {
                let save =
                    format!(r#"last=$?; {{ export -p; echo "cd '$PWD'; (exit $last)"; }} > '{state}'"#);
                let script = format!(". '{state}'\n{}{save}", command.replace(HOME, &home));
                let mut sh = world.command("/bin/sh");
                sh.args(["-c", &script]).env("PATH", programs.path("")).env("HOME", &home);
                sh.env("USER", "you").env_remove("XDG_CACHE_HOME");
                let printed = Run::of(&mut sh, "").both().replace(&home, HOME);
                if !is_as_shown(&shown, &printed) {
                    let page = page.display();
                    faults.push(format!("{page}: $ {command}-- shown:\n{shown}-- printed:\n{printed}"));
                }
                count += 1;
            }
        }
    }
    count
}

#[test]
fn commands_print_what_the_pages_show() {
    let (programs, mut faults, mut count) = (programs(), Vec::new(), 0);
    for page in pages() {
        count += run_page(&page, &programs, &mut faults);
    }
    println!("ran {count} commands");
    assert!(count > 0 && faults.is_empty(), "{} of {count} differ:\n\n{}", faults.len(), faults.join("\n"));
}
