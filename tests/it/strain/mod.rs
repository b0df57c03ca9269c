//! The loop under strain: peers that stall or vanish, and a machine that has little to give.

mod children;
mod commands;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(unix)]
mod stdio;

#[cfg(unix)]
mod unix {
    use std::process::{Child, Command};

    use crate::prelude::*;
    use crate::world::BRIDGE;

    /// A process whose pipes the test handles itself. It is killed if the test fails.
    pub struct Running(pub Child);

    impl Drop for Running {
        fn drop(&mut self) {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }

    /// The bridge on `config.json`, started by a shell that has run `setup`.
    pub fn bridge_after(world: &World, setup: &str) -> Command {
        let mut command = world.command("sh");
        command.args(["-c", &format!(r#"{setup} && exec "$0" --config config.json"#)]).arg(&*BRIDGE);
        command
    }

    pub fn signal(world: &World, name: &str, pid: u32) {
        Run::of(world.command("sh").args(["-c", &format!("kill -{name} {pid}")]), "").exits(0);
    }

    pub fn call_line(tool: &str, arguments: Value) -> String {
        let params = json!({"name": tool, "arguments": arguments});
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string() + "\n"
    }
}
