//! A saved `tools/list` result with canned calls.

use std::collections::HashMap;
use std::time::Duration;

use super::masking::{self, Checks};
use crate::config::JsonFile;
use crate::protocol::json::{self, Object};
use crate::protocol::message::Reply;
use crate::protocol::result;
use crate::{secrets, text};

pub struct Fixture {
    file: JsonFile,
    /// By tool, in the file's order.
    calls: HashMap<String, Vec<Canned>>,
}

/// A fixture's file, read and parsed.
pub struct Contents {
    /// The `tools/list` result.
    list: String,
    calls: HashMap<String, Vec<Canned>>,
}

struct Canned {
    /// In canonical form.
    arguments: String,
    /// Whether `arguments` may hold masked values.
    is_masked: bool,
    org: Option<String>,
    /// Matches only a call with no further arguments.
    exact: bool,
    /// Answers one call, so that a recording can replay a changing answer.
    once: bool,
    used: bool,
    delay: Duration,
    reply: Reply<'static>,
}

impl Contents {
    /// Blocks on the disk.
    pub fn read(file: &JsonFile) -> Result<Contents, String> {
        let text = file.read().map_err(|error| error.text)?;
        let problem = |what: &str| format!("fixture {file}: {what}");
        let (_, tools, entries) = Contents::split(&text).map_err(problem)?;
        let mut calls = HashMap::<String, Vec<Canned>>::new();
        for (place, raw) in entries.iter().enumerate() {
            let (tool, canned) =
                Canned::parse(raw).map_err(|what| problem(&format!("calls[{place}] {what}")))?;
            calls.entry(tool).or_default().push(canned);
        }
        Ok(Contents { list: Object::new().with("tools", tools).to_json(), calls })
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
        Fixture { file, calls: HashMap::new() }
    }

    pub fn file(&self) -> &JsonFile {
        &self.file
    }

    /// Takes what the file holds, and returns its `tools/list` result. Answers that were used stay used.
    pub fn adopt(&mut self, mut contents: Contents) -> Reply<'static> {
        for (tool, entries) in &mut contents.calls {
            for (entry, earlier) in entries.iter_mut().zip(self.calls.get(tool).into_iter().flatten()) {
                entry.used = earlier.used;
            }
        }
        self.calls = contents.calls;
        Reply::Result(contents.list.into())
    }

    /// The answer to a `tools/call`, and how long to hold it back.
    pub fn call(&mut self, params: &Object, org: Option<&str>) -> (Reply<'static>, Duration) {
        let tool = params.string("name").unwrap_or_default();
        let raw = params.get("arguments").unwrap_or("{}");
        // An entry may hold a bare mask where a secret of this run's config belongs.
        let masked = secrets::known().mask_json(raw.into());
        let forms: Vec<_> =
            [raw].into_iter().chain((masked != raw).then_some(&*masked)).map(json::canonical).collect();
        let entries = self.calls.get_mut(&*tool).map(Vec::as_mut_slice).unwrap_or_default();
        if let Some(place) = find(entries, &forms, org) {
            let canned = &mut entries[place];
            canned.used = true;
            return (canned.reply.clone(), canned.delay);
        }

        let text = format!(
            "Fixture {} has no canned call for {tool} with the arguments {}. Record one with --record, or add it to \"calls\".",
            self.file,
            text::shorten(&masked, 2_000)
        );
        (Reply::Result(result::error(&text).into()), Duration::ZERO)
    }
}

/// The place of the entry that answers a call, given the forms of its arguments.
fn find(entries: &[Canned], forms: &[String], org: Option<&str>) -> Option<usize> {
    let matching = |checks| {
        entries.iter().enumerate().filter(move |(_, canned)| {
            canned.is_open_to(org) && forms.iter().any(|form| canned.matches(form, checks))
        })
    };
    if let Some((place, _)) = matching(Checks::Required).next() {
        return Some(place);
    }
    // A client may send back a mask that it found in a result. That will do if only one call can be meant.
    let mut candidates = matching(Checks::Absent);
    let (place, first) = candidates.next()?;
    candidates.all(|(_, other)| other.arguments == first.arguments).then_some(place)
}

impl Canned {
    fn parse(raw: &str) -> Result<(String, Canned), String> {
        const KEYS: [&str; 8] = ["tool", "arguments", "result", "error", "delayMs", "org", "exact", "once"];
        let entry = Object::parse(raw).ok_or("must be an object")?;
        // A misspelt "arguments" would make the entry answer every call.
        if let Some((key, _)) = entry.iter().find(|(key, _)| !KEYS.contains(&&**key)) {
            return Err(format!("has the unknown key {key:?}; the keys are {}", KEYS.join(", ")));
        }
        let arguments = Some(entry.get("arguments").unwrap_or("{}")).filter(|raw| raw.starts_with('{'));
        let reply = match (entry.get("result"), entry.object("error")) {
            (Some(result), None) if result.starts_with('{') => Reply::Result(result.to_owned().into()),
            (None, Some(error)) if error.get("code").is_some() => Reply::Error(error.to_json().into()),
            _ => {
                return Err(
                    r#"needs either a "result" object, or an "error" with "code" and "message""#.into()
                );
            }
        };
        let delay = entry.get("delayMs").unwrap_or("0").parse::<u32>();
        let arguments = json::canonical(arguments.ok_or(r#"has "arguments" that are not an object"#)?);
        let canned = Canned {
            is_masked: arguments.contains(secrets::MASK),
            arguments,
            org: entry.string("org").map(String::from),
            exact: entry.is_true("exact"),
            once: entry.is_true("once"),
            used: false,
            delay: Duration::from_millis(delay.map_err(|_| r#"needs a whole number as "delayMs""#)?.into()),
            reply,
        };
        Ok((entry.string("tool").ok_or(r#"needs a "tool" name"#)?.into(), canned))
    }

    fn is_open_to(&self, org: Option<&str>) -> bool {
        !(self.once && self.used) && self.org.as_deref().is_none_or(|own| Some(own) == org)
    }

    fn matches(&self, given: &str, checks: Checks) -> bool {
        let same = |wanted: &str, given: &str| {
            wanted == given || self.is_masked && masking::stands_for(wanted, given, checks)
        };
        if self.exact {
            return same(&self.arguments, given);
        }
        let [wanted, given] = [&*self.arguments, given].map(|raw| Object::parse(raw).unwrap_or_default());
        wanted.iter().all(|(key, value)| given.get(&key).is_some_and(|given| same(value, given)))
    }
}
