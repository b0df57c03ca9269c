//! Keeps the bridge from starting itself without end, as it would when pointed at a client's own file.

use std::path::Path;

use lexopt::{Arg, Parser};

use super::context::Context;
use super::environment::{Environment, Variables};
use super::{Program, Selection, locate};
use crate::hash::hash;

/// Marks of the configs of the bridges above a process. It stops the loops that a command line does not
/// show: through a script, or through a second config.
pub const ANCESTORS: &str = "MCP_BRIDGE_ANCESTORS";

fn mark(config: &Path) -> String {
    format!("{:016x}", hash(config))
}

pub fn marked_base(context: &Context) -> Variables {
    let above = context.environment.setting(ANCESTORS).map(str::to_owned);
    let marks: Vec<String> = above.into_iter().chain(context.config.as_deref().map(mark)).collect();
    let mut base = context.environment.base_for_children();
    base.extend([(ANCESTORS.to_owned(), marks.join(","))]);
    base
}

pub fn is_served_above(config: &Path, environment: &Environment) -> bool {
    environment.setting(ANCESTORS).is_some_and(|marks| marks.contains(&mark(config)))
}

/// The bridge's own arguments, if this starts the bridge, perhaps behind `npx` or `cmd /c`.
pub fn bridge_arguments<'a>(command: &str, args: &'a [String]) -> Option<&'a [String]> {
    let is_bridge = |word: &str| {
        let name = word.rsplit(['/', '\\']).next().unwrap_or_default();
        name.split(['.', '@']).next().is_some_and(|stem| stem.eq_ignore_ascii_case(env!("CARGO_PKG_NAME")))
    };
    let is_launcher = |word: &str| {
        ["npx", "cmd", "env"].iter().any(|name| Path::new(word).file_stem() == Some(name.as_ref()))
    };
    if !is_launcher(command) {
        return is_bridge(command).then_some(args);
    }
    let is_option =
        |word: &str| word.starts_with('-') || word.contains('=') || word.eq_ignore_ascii_case("/c");
    let program = args.iter().position(|word| !is_option(word) && !is_launcher(word))?;
    is_bridge(&args[program]).then_some(&args[program + 1..])
}

/// Whether the program is the bridge, on the config being read.
pub fn starts_same_config(program: &Program, context: &Context) -> bool {
    let Some(own_arguments) = bridge_arguments(&program.command, &program.args) else { return false };
    let mut environment = context.environment.clone();
    environment.variables = Variables::new(environment.platform);
    environment.variables.extend(program.env.iter().cloned());
    environment.cwd = program.cwd.clone().unwrap_or(environment.cwd);
    let location =
        selection(own_arguments).and_then(|selection| locate::locate(&selection, &environment).ok());
    location.is_some_and(|location| Some(locate::real_path(&location.config)) == context.config)
}

/// The part of a command line that chooses the config; `None` if it reads none.
fn selection(arguments: &[String]) -> Option<Selection> {
    let (mut parser, mut selection) = (Parser::from_args(arguments), Selection::default());
    while let Some(argument) = parser.next().ok()? {
        match argument {
            // Its folder would pass for the config.
            Arg::Long("record") => drop(parser.value()),
            Arg::Long(option) => {
                let option = option.to_owned();
                selection.take_option(&option, &mut parser).ok()?;
            }
            Arg::Value(path) => selection.config = Some(path.into()),
            Arg::Short(_) => {}
        }
    }
    (!selection.demo).then_some(selection)
}
