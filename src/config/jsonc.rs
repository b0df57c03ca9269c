//! JSON with comments and trailing commas, made into compact JSON.

use serde::de::IgnoredAny;

use crate::protocol::json;

#[derive(Debug, PartialEq)]
pub struct SyntaxError {
    /// In bytes from the start of the text as written.
    pub offset: usize,
    /// Holds nothing of the text.
    pub cause: String,
}

pub fn compact(text: &str) -> Result<String, SyntaxError> {
    let mut compact = String::with_capacity(text.len());
    for_each_piece(text, |_, piece| compact.push_str(piece));
    let Err(error) = serde_json::from_str::<IgnoredAny>(&compact) else { return Ok(compact) };

    let message = error.to_string();
    // Only a broken string can hold a line break. The parser stops before that, and after any other fault.
    let in_string = message.starts_with("control character");
    let stop = match error.line() {
        _ if error.is_eof() => compact.len(),
        1 => error.column().saturating_sub(usize::from(!in_string)),
        _ => compact.find('\n').unwrap_or(0),
    };
    let (mut offset, mut passed) = (text.len(), 0);
    for_each_piece(text, |start, piece| {
        if (passed..passed + piece.len()).contains(&stop) {
            offset = start + stop - passed;
        }
        passed += piece.len();
    });
    let cause = match message.split(" at line ").next().unwrap_or_default() {
        _ if compact.is_empty() => "it is empty",
        _ if error.is_eof() => "it ends too early",
        _ if text.as_bytes()[offset..].starts_with(b"/*") => "a comment is never closed",
        _ if text.as_bytes().get(offset).is_some_and(|byte| !byte.is_ascii())
            && !message.starts_with("invalid") =>
        {
            "a curly quote, full-width sign or special space stands outside a string"
        }
        "invalid escape" => "a backslash in a string must be doubled",
        _ if in_string => "a string is not closed, or holds a tab",
        cause => cause,
    };
    Err(SyntaxError { offset, cause: cause.to_owned() })
}

/// Passes on all but white space, comments and trailing commas, each piece with its offset.
fn for_each_piece(text: &str, mut keep: impl FnMut(usize, &str)) {
    let bytes = text.as_bytes();
    let in_word = |byte: u8| !b"{}[],:\"".contains(&byte);
    let (mut start, mut at, mut previous) = (0, 0, b'[');
    while let Some(&byte) = bytes.get(at) {
        let resume = match byte {
            b' ' | b'\t' | b'\r' | b'\n' | b'/' => gap_end(text, at),
            b',' if !matches!(previous, b'[' | b'{') => Some(gap_end(text, at + 1))
                .filter(|&next| matches!(bytes.get(next), Some(b']' | b'}')))
                .unwrap_or(at),
            _ => at,
        };
        if resume == at {
            // A stray slash is an error, and searching on for the ends of comments would be quadratic.
            if byte == b'/' {
                break;
            }
            at += if byte == b'"' { json::string_len(&text[at..]) } else { 1 };
            previous = byte;
            continue;
        }
        keep(start, &text[start..at]);
        // `1 2` must stay an error, and not become `12`.
        if in_word(previous) && bytes.get(resume).is_some_and(|&next| in_word(next)) {
            keep(resume - 1, " ");
        }
        (start, at) = (resume, resume);
    }
    keep(start, &text[start..]);
}

/// Where the white space and comments that start at `at` end.
fn gap_end(text: &str, mut at: usize) -> usize {
    loop {
        at += match &text.as_bytes()[at..] {
            [b' ' | b'\t' | b'\r' | b'\n', ..] => 1,
            [b'/', b'/', ..] => text[at..].find(['\n', '\r']).unwrap_or(text.len() - at),
            [b'/', b'*', ..] => match text[at + 2..].find("*/") {
                Some(length) => length + 4,
                None => return at,
            },
            _ => return at,
        };
    }
}
