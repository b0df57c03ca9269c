//! The regular expressions that both JavaScript, with the `u` flag, and Python's `re` compile.

const MAX_LENGTH: usize = 2_000;
const MAX_GROUP_DEPTH: usize = 32;
/// These need a backslash to stand for themselves, and no other letter may have one for that.
const SYNTAX: &str = r"^$\.*+?()[]{}|";

enum Atom {
    Letter(char),
    /// Such as `\d`, which cannot end a range.
    Set,
}

pub fn is_portable(pattern: &str) -> bool {
    let mut rest = pattern;
    pattern.len() <= MAX_LENGTH && take_terms(&mut rest, 0).is_some() && rest.is_empty()
}

/// Takes everything up to the end of the group.
fn take_terms(rest: &mut &str, depth: usize) -> Option<()> {
    while !rest.is_empty() && !rest.starts_with(')') {
        if skip(rest, &["^", "$", "|", r"\b", r"\B"]) {
            continue;
        }
        let is_lookahead = skip(rest, &["(?=", "(?!"]);
        if is_lookahead || skip(rest, &["(?:", "("]) {
            (depth < MAX_GROUP_DEPTH).then_some(())?;
            take_terms(rest, depth + 1)?;
            *rest = rest.strip_prefix(')')?;
        } else if skip(rest, &["[^", "["]) {
            take_class(rest)?;
        } else if !skip(rest, &["."]) {
            take_atom(rest, SYNTAX)?;
        }
        if !is_lookahead && (skip(rest, &["*", "+", "?"]) || take_count(rest).is_some()) {
            skip(rest, &["?"]);
        }
    }
    Some(())
}

/// Takes `{2}`, `{2,}` or `{2,5}`.
fn take_count(rest: &mut &str) -> Option<()> {
    let (count, after) = rest.strip_prefix('{')?.split_once('}').filter(|(count, _)| !count.contains('+'))?;
    let (min, max) = count.split_once(',').unwrap_or((count, ""));
    let min: u16 = min.parse().ok()?;
    (max.is_empty() || min <= max.parse().ok()?).then(|| *rest = after)
}

/// Takes a class after its opening bracket. The two languages disagree about an empty one.
fn take_class(rest: &mut &str) -> Option<()> {
    let take_member =
        |rest: &mut &str| if skip(rest, &[r"\-"]) { Some(Atom::Letter('-')) } else { take_atom(rest, "]") };
    loop {
        let first = take_member(rest)?;
        if !rest.starts_with("-]") && skip(rest, &["-"]) {
            match (first, take_member(rest)?) {
                (Atom::Letter(first), Atom::Letter(last)) if first <= last => {}
                _ => return None,
            }
        }
        if skip(rest, &["]"]) {
            return Some(());
        }
    }
}

/// Takes an escape, or a letter that is not among `special`.
fn take_atom(rest: &mut &str, special: &str) -> Option<Atom> {
    let mut letters = rest.chars();
    let atom = match letters.next()? {
        '\\' => match letters.next()? {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' | 'f' | 'n' | 'r' | 't' | 'v' => Atom::Set,
            kind @ ('x' | 'u') => {
                let mut code = 0;
                for _ in 0..if kind == 'x' { 2 } else { 4 } {
                    code = code * 16 + letters.next()?.to_digit(16)?;
                }
                Atom::Letter(char::from_u32(code)?)
            }
            letter if letter == '/' || SYNTAX.contains(letter) => Atom::Letter(letter),
            _ => return None,
        },
        letter if special.contains(letter) => return None,
        letter => Atom::Letter(letter),
    };
    *rest = letters.as_str();
    Some(atom)
}

/// Takes the first of these that the text starts with.
fn skip(rest: &mut &str, starts: &[&str]) -> bool {
    let Some(after) = starts.iter().find_map(|start| rest.strip_prefix(start)) else { return false };
    *rest = after;
    true
}
