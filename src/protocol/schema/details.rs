//! The words in a schema that say what a tool can be used for.

use crate::protocol::json;
use crate::protocol::walk::take_value;

/// Indexing time and memory grow with these: what is taken of one string, and of one keyword's strings in all.
const MAX_STRING_BYTES: usize = 96;
const MAX_KEYWORD_BYTES: usize = 384;

/// The start of each description and `enum` string at any depth, one to a line.
pub fn details(schema: &str) -> String {
    let mut details = String::with_capacity(MAX_KEYWORD_BYTES);
    // Looking for the keys as text is several times as fast as walking the schema.
    for key in [r#""description""#, r#""enum""#].into_iter().filter(|&key| schema.contains(key)) {
        let (mut rest, end) = (schema, details.len() + MAX_KEYWORD_BYTES);
        for (at, _) in schema.match_indices(key) {
            if at < schema.len() - rest.len() {
                continue;
            }
            // An object here is the schema of a parameter with this name.
            let after = schema[at + key.len()..].trim_ascii_start().strip_prefix(':');
            let Some(after) = after.filter(|after| !after.trim_ascii_start().starts_with('{')) else {
                continue;
            };
            rest = after;
            let Some(value) = take_value(&mut rest).filter(|_| details.len() < end) else { break };
            for text in json::one_or_many(value).into_iter().filter_map(json::string) {
                if details.len() < end {
                    details.push_str(&text[..text.floor_char_boundary(MAX_STRING_BYTES)]);
                    details.push('\n');
                }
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
