//! Which tools are reachable and listed. Access control fails closed; what only saves context falls back.

use super::keys::{self, Stray};
use super::section::{Entry, Section};
use super::value::Value;
use super::{Policy, Scope, ToolOverride};
use crate::pin::Pin;
use crate::protocol::json;

pub fn resolve(top: &Section, strays: &[Stray]) -> Policy {
    let misspelt = |belongs: fn(&str) -> bool| {
        strays.iter().find(|stray| belongs(stray.meant)).map_or(Ok(()), |stray| Err(stray.problem.clone()))
    };
    let access = misspelt(|meant| !matches!(meant, "exposeCoreTools" | "paths")).and_then(|()| access(top));
    let access = access.unwrap_or_else(|problem| {
        top.context.warn(format!("no tool is reachable until this is corrected: {problem}"));
        Policy { closed: true, ..Policy::default() }
    });
    let expose_core = misspelt(|meant| meant == "exposeCoreTools")
        .and_then(|()| top.strict("exposeCoreTools", Value::texts))
        .unwrap_or_else(|problem| {
            top.context.warn(format!("no core tool is reachable until this is corrected: {problem}"));
            Some(Vec::new())
        });
    Policy {
        expose: top.tolerant("exposeTools", Value::texts),
        always_visible: top.tolerant("alwaysVisibleTools", Value::texts).unwrap_or_default(),
        expose_core,
        ..access
    }
}

fn access(top: &Section) -> Result<Policy, String> {
    let (overrides, problems) = Entry::gather(top.all(&["toolOverrides"]), None);
    problems.into_iter().next().map_or(Ok(()), Err)?;
    let overrides: Vec<_> = overrides.iter().map(tool_override).collect::<Result<_, _>>()?;
    let fixed = overrides.iter().flat_map(|rule| &rule.arguments).flat_map(|(_, raw)| json::tokens(raw));
    let fixed_credentials = fixed
        .filter_map(json::string)
        .filter(|text| top.context.secrets.is_credential(text))
        .map(String::from);
    // The user base's are added, since replacing them would skip approvals that the user asked for.
    let direct: Vec<_> = top.all(&["directTools"]).map(Value::texts).collect::<Result<_, _>>()?;
    let pin_to = top.strict("pinTo", Value::path)?;
    Ok(Policy {
        pin: pin_to.as_ref().map(|_| Pin::default()),
        pin_to,
        hide: top.strict("hideTools", Value::texts)?.unwrap_or_default(),
        hide_prompts: top.strict("hidePrompts", Value::texts)?.unwrap_or_default(),
        hide_resources: top.strict("hideResources", Value::texts)?.unwrap_or_default(),
        direct: direct.concat(),
        read_only: top.strict("readOnly", Value::flag)?.unwrap_or(false),
        fixed_credentials: fixed_credentials.collect(),
        overrides,
        ..Policy::default()
    })
}

/// A server's or an organization's own policy.
pub fn scope(section: &Section) -> Result<Scope, String> {
    let excluded: Result<Vec<_>, _> =
        section.all(&["excludeTools", "disabledTools"]).map(Value::texts).collect();
    Ok(Scope {
        include: section.get(&["includeTools", "enabledTools", "tools"])?.map(Value::texts).transpose()?,
        exclude: excluded?.concat(),
        read_only: section.strict("readOnly", Value::flag)?.unwrap_or(false),
    })
}

fn tool_override(entry: &Entry) -> Result<ToolOverride, String> {
    let section = Section::of(entry.value()?)?;
    keys::OVERRIDE.check(&section)?;
    let argument = |entry: &Entry| {
        let raw = expand_strings(entry.value()?)?;
        section.context.secrets.note_named(&entry.name, &json::string(&raw).unwrap_or_default());
        Ok((entry.name.clone(), raw))
    };
    let arguments =
        section.strict("arguments", |object| Entry::all_in(object)?.iter().map(argument).collect())?;
    Ok(ToolOverride {
        pattern: entry.value.expand(&entry.name, None)?,
        description: section.strict("description", Value::prose)?,
        keywords: section.strict("keywords", |words| words.list(Value::prose))?.unwrap_or_default(),
        read_only: section.strict("readOnly", Value::flag)?,
        arguments: arguments.unwrap_or_default(),
    })
}

/// The raw JSON with the variables in its strings expanded, and all else as written.
fn expand_strings(value: &Value) -> Result<String, String> {
    let expand = |token: &str| match json::string(token).filter(|text| text.contains("${")) {
        Some(text) => Ok(json::quote(&value.expand(&text, None)?)),
        None => Ok(token.to_owned()),
    };
    json::tokens(&value.raw).map(expand).collect()
}

pub fn toolsets(top: &Section) -> Vec<(String, Vec<String>)> {
    let toolset = |entry: Entry| {
        let patterns = top.context.tolerate(entry.value().and_then(Value::texts).map(Some))?;
        Some((entry.name, patterns))
    };
    top.entries(&["toolsets"], None).into_iter().filter_map(toolset).collect()
}
