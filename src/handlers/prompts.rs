//! Prompts, as `SERVER__prompt`, and completion for prompts and templates.

use super::plan::{Done, Effect, Halt, Purpose, Reason, Step};
use super::planner::{Planner, loggable, required};
use super::resources::await_location;
use crate::backend::Request;
use crate::ids::SourceId;
use crate::protocol::List;
use crate::protocol::json::Object;
use crate::protocol::revision::Revision;
use crate::text;

pub fn get(planner: &mut Planner, params: Object) -> Step {
    let name = required(&params, "name")?;
    if let Some(record) = planner.audit() {
        record.prompt = loggable(&name);
    }
    let (source, bare) = find(planner, &name)?;
    // The pin has to have seen the prompt that the server has now.
    if planner.view.catalog.policy().pin.is_some() {
        if !planner.has_waited(Reason::Confirm) {
            planner.effects.push(Effect::FetchList(source, List::Prompts));
            planner.wait_once(Reason::Confirm, [(source, List::Prompts)], None)?;
        }
        let server = planner.view.catalog.source(source);
        if server.freshness[List::Prompts as usize].has_failed {
            let name = &server.name;
            return Err(format!("{name} did not list its prompts, so this one cannot be held against the pin. Try again later.").into());
        }
    }
    Ok(planner.forward_to(
        source,
        Request::new("prompts/get", params.with_string("name", &bare)),
        Purpose::Plain,
    ))
}

pub fn complete(planner: &mut Planner, params: Object) -> Step {
    let reference = params.object("ref").unwrap_or_default();
    let key = if reference.string("type").is_some_and(|kind| kind == "ref/prompt") { "name" } else { "uri" };
    let shown = required(&reference, key)?;
    let (source, own) = if key == "name" { find(planner, &shown)? } else { await_location(planner, &shown)? };
    // The bridge declares completions for all servers, so it answers for one that has none.
    // 2024-11-05 had no such capability to declare.
    let session = planner.view.lister(source).session();
    if !session.declares("completions") && session.revision != Some(Revision::OLDEST) {
        return Ok(Done::Result(r#"{"completion":{"values":[]}}"#.into()));
    }
    let reference = reference.with_string(key, &own).to_json();
    Ok(planner.forward_to(
        source,
        Request::new("completion/complete", params.with("ref", reference)),
        Purpose::Plain,
    ))
}

/// The server that lists the prompt, or else the one whose prefix it has: the prompt may be new.
fn find(planner: &mut Planner, name: &str) -> Result<(SourceId, String), Halt> {
    let sources = planner.view.catalog.sources();
    let servers = sources.enumerate().filter(|(_, source)| source.lists().contains(&List::Prompts));
    let candidates: Vec<_> = servers.filter_map(|(id, source)| Some((id, source.unqualify(name)?))).collect();
    planner.await_items(&candidates.iter().map(|&(id, _)| id).collect::<Vec<_>>(), &[List::Prompts])?;
    let is_listed = |&&(id, bare): &&(SourceId, &str)| {
        sources[id].items[List::Prompts as usize].iter().any(|item| *item.key == *bare)
    };
    let catalog = planner.view.catalog;
    let may_be_new =
        |&&(id, bare): &&(SourceId, &str)| sources[id].allows_unlisted_prompt(catalog.policy(), bare);
    match candidates.iter().find(is_listed).or(candidates.iter().find(may_be_new)) {
        Some(&(id, bare)) => Ok((id, bare.into())),
        None => {
            let name = text::shorten(name, 200);
            Err(format!("There is no prompt {name:?}. Prompts are named SERVER__prompt; see prompts/list.")
                .into())
        }
    }
}
