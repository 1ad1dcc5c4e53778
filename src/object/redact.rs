//! Takes values out of what the server says. Terraform's sensitive marks never reach us, so any value may be one.

use std::collections::{BTreeMap, BTreeSet};

use super::compare::holds_quantity;
use super::{Json, Path, Step, items, members};

const HIDDEN: &str = "(hidden)";
const MAX_CHARS: usize = 1500;
/// A shorter value is looked for only in quotes, or the message's own words would go.
const MIN_BARE: usize = 4;
/// A value this long is no accident, even inside a word.
const MIN_EMBEDDED: usize = 8;
/// After these the server quotes a value, which may be a whole template or a whole stored object.
const VALUE_LEADS: [&str; 4] = ["Invalid value: ", "Unsupported value: ", "Duplicate value: ", "Not found: "];

/// Who wrote a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// The API server's validation, which puts quotes around a short value.
    Server,
    Anyone,
}

/// Whether the value at `path` is a name, an image, a quantity, a list's key or one of the API's own words.
///
/// None of these is secret, and no message can be understood without them.
pub fn is_public(path: &Path) -> bool {
    const FIELDS: [&str; 20] = [
        "apiVersion",
        "apiGroup",
        "kind",
        "name",
        "namespace",
        "image",
        "mountPath",
        "devicePath",
        "ip",
        "protocol",
        "type",
        "operator",
        "effect",
        "scheme",
        "topologyKey",
        "whenUnsatisfiable",
        "fieldPath",
        "accessModes",
        "policyTypes",
        "serviceAccount",
    ];
    let mut keys =
        path.0.iter().rev().filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
    let (name, parent) = (keys.next().unwrap_or_default(), keys.next().unwrap_or_default());
    let is_word = FIELDS.contains(&name) || name.ends_with("Name") && name != "userName" || name.ends_with("Policy");
    let is_free_form = matches!(parent, "data" | "stringData" | "binaryData" | "annotations" | "labels" | "parameters");
    !is_free_form && (is_word || holds_quantity(parent, name))
}

/// What stands in a message for the value at `path`.
pub fn label_of(path: &Path, object: &Json) -> String {
    format!("(hidden: {})", path.named(object))
}

/// Replaces in `message` each of `secrets`, and each value of `objects` that is not public, by where it stands.
pub fn redact(message: &str, author: Author, objects: &[&Json], secrets: &[String]) -> String {
    let (mut values, mut public) = (BTreeMap::new(), BTreeSet::new());
    for object in objects {
        visit_strings(object, &mut Path::default(), &mut |path, text| match is_public(path) {
            true => drop(public.insert(text)),
            false => drop(values.entry(text).or_insert_with(|| label_of(path, object))),
        });
    }
    values.retain(|value, _| !public.contains(value));
    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
        values.entry(secret).or_insert_with(|| HIDDEN.to_owned());
    }

    let shortest = if author == Author::Server { MIN_EMBEDDED } else { MIN_BARE };
    let wholes = values.iter().filter(|(value, _)| value.len() >= shortest || secrets.iter().any(|it| it == **value));
    let lines = values.iter().flat_map(|(value, label)| value.lines().map(move |line| (line.trim(), label)));
    // A parser's complaint about a value quotes it whole, and then names the part that it could not read.
    let quoted = values.iter().filter(|(value, _)| message.contains(&format!("value: \"{value}\"")));
    let words = quoted.flat_map(|(value, label)| value.split([' ', ',']).map(move |word| (word, label)));
    let mut needles: Vec<_> = wholes
        .map(|(value, label)| (*value, label))
        .chain(lines.filter(|(line, _)| line.len() >= MIN_EMBEDDED))
        .collect();
    needles.extend(words.filter(|(word, _)| word.len() >= MIN_BARE));
    needles.sort_by_key(|(needle, _)| std::cmp::Reverse(needle.len()));

    // Each piece is either what is left of the message, or a label that no later search may touch.
    let stand_in = |quoted: &str| {
        values.get(quoted).map(|label| label.replace('"', "\0")).or_else(|| public.get(quoted).map(ToString::to_string))
    };
    let mut pieces = vec![(without_quoted_values(message, stand_in), false)];
    for (needle, label) in needles {
        let split = |(text, is_label): (String, bool)| {
            if is_label { vec![(text, true)] } else { hide_bare(&text, needle, label, &public) }
        };
        pieces = pieces.into_iter().flat_map(split).collect();
    }
    let message: String =
        pieces.into_iter().map(|(text, is_label)| if is_label { text.replace('"', "\0") } else { text }).collect();
    // What follows the first line is a diff of the object.
    let message = ["\n@@", "\n  core.", "\n\u{a0}"]
        .iter()
        .fold(message.as_str(), |rest, start| rest.split(start).next().unwrap_or_default());
    let label_for = |quoted: &str| {
        let holds_it = |(value, _): &(&&str, &String)| quoted.len() >= MIN_EMBEDDED && value.contains(quoted);
        let found = values.get(quoted).or_else(|| values.iter().find(holds_it).map(|(_, label)| label));
        found.filter(|_| !public.contains(quoted)).cloned()
    };
    hide_quoted(message, label_for).replace('\0', "\"").chars().take(MAX_CHARS).collect::<String>().trim().to_owned()
}

/// Calls `visit` with each string of `value` that a configuration could have set.
pub fn visit_strings<'a>(value: &'a Json, path: &mut Path, visit: &mut impl FnMut(&Path, &'a str)) {
    if let Some(text) = value.as_str().filter(|text| !text.is_empty()) {
        visit(path, text);
    }
    let named = members(value).filter(|(name, _)| !matches!(name.as_str(), "managedFields" | "status"));
    let listed = items(value).iter().enumerate().map(|(at, item)| (Step::Index(at), item));
    for (step, child) in named.map(|(name, member)| (Step::Key(name.clone()), member)).chain(listed) {
        path.0.push(step);
        visit_strings(child, path, visit);
        path.0.pop();
    }
}

