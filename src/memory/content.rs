//! What a tool's result says: its text blocks and its structured content, as one text and as JSON.

use std::borrow::Cow;
use std::ops::Range;

use super::outline;
use crate::protocol::json::{self, Object};
use crate::protocol::result;

pub struct Content {
    /// The text blocks with line breaks between them, then the structured content unless it repeats them.
    pub text: String,
    blocks: Vec<Range<usize>>,
    structured: Option<Range<usize>>,
}

impl Content {
    /// Also returns the raw blocks that are not text.
    pub fn of<'a>(result: &'a Object) -> (Content, Vec<&'a str>) {
        let mut content = Content { text: String::new(), blocks: Vec::new(), structured: None };
        let mut others = Vec::new();
        for block in result.items("content") {
            match result::block_text(block) {
                Some(text) => {
                    let range = content.append(&text);
                    content.blocks.push(range);
                }
                None => others.push(block),
            }
        }
        if let Some(structured) = result.get("structuredContent").filter(|raw| !repeats(raw, &content.text)) {
            content.structured = Some(content.append(structured));
        }
        (content, others)
    }

    pub fn from_json(text: String) -> Content {
        Content { structured: Some(0..text.len()), text, blocks: Vec::new() }
    }

    fn append(&mut self, text: &str) -> Range<usize> {
        self.text.extend([if self.blocks.is_empty() { "" } else { "\n" }, text]);
        self.text.len() - text.len()..self.text.len()
    }

    /// The text blocks, or the structured content where they say nothing.
    pub fn own_text(&self) -> &str {
        self.blocks.last().filter(|last| last.end > 0).map_or(&self.text, |last| &self.text[..last.end])
    }

    /// The structured content, then the JSON of the text. Several blocks of JSON count as an array.
    pub fn documents(&self) -> Vec<Cow<'_, str>> {
        let blocks = self.blocks.iter().map(|range| self.text[range.clone()].trim_ascii());
        let written = match &blocks.filter(|block| json::is_valid(block)).collect::<Vec<_>>()[..] {
            [] => None,
            [only] => Some(Cow::Borrowed(*only)),
            several => Some(json::array(several).into()),
        };
        self.structured.iter().map(|range| self.text[range.clone()].into()).chain(written).collect()
    }

    pub fn json_outline(&self) -> Option<String> {
        self.documents().first().map(|document| format!("Outline: {}", outline::of_json(document)))
    }

    pub fn outline(&self) -> String {
        self.json_outline()
            .unwrap_or_else(|| format!("It is not JSON, and begins:\n{}", outline::of_text(&self.text)))
    }
}

/// Whether structured content is the text as JSON, or the text as the one value of an object.
fn repeats(structured: &str, text: &str) -> bool {
    let members: Vec<_> = Object::parse(structured).unwrap_or_default().into_members().collect();
    json::tokens(structured).eq(json::tokens(text)) && json::is_valid(text)
        || matches!(&members[..], [(_, only)] if json::string(only).is_some_and(|only| only == text))
}
