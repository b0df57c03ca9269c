//! The words in a schema that say what a tool can be used for.

use crate::protocol::json;
use crate::protocol::walk::take_value;

/// Indexing time and memory grow with these: what is taken of one string, and of one keyword's strings in all.
const MAX_STRING_BYTES: usize = 96;
const MAX_KEYWORD_BYTES: usize = 384;

/// The start of each description and `enum` string at any depth, one to a line.
pub fn details(schema: &str) -> String {
    let mut details = String::with_capacity(MAX_KEYWORD_BYTES);
    let mut keywords = [(r#""description""#, MAX_KEYWORD_BYTES), (r#""enum""#, MAX_KEYWORD_BYTES)];
    let mut rest = schema;
    // Looking at what stands before each colon is several times as fast as walking the schema.
    while let Some(colon) = rest.bytes().position(|byte| byte == b':') {
        let before = rest[..colon].trim_ascii_end();
        rest = rest[colon + 1..].trim_ascii_start();
        let keyword = keywords.iter_mut().find(|(key, _)| before.ends_with(key));
        // An object here is the schema of a parameter with this name.
        let Some((_, room @ 1..)) = keyword.filter(|_| !rest.starts_with('{')) else { continue };
        let Some(value) = take_value(&mut rest) else { break };
        for text in json::one_or_many(value).into_iter().filter_map(json::string) {
            if *room > 0 {
                let start = &text[..text.floor_char_boundary(MAX_STRING_BYTES)];
                details.extend([start, "\n"]);
                *room = room.saturating_sub(start.len() + 1);
            }
        }
    }
    details
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn takes_descriptions_and_enum_strings_and_nothing_else() {
        let schema = r#"{"type": "object", "required": ["description"], "properties": {
            "description": {"type": "string", "description" : "A \"note\": \u67e5"},
            "kind": {"items": {"enum": ["pods", 1, null, "nodes"], "default": "other"}},
            "enum": {"examples": [{"description": null}, "sample"]}}}"#;
        assert_eq!(details(schema), "A \"note\": 查\npods\nnodes\n");
    }

    #[test]
    fn any_text_gives_a_bounded_result() {
        let long = format!(r#""description":"{}""#, "查".repeat(100));
        let pieces = [&long, r#""enum""#, "\"", "\\", ":", ",", "[", "]", "{", "}", "é"];
        let mut random = Random(1);
        for _ in 0..2_000 {
            assert!(details(&random.text(&pieces, 200)).len() <= 2 * (MAX_KEYWORD_BYTES + MAX_STRING_BYTES));
        }
    }
}
