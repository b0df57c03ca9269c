//! `list`, `search`, `describe` and `call`: the requests that a client would make, shown to a person.

use std::io::Read;

use serde::Serialize;

use super::failure::Failure;
use super::output::{Output, complain, row};
use crate::backend::describe_error;
use crate::handlers::{self, rules, warnings};
use crate::memory::Content;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{Kind, Message};
use crate::protocol::result;
use crate::protocol::revision::Identity;
use crate::protocol::selection::{Paths, Selected};
use crate::runtime::Runtime;
use crate::{search, tenant};

#[derive(Serialize)]
struct Cost {
    name: String,
    bytes: usize,
    tokens: usize,
    summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
}

pub fn list(runtime: &mut Runtime, all: bool, output: &mut Output) -> Result<(), Failure> {
    output.settle(runtime, Identity::default())?;
    let (reply, reachable) = (
        output.request(runtime, "tools/list", "{}")?,
        handlers::reachable_definitions(runtime.bridge().view()),
    );
    let (listed, reachable): (_, Vec<&str>) = (reply.body(), reachable.iter().map(String::as_str).collect());
    let listed = listed.items("tools");
    let shown = if all { &reachable } else { &listed };
    let totals = |tools: &[&str]| {
        (tools.iter().map(|raw| raw.len()).sum::<usize>(), tools.iter().map(|raw| tokens(raw)).sum::<usize>())
    };
    let view = runtime.bridge().view();
    let (mut rules, unreachable) =
        if all { (rules::of_reachable(view), rules::unreachable(view)) } else { Default::default() };
    let costs = shown.iter().map(|raw| {
        let tool = Object::parse(raw).unwrap_or_default();
        let [name, description] = ["name", "description"].map(|key| tool.string(key).unwrap_or_default());
        Cost {
            summary: search::summary(&name, &description),
            rule: rules.remove(&*name),
            name: name.into_owned(),
            bytes: raw.len(),
            tokens: tokens(raw),
        }
    });
    if output.is_json {
        let (bytes, tokens) = totals(shown);
        let mut report = serde_json::json!({"tools": costs.collect::<Vec<_>>(), "bytes": bytes, "tokens": tokens, "reachable": reachable.len()});
        if all {
            report["unreachable"] = serde_json::json!(unreachable);
        }
        output.report(&report)?;
    } else {
        let mut rows = vec![row([&"TOOL", &"BYTES", &"TOKENS", &"RULE", &"SUMMARY"])];
        rows.extend(costs.map(|cost| {
            row([&cost.name, &cost.bytes, &cost.tokens, &cost.rule.unwrap_or_default(), &cost.summary])
        }));
        if !all {
            for row in &mut rows {
                row.remove(3);
            }
        }
        output.table(&rows, 1..3, true)?;
        if !unreachable.is_empty() {
            let mut rows = vec![row([&"UNREACHABLE", &"RULE"])];
            rows.extend(unreachable.iter().map(|tool| row([&tool.name, &tool.rule])));
            output.text("")?;
            output.table(&rows, 0..0, false)?;
        }
        let [listed, reachable] = [&listed, &reachable].map(|tools| {
            let (bytes, tokens) = totals(tools);
            format!(
                "{} tool{}, {bytes} bytes, about {tokens} tokens",
                tools.len(),
                if tools.len() == 1 { "" } else { "s" }
            )
        });
        output.text(&format!(
            "\nListed, with the bridge's own: {listed}\nReachable on the backends:     {reachable}{}",
            if all { "" } else { " (see list --all)" }
        ))?;
    }
    // The log has said why.
    Failure::unless(!warnings::is_any_backend_down(runtime.bridge().view()))
}

/// A rough figure: JSON takes about 3.5 ASCII characters to a token, and other scripts one.
fn tokens(raw: &str) -> usize {
    raw.chars().map(|character| if character.is_ascii() { 2 } else { 7 }).sum::<usize>().div_ceil(7)
}

