//! The README's demo commands, run as they are written.
#![cfg(unix)]

use crate::prelude::*;
use crate::world::BRIDGE;

#[test]
fn the_demo_commands_work_as_written() {
    let readme = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/README.md")).unwrap();
    let code =
        readme.split("```").skip(1).step_by(2).flat_map(str::lines).map(|line| line.trim_start_matches("$ "));
    let commands: Vec<_> =
        code.filter(|line| line.contains("--demo") && !line.trim_start().starts_with(['"', '#'])).collect();
    assert!(!commands.is_empty());

    // Both names stand for the binary under test: building it again here would only take longer.
    let world = World::new();
    std::fs::create_dir(world.path("bin")).unwrap();
    std::os::unix::fs::symlink(&*BRIDGE, world.path("bin/mcp-multi-bridge")).unwrap();
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures"), world.path("fixtures"))
        .unwrap();
    let preamble = r#"PATH="$PWD/bin:$PATH"
        cargo() { [ "$1" = run ] || exit 9; while [ "$1" != -- ]; do shift; done; shift; mcp-multi-bridge "$@"; }"#;
    for command in commands {
        let run = Run::of(world.command("sh").args(["-ec", &format!("{preamble}\n{command}")]), "");
        assert!(run.code == 0 && !run.stdout.is_empty(), "{command}: {run:#?}");
    }
}
