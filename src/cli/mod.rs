//! Flags, commands and the exit status.

mod check;
mod flags;
mod output;
mod stats;
mod status;
mod tools;

use std::io::IsTerminal;
use std::process::ExitCode;

use flags::{Command, Flags};
use output::Output;

use crate::bridge::{Bridge, Mode};
use crate::log::{self, Level};
use crate::snapshot::{self, Recorder};
use crate::{config, os};

const HELP: &str = include_str!("help.txt");

/// Why the exit status is not 0. An empty text means that the output has said it all.
enum Failure {
    /// The thing asked for failed.
    Failed(String),
    /// Bad usage or config.
    Usage(String),
    Interrupted,
}

impl Failure {
    fn unless(is_fine: bool) -> Result<(), Failure> {
        if is_fine { Ok(()) } else { Err(Failure::Failed(String::new())) }
    }
}

pub fn run() -> ExitCode {
    os::init();
    let (status, text) =
        match flags::parse(std::env::args_os().skip(1)).map_err(Failure::Usage).and_then(execute) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(Failure::Failed(text)) => (1, text),
            Err(Failure::Usage(text)) => (2, text),
            Err(Failure::Interrupted) => (130, "interrupted".into()),
        };
    if !text.is_empty() {
        output::complain(&text);
    }
    ExitCode::from(status)
}

fn execute(Flags { command, mut selection, json, record }: Flags) -> Result<(), Failure> {
    let mut output = Output::new(json);
    match command {
        Command::Help => return output.text(HELP),
        Command::Version => return output.text(env!("CARGO_PKG_VERSION")),
        Command::Check { .. } | Command::Snapshot(_) => selection.no_cache = true,
        _ => selection.no_cache |= record.is_some(),
    }
    let mut settings = config::load(&selection);
    log::init(settings.log_level, settings.log_format);
    let unusable = settings.unusable.clone();
    match (&command, &unusable) {
        // A client gets the cause from the status tool, and `--status` prints it with the rest.
        (Command::Serve, Some(cause)) => log::write(Level::Error, None, cause),
        (Command::Status, _) | (_, None) => {}
        (_, Some(cause)) => return Err(Failure::Usage(cause.clone())),
    }
    match command {
        Command::Stats => return stats::run(&settings, &mut output),
        // The rest of a cut result could not be read once this process has ended.
        Command::Call { .. } => settings.max_result_chars = None,
        Command::Snapshot(ref folder) => {
            snapshot::prepare(folder, &settings.files, false).map_err(Failure::Usage)?;
        }
        _ => {}
    }
    if let Some(folder) = &record {
        snapshot::prepare(folder, &settings.files, true).map_err(Failure::Usage)?;
    }
    let mut bridge = Bridge::new(settings, if command == Command::Serve { Mode::Serve } else { Mode::Shell });
    match command {
        Command::Status => {
            status::print(&bridge.status(), &mut output)?;
            return unusable.map_or(Ok(()), |_| Err(Failure::Usage(String::new())));
        }
        Command::Serve | Command::Call { .. } => bridge.open_audit_log(),
        _ => {}
    }
    bridge.config_warnings().iter().for_each(|warning| log::write(Level::Warn, None, warning));
    if let Some(folder) = &record {
        bridge.record_with(Recorder::start(folder).map_err(Failure::Usage)?);
    }
    let outcome = drive(&mut bridge, command, record.is_some(), &mut output);
    bridge.shut_down().map_err(Failure::Failed).and(outcome)
}

fn drive(
    bridge: &mut Bridge,
    command: Command,
    is_recording: bool,
    output: &mut Output,
) -> Result<(), Failure> {
    match command {
        Command::List { all } => tools::list(bridge, all, output),
        Command::Search(arguments) => tools::search(bridge, &arguments, output),
        Command::Describe(tool) => tools::describe(bridge, &tool, output),
        Command::Call { tool, arguments } => {
            let arguments = tools::read_arguments(arguments)?;
            // A recording holds every backend's tools, not only those of the one called.
            if is_recording {
                output.settle(bridge)?;
            }
            tools::call(bridge, &tool, &arguments, output)
        }
        Command::Check { against } => check::check(bridge, against.as_deref(), output),
        Command::Snapshot(folder) => check::snapshot(bridge, &folder, output),
        _ => {
            if std::io::stdin().is_terminal() {
                output::complain(
                    "waiting for an MCP client's messages on stdin. Ctrl-C ends this; --help lists the commands.",
                );
            }
            os::enlarge_stdio_pipes();
            bridge.serve().map_err(|error| Failure::Failed(format!("cannot start reading stdin: {error}")))
        }
    }
}
