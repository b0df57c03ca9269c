//! Text that a model reads and a person does not see: Unicode tag characters, and direction overrides.
//! Joiners, direction marks, embeddings, isolates and variation selectors stay, since scripts and emoji need them.

use std::borrow::Cow;

use crate::protocol::json;

/// The only emoji made with tags: the flags of England, Scotland and Wales. Any other run could spell a message.
const FLAGS: [&str; 3] = [
    "🏴\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];
/// Ends the latest embedding or override.
const POP_DIRECTION: char = '\u{202c}';

pub fn is_tag(character: char) -> bool {
    matches!(character, '\u{e0000}'..='\u{e007f}')
}

fn is_override(character: char) -> bool {
    matches!(character, '\u{202d}' | '\u{202e}')
}

fn is_embedding(character: char) -> bool {
    matches!(character, '\u{202a}' | '\u{202b}')
}

fn may_have(text: &str) -> bool {
    !text.is_ascii() && text.contains(|character| is_tag(character) || is_override(character))
}

pub fn strip(text: &str) -> Cow<'_, str> {
    if !may_have(text) {
        return text.into();
    }
    let (mut kept, mut open, mut flag_end) = (String::with_capacity(text.len()), Vec::new(), 0);
    for (at, character) in text.char_indices() {
        if let Some(flag) = FLAGS.iter().find(|flag| text[at..].starts_with(**flag)) {
            flag_end = at + flag.len();
        }
        if is_override(character) || is_embedding(character) {
            open.push(character);
        }
        let is_removed = match character {
            POP_DIRECTION => open.pop().is_some_and(is_override),
            _ => is_override(character) || is_tag(character) && at >= flag_end,
        };
        if !is_removed {
            kept.push(character);
        }
    }
    if kept.len() == text.len() { text.into() } else { kept.into() }
}

/// The same for every string and key in raw JSON, however it is escaped. `None` if there is nothing to remove.
pub fn strip_json(raw: &str) -> Option<String> {
    let may_be_escaped = || ["\\u202", "\\ud", "\\uD"].iter().any(|escape| raw.contains(escape));
    if !(may_have(raw) || raw.contains("\\u") && may_be_escaped()) {
        return None;
    }
    let (mut kept, mut is_changed) = (String::with_capacity(raw.len()), false);
    for token in json::tokens(raw) {
        match strip(&json::string(token).unwrap_or_default()) {
            Cow::Borrowed(_) => kept += token,
            Cow::Owned(text) => {
                kept += &json::quote(&text);
                is_changed = true;
            }
        }
    }
    is_changed.then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn what_is_hidden_goes_and_all_else_stays() {
        let kept = [
            "a\"",
            "查",
            "👩\u{200d}💻",
            "❤\u{fe0f}",
            "می\u{200c}رود",
            "\u{202b}אב\u{202c}",
            "\u{2067}\u{200f}\u{2069}",
            "🏴 ",
            FLAGS[1],
        ];
        let removed = ["\u{e0041}", "\u{e007f}", "\u{202e}\u{202c}", "\u{202d}\u{e0001}\u{202c}"];
        let mut random = Random(1);
        for _ in 0..500 {
            let (mut text, mut expected) = (String::new(), String::new());
            for _ in 0..random.below(8) {
                let piece = kept[random.below(kept.len())];
                expected += piece;
                text += piece;
                text += &removed[random.below(removed.len())].repeat(random.below(2));
            }
            assert_eq!(strip(&text), expected);
            let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
            for raw in
                [json::quote(&text), format!("\"{escaped}\""), format!("\"{}\"", escaped.to_lowercase())]
            {
                assert_eq!(strip_json(&raw), (text != expected).then(|| json::quote(&expected)));
            }
        }
    }
}
