//! Local programs offered as tools.

use super::defaults::Defaults;
use super::program::Launch;
use super::section::{Entry, Section};
use super::value::Value;
use super::{Endpoint, LocalCommand, Server, keys, user_base};

pub fn resolve(top: &Section, defaults: &Defaults) -> Option<Server> {
    let is_exposed_by_base = top.all(&["exposeTools"]).next_back().is_some_and(user_base::is_of_base);
    let resolve_entry = |entry: Entry| match (entry.name.as_str(), entry.value.raw.as_str()) {
        ("enabled", "true") => {
            top.context.warn(entry.value.problem(
                "loads npm packages in MCP Funnel, which a static binary cannot; \
                 write each as \"NAME\": {\"command\": …, \"args\": […]} under `commands`",
            ));
            None
        }
        ("enabled", "false") => None,
        ("list", raw) if raw.starts_with('[') => None,
        _ if is_exposed_by_base && !user_base::is_of_base(&entry.value) => {
            top.context.warn(entry.value.problem("is left out; it needs `exposeTools` in the same file"));
            None
        }
        _ => command(&entry, defaults).unwrap_or_else(|problem| {
            top.context.warn(format!("command {} is left out: {problem}", entry.name));
            None
        }),
    };
    let commands: Vec<_> = top.entries(&["commands"], None).into_iter().filter_map(resolve_entry).collect();
    (!commands.is_empty()).then(|| defaults.server("commands".to_owned(), Endpoint::Commands(commands)))
}

fn command(entry: &Entry, defaults: &Defaults) -> Result<Option<LocalCommand>, String> {
    let section = Section::of(entry.value()?)?;
    if section.strict("disabled", Value::flag)? == Some(true) {
        return Ok(None);
    }
    keys::COMMAND.check(&section)?;
    Ok(Some(LocalCommand {
        name: entry.name.clone(),
        program: Launch::of(&section)?.command(&entry.value, &defaults.pass_env)?,
        description: section.tolerant("description", Value::prose),
        input_schema: section
            .strict("inputSchema", |schema| Section::of(schema).map(|_| schema.raw.clone()))?,
        timeout: section.tolerant("callTimeoutMs", Value::timeout).unwrap_or(defaults.call_timeout),
    }))
}
