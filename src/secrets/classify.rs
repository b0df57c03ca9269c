//! Tells from a value and its name whether it is a secret.

/// A value under this length is too likely to be something else as well.
pub const MIN_CHARS: usize = 8;

/// A name that ends in one of these says that its value is a secret.
const SECRET_ENDINGS: &str = "password passwd passphrase pwd secret token apikey accesskey secretkey privatekey credential credentials";
/// A name that contains one of these may hold a secret, as `X-App-Key` does and `JIRA_PROJECT_KEY` does not.
const SUSPICIOUS_WORDS: &str = "auth key token secret password cookie";
/// A name that ends in one of these holds something that results mention, however random it looks.
const IDENTIFIER_ENDINGS: &str = "id ids user name email";
/// How well-known services start their keys. `eyJ` starts a JSON Web Token.
const KEY_PREFIXES: &str =
    "ghp_ gho_ ghs_ ghu_ github_pat_ glpat- sk- sk_live_ sk_test_ xoxb- xoxp- hf_ AKIA AIza eyJ -----BEGIN";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// Surely a secret, and unlike ordinary data.
    Credential,
    /// Perhaps a secret, and perhaps also a word, number or id in the user's data.
    Suspect,
}

/// `name` is that of a header, variable, option or parameter, and may be empty.
pub fn classify(name: &str, value: &str) -> Option<Kind> {
    if value.chars().count() < MIN_CHARS {
        return None;
    }
    let name = name.to_ascii_lowercase().replace(['-', '_', '.'], "");
    let ends_in = |endings: &str| endings.split(' ').any(|ending| name.ends_with(ending));
    let has_prefix = value.len() >= 20 && KEY_PREFIXES.split(' ').any(|prefix| value.starts_with(prefix));
    if has_prefix || value.starts_with("Bearer ") || ends_in("authorization cookie") {
        return Some(Kind::Credential);
    }
    let is_suspicious = is_suspicious(&name);
    let is_credential = if ends_in(SECRET_ENDINGS) {
        !is_word_or_number(value)
    } else if is_suspicious {
        is_uuid(value) || has_random_run(value, 12)
    } else {
        has_random_run(value, 20)
    };
    if is_credential && !ends_in(IDENTIFIER_ENDINGS) {
        return Some(Kind::Credential);
    }
    let may_be_key = is_uuid(value) || !value.contains(['.', '/']) && has_random_run(value, 12);
    (is_credential || is_suspicious || ends_in(SECRET_ENDINGS) || may_be_key).then_some(Kind::Suspect)
}

/// Whether a header holds a credential. Wider than `classify`, since `headersCommand` is there to print them.
pub fn is_secret(name: &str, value: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let is_identifier = IDENTIFIER_ENDINGS.split(' ').any(|ending| lower.ends_with(ending));
    match classify(name, value) {
        Some(Kind::Credential) => true,
        Some(Kind::Suspect) => is_suspicious(name) && !is_identifier && !is_word_or_number(value),
        None => false,
    }
}

pub fn is_suspicious(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SUSPICIOUS_WORDS.split(' ').any(|word| name.contains(word))
}

fn is_word_or_number(value: &str) -> bool {
    value.chars().count() < 16
        && (value.chars().all(char::is_alphabetic) || value.bytes().all(|byte| byte.is_ascii_digit()))
}

fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && value.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// Whether the value is written as keys are, not as a path or a sentence, and has a stretch of at least
/// `min_length` letters and digits that no person would choose as a name.
fn has_random_run(value: &str, min_length: usize) -> bool {
    let is_key_like = !value.starts_with(['/', '.', '~'])
        && !value.contains(":/")
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=.~:".contains(&byte));
    let mut runs = value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    is_key_like && runs.any(|run| run.len() >= min_length && is_random(run))
}

fn is_random(run: &[u8]) -> bool {
    // A capital before a small letter starts a word, and so is no sign of chance.
    let is_switch = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    let switches = run.windows(2).filter(is_switch).count();
    let has_digit = run.iter().any(u8::is_ascii_digit);
    let has_both_cases = run.iter().any(u8::is_ascii_lowercase) && run.iter().any(u8::is_ascii_uppercase);
    switches * 3 >= run.len() || has_digit && (has_both_cases || switches >= 4)
}
