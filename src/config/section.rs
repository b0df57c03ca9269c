//! An object as written: its keys, their repeats, and the entries that it holds by name.

use std::collections::HashMap;

use super::context::Context;
use super::value::Value;
use crate::protocol::json::Object;
use crate::text;

pub struct Section<'a> {
    pub context: &'a Context<'a>,
    /// Repeats included. The user base's come first.
    pub members: Vec<(String, Value<'a>)>,
}

/// A server, organization, command, toolset or override.
pub struct Entry<'a> {
    pub name: String,
    pub value: Value<'a>,
    /// Other entries of this name in the same file, which say something else.
    pub rivals: Vec<Value<'a>>,
}

impl<'a> Entry<'a> {
    /// The members of an object whose keys are the user's own.
    pub fn all_in(object: &Value<'a>) -> Result<Vec<Self>, String> {
        let (entries, problems) = Entry::gather([object], None);
        problems.into_iter().next().map_or(Ok(entries), Err)
    }

    /// The entries of these objects, in the order written, and what is wrong with those left out. The config's
    /// replace the user base's. With a `name_key`, a list of objects that hold their names is read too.
    pub fn gather<'v>(
        collections: impl IntoIterator<Item = &'v Value<'a>>,
        name_key: Option<&str>,
    ) -> (Vec<Entry<'a>>, Vec<String>)
    where
        'a: 'v,
    {
        let (mut named, mut problems) = (Vec::new(), Vec::new());
        for collection in collections {
            match name_key.and_then(|name_key| Some((name_key, collection.items()?))) {
                Some((name_key, items)) => {
                    for item in items {
                        match name_of(&item, name_key) {
                            Ok(name) => {
                                let label = format!("{}.{}", collection.label, text::shorten(&name, 80));
                                named.push((name, Value { label, ..item }));
                            }
                            Err(problem) => problems.push(problem),
                        }
                    }
                }
                None => match Section::of(collection) {
                    Ok(section) => named.extend(section.members),
                    Err(problem) => problems.push(problem),
                },
            }
        }
        let mut entries: Vec<Option<Entry>> = Vec::with_capacity(named.len());
        let mut places: HashMap<String, usize> = HashMap::with_capacity(named.len());
        for (name, value) in named {
            if !Entry::is_name(&name) {
                problems.push(text::one_line(&value.problem("needs a name, without control characters")));
                continue;
            }
            if let Some(slot) = places.get(&name).map(|&place| &mut entries[place]) {
                match slot {
                    Some(earlier) if earlier.value.source.kind == value.source.kind => {
                        earlier.rivals.extend((earlier.value.raw != value.raw).then_some(value));
                        continue;
                    }
                    _ => *slot = None,
                }
            }
            places.insert(name.clone(), entries.len());
            entries.push(Some(Entry { name, value, rivals: Vec::new() }));
        }
        (entries.into_iter().flatten().collect(), problems)
    }

    pub fn is_name(name: &str) -> bool {
        !name.trim().is_empty() && !name.contains(text::is_control)
    }

    pub fn value(&self) -> Result<&Value<'a>, String> {
        match self.rivals.is_empty() {
            true => Ok(&self.value),
            false => Err(self.value.problem("is defined more than once; keep one, or rename the others")),
        }
    }
}

impl<'a> Section<'a> {
    pub fn of(value: &Value<'a>) -> Result<Self, String> {
        let object = Object::parse(&value.raw).ok_or_else(|| value.must_be("an object, in braces"))?;
        let dot = if value.label.is_empty() { "" } else { "." };
        let member = |key: &str, raw: &str| {
            let label = [&value.label, dot, &text::shorten(key, 80)].concat();
            (key.to_owned(), Value { source: value.source, label, raw: raw.to_owned() })
        };
        let members = object.iter().map(|(key, raw)| member(&key, raw)).collect();
        Ok(Section { context: value.source.context, members })
    }

    pub fn all(&self, keys: &[&str]) -> impl DoubleEndedIterator<Item = &Value<'a>> {
        self.members.iter().filter(|(key, _)| keys.contains(&key.as_str())).map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.all(&[key]).next().is_some()
    }

    /// The value under any of a key's spellings. Which of two in one file was meant is never guessed.
    pub fn get(&self, spellings: &[&str]) -> Result<Option<&Value<'a>>, String> {
        let mut values = self.members.iter().rev().filter(|(key, _)| spellings.contains(&key.as_str()));
        let Some((_, last)) = values.next() else { return Ok(None) };
        match values.find(|(_, other)| other.source.kind == last.source.kind && other.raw != last.raw) {
            Some((_, other)) if other.label == last.label => Err(last.problem("is given twice; keep one")),
            Some((_, other)) => Err(last.problem(&format!("contradicts `{}`; keep one", other.label))),
            None => Ok(Some(last)),
        }
    }

    /// A setting that must be right.
    pub fn strict<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Value<'a>) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        self.get(&[key])?.map(read).transpose()
    }

    /// A setting that falls back to its default, with a warning.
    pub fn tolerant<T>(&self, key: &str, read: impl FnOnce(&Value<'a>) -> Result<T, String>) -> Option<T> {
        self.context.tolerate(self.strict(key, read))
    }

    /// The entries under these keys. One that is left out costs only a warning.
    pub fn entries(&self, keys: &[&str], name_key: Option<&str>) -> Vec<Entry<'a>> {
        let (entries, problems) = Entry::gather(self.all(keys), name_key);
        for problem in problems {
            self.context.warn(format!("{problem}; it is left out"));
        }
        entries
    }
}

fn name_of(item: &Value, name_key: &str) -> Result<String, String> {
    let name = Section::of(item)?.strict(name_key, Value::prose)?;
    name.ok_or_else(|| item.problem(&format!("needs a `{name_key}`")))
}
