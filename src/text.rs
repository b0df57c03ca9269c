//! Small jobs on text.

use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

/// Whether a terminal would obey this character, or reorder text around it, rather than show it.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// The text with line breaks and every other control character as spaces.
pub fn one_line(text: &str) -> String {
    text.replace(is_control, " ")
}

/// How many bytes come before the first CR or LF.
pub fn line_length(bytes: &[u8]) -> usize {
    let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
    // Eight bytes at a time, since a build for size is not vectorised. One up to CR borrows its high bit.
    let has_low_byte =
        |word: u64| word.wrapping_sub(0x0e0e_0e0e_0e0e_0e0e) & !word & 0x8080_8080_8080_8080 != 0;
    let is_clear = |word: &&[u8; 8]| !has_low_byte(u64::from_le_bytes(**word)) || !word.iter().any(is_break);
    let clear = bytes.as_chunks().0.iter().take_while(is_clear).count() * 8;
    bytes[clear..].iter().position(is_break).map_or(bytes.len(), |at| clear + at)
}

/// At most `max` characters, the last being `…` if some were cut.
pub fn shorten(text: &str, max: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().map(|(at, _)| at).skip(max.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(end), Some(_)) => format!("{}…", &text[..end]).into(),
        _ => text.into(),
    }
}

/// Edits (insert, delete, replace, swap two neighbours) from `a` to `b`, if no more than `max`.
pub fn edit_distance<T: PartialEq>(a: &[T], b: &[T], max: usize) -> Option<usize> {
    if a.len().abs_diff(b.len()) > max {
        return None;
    }
    let mut rows: [Vec<usize>; 3] = std::array::from_fn(|_| (0..=b.len()).collect());
    for i in 0..a.len() {
        rows.rotate_left(1);
        let [older, above, row] = &mut rows;
        row[0] = i + 1;
        for j in 0..b.len() {
            row[j + 1] = (above[j] + usize::from(a[i] != b[j])).min(above[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                row[j + 1] = row[j + 1].min(older[j - 1] + 1);
            }
        }
        if row.iter().all(|&edits| edits > max) {
            return None;
        }
    }
    Some(rows[2][b.len()]).filter(|&edits| edits <= max)
}

/// The known words that `word` may be a misspelling of, nearest first. Letter case does not count.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let letters = |text: &str| text.chars().flat_map(char::to_lowercase).collect::<Vec<_>>();
    let word = letters(word);
    let max = (word.len() / 3).clamp(1, 4);
    let mut near: Vec<_> = known
        .into_iter()
        .filter_map(|name| Some((edit_distance(&word, &letters(name), max)?, name)))
        .collect();
    near.sort_unstable();
    near.into_iter().map(|(_, name)| name).collect()
}

/// Now, in RFC 3339 form, UTC.
pub fn timestamp() -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let (days, second) = (now.as_secs() / 86_400, now.as_secs() % 86_400);
    // Years are counted from March, which puts the leap day last.
    let (era, day) = ((days + 719_468) / 146_097, (days + 719_468) % 146_097);
    let year = (day - day / 1_460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    format!(
        "{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z",
        era * 400 + year + u64::from(month >= 10),
        (month + 2) % 12 + 1,
        day - (153 * month + 2) / 5 + 1,
        second / 3_600,
        second / 60 % 60,
        second % 60,
        now.subsec_millis()
    )
}

/// The first few names with commas between them, and how many are left out.
pub fn list(names: impl IntoIterator<Item = impl AsRef<str>>, max: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(max).map(|name| name.as_ref().to_owned()).collect();
    match names.count() {
        0 => shown.join(", "),
        rest => format!("{}, … (+{rest})", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_ends_at_its_first_break() {
        let mut random = crate::random::Random(1);
        for _ in 0..2_000 {
            let text = random.text(&["\n", "\r", "\t", "\u{e}", "查询", "a longer piece", "\0"], 12);
            assert_eq!(super::line_length(text.as_bytes()), text.find(['\n', '\r']).unwrap_or(text.len()));
        }
    }
}
