//! Tells how much memory JSON would take, before it is parsed.

/// A parsed object has room for several entries, however few it holds.
const OBJECT: usize = 3;

/// About how many keys and values `text` holds, with each object counted as several. One takes
/// about 100 bytes once it is parsed.
pub fn count_values(text: &[u8]) -> usize {
    let mut count = 0;
    let mut at = 0;
    while let Some(byte) = text.get(at) {
        at += 1;
        match byte {
            b'"' => at = end_of_string(text, at),
            b'{' | b'[' => count += OBJECT,
            b',' | b':' => count += 1,
            _ => {}
        }
    }
    count
}

fn end_of_string(text: &[u8], mut at: usize) -> usize {
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found + 1;
        if text[at - 1] == b'"' {
            return at;
        }
        at += 1;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_stands_in_a_string_does_not_count() {
        let plain = count_values(br#"{"a": "b", "c": [1, 2]}"#);
        assert_eq!(plain, 2 * OBJECT + 4);
        assert_eq!(count_values(br#"{"a": "{[\",:\\", "c": [1, 2]}"#), plain);
        assert_eq!(count_values(br#"["cut, short\"#), OBJECT);
    }
}
