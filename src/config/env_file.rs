//! `NAME=value` lines, as dotenv files have them.

/// The variables in the order written, or the number of the first line that is not one.
pub fn parse(text: &str) -> Result<Vec<(String, String)>, usize> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut variables = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if rest.starts_with('#') {
            rest = split_line(rest).1.trim_start();
            continue;
        }
        let line_number = || text[..text.len() - rest.len()].matches('\n').count() + 1;
        let (name, value, after) = assignment(rest).ok_or_else(line_number)?;
        variables.push((name.to_owned(), value));
        rest = after.trim_start();
    }
    Ok(variables)
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// The name and value that `text` starts with, and the lines after them.
fn assignment(text: &str) -> Option<(&str, String, &str)> {
    let (name, written) = text.split_once('=')?;
    let name = name.strip_prefix("export ").unwrap_or(name).trim_matches([' ', '\t']);
    if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || "_.-".contains(letter)) {
        return None;
    }
    let mut letters = written.trim_start_matches([' ', '\t']).chars();
    let Some(quote @ ('"' | '\'' | '`')) = letters.next() else {
        let (line, after) = split_line(written);
        // A `#` inside a word is part of a password or URL.
        let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with([' ', '\t']));
        return Some((name, line[..comment.map_or(line.len(), |(at, _)| at)].trim().to_owned(), after));
    };
    let mut value = String::new();
    loop {
        match letters.next()? {
            letter if letter == quote => break,
            '\\' if quote == '"' => match letters.next()? {
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                letter @ ('"' | '\\') => value.push(letter),
                letter => value.extend(['\\', letter]),
            },
            letter => value.push(letter),
        }
    }
    let (tail, after) = split_line(letters.as_str());
    matches!(tail.trim_start().chars().next(), None | Some('#')).then_some((name, value, after))
}
