//! Results that are kept for `read_result` and `$result`.

use std::collections::VecDeque;

use super::content::Content;
use crate::protocol::result;
use crate::text;

/// The oldest texts go first. The newest always stays, whatever its size.
const MAX_BYTES_KEPT: usize = 64 << 20;
const MAX_RESULTS_KEPT: usize = 1_024;
const MAX_MATCHES: usize = 20;
const CONTEXT_CHARS: usize = 100;

#[derive(Default)]
pub struct KeptResults {
    kept: VecDeque<Kept>,
    bytes: usize,
    last_id: u64,
}

pub struct Kept {
    pub id: String,
    pub content: Content,
    pub chars: usize,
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
    pub fn next_id(&self) -> String {
        format!("r{}", self.last_id + 1)
    }

    pub fn reserve_id(&mut self) {
        self.last_id += 1;
    }

    /// Gives content the id reserved for it, or the one that it has once it is the next to be kept.
    pub fn number(&self, content: Content, reserved: Option<&str>) -> Kept {
        let id = reserved.map_or_else(|| self.next_id(), String::from);
        Kept { id, chars: content.text.chars().count(), content }
    }

    pub fn keep(&mut self, kept: Kept) {
        if kept.id == self.next_id() {
            self.reserve_id();
        }
        self.bytes += kept.content.text.len();
        while (self.bytes > MAX_BYTES_KEPT || self.kept.len() == MAX_RESULTS_KEPT)
            && let Some(oldest) = self.kept.pop_front()
        {
            self.bytes -= oldest.content.text.len();
        }
        self.kept.push_back(kept);
    }

    pub fn get(&self, id: &str) -> Result<&Kept, String> {
        self.kept.iter().find(|kept| kept.id == id).ok_or_else(|| {
            let id = text::shorten(id, 80);
            format!("No result is kept as {id:?}. Only the latest are kept, and only while the bridge runs.")
        })
    }
}

impl Kept {
    /// A page from `offset`, or the places from there on where `find` occurs.
    pub fn read(&self, offset: usize, find: Option<&str>, max_chars: usize) -> Result<String, String> {
        if offset > self.chars {
            return Err(format!("The offset is past the end: the text has {} characters.", self.chars));
        }
        Ok(match find {
            Some(find) => result::text(&self.matches(offset, find, max_chars)),
            None => result::from_blocks(self.page(offset, max_chars), false),
        })
    }

    pub fn page(&self, offset: usize, max_chars: usize) -> Vec<String> {
        let (Kept { id, chars, .. }, end) = (self, offset.saturating_add(max_chars));
        let notice = format!(
            "[Cut: characters {offset} to {end} of {chars}. For the rest call read_result with {{\"id\":\"{id}\",\"offset\":{end}}}, or with \"find\" or \"select\".]"
        );
        [Some(take(skip(&self.content.text, offset), max_chars)), (end < *chars).then_some(&notice)]
            .into_iter()
            .flatten()
            .map(result::text_block)
            .collect()
    }

    fn matches(&self, offset: usize, find: &str, max_chars: usize) -> String {
        let rest = skip(&self.content.text, offset);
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
