//! Flags, commands and the exit status.

mod check;
mod failure;
mod flags;
mod import;
mod output;
mod stats;
mod status;
mod tools;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use failure::Failure;
use flags::{Command, Flags};
use output::Output;

use crate::bridge::Options;
use crate::config::Settings;
use crate::handlers::{self, Wording};
use crate::log::{self, Level};
use crate::protocol::revision::Identity;
use crate::runtime::Runtime;
use crate::snapshot::{self, Recorder};
use crate::{config, login, os};

const SHELL_WORDING: Wording = Wording { search: "the search command", status: "check", option_prefix: "--" };
const HELP: &str = include_str!("help.txt");

pub fn run() -> ExitCode {
    os::init();
    let (status, text) =
        match flags::parse(std::env::args_os().skip(1)).map_err(Failure::Usage).and_then(execute) {
            Ok(()) => (0, String::new()),
            Err(Failure::Failed(text)) => (1, text),
            Err(Failure::Usage(text)) => (2, text),
            Err(Failure::Interrupted) => (130, "interrupted".into()),
        };
    if !text.is_empty() {
        output::complain(&text);
    }
    crate::stderr::flush();
    ExitCode::from(status)
}

fn execute(Flags { mut command, mut selection, json, record, strict }: Flags) -> Result<(), Failure> {
    let mut output = Output::new(json);
    match command {
        Command::Help => return output.text(HELP),
        Command::Version => return output.text(env!("CARGO_PKG_VERSION")),
        Command::Import(source) => return import::run(&source, &mut output),
        Command::Snapshot(_) => selection.no_cache = true,
        _ => selection.no_cache |= record.is_some(),
    }
    let mut settings = config::load(&selection);
    login::offer::offer_logins(&mut settings);
    log::init(settings.log_level, settings.log_format);
    let unusable = settings.unusable.clone();
    match (&command, &unusable) {
        // A client gets the cause from the status tool, and `--status` prints it with the rest.
        (Command::Serve, Some(cause)) => log::write(Level::Error, None, cause),
        (Command::Status, _) | (_, None) => {}
        (_, Some(cause)) => return Err(Failure::Usage(cause.clone())),
    }
    if command == Command::Stats {
        return stats::run(&settings, &mut output);
    }
    prepare(&mut command, &mut settings)?;
    let start_recorder = |folder: &PathBuf| {
        snapshot::prepare(folder, &settings.files, true).and_then(|_| Recorder::start(folder))
    };
    let recorder = record.as_ref().map(start_recorder).transpose().map_err(Failure::Usage)?;
    let options = Options {
        ignores_cache: matches!(command, Command::Check { .. }),
        wording: (command != Command::Serve).then_some(SHELL_WORDING),
        ..Options::default()
    };
    let mut runtime = Runtime::new(settings, options, recorder)
        .map_err(|error| Failure::Failed(format!("cannot start: {error}")))?;
    if command == Command::Status {
        let view = runtime.bridge().view();
        status::print(&handlers::status(view, &runtime.files()), view.language(), &mut output)?;
        return unusable.map_or(Ok(()), |_| Err(Failure::Usage(String::new())));
    }
    for warning in &runtime.bridge().view().settings.warnings {
        log::write(Level::Warn, None, warning);
    }
    let outcome = drive(&mut runtime, command, record.is_some(), &mut output);
    let misses = runtime.misses();
    runtime.shut_down().map_err(Failure::Failed)?;
    if strict && misses > 0 {
        return Err(Failure::Failed(format!("--strict: calls that nothing recorded matches: {misses}")));
    }
    outcome
}

/// What a command does before any backend is started.
fn prepare(command: &mut Command, settings: &mut Settings) -> Result<(), Failure> {
    // `exposeCoreTools` is about the model; a person's commands work regardless.
    if matches!(command, Command::Search(_) | Command::Describe(_) | Command::Call { .. }) {
        settings.policy.expose_core = None;
    }
    // `snapshot` is how a person accepts what the pin holds back.
    let pin_to = settings.policy.pin_to.as_deref().filter(|_| !matches!(command, Command::Snapshot(_)));
    settings.policy.pin = pin_to.map(snapshot::read_pin);
    match command {
        Command::Call { arguments, .. } => {
            *arguments = Some(tools::read_arguments(arguments.take())?);
            // The rest of a cut result could not be read once this process has ended.
            settings.max_result_chars = None;
        }
        Command::Snapshot(folder) => {
            snapshot::prepare(folder, &settings.files, false).map_err(Failure::Usage)?
        }
        _ => {}
    }
    Ok(())
}

fn drive(
    runtime: &mut Runtime,
    command: Command,
    is_recording: bool,
    output: &mut Output,
) -> Result<(), Failure> {
    match command {
        Command::List { all } => tools::list(runtime, all, output),
        Command::Search(arguments) => tools::search(runtime, &arguments, output),
        Command::Describe(tool) => tools::describe(runtime, &tool, output),
        Command::Call { tool, arguments, select } => {
            // A recording holds every backend's tools, not only those of the one called.
            if is_recording {
                output.settle(runtime, Identity::default())?;
            }
            tools::call(runtime, &tool, &arguments.unwrap_or_default(), select.as_ref(), output)
        }
        Command::Check { against } => check::check(runtime, against.as_deref(), output),
        Command::Snapshot(folder) => check::snapshot(runtime, &folder, output),
        _ => {
            if std::io::stdin().is_terminal() {
                output::complain(
                    "waiting for an MCP client's messages on stdin. Ctrl-C ends this; --help lists the commands.",
                );
            }
            runtime.serve().map_err(|error| Failure::Failed(format!("cannot start reading stdin: {error}")))
        }
    }
}
