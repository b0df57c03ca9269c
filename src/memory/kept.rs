//! Results longer than `maxResultChars`: cut for the model, and kept for `read_result`.

use std::collections::VecDeque;

use crate::protocol::json::{self, Object};
use crate::protocol::result;

/// The oldest texts go first. The newest always stays, whatever its size.
const MAX_BYTES_KEPT: usize = 64 << 20;
const MAX_MATCHES: usize = 20;
const CONTEXT_CHARS: usize = 100;

#[derive(Default)]
pub struct KeptResults {
    kept: VecDeque<Kept>,
    bytes: usize,
    last_id: u64,
}

pub struct Kept {
    id: String,
    text: String,
    chars: usize,
}

/// The text after its first `count` characters.
fn skip(text: &str, count: usize) -> &str {
    let mut characters = text.chars();
    if let Some(last) = count.checked_sub(1) {
        characters.nth(last);
    }
    characters.as_str()
}

fn take(text: &str, count: usize) -> &str {
    &text[..text.len() - skip(text, count).len()]
}

impl KeptResults {
    /// The result with its text cut, if that is too long, and the whole text to `keep`. Other content stays.
    pub fn cut(&self, raw: &str, max_chars: usize) -> Option<(String, Kept)> {
        let whole = (raw.len() > max_chars).then(|| Object::parse(raw))??;
        let (mut texts, mut others) = (Vec::new(), Vec::new());
        for block in whole.items("content") {
            match result::block_text(block) {
                Some(text) => texts.push(text),
                None => others.push(block),
            }
        }
        let structured = whole.get("structuredContent");
        let mut text = texts.join("\n");
        if [Some(&*text), structured].into_iter().flatten().all(|part| skip(part, max_chars).is_empty()) {
            return None;
        }
        // A client that finds structured content shows that, whole, in place of the cut text and its notice.
        // So it moves into the text, unless it only repeats it.
        if let Some(structured) = structured.filter(|structured| !repeats(structured, &text)) {
            text.extend([if text.is_empty() { "" } else { "\n" }, structured]);
        }
        let kept = Kept { id: format!("r{}", self.last_id + 1), chars: text.chars().count(), text };
        let page = kept.page(0, max_chars);
        let mut cut =
            whole.clone().with("content", json::array(page.iter().map(String::as_str).chain(others)));
        cut.remove("structuredContent");
        Some((cut.to_json(), kept))
    }

    pub fn keep(&mut self, kept: Kept) {
        self.last_id += 1;
        self.bytes += kept.text.len();
        while self.bytes > MAX_BYTES_KEPT
            && let Some(oldest) = self.kept.pop_front()
        {
            self.bytes -= oldest.text.len();
        }
        self.kept.push_back(kept);
    }

    /// A page from `offset`, or the places from there on where `find` occurs.
    pub fn read(
        &self,
        id: &str,
        offset: usize,
        find: Option<&str>,
        max_chars: usize,
    ) -> Result<String, String> {
        let kept = self.kept.iter().find(|kept| kept.id == id);
        let kept = kept.ok_or("No result is kept under that id. Only the latest long results are kept, and only while the bridge runs.")?;
        if offset > kept.chars {
            return Err(format!("The offset is past the end: the text has {} characters.", kept.chars));
        }
        Ok(match find.filter(|find| !find.is_empty()) {
            Some(find) => result::text(&kept.matches(offset, find, max_chars)),
            None => result::from_blocks(kept.page(offset, max_chars), false),
        })
    }
}

/// Whether structured content is the text as JSON, or the text as the one value of an object.
fn repeats(structured: &str, text: &str) -> bool {
    let members: Vec<_> = Object::parse(structured).unwrap_or_default().into_members().collect();
    json::tokens(structured).eq(json::tokens(text))
        || matches!(&members[..], [(_, only)] if json::string(only).is_some_and(|only| only == text))
}

impl Kept {
    fn page(&self, offset: usize, max_chars: usize) -> Vec<String> {
        let (Kept { id, chars, .. }, end) = (self, offset.saturating_add(max_chars));
        let notice = format!(
            "[Cut: characters {offset} to {end} of {chars}. For the rest call read_result with {{\"id\":\"{id}\",\"offset\":{end}}}, or add \"find\" to search it.]"
        );
        [Some(take(skip(&self.text, offset), max_chars)), (end < *chars).then_some(&notice)]
            .into_iter()
            .flatten()
            .map(result::text_block)
            .collect()
    }

    fn matches(&self, offset: usize, find: &str, max_chars: usize) -> String {
        let rest = skip(&self.text, offset);
        let (mut report, mut counted, mut position) = (String::new(), 0, offset);
        for (number, (at, _)) in rest.match_indices(find).enumerate() {
            (position, counted) = (position + rest[counted..at].chars().count(), at);
            if number == MAX_MATCHES || number > 0 && report.chars().count() >= max_chars {
                return format!("{report}[More matches from offset {position}.]");
            }
            let before =
                rest[..at].char_indices().rev().take(CONTEXT_CHARS).last().map_or(at, |(start, _)| start);
            report += &format!(
                "[offset {position}] {}{}\n",
                &rest[before..at],
                take(&rest[at..], 2 * CONTEXT_CHARS)
            );
        }
        if report.is_empty() { "No match. Letter case counts.".into() } else { report }
    }
}
