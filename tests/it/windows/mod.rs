//! What only Windows has: batch files, two ways to write a path, code pages and job objects.

mod batch_files;
mod code_page;
mod paths;
mod survivors;

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::prelude::*;

/// Lays out a folder as Node's installer does, with the mock for `node.exe`. Returns a `PATH` that has it.
pub fn install_node(world: &World) -> String {
    let folder = world.path(r"Program Files\节点");
    world.write(folder.join("npx"), "#!/bin/sh\nexit 1\n");
    let script = ["@ECHO OFF", "SETLOCAL", r#"SET "NODE_EXE=%~dp0node.exe""#, r#""%NODE_EXE%" %*"#, ""];
    world.write(folder.join("npx.cmd"), script.join("\r\n"));
    fs::copy(&*MOCK, folder.join("node.exe")).unwrap();
    format!("{};{}", folder.display(), env::var("PATH").unwrap())
}

/// Copies a program into a folder, which it makes.
pub fn install(program: &Path, folder: &Path) -> PathBuf {
    let copy = folder.join(program.file_name().unwrap());
    fs::create_dir_all(folder).unwrap();
    fs::copy(program, &copy).unwrap();
    copy
}

/// cmd, given a line as a person would type it.
pub fn cmd(world: &World, line: &str) -> std::process::Command {
    let mut command = world.command("cmd");
    std::os::windows::process::CommandExt::raw_arg(&mut command, format!("/d /s /c \"{line}\""));
    command
}
