//! Finds the file that a `command` names.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use crate::config::Program;
use crate::os;

/// The program as a command with its whole environment, or where it was looked for.
pub fn command(program: &Program) -> Result<Command, String> {
    if let Some(cwd) = program.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
        return Err(format!("its working folder {} does not exist; correct `cwd`", cwd.display()));
    }
    let name = Path::new(&program.command);
    let mut search_path: Vec<PathBuf> =
        variable(program, "PATH").into_iter().flat_map(env::split_paths).collect();
    // An empty entry would mean whatever folder the client started in.
    search_path.retain(|folder| !folder.as_os_str().is_empty());
    let is_bare = name.components().count() == 1;
    let places = if is_bare {
        search_path.iter().map(|folder| folder.join(name)).collect()
    } else {
        vec![name.into()]
    };
    let base = program.cwd.clone().unwrap_or_default();
    let places: Vec<_> = places
        .into_iter()
        .filter_map(|place| path::absolute(base.join(place)).ok())
        .map(os::plain_path)
        .collect();
    let mut files = places.iter().flat_map(|place| spellings(program, place));
    let file = files.find(|file| os::is_executable(file)).ok_or_else(|| not_found(program, &places))?;

    let mut command = Command::new(&file);
    command.args(&program.args).env_clear().envs(program.env.iter().map(|(name, value)| (name, value)));
    if let Some(cwd) = &program.cwd {
        command.current_dir(cwd);
    }
    // A launcher such as npx needs the programs beside it, which the PATH of a GUI may not have.
    if let Some(folder) =
        file.parent().filter(|folder| !is_bare && !search_path.iter().any(|known| known == folder))
    {
        search_path.push(folder.into());
        if let Ok(joined) = env::join_paths(search_path) {
            command.env("PATH", joined);
        }
    }
    Ok(command)
}

fn variable<'a>(program: &'a Program, wanted: &str) -> Option<&'a str> {
    let is_wanted = |name: &str| name == wanted || cfg!(windows) && name.eq_ignore_ascii_case(wanted);
    program.env.iter().rev().find(|(name, _)| is_wanted(name)).map(|(_, value)| value.as_str())
}

/// On Windows `npx` is `npx.cmd`; the file of that bare name beside it is a script for other systems.
fn spellings(program: &Program, place: &Path) -> Vec<PathBuf> {
    if !cfg!(windows) {
        return vec![place.into()];
    }
    // `PATHEXT` also has `.JS` and `.VBS`, which only a shell can start.
    const STARTABLE: &str = ".COM;.EXE;.BAT;.CMD";
    let is_startable =
        |extension: &&str| STARTABLE.split(';').any(|known| known.eq_ignore_ascii_case(extension));
    let extensions = variable(program, "PATHEXT").unwrap_or(STARTABLE).split(';');
    let extended = extensions.filter(is_startable).map(|extension| {
        let mut file = place.as_os_str().to_owned();
        file.push(extension);
        PathBuf::from(file)
    });
    place.extension().map(|_| place.into()).into_iter().chain(extended).collect()
}

fn not_found(program: &Program, places: &[PathBuf]) -> String {
    let name = &program.command;
    if let Some(file) = places.iter().find(|place| cfg!(unix) && place.is_file()) {
        return format!("{} may not be executed; run `chmod +x` on it", file.display());
    }
    let folders: Vec<_> = places.iter().filter_map(|place| Some(place.parent()?.to_string_lossy())).collect();
    let folders = if folders.is_empty() { "an empty PATH".into() } else { folders.join(", ") };
    let remedy = match name.contains(' ') {
        true => "`command` is the program alone, and its arguments go in `args`",
        false => "install it, or give its absolute path in `command`",
    };
    format!("the program `{name}` was not found (looked in {folders}); {remedy}")
}
