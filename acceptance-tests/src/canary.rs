//! A canary is any text that holds `CANARY`. Tests use canaries for every value that must stay secret.

/// The word itself, then what base64 makes of it at each of the three offsets in a group of bytes.
const SPELLINGS: [&str; 4] = ["CANARY", "Q0FOQVJZ", "NBTkFSW", "DQU5BUl"];

/// The first line that holds a canary, plain or in base64.
pub fn find(text: &str) -> Option<&str> {
    text.lines().find(|line| SPELLINGS.iter().any(|spelling| line.contains(spelling)))
}

#[cfg(test)]
mod tests {
    use base64::prelude::*;

    use super::find;

    #[test]
    fn finds_a_canary_at_any_offset_in_base64() {
        for prefix in ["", "a", "ab", "abc", "\u{ff}"] {
            assert!(find(&BASE64_STANDARD.encode(format!("{prefix}CANARY-one"))).is_some(), "after {prefix:?}");
            assert_eq!(find(&BASE64_STANDARD.encode(format!("{prefix}SPARROW-one"))), None);
        }
    }

    #[test]
    fn gives_the_line() {
        assert_eq!(find("one\npin = CANARY-two\nthree"), Some("pin = CANARY-two"));
    }
}
