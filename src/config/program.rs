//! A program to start, and the environment that it gets.

use std::collections::BTreeSet;
use std::hash::Hash;

use super::environment::{DESKTOP, Variables, is_base};
use super::expand::{Expander, is_variable_name};
use super::section::{Entry, Section};
use super::value::Value;
use super::{Program, env_file, recursion};
use crate::text;

/// Shells set these, or logs use them as words, so a mention of one says nothing.
const NEVER_MISSED: [&str; 5] = ["_", "DEBUG", "OLDPWD", "PWD", "SHLVL"];

impl Program {
    /// What makes it this server and no other, wherever it is started from.
    pub fn identity(&self) -> impl Hash {
        let own = self.env.iter().filter(|(name, _)| !is_base(name) && name != recursion::ANCESTORS);
        (&self.command, &self.args, own.collect::<Vec<_>>(), &self.cwd)
    }

    /// The base variables that may change what it lists. The desktop's differ from one login to the next,
    /// and some clients put a new folder in `PATH` at each start.
    pub fn surroundings(&self) -> impl Hash {
        let is_steady = |name: &str| !DESKTOP.contains(&name) && !name.eq_ignore_ascii_case("PATH");
        self.env.iter().filter(|(name, _)| is_base(name) && is_steady(name)).collect::<Vec<_>>()
    }

    /// What to do about a failure whose text names variables that the bridge has and did not pass on.
    pub fn withheld_hint(&self, stderr_text: &str) -> Option<String> {
        let is_withheld = |word: &&str| {
            self.bridge_variables.binary_search_by(|name| name.as_str().cmp(word)).is_ok()
                && !NEVER_MISSED.contains(word)
                && !self.env.iter().any(|(name, _)| name.eq_ignore_ascii_case(word))
        };
        let words = stderr_text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let names: BTreeSet<&str> = words.filter(is_withheld).collect();
        let them = match names.len() {
            0 => return None,
            1 => "it",
            _ => "them",
        };
        let names = text::list(names, 5);
        Some(format!("The bridge has {names} but did not pass {them} on; add {them} to `passEnv`."))
    }
}

/// What an entry says about the surroundings of its program.
pub struct Launch<'a> {
    entry: &'a Section<'a>,
    /// From `envFile` and `env`.
    pub own: Variables,
}

impl<'a> Launch<'a> {
    pub fn of(entry: &'a Section<'a>) -> Result<Self, String> {
        let mut own = Variables::new(entry.context.environment.platform);
        own.extend(optional(entry, "envFile", read_env_file)?.unwrap_or_default());
        let written = optional(entry, "env", |env| read_env(env, &own))?;
        own.extend(written.unwrap_or_default());
        Ok(Launch { entry, own })
    }

    /// The entry's `command` and `args`.
    pub fn command(&self, entry: &Value, everywhere: &[String]) -> Result<Program, String> {
        let command = self.entry.get(&["command"])?.ok_or_else(|| entry.problem("needs a `command`"))?;
        let args = optional(self.entry, "args", |args| args.list(|arg| arg.scalar(Some(&self.own))))?;
        self.program(command.text_with(Some(&self.own))?, args.unwrap_or_default(), everywhere)
    }

    /// `everywhere` is the top level's `passEnv`.
    pub fn program(
        &self,
        command: String,
        args: Vec<String>,
        everywhere: &[String],
    ) -> Result<Program, String> {
        let context = self.entry.context;
        let environment = context.environment;
        let mut env = context.child_base.get_or_init(|| recursion::marked_base(context)).clone();
        let passed = self.entry.tolerant("passEnv", Value::texts).unwrap_or_default();
        let passed = everywhere.iter().chain(&passed).flat_map(|name| environment.variables.matching(name));
        let added = passed.filter(|(name, _)| name != recursion::ANCESTORS).chain(self.own.matching("*"));
        env.extend(added.inspect(|(name, value)| context.secrets.note_named(name, value)));
        context.secrets.note_arguments(&args);
        let command = match command.starts_with('~') {
            true => environment.resolve("".as_ref(), command.as_ref()).display().to_string(),
            false => command,
        };
        let names = context.variable_names.get_or_init(|| environment.variables.names().into());
        let cwd = optional(self.entry, "cwd", Value::path)?;
        Ok(Program { command, args, env: env.into_sorted(), cwd, bridge_variables: names.clone() })
    }
}

/// Clients' settings screens write `null` or `""` for a field left blank.
fn optional<'a, T>(
    entry: &Section<'a>,
    key: &str,
    read: impl FnOnce(&Value<'a>) -> Result<T, String>,
) -> Result<Option<T>, String> {
    entry.get(&[key])?.filter(|value| !matches!(value.raw.as_str(), "null" | "\"\"")).map(read).transpose()
}

fn read_env_file(value: &Value) -> Result<Vec<(String, String)>, String> {
    let path = value.path()?;
    // Which file it is, is not known before its variables are.
    if value.source.context.is_trial && value.raw.contains("${") {
        return Ok(Vec::new());
    }
    let text =
        value.source.context.read_named(&path).map_err(|error| value.problem(&format!("fails: {error}")))?;
    let variables = env_file::parse(&text).map_err(|line| {
        value.problem(&format!("fails: line {line} of {} is not NAME=value; correct it", path.display()))
    })?;
    for (name, text) in variables.iter() {
        value.source.context.secrets.note_named(name, text);
    }
    Ok(variables)
}

fn read_env(env: &Value, from_file: &Variables) -> Result<Vec<(String, String)>, String> {
    let is_set =
        |name: &str| from_file.get(name).or(env.source.context.environment.variables.get(name)).is_some();
    let mut variables = Vec::new();
    for entry in Entry::all_in(env)? {
        let value = entry.value()?;
        if entry.name.contains('=') {
            return Err(env.problem("has a name with `=` in it; write \"NAME\": \"value\""));
        }
        let written = value.prose().unwrap_or_default();
        let text = match written.strip_prefix('$').filter(|name| is_variable_name(name)) {
            // Not named, since it may be a password that starts with a dollar sign.
            Some(name) if name.contains(char::is_lowercase) && !is_set(name) => {
                return Err(
                    value.problem("is read as $VARIABLE, which is not set; write ${$} for a literal $")
                );
            }
            Some(name) => Expander { source: value.source, own: Some(from_file) }
                .look_up(name)
                .map_err(|problem| value.problem(&problem))?,
            None if value.raw == "null" => continue,
            None => value.scalar(Some(from_file))?,
        };
        env.source.context.secrets.note_named(&entry.name, &text);
        variables.push((entry.name, text));
    }
    Ok(variables)
}
