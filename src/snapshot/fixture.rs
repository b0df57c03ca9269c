//! A saved `tools/list` result with canned calls.

use std::collections::HashMap;
use std::time::Duration;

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

struct Canned {
    /// In canonical form.
    arguments: String,
    org: Option<String>,
    /// Matches only a call with no further arguments.
    exact: bool,
    /// Answers one call, so that a recording can replay a changing answer.
    once: bool,
    used: bool,
    delay: Duration,
    reply: Reply<'static>,
}

impl Fixture {
    pub fn new(file: JsonFile) -> Fixture {
        Fixture { file, calls: HashMap::new() }
    }

    /// Reads the file, and returns its `tools/list` result. Each listing does so, so that an edit shows.
    pub fn load(&mut self) -> Result<Reply<'static>, String> {
        let text = self.file.read().map_err(|error| error.text)?;
        let whole = Object::parse(&text).unwrap_or_default();
        // People also save the whole JSON-RPC reply.
        let fixture = whole.object("result").unwrap_or_else(|| whole.clone());
        let problem = |what: &str| format!("fixture {}: {what}", self.file);
        let tools = fixture.get("tools").filter(|raw| raw.starts_with('['));
        let tools =
            tools.ok_or_else(|| problem(r#"it has no "tools" array; save a tools/list result there"#))?;
        let entries = json::items(fixture.get("calls").unwrap_or("[]"));
        let mut calls = HashMap::<String, Vec<Canned>>::new();
        for (place, raw) in entries.ok_or_else(|| problem(r#""calls" must be an array"#))?.iter().enumerate()
        {
            let (tool, mut canned) =
                Canned::parse(raw).map_err(|what| problem(&format!("calls[{place}] {what}")))?;
            let earlier = self.calls.get(&tool);
            let siblings = calls.entry(tool).or_default();
            canned.used =
                earlier.and_then(|earlier| earlier.get(siblings.len())).is_some_and(|same| same.used);
            siblings.push(canned);
        }
        self.calls = calls;
        Ok(Reply::Result(Object::new().with("tools", tools).to_json().into()))
    }

    /// The answer to a `tools/call`, and how long to hold it back.
    pub fn call(&mut self, params: &Object, org: Option<&str>) -> (Reply<'static>, Duration) {
        let tool = params.string("name").unwrap_or_default();
        // A recording holds the mask where a secret was.
        let raw = params.get("arguments").unwrap_or("{}");
        let masked = secrets::known().mask_json(raw.into());
        let forms: Vec<_> =
            [raw].into_iter().chain((masked != raw).then_some(&*masked)).map(json::canonical).collect();
        let mut entries = self.calls.get_mut(&*tool).into_iter().flatten();
        if let Some(canned) =
            entries.find(|canned| canned.is_open_to(org) && forms.iter().any(|form| canned.matches(form)))
        {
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
        let canned = Canned {
            arguments: json::canonical(arguments.ok_or(r#"has "arguments" that are not an object"#)?),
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

    fn matches(&self, given: &str) -> bool {
        if self.exact {
            return self.arguments == given;
        }
        let [wanted, given] = [&*self.arguments, given].map(|raw| Object::parse(raw).unwrap_or_default());
        wanted.iter().all(|(key, value)| given.get(&key) == Some(value))
    }
}