/// Takes out the value that follows each of [`VALUE_LEADS`], or puts its `stand_in` there if it is a plain string.
fn without_quoted_values(message: &str, stand_in: impl Fn(&str) -> Option<String>) -> String {
    // A type error ends with a dump of the value.
    let message =
        message.lines().map(|line| line.split(", got ").next().unwrap_or(line)).collect::<Vec<_>>().join("\n");
    let mut result = String::new();
    let mut rest = message.as_str();
    while let Some(end) = VALUE_LEADS.iter().filter_map(|lead| rest.find(lead).map(|at| at + lead.len())).min() {
        let (lead, value) = (&rest[..end], &rest[end..end + value_length(&rest[end..])]);
        let plain = value.strip_prefix('"').and_then(|it| it.strip_suffix('"')).filter(|it| !it.contains(['\\', '"']));
        result +=
            &plain.and_then(&stand_in).map_or_else(|| lead[..end - 2].to_owned(), |shown| format!("{lead}\"{shown}\""));
        rest = &rest[end + value.len()..];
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

/// Splits `message` around `needle`, unless that is a short part of a word, or a part of a public value.
fn hide_bare(message: &str, needle: &str, label: &str, public: &BTreeSet<&str>) -> Vec<(String, bool)> {
    let mut pieces = Vec::new();
    let mut copied = 0;
    for (at, _) in message.match_indices(needle) {
        let is_word = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        let is_embedded =
            is_word(message[..at].chars().next_back()) || is_word(message[at + needle.len()..].chars().next());
        let is_within = |name: &&str| {
            name.match_indices(needle).any(|(offset, _)| {
                at.checked_sub(offset).and_then(|start| message.get(start..)).is_some_and(|rest| rest.starts_with(name))
            })
        };
        if (needle.len() >= MIN_EMBEDDED || !is_embedded) && !public.iter().any(is_within) {
            pieces.extend([(message[copied..at].to_owned(), false), (label.to_owned(), true)]);
            copied = at + needle.len();
        }
    }
    pieces.push((message[copied..].to_owned(), false));
    pieces
}

/// Whether `text` ends within the server's list of the values that a field may have.
fn is_among_choices(text: &str) -> bool {
    text.rsplit_once("supported values: ")
        .is_some_and(|(_, list)| list.split('"').step_by(2).all(|gap| gap.trim_matches([',', ' ']).is_empty()))
}

/// Hides quoted text that is a value or a part of one, and a string with escapes, which a search for values would miss.
fn hide_quoted(message: &str, label_for: impl Fn(&str) -> Option<String>) -> String {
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
            let is_pattern =
                ["regex used for validation is '", "should match '"].iter().any(|lead| before.ends_with(lead));
            let is_opaque = inside.contains('\\') && !is_pattern || is_one_character;
            let label = label_for(inside).filter(|_| !is_among_choices(&result));
            result.push_str(label.as_deref().unwrap_or(if is_opaque { HIDDEN } else { inside }));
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
        let secrets = ["hunter2\nsecond \"line\"".to_owned()];
        let env = json!([{"name": "DB", "value": "postgres://user:swordfish@db"}, {"name": "CAT", "value": "tiger"}]);
        let pod = json!({
            "metadata": {"name": "locker", "labels": {"a.b": "x", "app": "shop"}},
            "env": env, "image": "shop:1", "limits": {"cpu": "1500m"}, "schedule": "lion * * * *",
        });
        let cases = [
            (
                r#"Invalid value: {"env":[{"value":"old}: secret"}]}: field is immutable"#,
                "Invalid value: field is immutable",
            ),
            ("Invalid value: 70000: must be between 1 and 65535", "Invalid value: must be between 1 and 65535"),
            (".data.pin: expected string, got &value.valueUnstructured{Value:1234}", ".data.pin: expected string"),
            (
                r#"denied: tiger isn't allowed in "locker", nor is "x""#,
                r#"denied: (hidden: env[name=CAT].value) isn't allowed in "locker", nor is "(hidden: metadata.labels["a.b"])""#,
            ),
            ("bad password 'swordfish'", "bad password '(hidden: env[name=DB].value)'"),
            (r#"saw "hunter2\nsecond \"line\"" here"#, "saw \"(hidden)\" here"),
            ("saw hunter2\nsecond \"line\" here", "saw (hidden) here"),
            ("may not change fields\n@@ -1 +1 @@\n- \"Value\": \"old\"", "may not change fields"),
            (r#"Unsupported value: "tiger": no"#, r#"Unsupported value: "(hidden: env[name=CAT].value)": no"#),
            (
                r#"Invalid value: "lion * * * *": no int in lion"#,
                r#"Invalid value: "(hidden: schedule)": no int in (hidden: schedule)"#,
            ),
            ("invalid character 'h' looking for", "invalid character '(hidden)' looking for"),
        ];
        for (message, expected) in cases {
            assert_eq!(redact(message, Author::Anyone, &[&pod], &secrets), expected);
        }
        for plain in [
            r#"env[name="CAT"].value"#,
            "cpu limit of 1500m",
            r#"pulling image "shop:1""#,
            r"regex used for validation is '(\.[a-z])*'",
        ] {
            assert_eq!(redact(plain, Author::Anyone, &[&pod], &secrets), plain);
        }
    }
}
