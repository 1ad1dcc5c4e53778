//! Takes values out of what the server says. Terraform's sensitive marks never reach us, so any value may be one.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::kinds::SECRET;
use super::{Json, Kind, items, members, meta, text};

const HIDDEN: &str = "(hidden)";
const MAX_CHARS: usize = 1500;
/// A shorter value is looked for only in quotes, or the message's own words would go.
const MIN_BARE: usize = 4;
/// A value this long is no accident, even inside a word.
const MIN_EMBEDDED: usize = 8;
/// After these the server quotes a value, which may be a whole template or a whole stored object.
const VALUE_LEADS: [&str; 4] = ["Invalid value: ", "Unsupported value: ", "Duplicate value: ", "Not found: "];

/// A Secret's values, encoded and plain.
pub fn secret_values(secret: &Json) -> Vec<String> {
    let spellings = |encoded: &str| {
        [Some(encoded.to_owned()), STANDARD.decode(encoded).ok().map(|it| String::from_utf8_lossy(&it).into_owned())]
    };
    members(&secret["data"]).flat_map(|(_, value)| spellings(text(value))).flatten().collect()
}

/// Rids `message` of the values of `objects`, apart from their identity.
pub fn redact(message: &str, objects: &[&Json]) -> String {
    let mut values = BTreeSet::new();
    let mut secrets = BTreeSet::new();
    for object in objects {
        collect(object, &mut values);
        if Kind::of(object).is(SECRET) {
            secrets.extend(secret_values(object));
        }
    }
    let identity = |object: &&Json| {
        [text(&object["apiVersion"]), text(&object["kind"]), meta(object, "name"), meta(object, "namespace")]
            .map(str::to_owned)
    };
    let public: BTreeSet<String> = objects.iter().flat_map(identity).collect();
    values.retain(|value| !public.contains(*value));
    values.extend(secrets.iter().map(String::as_str));

    let mut message = without_quoted_values(message);
    let lines = values.iter().flat_map(|value| value.lines().map(str::trim).filter(|line| line.len() >= MIN_EMBEDDED));
    let mut needles: Vec<&str> =
        values.iter().copied().filter(|it| it.len() >= MIN_BARE || secrets.contains(*it)).chain(lines).collect();
    needles.sort_by_key(|needle| std::cmp::Reverse(needle.len()));
    for needle in needles.into_iter().filter(|needle| !needle.is_empty()) {
        message = hide_bare(&message, needle);
    }
    // What follows the first line is a diff of the object.
    let message = message
        .split("\n@@")
        .next()
        .unwrap_or_default()
        .split("\n  core.")
        .next()
        .unwrap_or_default()
        .split("\n\u{a0}")
        .next()
        .unwrap_or_default();
    let is_value = |quoted: &str| {
        values.contains(quoted)
            || quoted.len() >= MIN_EMBEDDED
                && !public.contains(quoted)
                && values.iter().any(|value| value.contains(quoted))
    };
    hide_quoted(message, is_value).chars().take(MAX_CHARS).collect::<String>().trim().to_owned()
}

fn collect<'a>(value: &'a Json, into: &mut BTreeSet<&'a str>) {
    into.extend(value.as_str().filter(|text| !text.is_empty()));
    items(value).iter().for_each(|item| collect(item, into));
    members(value)
        .filter(|(name, _)| !matches!(name.as_str(), "managedFields" | "status"))
        .for_each(|(_, member)| collect(member, into));
}

fn without_quoted_values(message: &str) -> String {
    // A type error ends with a dump of the value.
    let message =
        message.lines().map(|line| line.split(", got ").next().unwrap_or(line)).collect::<Vec<_>>().join("\n");
    let mut result = String::new();
    let mut rest = message.as_str();
    while let Some(end) = VALUE_LEADS.iter().filter_map(|lead| rest.find(lead).map(|at| at + lead.len())).min() {
        result.push_str(&rest[..end - 2]);
        rest = &rest[end..];
        rest = &rest[value_length(rest)..];
    }
    result + rest
}

/// The length of the quoted, bracketed or bare value that `text` starts with.
fn value_length(text: &str) -> usize {
    let (mut depth, mut is_quoted, mut is_escaped) = (0_usize, false, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' if is_quoted => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' if depth > 0 => depth -= 1,
            ':' | ',' | ']' if depth == 0 => return at,
            _ => {}
        }
    }
    text.len()
}

fn hide_bare(message: &str, needle: &str) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for (at, _) in message.match_indices(needle) {
        let is_word = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        let is_embedded =
            is_word(message[..at].chars().next_back()) || is_word(message[at + needle.len()..].chars().next());
        if needle.len() >= MIN_EMBEDDED || !is_embedded {
            result.push_str(&message[copied..at]);
            result.push_str(HIDDEN);
            copied = at + needle.len();
        }
    }
    result + &message[copied..]
}

/// Hides quoted text that is a value or a part of one, and any with escapes, which a search for values would miss.
fn hide_quoted(message: &str, is_value: impl Fn(&str) -> bool) -> String {
    let mut result = String::new();
    let mut rest = message;
    while let Some(open) = rest.find(['"', '\'']) {
        let (before, quoted) = rest.split_at(open + 1);
        result.push_str(before);
        rest = quoted;
        let quote = before.chars().next_back();
        let is_apostrophe = quote == Some('\'') && before[..open].ends_with(char::is_alphanumeric);
        let mut is_escaped = false;
        let closes = |c: char| {
            !std::mem::replace(&mut is_escaped, false) && {
                is_escaped = c == '\\';
                Some(c) == quote
            }
        };
        if let Some(close) = quoted.find(closes).filter(|_| !is_apostrophe) {
            let inside = &quoted[..close];
            let is_one_character = inside.chars().count() == 1 && before.ends_with("character '");
            result.push_str(if is_value(inside) || inside.contains('\\') || is_one_character {
                HIDDEN
            } else {
                inside
            });
            result.extend(quote);
            rest = &quoted[close + 1..];
        }
    }
    result + rest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_go_and_reasons_stay() {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "locker", "labels": {"a": "x"}}, "data": {"pin": STANDARD.encode("hunter2\nsecond \"line\"")}});
        let job = json!({"env": [{"value": "postgres://user:swordfish@db"}, {"value": "tiger"}]});
        let cases = [
            (
                r#"Invalid value: {"env":[{"value":"old}: secret"}]}: field is immutable"#,
                "Invalid value: field is immutable",
            ),
            ("Invalid value: 70000: must be between 1 and 65535", "Invalid value: must be between 1 and 65535"),
            (".data.pin: expected string, got &value.valueUnstructured{Value:1234}", ".data.pin: expected string"),
            (
                "denied: tiger isn't allowed in \"locker\", nor is \"x\"",
                "denied: (hidden) isn't allowed in \"locker\", nor is \"(hidden)\"",
            ),
            ("bad password 'swordfish'", "bad password '(hidden)'"),
            (r#"saw "hunter2\nsecond \"line\"" here"#, "saw \"(hidden)\" here"),
            ("saw hunter2\nsecond \"line\" here", "saw (hidden) here"),
            ("may not change fields\n@@ -1 +1 @@\n- \"Value\": \"old\"", "may not change fields"),
            ("invalid character 'h' looking for", "invalid character '(hidden)' looking for"),
        ];
        for (message, expected) in cases {
            assert_eq!(redact(message, &[&secret, &job]), expected);
        }
    }
}
