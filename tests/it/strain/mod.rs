//! The loop under strain: peers that stall or vanish, and a machine that has little to give.

mod children;
mod commands;
#[cfg(target_os = "linux")]
mod processes;
mod stdio;

use std::process::Child;

use crate::prelude::*;

/// A process whose pipes the test handles itself. It is killed if the test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[cfg(unix)]
fn signal(world: &World, name: &str, pid: u32) {
    Run::of(world.command("sh").args(["-c", &format!("kill -{name} {pid}")]), "").exits(0);
}

fn call_line(tool: &str, arguments: Value) -> String {
    let params = json!({"name": tool, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string() + "\n"
}
