//! `select`, `keep` and `maxResultChars`: how much of a result the model reads.

use super::core_names::Core;
use super::plan::Effect;
use super::view::View;
use crate::memory::{Content, Kept, Shaping};
use crate::protocol::json::{self, Object};
use crate::protocol::result;
use crate::protocol::selection::{Paths, Selected};
use crate::text;

/// A result of no more bytes says more than its outline, such as an error that is not marked as one.
const MAX_SHOWN_WHOLE: usize = 400;

/// The raw result as the model is to get it, unless that is as it is. Blocks that are not text always stay.
pub fn shape(view: View, raw: &str, shaping: &Shaping, effects: &mut Vec<Effect>) -> Option<String> {
    let max_chars = view.settings.max_result_chars.unwrap_or(usize::MAX);
    let is_asked = shaping.keep || shaping.select.is_some();
    let whole = (is_asked || raw.len() > max_chars).then(|| Object::parse(raw))??;
    let (content, others) = Content::of(&whole);
    let fits = |text: &str| text.chars().nth(max_chars).is_none();
    if !is_asked && fits(content.own_text()) && whole.get("structuredContent").is_none_or(fits) {
        return None;
    }
    let blocks = match shaping.select.as_ref().map(|selection| selection.apply(&content.documents())) {
        None => present(view, content, shaping, max_chars, effects),
        Some(Selected { json: Some(json), missed }) if missed.is_empty() => {
            present(view, Content::from_json(json), shaping, max_chars, effects)
        }
        Some(Selected { json, missed }) => {
            let kept = view.memory.results.number(content, shaping.id.as_deref());
            let found = json.filter(|json| !shaping.keep && fits(json));
            let notice = format!("[The call ran, but {}]", explain_miss(view, &kept, &missed));
            effects.push(Effect::Keep(kept));
            found.iter().chain([&notice]).map(|text| result::text_block(text)).collect()
        }
    };
    let mut shaped =
        whole.clone().with("content", json::array(blocks.iter().map(String::as_str).chain(others)));
    // A client that finds structured content shows that, whole, in place of the text.
    shaped.remove("structuredContent");
    Some(shaped.to_json())
}

/// The raw blocks that stand for this content: all of it, its first page, or only its id and outline.
pub fn present(
    view: View,
    content: Content,
    shaping: &Shaping,
    max_chars: usize,
    effects: &mut Vec<Effect>,
) -> Vec<String> {
    if !shaping.keep && content.text.chars().nth(max_chars).is_none() {
        return vec![result::text_block(&content.text)];
    }
    let kept = view.memory.results.number(content, shaping.id.as_deref());
    let blocks = if shaping.keep {
        vec![result::text_block(&format!("[{}\n{}]", whereabouts(view, &kept), kept.content.outline()))]
    } else {
        let mut page = kept.page(0, max_chars);
        page.splice(
            1..1,
            kept.content.json_outline().map(|outline| result::text_block(&format!("[{outline}]"))),
        );
        page
    };
    effects.push(Effect::Keep(kept));
    blocks
}

/// The JSON that a selection leaves of a kept result, if every path matches.
pub fn select_kept(view: View, kept: &Kept, selection: &Paths) -> Result<String, String> {
    match selection.apply(&kept.content.documents()) {
        Selected { json: Some(json), missed } if missed.is_empty() => Ok(json),
        Selected { missed, .. } => Err(format!("In {}, {}", kept.id, explain_miss(view, kept, &missed))),
    }
}

fn explain_miss(view: View, kept: &Kept, missed: &[String]) -> String {
    let missed = text::list(missed.iter().map(|path| text::shorten(path, 100)), 10);
    let shown = match kept.content.text.len() <= MAX_SHOWN_WHOLE {
        true => format!("It is: {}", kept.content.text),
        false => kept.content.outline(),
    };
    format!("select found nothing at {missed}. {}\n{shown}", whereabouts(view, kept))
}

fn whereabouts(view: View, Kept { id, chars, .. }: &Kept) -> String {
    let read = view.core.name_of(Core::ReadResult).map(|name| format!(", or call {name} with its id"));
    format!(
        "Kept as {id}: {chars} characters. Pass {{\"$result\":\"{id}\"}} as an argument's value{}.",
        read.unwrap_or_default()
    )
}
