//! Prompts, as `SERVER__prompt`, and completion for prompts and templates.

use super::Bridge;
use super::answers::Aftercare;
use super::dispatch::{Done, Halt, Request, Step, required};
use super::waiting::Reason;
use crate::backend::Request as Call;
use crate::protocol::List;
use crate::protocol::json::Object;
use crate::protocol::revision::Revision;
use crate::text;

impl Bridge {
    pub(super) fn get_prompt(&mut self, request: &Request, params: Object) -> Step {
        let (source, bare) = self.find_prompt(request, &required(&params, "name")?)?;
        Ok(self.forward_to(
            source,
            Call::new("prompts/get", params.with_string("name", &bare)),
            Aftercare::None,
        ))
    }

    pub(super) fn complete(&mut self, request: &Request, params: Object) -> Step {
        let reference = params.object("ref").unwrap_or_default();
        let key =
            if reference.string("type").is_some_and(|kind| kind == "ref/prompt") { "name" } else { "uri" };
        let shown = required(&reference, key)?;
        let (source, own) = if key == "name" {
            self.find_prompt(request, &shown)?
        } else {
            self.await_location(request, &shown)?
        };
        // The bridge declares completions for all servers, so it answers for one that has none.
        // 2024-11-05 had no such capability to declare.
        let session = &self.backends[self.catalog.sources[source].lister].session();
        if !session.declares("completions") && session.revision != Some(Revision::OLDEST) {
            return Ok(Done::Result(r#"{"completion":{"values":[]}}"#.into()));
        }
        let reference = reference.with_string(key, &own).to_json();
        Ok(self.forward_to(
            source,
            Call::new("completion/complete", params.with("ref", reference)),
            Aftercare::None,
        ))
    }

    /// The server that lists the prompt, or else the one whose prefix it has: the prompt may be new.
    fn find_prompt(&self, request: &Request, name: &str) -> Result<(usize, String), Halt> {
        let servers = self
            .catalog
            .sources
            .iter()
            .enumerate()
            .filter(|(_, source)| source.lists().contains(&List::Prompts));
        let candidates: Vec<_> =
            servers.filter_map(|(number, source)| Some((number, source.unqualify(name)?))).collect();
        self.wait_for(
            request,
            Reason::Startup,
            candidates.iter().map(|&(number, _)| (number, List::Prompts)),
            self.startup_ends,
        )?;
        let is_listed = |&&(number, bare): &&(usize, &str)| {
            self.catalog.sources[number].items[List::Prompts as usize].iter().any(|item| *item.key == *bare)
        };
        match candidates.iter().find(is_listed).or(candidates.first()) {
            Some(&(number, bare)) => Ok((number, bare.into())),
            None => Err(format!(
                "There is no prompt {:?}. Prompts are named SERVER__prompt; see prompts/list.",
                text::shorten(name, 200)
            )
            .into()),
        }
    }
}
