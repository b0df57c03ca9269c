//! Arguments that came through a call tool: `$result` is filled in, and a value of the wrong type converted.

use super::shaping::select_kept;
use super::view::View;
use crate::protocol::json::{self, Kind, Object};
use crate::protocol::schema::{ANY, TypeId, Types};
use crate::protocol::selection::Paths;
use crate::tenant::ORG_KEY;

const RESULT: &str = "$result";
/// Each level scans its text again.
const MAX_DEPTH: usize = 16;
/// Of the kept results that one call names, each counted as often as it is named.
const MAX_RESULT_BYTES: usize = 128 << 20;

/// The raw arguments to send, unless they are right as they are.
pub fn convert(view: View, schema: &str, arguments: &str) -> Result<Option<String>, String> {
    let types = Types::of(schema);
    Converter { view, types: &types, result_bytes: 0 }.within(types.root, arguments, 0)
}

struct Converter<'a> {
    view: View<'a>,
    types: &'a Types<'a>,
    result_bytes: usize,
}

impl Converter<'_> {
    fn value(&mut self, id: TypeId, raw: &str, depth: usize) -> Result<Option<String>, String> {
        let converted = self.types.convert(id, raw);
        Ok(self.within(id, converted.as_deref().unwrap_or(raw), depth)?.or(converted))
    }

    fn within(&mut self, id: TypeId, raw: &str, depth: usize) -> Result<Option<String>, String> {
        let may_name_result = || raw.contains("\"$result\"");
        if !raw.starts_with(['{', '[']) || id == ANY && !may_name_result() {
            return Ok(None);
        }
        if depth == MAX_DEPTH {
            return match may_name_result() {
                true => Err(format!("{RESULT} may stand at most {MAX_DEPTH} levels deep.")),
                false => Ok(None),
            };
        }
        let children: Vec<_> = match Object::parse(raw) {
            Some(object) if object.get(RESULT).is_some() && !self.types.declares(id, RESULT) => {
                return match depth {
                    0 => Err(format!("{RESULT} stands for the value of one argument, not for all of them.")),
                    _ => self.kept_result(id, &object).map(Some),
                };
            }
            Some(object) => {
                let members = object.into_members().filter(|(key, _)| depth > 0 || key != ORG_KEY);
                members.map(|(key, raw)| (self.types.child(id, Some(&key)), raw)).collect()
            }
            None => {
                let item = self.types.child(id, None);
                json::items(raw).into_iter().flatten().map(|raw| (item, raw)).collect()
            }
        };
        let (mut changed, mut copied) = (String::new(), 0);
        for (id, child) in children {
            if let Some(value) = self.value(id, child, depth + 1)? {
                let span = json::span(raw, child);
                changed.extend([&raw[copied..span.start], &value]);
                copied = span.end;
            }
        }
        Ok((copied > 0).then(|| changed + &raw[copied..]))
    }

    /// What comes in this way is data: it is neither converted nor searched for a further `$result`.
    fn kept_result(&mut self, id: TypeId, reference: &Object) -> Result<String, String> {
        let is_sound = reference.iter().all(|(key, _)| key == RESULT || key == "select");
        let name = reference.string(RESULT).filter(|_| is_sound);
        let name =
            name.ok_or(r#"Name a kept result as {"$result":"r1"}, with at most "select" beside it."#)?;
        let kept = self.view.memory.results.get(&name)?;
        self.result_bytes += kept.content.text.len();
        if self.result_bytes > MAX_RESULT_BYTES {
            return Err("One call may name 128 MiB of kept results. Split it.".into());
        }
        let selected = match reference.get("select").filter(|raw| *raw != "null") {
            Some(raw) => {
                Some(select_kept(self.view, kept, &Paths::from_json(raw).map_err(|why| why + ".")?)?)
            }
            None => None,
        };
        let documents = selected.as_ref().map_or_else(|| kept.content.documents(), |json| vec![json.into()]);
        let fits = |kind| match self.types.names(id, Kind::String) {
            true => kind != Kind::String && self.types.names(id, kind),
            false => self.types.allows(id, kind),
        };
        match documents.iter().find(|document| fits(Kind::of(document))) {
            Some(document) => Ok(json::compact(document)),
            None if self.types.allows(id, Kind::String) => {
                Ok(json::quote(selected.as_deref().unwrap_or(kept.content.own_text())))
            }
            None => Err(format!(
                "{name} is not of the type that its argument takes. {}\n",
                kept.content.outline()
            )),
        }
    }
}
