//! A server's saved lists and instructions, with canned answers.

use std::collections::HashMap;
use std::time::Duration;

use super::canned::{self, Canned, Subject};
use crate::catalog::Tool;
use crate::catalog::cache::About;
use crate::config::JsonFile;
use crate::protocol::json::{self, Object};
use crate::protocol::message::{INVALID_PARAMS, Reply};
use crate::protocol::{List, result};
use crate::{secrets, text};

pub const INSTRUCTIONS: &str = "instructions";
/// Holds the `description` that a server gives of itself.
pub const SERVER_INFO: &str = "serverInfo";

pub struct Fixture {
    file: JsonFile,
    contents: Contents,
}

/// A fixture's file, read and parsed.
#[derive(Default)]
pub struct Contents {
    /// Raw arrays, by `List`.
    lists: [Option<String>; 4],
    instructions: Option<String>,
    description: Option<String>,
    /// In the file's order.
    calls: HashMap<Subject, Vec<Canned>>,
}

pub struct Answer {
    pub reply: Reply<'static>,
    pub delay: Duration,
    /// If nothing matched, what to tell the person who runs the test.
    pub miss: Option<String>,
}

impl Contents {
    /// What the cache would have of a live server.
    pub fn about(self) -> About {
        let tools = self.lists[List::Tools as usize].as_deref().and_then(json::items).unwrap_or_default();
        let tools: Vec<_> = tools.into_iter().filter_map(|raw| Tool::parse(raw.into())).collect();
        let samples = About::samples_of(&tools);
        About { instructions: self.instructions, description: self.description, samples, ..About::default() }
    }

    /// Blocks on the disk. `ignored` are the patterns of arguments that do not count in matching.
    pub fn read(file: &JsonFile, ignored: &[String]) -> Result<Contents, String> {
        let text = file.read().map_err(|error| error.text)?;
        let problem = |what: &str| format!("fixture {file}: {what}");
        let (fixture, _, entries) = Contents::split(&text).map_err(problem)?;
        let mut calls = HashMap::<Subject, Vec<Canned>>::new();
        for (place, raw) in entries.iter().enumerate() {
            let (subject, canned) =
                Canned::parse(raw, ignored).map_err(|what| problem(&format!("calls[{place}] {what}")))?;
            calls.entry(subject).or_default().push(canned);
        }
        if !ignored.is_empty() {
            for entries in calls.values_mut() {
                canned::queue_repeats(entries);
            }
        }
        let array = |list: List| fixture.get(list.member()).filter(|raw| raw.starts_with('['));
        Ok(Contents {
            lists: List::ALL.map(|list| array(list).map(String::from)),
            instructions: fixture.string(INSTRUCTIONS).map(String::from),
            description: fixture
                .object(SERVER_INFO)
                .and_then(|info| Some(info.string("description")?.into())),
            calls,
        })
    }

    /// A fixture's object, its raw array of tools, and its raw calls.
    pub(super) fn split(text: &str) -> Result<(Object<'_>, &str, Vec<&str>), &'static str> {
        let whole = Object::parse(text).unwrap_or_default();
        // People also save the whole JSON-RPC reply.
        let fixture = whole.clone().into_value("result").and_then(Object::parse).unwrap_or(whole);
        let tools = fixture.clone().into_value("tools").filter(|raw| raw.starts_with('['));
        let tools = tools.ok_or(r#"it has no "tools" array; save a tools/list result there"#)?;
        let calls = json::items(fixture.clone().into_value("calls").unwrap_or("[]"));
        Ok((fixture, tools, calls.ok_or(r#""calls" must be an array"#)?))
    }
}

impl Fixture {
    pub fn new(file: JsonFile) -> Fixture {
        Fixture { file, contents: Contents::default() }
    }

    pub fn file(&self) -> &JsonFile {
        &self.file
    }

    /// Takes what the file holds. Answers that were used stay used.
    pub fn adopt(&mut self, mut contents: Contents) {
        for (subject, entries) in &mut contents.calls {
            let earlier = self.contents.calls.get(subject).into_iter().flatten();
            for (entry, earlier) in entries.iter_mut().zip(earlier) {
                entry.used = earlier.used;
            }
        }
        self.contents = contents;
    }

    /// The `initialize` result.
    pub fn greeting(&self) -> Reply<'static> {
        let Contents { lists, instructions, description, calls } = &self.contents;
        let has = |list: List| lists[list as usize].is_some();
        let mut capabilities = Object::new().with("tools", "{}");
        if has(List::Prompts) || calls.keys().any(|subject| matches!(subject, Subject::Prompt(_))) {
            capabilities.push("prompts", "{}");
        }
        if has(List::Resources) || has(List::Templates) || calls.contains_key(&Subject::Resource) {
            capabilities.push("resources", r#"{"subscribe":true}"#);
        }
        let mut greeting = Object::new().with("capabilities", capabilities.to_json());
        if let Some(instructions) = instructions {
            greeting.push(INSTRUCTIONS, json::quote(instructions));
        }
        if let Some(description) = description {
            greeting.push(SERVER_INFO, Object::new().with_string("description", description).to_json());
        }
        Reply::Result(greeting.to_json().into())
    }

    /// Whether the tools have been listed since the file was read.
    pub fn needs_reading(&self) -> bool {
        self.contents.lists[List::Tools as usize].is_none()
    }

    /// Tools are handed over, so that the next listing reads the file again and an edit shows.
    pub fn list(&mut self, list: List) -> Reply<'static> {
        let saved = &mut self.contents.lists[list as usize];
        let items = if list == List::Tools { saved.take() } else { saved.clone() };
        Reply::Result(Object::new().with(list.member(), items.as_deref().unwrap_or("[]")).to_json().into())
    }

    /// The answer to `tools/call`, `prompts/get` or `resources/read`.
    pub fn answer(&mut self, method: &str, params: &Object, org: Option<&str>, ignored: &[String]) -> Answer {
        let name = params.string("name").unwrap_or_default();
        let uri = Object::new().with("uri", params.get("uri").unwrap_or("null")).to_json();
        let arguments = params.get("arguments").unwrap_or("{}");
        let (subject, raw, what) = match method {
            "tools/call" => (Subject::Tool(name.to_string()), arguments, name.to_string()),
            "prompts/get" => (Subject::Prompt(name.to_string()), arguments, format!("the prompt {name}")),
            _ => (Subject::Resource, &*uri, method.into()),
        };
        // An entry may hold a bare mask where a secret of this run's config belongs.
        let masked = secrets::known().mask_json(raw.into());
        let forms = [raw].into_iter().chain((masked != raw).then_some(&*masked));
        let forms: Vec<_> = forms.map(|form| subject.comparable(form, ignored)).collect();
        let entries = self.contents.calls.get_mut(&subject).map(Vec::as_mut_slice).unwrap_or_default();
        if let Some(place) = canned::find(entries, &forms, org) {
            let canned = &mut entries[place];
            canned.used = true;
            return Answer { reply: canned.reply.clone(), delay: canned.delay, miss: None };
        }

        let lack = format!("Fixture {} has no canned call for {}", self.file, text::shorten(&what, 200));
        let text = format!(
            "{lack} with the arguments {}. Record one with --record, or add it to \"calls\".",
            text::shorten(&masked, 2_000)
        );
        let reply = match subject {
            Subject::Tool(_) => Reply::Result(result::error(&text).into()),
            _ => Reply::error(INVALID_PARAMS, &text),
        };
        let miss = format!("{lack}: {}", canned::explain_miss(entries, &forms[0], org));
        Answer { reply, delay: Duration::ZERO, miss: Some(miss) }
    }
}
