use super::*;
use crate::random::Random;

/// The tokens of a random JSON value. An empty token marks where a trailing comma may stand.
fn json_tokens(random: &mut Random, depth: usize, tokens: &mut Vec<String>) {
    let string = |random: &mut Random| {
        format!(
            "\"{}\"",
            random.text(&["a", " ", "//", "/*", "*/", ",]", ",}", "\\\"", "\\\\", "单", "\\u0041"], 5)
        )
    };
    match random.below(if depth == 0 { 2 } else { 4 }) {
        0 => tokens.push(string(random)),
        1 => tokens.push(random.pick(&["0", "-1.50e+3", "1917043659912705297", "true", "null"]).to_string()),
        kind => {
            let (open, close) = if kind == 2 { ("[", "]") } else { ("{", "}") };
            tokens.push(open.into());
            for left in (0..random.below(4)).rev() {
                if open == "{" {
                    tokens.extend([string(random), ":".into()]);
                }
                json_tokens(random, depth - 1, tokens);
                tokens.push(if left == 0 { "" } else { "," }.into());
            }
            tokens.push(close.into());
        }
    }
}

#[test]
fn comments_white_space_and_trailing_commas_change_nothing() {
    let gaps = [" ", "\t", "\r\n", "\n", "// \"],注\n", "//\r", "/**/", "/* \" // ,\n} **/"];
    let mut random = Random(1);
    for _ in 0..3000 {
        let mut tokens = Vec::new();
        json_tokens(&mut random, 4, &mut tokens);
        let mut written = random.text(&gaps, 2);
        for token in &tokens {
            written += if token.is_empty() && random.one_in(2) { "," } else { token };
            written += &random.text(&gaps, 2);
        }
        assert_eq!(jsonc::compact(&written), Ok(tokens.concat()), "{written}");
    }
}

#[test]
fn without_comments_and_trailing_commas_it_accepts_just_what_json_does() {
    let pieces =
        ["[", "]", "{", "}", "\"a\":", "\"", "\\", "1", "-", ".", "e", "tr", "ue", " ", "\n", ",1", "单"];
    let mut random = Random(2);
    for _ in 0..50_000 {
        let text = random.text(&pieces, 7);
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        match jsonc::compact(&text) {
            Ok(_) => assert!(is_json, "{text}"),
            Err(error) => assert!(!is_json && error.offset <= text.len(), "{text}"),
        }
    }
}

#[test]
fn an_error_points_into_the_text_as_written() {
    // `^` marks the place, and is taken out.
    for (marked, cause) in [
        ("/* 注 */ {\n \"a\": 1 // x\n ^\"b\": 2}", "expected `,` or `}`"),
        ("[1/**/^2]", "expected `,` or `]`"),
        ("[^,]", "expected value"),
        ("[1^，2]", "a curly quote, full-width sign or special space stands outside a string"),
        ("[1,^,2]", "expected value"),
        ("{ ^a: 1 }", "key must be a string"),
        ("[ \"C:\\^Users\" ]", "a backslash in a string must be doubled"),
        ("[ \"open^\n]", "a string is not closed, or holds a tab"),
        ("[1] ^/* open", "a comment is never closed"),
        ("{\"a\": [1, ^", "it ends too early"),
        (" // nothing^", "it is empty"),
    ] {
        let expected = jsonc::SyntaxError { offset: marked.find('^').unwrap(), cause: cause.into() };
        assert_eq!(jsonc::compact(&marked.replace('^', "")), Err(expected), "{marked}");
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    assert_eq!(jsonc::compact(&deep).as_ref(), Ok(&deep));
    World::new(&[]).server(&format!(r#""command":"x","args":{deep}"#)).assert_broken("s", "args[0]");
}

#[test]
fn env_files_give_back_the_values_written() {
    let pieces = ["a", " ", "#", " #", "=", "\"", "'", "\\", "n", "\n", "$X", "密"];
    let mut random = Random(3);
    for _ in 0..5000 {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for number in 0..random.below(4) {
            let value = random.text(&pieces, 6);
            let is_plain = value == value.trim() && !value.contains(['\n', '#', '"', '\'']);
            let written = match random.below(3) {
                0 if is_plain => value.clone(),
                1 if !value.contains('\'') => format!("'{value}'"),
                _ => format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")),
            };
            text += &random.text(&["\n", "# A=\"\n", "  "], 2);
            text += &format!("{}V{number}{}", random.pick(&["", "export "]), random.pick(&["=", " = "]));
            text += &format!("{written}{}\n", random.pick(&["", " ", " # it's a note"]));
            expected.push((format!("V{number}"), value));
        }
        assert_eq!(
            env_file::parse(&text.replace('\n', if random.one_in(2) { "\n" } else { "\r\n" })),
            Ok(expected),
            "{text}"
        );
    }
}

#[test]
fn env_files_keep_hashes_and_backslashes_and_name_a_wrong_line() {
    let parsed = env_file::parse("A=p#w\nB=C:\\new\nC=\"C:\\Work\"\nD=").unwrap();
    assert_eq!(pairs(&parsed), [("A", "p#w"), ("B", "C:\\new"), ("C", "C:\\Work"), ("D", "")]);
    for (text, line) in [("A=1\n\nword\nB=2", 3), ("A=\"open\nB=2", 1), ("A='x\ny'\nB='x' y", 3), ("=1", 1)] {
        assert_eq!(env_file::parse(text), Err(line), "{text}");
    }
}
