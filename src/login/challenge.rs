//! What a `WWW-Authenticate` header asks of a bearer token (RFC 6750, section 3).

#[derive(Default, PartialEq, Debug)]
pub struct Challenge {
    pub resource_metadata: Option<String>,
    pub scopes: Vec<String>,
}

impl Challenge {
    /// Several headers are read as one, joined by commas. Other schemes' parameters are passed over.
    pub fn parse(header: &str) -> Challenge {
        let mut challenge = Challenge::default();
        let (mut rest, mut is_bearer) = (header, false);
        while !rest.is_empty() {
            rest = rest.trim_start_matches([' ', '\t', ',']);
            let (name, after) = rest.split_at(rest.find([' ', '\t', ',', '=']).unwrap_or(rest.len()));
            let Some(after) = after.trim_start().strip_prefix('=') else {
                (rest, is_bearer) = (after, name.eq_ignore_ascii_case("bearer"));
                continue;
            };
            let value;
            (value, rest) = take_value(after.trim_start());
            if is_bearer && name.eq_ignore_ascii_case("resource_metadata") {
                challenge.resource_metadata = Some(value);
            } else if is_bearer && name.eq_ignore_ascii_case("scope") {
                // A scope is printable ASCII, and may end up in a command that a person is shown.
                let is_scope = |word: &&str| word.bytes().all(|byte| byte.is_ascii_graphic());
                challenge.scopes = value.split_whitespace().filter(is_scope).map(String::from).collect();
            }
        }
        challenge
    }
}

/// A bare or quoted value, and what follows it.
fn take_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_at(text.find([' ', '\t', ',']).unwrap_or(text.len()));
        return (value.to_owned(), rest);
    };
    let (mut value, mut characters) = (String::new(), quoted.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => value.extend(characters.next()),
            _ => value.push(character),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn only_the_bearer_challenge_counts() {
        let challenge = Challenge::parse(
            r#"Negotiate YQ==, bearer error="a \"scope=x\", b", Scope = "a b",resource_metadata=https://h/m?a=b, DPoP scope="c""#,
        );
        assert_eq!(challenge.scopes, ["a", "b"]);
        assert_eq!(challenge.resource_metadata.unwrap(), "https://h/m?a=b");
    }

    #[test]
    fn any_text_is_read_and_any_quoted_value_comes_back() {
        let mut random = Random(2);
        for _ in 0..5000 {
            let text = random.text(&["Bearer", "scope", "=", "\"", "\\", ",", " ", "\u{a0}", "\n", "仓"], 12);
            assert!(Challenge::parse(&text).scopes.iter().all(|scope| scope.is_ascii()));
            let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
            let challenge = Challenge::parse(&format!("Bearer resource_metadata=\"{escaped}\""));
            assert_eq!(challenge, Challenge { resource_metadata: Some(text), scopes: Vec::new() });
        }
    }
}
