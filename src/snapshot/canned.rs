//! A fixture's canned answers, and which of them a request gets.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use super::masking::{self, Checks, Masker};
use crate::protocol::json::{self, Object};
use crate::protocol::message::Reply;
use crate::{pattern, secrets, text};

/// Arguments below this depth always count.
const MAX_DEPTH: usize = 16;

/// What a request is about. All resources are one subject, with the URI as the argument.
#[derive(PartialEq, Eq, Hash)]
pub enum Subject {
    Tool(String),
    Prompt(String),
    Resource,
}

pub struct Canned {
    /// As `Subject::comparable` gives them.
    arguments: String,
    /// Whether `arguments` may hold masked values.
    is_masked: bool,
    org: Option<String>,
    /// Matches only a call with no further arguments.
    exact: bool,
    /// Answers one call, so that a recording can replay a changing answer.
    once: bool,
    pub used: bool,
    pub delay: Duration,
    pub reply: Reply<'static>,
}

impl Subject {
    /// A resource's URI always counts.
    pub fn comparable(&self, arguments: &str, ignored: &[String]) -> String {
        comparable(arguments, if *self == Subject::Resource { &[] } else { ignored })
    }
}

/// Raw arguments in canonical form, without those that do not count.
pub fn comparable(arguments: &str, ignored: &[String]) -> String {
    if ignored.is_empty() {
        return json::canonical(arguments);
    }
    json::canonical(&without(arguments, ignored, "", MAX_DEPTH))
}

/// A pattern may match a member's name, or its path with dots.
fn without(raw: &str, ignored: &[String], parent: &str, depth_left: usize) -> String {
    let Some(deeper) = depth_left.checked_sub(1) else { return raw.into() };
    if let Some(items) = json::items(raw) {
        return json::array(items.iter().map(|item| without(item, ignored, parent, deeper)));
    }
    let Some(object) = Object::parse(raw) else { return raw.into() };
    let mut kept = Object::new();
    for (name, value) in object.iter() {
        let path = format!("{parent}{name}");
        if !pattern::any_matches(ignored, &name) && !pattern::any_matches(ignored, &path) {
            kept.push(&name, without(value, ignored, &(path + "."), deeper));
        }
    }
    kept.to_json()
}

/// Recorded calls that differ only in what is ignored are one call, whose answers replay in order.
pub fn queue_repeats(entries: &mut [Canned]) {
    let mut later = HashSet::new();
    for canned in entries.iter_mut().rev().filter(|canned| canned.exact) {
        canned.once |= !later.insert((canned.org.clone(), canned.arguments.clone()));
    }
}

/// The place of the entry that answers a call, given the forms of its arguments.
pub fn find(entries: &[Canned], forms: &[String], org: Option<&str>) -> Option<usize> {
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

/// The entry that comes nearest to answering a call, and why it does not.
pub fn explain_miss(entries: &[Canned], given: &str, org: Option<&str>) -> String {
    let all = entries.iter().map(|canned| (canned, canned.differences(given, org)));
    match all.min_by_key(|(_, differences)| differences.len()) {
        Some((nearest, differences)) => format!(
            "the nearest recorded call is {}, but {}",
            text::shorten(&nearest.arguments, 500),
            text::list(differences, 5)
        ),
        None => "none is recorded".into(),
    }
}

impl Canned {
    pub fn parse(raw: &str, ignored: &[String]) -> Result<(Subject, Canned), String> {
        const KEYS: [&str; 10] =
            ["tool", "prompt", "resource", "arguments", "result", "error", "delayMs", "org", "exact", "once"];
        let entry = Object::parse(raw).ok_or("must be an object")?;
        // A misspelt "arguments" would make the entry answer every call.
        if let Some((key, _)) = entry.iter().find(|(key, _)| !KEYS.contains(&&**key)) {
            return Err(format!("has the unknown key {key:?}; the keys are {}", KEYS.join(", ")));
        }
        let reply = match (entry.get("result"), entry.object("error")) {
            (Some(result), None) if result.starts_with('{') => Reply::Result(result.to_owned().into()),
            (None, Some(error)) if error.get("code").is_some() => Reply::Error(error.to_json().into()),
            _ => {
                return Err(
                    r#"needs either a "result" object, or an "error" with "code" and "message""#.into()
                );
            }
        };
        let arguments = entry.get("arguments").unwrap_or("{}").to_owned();
        if !arguments.starts_with('{') {
            return Err(r#"has "arguments" that are not an object"#.into());
        }
        let (subject, arguments) = match ["tool", "prompt", "resource"].map(|key| entry.string(key)) {
            [Some(tool), None, None] => (Subject::Tool(tool.into()), arguments),
            [None, Some(prompt), None] => (Subject::Prompt(prompt.into()), arguments),
            [None, None, Some(uri)] => (Subject::Resource, Object::new().with_string("uri", &uri).to_json()),
            _ => return Err(r#"needs a "tool" name, or else a "prompt" name or a "resource" URI"#.into()),
        };
        let delay = entry.get("delayMs").unwrap_or("0").parse::<u32>();
        let arguments = subject.comparable(&arguments, ignored);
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
        Ok((subject, canned))
    }

    fn is_open_to(&self, org: Option<&str>) -> bool {
        !(self.once && self.used) && self.org.as_deref().is_none_or(|own| Some(own) == org)
    }

    fn is_same(&self, wanted: &str, given: &str, checks: Checks) -> bool {
        wanted == given || self.is_masked && masking::stands_for(wanted, given, checks)
    }

    fn matches(&self, given: &str, checks: Checks) -> bool {
        if self.exact {
            return self.is_same(&self.arguments, given, checks);
        }
        let [wanted, given] = [&*self.arguments, given].map(|raw| Object::parse(raw).unwrap_or_default());
        wanted
            .iter()
            .all(|(key, value)| given.get(&key).is_some_and(|given| self.is_same(value, given, checks)))
    }

    fn differences(&self, given: &str, org: Option<&str>) -> Vec<String> {
        let [wanted, given] = [&*self.arguments, given].map(members);
        let names: BTreeSet<_> = wanted.keys().chain(given.keys().filter(|_| self.exact)).collect();
        let (known, mut found) = (secrets::known(), Vec::new());
        for name in names {
            let (wanted, given) = (wanted.get(name), given.get(name));
            if wanted.zip(given).is_some_and(|(wanted, given)| self.is_same(wanted, given, Checks::Required))
            {
                continue;
            }
            let given = given.map(|raw| Masker::new(&known).argument(name, raw, false));
            let [given, wanted] =
                [given.as_deref(), wanted.copied()].map(|raw| text::shorten(raw.unwrap_or("absent"), 200));
            found.push(format!("{:?} is {given} and was {wanted}", text::shorten(name, 80)));
        }
        if let Some(own) = self.org.as_deref().filter(|&own| Some(own) != org) {
            found.push(format!("that was for the organization {own:?}"));
        }
        if self.once && self.used {
            found.push("its one answer has been used".into());
        }
        found
    }
}

fn members(raw: &str) -> BTreeMap<Cow<'_, str>, &str> {
    Object::parse(raw).unwrap_or_default().into_members().collect()
}
