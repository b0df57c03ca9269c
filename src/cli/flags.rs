//! The command line, as typed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use lexopt::{Arg, Parser, ValueExt};

use crate::config::Selection;
use crate::protocol::json::Object;
use crate::protocol::selection::Paths;
use crate::text;

const COMMANDS: [&str; 8] = ["list", "search", "describe", "call", "check", "snapshot", "stats", "import"];
const OPTIONS: [&str; 18] = [
    "config",
    "home",
    "name",
    "demo",
    "no-user-config",
    "no-cache",
    "record",
    "strict",
    "json",
    "status",
    "version",
    "help",
    "all",
    "against",
    "limit",
    "offset",
    "system",
    "select",
];

#[derive(PartialEq)]
pub enum Command {
    Serve,
    Help,
    Version,
    Status,
    List {
        all: bool,
    },
    /// The raw arguments of the search tool.
    Search(String),
    Describe(String),
    Call {
        tool: String,
        arguments: Option<String>,
        select: Option<Paths>,
    },
    Check {
        against: Option<PathBuf>,
    },
    Snapshot(PathBuf),
    Stats,
    Import(PathBuf),
}

pub struct Flags {
    pub command: Command,
    pub selection: Selection,
    pub json: bool,
    pub record: Option<PathBuf>,
    pub strict: bool,
}

/// What only some commands take.
#[derive(Default)]
struct Extras {
    given: Vec<String>,
    against: Option<PathBuf>,
    search: Object<'static>,
    select: Vec<String>,
}

pub fn parse(args: impl Iterator<Item = OsString>) -> Result<Flags, String> {
    read(Parser::from_args(args)).map_err(|error| format!("{error}\nSee mcp-multi-bridge --help."))
}

fn read(mut parser: Parser) -> Result<Flags, lexopt::Error> {
    let mut flags = Flags {
        command: Command::Serve,
        selection: Selection::default(),
        json: false,
        record: None,
        strict: false,
    };
    let (mut words, mut extras) = (Vec::new(), Extras::default());
    while let Some(arg) = parser.next()? {
        let option = match arg {
            Arg::Value(word) => {
                words.push(word);
                continue;
            }
            Arg::Short('h') => "help".into(),
            Arg::Short('V' | 'v') => "version".into(),
            Arg::Short(_) => return Err(arg.unexpected()),
            Arg::Long(option) => option.to_owned(),
        };
        match option.as_str() {
            "help" => return Ok(Flags { command: Command::Help, ..flags }),
            "version" => return Ok(Flags { command: Command::Version, ..flags }),
            _ if flags.selection.take_option(&option, &mut parser)? => {}
            "record" => flags.record = Some(parser.value()?.into()),
            "json" => flags.json = true,
            "strict" => flags.strict = true,
            "against" => extras.against = Some(parser.value()?.into()),
            "limit" | "offset" => extras.search.set(&option, parser.value()?.parse::<u32>()?.to_string()),
            "system" => extras.search = extras.search.with_string("system", &parser.value()?.string()?),
            "select" => extras.select.push(parser.value()?.string()?),
            "all" | "status" => {}
            _ => {
                let nearest = text::nearest(&option, OPTIONS).first().map(|near| format!("--{near}"));
                return Err(unknown(
                    "option",
                    &format!("--{option}"),
                    COMMANDS.contains(&&*option).then_some(option.clone()).or(nearest),
                ));
            }
        }
        extras.given.push(option);
    }
    flags.command = command(words, &extras, &mut flags.selection)?;
    if flags.selection.demo && flags.selection.config.is_some() {
        return Err("--demo takes no config; give one of the two".into());
    }
    let misplaced = |option: &&String| match option.as_str() {
        _ if matches!(flags.command, Command::Import(_)) => true,
        "all" => !matches!(flags.command, Command::List { .. }),
        "against" => !matches!(flags.command, Command::Check { .. }),
        "limit" | "offset" | "system" => !matches!(flags.command, Command::Search(_)),
        "select" => !matches!(flags.command, Command::Call { .. }),
        "record" | "strict" => !matches!(flags.command, Command::Serve | Command::Call { .. }),
        "json" => flags.command == Command::Serve,
        "status" => flags.command != Command::Status,
        _ => false,
    };
    match extras.given.iter().find(misplaced) {
        Some(option) => Err(format!("--{option} does not go with this command").into()),
        None => Ok(flags),
    }
}

fn command(
    words: Vec<OsString>,
    extras: &Extras,
    selection: &mut Selection,
) -> Result<Command, lexopt::Error> {
    let has = |option: &str| extras.given.iter().any(|given| given == option);
    let serve_or_status = if has("status") { Command::Status } else { Command::Serve };
    let Some((first, rest)) = words.split_first() else { return Ok(serve_or_status) };
    let (name, text) = (first.to_string_lossy(), |word: &OsString| word.clone().string());
    Ok(match (&*name, rest) {
        ("list", []) => Command::List { all: has("all") },
        ("search", _) if !rest.is_empty() || has("system") => {
            let query = rest.iter().map(text).collect::<Result<Vec<_>, _>>()?.join(" ");
            Command::Search(extras.search.clone().with_string("query", &query).to_json())
        }
        ("describe", [tool]) => Command::Describe(text(tool)?),
        ("call", [tool, arguments @ ..]) if arguments.len() < 2 => Command::Call {
            tool: text(tool)?,
            arguments: arguments.first().map(text).transpose()?,
            select: has("select").then(|| Paths::new(extras.select.clone())).transpose()?,
        },
        ("check", []) => Command::Check { against: extras.against.clone() },
        ("snapshot", [folder]) => Command::Snapshot(folder.into()),
        ("stats", []) => Command::Stats,
        ("import", [file]) => Command::Import(file.into()),
        ("import", _) => return Err("usage: mcp-multi-bridge import FILE > bridge.json".into()),
        ("call", [_, ..]) => {
            return Err("give the arguments as one word, in quotes: call TOOL '{\"id\":7}'".into());
        }
        _ if let Some(file) = words
            .iter()
            .find(|word| Path::new(word).is_file())
            .filter(|_| !rest.is_empty() || selection.config.is_some()) =>
        {
            return Err(format!(
                "name one config, and beside a command write it as --config {}",
                file.display()
            )
            .into());
        }
        _ if COMMANDS.contains(&&*name) => {
            let usage = super::HELP.lines().find_map(|line| {
                line.strip_prefix("  ")?.split("  ").next().filter(|usage| usage.starts_with(&*name))
            });
            return Err(format!("usage: mcp-multi-bridge {}", usage.unwrap_or_default()).into());
        }
        // A missing config is still served, so that the client can show why; a bare word is a mistyped command.
        (_, [])
            if selection.config.is_none()
                && (name.contains(['.', '/', '\\']) || Path::new(first).is_file()) =>
        {
            selection.config = Some(first.into());
            serve_or_status
        }

        _ => {
            let as_option =
                text::nearest(&name, ["status", "help", "version"]).first().map(|near| format!("--{near}"));
            let as_command = text::nearest(&name, COMMANDS).first().map(|near| near.to_string());
            return Err(unknown(
                "command",
                &name,
                if name == "status" { as_option } else { as_command.or(as_option) },
            ));
        }
    })
}

fn unknown(kind: &str, word: &str, nearest: Option<String>) -> lexopt::Error {
    format!(
        "unknown {kind} {word:?}{}",
        nearest.map(|near| format!("; did you mean {near}?")).unwrap_or_default()
    )
    .into()
}
