//! From what a backend gave beside its tools to what a client is shown of it.

use super::policy;
use super::source::{Item, Source};
use crate::config::Policy;
use crate::pin::Kind;
use crate::protocol::{List, json};
use crate::{invisible, text};

impl Source {
    pub(super) fn set_texts(
        &mut self,
        policy: &Policy,
        instructions: Option<String>,
        description: Option<String>,
    ) {
        let shown = |kind, text: &Option<String>| {
            let text =
                text.as_ref().filter(|text| policy::is_pinned(policy, self, kind, "", &json::quote(text)))?;
            Some(invisible::strip(text).into_owned())
        };
        (self.instructions, self.own_description) =
            (shown(Kind::Instructions, &instructions), shown(Kind::Description, &description));
        (self.given.instructions, self.given.description) = (instructions, description);
    }

    /// For when a list in `given` has changed.
    pub(super) fn show_items(&mut self, policy: &Policy, list: List) {
        let (given, mut shown, mut unpinned) = (&self.given.items[list as usize], Vec::new(), Vec::new());
        let mut stripped = Vec::new();
        for item in given.iter().filter(|item| !self.hides(policy, list, &item.key)) {
            if list == List::Prompts && !policy::is_pinned(policy, self, Kind::Prompt, &item.key, &item.raw) {
                unpinned.push(item.key.clone());
            } else if let Some(raw) = invisible::strip_json(&item.raw) {
                // Under another key it could not be asked for.
                let key = invisible::strip(&item.key);
                shown.extend((key == *item.key).then(|| Item { key: item.key.clone(), raw: raw.into() }));
                stripped.push(key.into_owned());
            } else {
                shown.push(item.clone());
            }
        }
        self.items[list as usize] = if **given == shown { given.clone() } else { shown.into() };
        self.stripped[list as usize] = stripped;
        if list == List::Prompts {
            self.unpinned_prompts = unpinned;
        }
    }

    pub(super) fn invisible_text_warning(&self) -> Option<String> {
        let texts = [
            ("its instructions", &self.given.instructions, &self.instructions),
            ("its description", &self.given.description, &self.own_description),
        ];
        let texts = texts.into_iter().filter(|(_, given, shown)| shown.is_some() && given != shown);
        let tools = self.reachable().filter(|(_, tool)| tool.had_invisible_text());
        let names = (tools.map(|(_, tool)| &*tool.name))
            .chain(texts.map(|(name, ..)| name))
            .chain(self.stripped.iter().flatten().map(String::as_str));
        let names = text::list(names.map(|name| text::shorten(name, 200)), 10);
        (!names.is_empty()).then(|| format!("{}: removed invisible text from: {names}", self.name))
    }

    /// What the pin holds back, each with its name if it has one.
    pub fn unpinned(&self) -> impl Iterator<Item = (Kind, &str)> {
        let texts = [
            (Kind::Instructions, &self.given.instructions, &self.instructions),
            (Kind::Description, &self.given.description, &self.own_description),
        ];
        let texts = texts.into_iter().filter(|(_, given, shown)| given.is_some() && shown.is_none());
        let tools = self.tools.iter().zip(&self.verdicts).filter(|(_, verdict)| verdict.is_unpinned);
        (texts.map(|(kind, ..)| (kind, "")))
            .chain(tools.map(|(tool, _)| (Kind::Tool, &*tool.name)))
            .chain(self.unpinned_prompts.iter().map(|name| (Kind::Prompt, &**name)))
    }
}
