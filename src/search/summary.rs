//! Finds where a description says what the tool does, and makes one line of it.

use std::ops::Range;

use crate::text;

const MAX_CHARACTERS: usize = 120;
/// A first sentence with fewer bytes says too little to stand alone.
const MIN_SENTENCE_BYTES: usize = 24;
/// How far to look for prose, and for the end of a sentence.
const MAX_SKIPPED_BYTES: usize = 8_192;
const MAX_SENTENCE_BYTES: usize = 512;

/// The bytes that a sentence's last character can start with.
const MAY_END: [bool; 256] = {
    let mut table = [false; 256];
    let (bytes, mut at) = (b"\n.!?\xe3\xef", 0);
    while at < bytes.len() {
        table[bytes[at] as usize] = true;
        at += 1;
    }
    table
};

/// One line that says what the tool does: the first sentence without its markup, or else the name as words.
pub fn summary(name: &str, description: &str) -> String {
    let first = opening(description);
    let mut line = plain(&description[first.clone()]);
    if line.len() < MIN_SENTENCE_BYTES && line.ends_with(['.', '!', '?', '。']) {
        let rest = &description[first.end..];
        if !rest.trim_start_matches([' ', '\r']).starts_with('\n') {
            line = plain(&description[first.start..first.end + sentence_len(rest)]);
        }
    }
    if line.is_empty() {
        line = spell_out(name);
    }
    text::shorten(line.trim_end_matches([':', '：']), MAX_CHARACTERS).into_owned()
}

/// The first sentence of prose. Headings count only where there is nothing else.
pub fn opening(description: &str) -> Range<usize> {
    let (mut at, mut in_code, mut heading) = (0, false, None);
    for line in description[..description.floor_char_boundary(MAX_SKIPPED_BYTES)].split_inclusive('\n') {
        let (content, end) = (line.trim(), at + line.len());
        let words = content.trim_start_matches(['#', '>', '-', '+', '•', ' ']);
        let start = at + line.trim_end().len() - words.len();
        at = end;
        if content.starts_with("```") || content.starts_with("~~~") {
            in_code = !in_code;
        } else if in_code || is_decoration(words) {
        } else if content.starts_with('#') || is_label(words) {
            heading = heading.or(Some(start..start + words.len()));
        } else {
            return start..start + sentence_len(&description[start..]);
        }
    }
    heading.unwrap_or(0..0)
}

/// A rule, a table row, an image or a lone tag.
fn is_decoration(line: &str) -> bool {
    let lone_tag = line.starts_with('<') && line.find('>') == Some(line.len() - 1);
    lone_tag
        || ["|", "![", "[!["].iter().any(|mark| line.starts_with(mark))
        || !line.contains(char::is_alphanumeric)
}

/// A line such as `**Purpose:**`.
fn is_label(line: &str) -> bool {
    line.len() < MIN_SENTENCE_BYTES && line.trim_end_matches('*').ends_with([':', '：'])
}

fn sentence_len(text: &str) -> usize {
    let text = &text[..text.floor_char_boundary(MAX_SENTENCE_BYTES)];
    let mut marks = text.bytes().enumerate().filter(|&(_, byte)| MAY_END[usize::from(byte)]);
    let ends = marks.find_map(|(at, byte)| match byte {
        // A line that goes on in lower case was only wrapped.
        b'\n' => {
            (!text[at + 1..].trim_start_matches([' ', '\t']).starts_with(char::is_lowercase)).then_some(at)
        }
        b'.' | b'!' | b'?' => {
            let abbreviated = ["e.g", "i.e", " vs"].iter().any(|short| text[..at].ends_with(short));
            (text[at + 1..].starts_with(char::is_whitespace) && !abbreviated && at > 2).then_some(at + 1)
        }
        _ => ['。', '！', '？']
            .into_iter()
            .find(|&stop| text[at..].starts_with(stop))
            .map(|stop| at + stop.len_utf8()),
    });
    ends.unwrap_or(text.len())
}

/// Without emphasis, code marks, link targets, paired tags, control characters and runs of spaces.
fn plain(markdown: &str) -> String {
    let mut rest = &markdown[..markdown.floor_char_boundary(2 * MAX_SENTENCE_BYTES)];
    let mut line = String::with_capacity(rest.len());
    while let Some(letter) = rest.chars().next() {
        let mut len = letter.len_utf8();
        match letter {
            '`' => {}
            '*' if rest.starts_with("**") => len = 2,
            '*' if line.is_empty() => {}
            ']' if rest.starts_with("](") => {
                len = rest.find(')').map_or(rest.len(), |end| end + 1);
                line.rfind('[').map(|at| line.remove(at));
            }
            // `<name>` in the middle of a sentence is a placeholder.
            '<' if line.is_empty() || rest.starts_with("</") => len = rest.find('>').map_or(1, |end| end + 1),
            _ if letter.is_whitespace() || text::is_control(letter) => {
                if !line.is_empty() && !line.ends_with(' ') {
                    line.push(' ');
                }
            }
            _ => line.push(letter),
        }
        rest = &rest[len..];
    }
    line.truncate(line.trim_end().len());
    line
}

/// `getOrder_detail` as `Get order detail`.
fn spell_out(name: &str) -> String {
    let mut line = String::new();
    let mut before = ' ';
    for letter in name.chars().take(2 * MAX_CHARACTERS) {
        let letter = if matches!(letter, '_' | '-' | '.') { ' ' } else { letter };
        if before.is_lowercase() && letter.is_uppercase() {
            line.push(' ');
        }
        line.extend(letter.to_lowercase());
        before = letter;
    }
    let mut line = plain(&line);
    if let Some(first) = line.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    line
}
