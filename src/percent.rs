//! Percent-encoding, as URLs have it.

/// A `%` that starts no escape stays as it is.
pub fn decode(text: &str) -> Vec<u8> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    bytes
}

pub fn encode(text: &str, is_plain: impl Fn(u8) -> bool) -> String {
    text.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

/// One name or value of a query or form.
pub fn encode_component(text: &str) -> String {
    encode(text, |byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
}

pub fn encode_form(fields: &[(&str, &str)]) -> String {
    let pairs: Vec<_> =
        fields.iter().map(|(name, value)| format!("{name}={}", encode_component(value))).collect();
    pairs.join("&")
}

/// The first value of this name in a query or form.
pub fn form_value(form: &str, name: &str) -> Option<String> {
    let value = form.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
    Some(String::from_utf8_lossy(&decode(&value.replace('+', " "))).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn any_text_survives_a_form() {
        let mut random = Random(1);
        for _ in 0..2000 {
            let [first, second] =
                [(); 2].map(|()| random.text(&["a", "&", "=", "+", " ", "%", "41", "#", "仓"], 8));
            let form = encode_form(&[("ab", &first), ("a", &second)]);
            assert_eq!([form_value(&form, "ab"), form_value(&form, "a")], [Some(first), Some(second)]);
        }
        assert_eq!(form_value("a=b+c%2B", "a").unwrap(), "b c+");
    }
}
