//! Base64 (RFC 4648).

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

pub fn encode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len().div_ceil(3) * 4);
    for group in bytes.chunks(3) {
        let bits =
            group.iter().zip([16, 8, 0]).fold(0, |bits, (&byte, shift)| bits | usize::from(byte) << shift);
        let digit = |place: usize| {
            if place <= group.len() { char::from(DIGITS[bits >> (18 - 6 * place) & 63]) } else { '=' }
        };
        text.extend((0..4).map(digit));
    }
    text
}

/// The URL-safe form, without padding.
pub fn encode_url_safe(bytes: &[u8]) -> String {
    encode(bytes).trim_end_matches('=').replace('+', "-").replace('/', "_")
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_the_vectors_of_the_rfc() {
        let encoded = ["", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"];
        for (length, expected) in encoded.into_iter().enumerate() {
            assert_eq!(super::encode(&b"foobar"[..length]), expected);
        }
        assert_eq!(super::encode(&[0xfb, 0xff, 0xfe]), "+//+");
        assert_eq!(super::encode_url_safe(&[0xfb, 0xff, 0xfe, 0x66]), "-__-Zg");
    }
}