fn call_tool(
    runtime: &mut Runtime,
    tool: &str,
    arguments: &str,
    output: &mut Output,
) -> Result<Message, Failure> {
    let params = Object::new()
        .with_string("name", tool)
        .with("arguments", arguments)
        .with("_meta", r#"{"progressToken":1}"#);
    output.request(runtime, "tools/call", &params.to_json())
}

/// The texts that a core tool answers with.
fn ask_core_tool(
    runtime: &mut Runtime,
    tool: &str,
    arguments: &str,
    output: &mut Output,
) -> Result<Vec<String>, Failure> {
    let reply = call_tool(runtime, tool, arguments, output)?;
    let texts: Vec<String> =
        reply.body().items("content").into_iter().filter_map(result::block_text).map(String::from).collect();
    if reply.body().is_true("isError") { Err(Failure::Failed(texts.join("\n"))) } else { Ok(texts) }
}

pub fn search(runtime: &mut Runtime, arguments: &str, output: &mut Output) -> Result<(), Failure> {
    output.settle(runtime, Identity::default())?;
    let found = ask_core_tool(runtime, "search_tools", arguments, output)?.concat();
    if output.is_json {
        return output.text(&found);
    }
    let found = Object::parse(&found).unwrap_or_default();
    let mut lines = Vec::new();
    for hit in found.items("tools").into_iter().filter_map(Object::parse) {
        let parameters: Vec<_> = hit.items("params").into_iter().filter_map(json::string).collect();
        let [name, summary] = ["name", "summary"].map(|key| hit.string(key).unwrap_or_default());
        let orgs: Vec<_> = hit.items(tenant::ORG_KEY).into_iter().filter_map(json::string).collect();
        let orgs = if orgs.is_empty() { String::new() } else { format!("[orgKey {}] ", orgs.join(", ")) };
        lines.extend(
            [format!("{name}({})", parameters.join(", ")), format!("    {orgs}{summary}")]
                .map(|line| crate::text::one_line(&line)),
        );
    }
    let more: Vec<_> = found.items("more").into_iter().filter_map(json::string).collect();
    lines.extend((!more.is_empty()).then(|| crate::text::one_line(&format!("Also: {}", more.join(", ")))));
    lines.extend(found.string("note").map(String::from));
    output.text(&lines.join("\n"))
}

pub fn describe(runtime: &mut Runtime, tool: &str, output: &mut Output) -> Result<(), Failure> {
    let texts =
        ask_core_tool(runtime, "describe_tool", &Object::new().with_string("name", tool).to_json(), output)?;
    match texts.split_first() {
        Some((definition, _)) if output.is_json => output.text(definition),
        Some((definition, instructions)) => {
            output.text(&[&[json::pretty(definition)], instructions].concat().join("\n\n"))
        }
        None => Ok(()),
    }
}

/// The arguments of `call` as a raw object.
pub fn read_arguments(given: Option<String>) -> Result<String, Failure> {
    const MAX_BYTES: u64 = 1 << 30;
    const EXAMPLE: &str =
        if cfg!(windows) { r#"'{"id":7}' (in cmd: "{\"id\":7}")"# } else { r#"'{"id":7}'"# };
    let text = match given.as_deref() {
        Some("-") => std::io::read_to_string(std::io::stdin().take(MAX_BYTES)).map_err(|error| {
            Failure::Usage(format!("cannot read the arguments from stdin: {error}; send them as UTF-8"))
        })?,
        given => given.unwrap_or("{}").into(),
    };
    let text = text.trim_start_matches('\u{feff}');
    match serde_json::from_str::<std::collections::HashMap<String, serde::de::IgnoredAny>>(text) {
        Ok(_) => Ok(json::compact(text)),
        Err(error) => Err(Failure::Usage(format!(
            "the arguments are not a JSON object ({error}); write them like {EXAMPLE}, or pipe them in with -"
        ))),
    }
}

pub fn call(
    runtime: &mut Runtime,
    tool: &str,
    arguments: &str,
    select: Option<&Paths>,
    output: &mut Output,
) -> Result<(), Failure> {
    let reply = call_tool(runtime, tool, arguments, output)?;
    let whole = reply.body();
    let (mut body, mut blocks) = (whole.clone(), whole.items("content"));
    // Scripts read stdout, so that holds the backend's answer alone.
    let note = blocks.pop_if(|block| tenant::is_default_note(block));
    if note.is_some() {
        body.set("content", json::array(&blocks));
    }
    let is_fine = reply.kind() == Kind::Result && !body.is_true("isError");
    let selected = select.filter(|_| is_fine).map(|paths| select_from(&body, paths));
    match reply.kind() {
        _ if let Some(Ok(selected)) = &selected => output.text(selected)?,
        Kind::Error if output.is_json => {
            output.text(&Object::new().with("error", reply.raw_body()).to_json())?
        }
        Kind::Error => complain(&describe_error(&body)),
        _ if output.is_json => output.text(&body.to_json())?,
        _ => {
            let mut parts: Vec<_> = blocks
                .into_iter()
                .map(|block| result::block_text(block).unwrap_or_else(|| outline(block).into()))
                .collect();
            parts.extend(
                body.get("structuredContent")
                    .filter(|_| parts.is_empty())
                    .map(|structured| json::pretty(structured).into()),
            );
            output.text(&parts.join("\n"))?;
        }
    }
    if let Some(note) = note.and_then(result::block_text) {
        complain(&note);
    }
    match selected {
        Some(Err(miss)) => Err(Failure::Failed(miss)),
        _ => Failure::unless(is_fine),
    }
}

/// After a miss the whole result is printed, since nothing can be kept once this process has ended.
fn select_from(result: &Object, paths: &Paths) -> Result<String, String> {
    let (content, _) = Content::of(result);
    match paths.apply(&content.documents()) {
        Selected { json: Some(json), missed } if missed.is_empty() => Ok(json),
        Selected { missed, .. } => Err(format!(
            "the call ran, but --select found nothing at {}, so the whole result was printed. {}",
            missed.join(", "),
            content.outline()
        )),
    }
}

/// One line in place of content that a terminal cannot show.
fn outline(block: &str) -> String {
    let facts = ["/type", "/mimeType", "/uri", "/resource/uri"]
        .into_iter()
        .filter_map(|at| json::string(json::pointer(block, at)?));
    format!("[{}, {} bytes; --json prints it whole]", facts.collect::<Vec<_>>().join(" "), block.len())
}
