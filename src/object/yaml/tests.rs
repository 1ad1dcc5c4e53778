use serde_json::json;

use super::size::{MAX_INPUT, MAX_OBJECT};
use super::*;

fn one(text: &str) -> Json {
    let mut documents = parse(text).unwrap();
    assert_eq!(documents.len(), 1);
    documents.remove(0).1
}

#[test]
fn scalars_follow_kubectl() {
    let text =
        "[0644, 0o17, 0x1F, 1_000, 08, 1.0, 1e3, .5, yes, Off, 'yes', ~, 1:30, 2001-01-01, 1.2.3, -, +-1, !!str 1]";
    let expected = json!([
        420,
        15,
        31,
        1000,
        8,
        1,
        1000,
        0.5,
        true,
        false,
        "yes",
        null,
        "1:30",
        "2001-01-01",
        "1.2.3",
        "-",
        "+-1",
        "1"
    ]);
    assert_eq!(one(&text.replace(" -,", " '-',")), expected);
    assert_eq!(one("on: 1\n0x10: 2"), json!({"true": 1, "16": 2}));
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let clean = "a:\n  b: |\n    one\n    two\n  c: [1]\n";
    let saved = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("---\n\u{feff}{clean}"),
        format!("# note\n---\n---\n{clean}...\n---\n# end\n"),
        r#"{"a": {"b": "one\ntwo\n", "c": [1.0]}}"#.to_owned(),
    ];
    for text in saved {
        assert_eq!(one(&text), one(clean), "{text:?}");
    }
}

#[test]
fn merge_keys_and_aliases_expand() {
    assert_eq!(one("a: &a {p: 1, q: 1}\nb: {<<: [*a, {p: 3, r: 3}], q: 2}")["b"], json!({"p": 1, "q": 2, "r": 3}));
}

#[test]
fn an_error_gives_the_place_and_not_the_text() {
    for secret in ["@hunter2", "*hunter2", "\"hunter2\\q\"", "!hunter2! x", "hunter2: x: y", "|hunter2"] {
        let problem = parse(&format!("a: 1\n---\nb: 2\nc: {secret}\n")).unwrap_err();
        assert!(problem.detail.starts_with("document 2, line 4"), "{}", problem.detail);
        assert!(!problem.detail.contains("hunter") && !problem.detail.contains('@'), "{}", problem.detail);
    }
}

#[test]
fn limits_are_refused() {
    let bomb: String = (1..30).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}, *a{0}]\n", at - 1)).collect();
    let nested = |levels: usize| format!("{}1{}", "{\"a\":".repeat(levels), "}".repeat(levels));
    for text in [
        format!("a0: &a0 []\n{bomb}"),
        "[".repeat(100_000),
        nested(MAX_DEPTH + 1),
        nested(5000),
        " ".repeat(MAX_BYTES + 1),
    ] {
        assert_eq!(parse(&text).unwrap_err().summary, "Input is too large");
    }
    assert!(parse(&nested(MAX_DEPTH)).is_ok());
}

#[test]
fn yaml_json_and_values_measure_the_same() {
    let value = json!({"a": [1, [], {}, [[null]], "x\"],{\\"], "b,": {"c": {"d": " "}}, "": true});
    assert_eq!(Size::of(&value), Size { values: 13, mappings: 4, bytes: 12 });
    for text in [value.to_string(), format!("{value:#}"), write(&value).unwrap(), format!("{value} # YAML after all")] {
        let mut reader = Reader::default();
        reader.parse(&text).unwrap();
        assert_eq!(reader.read, Size::of(&value), "{text}");
    }
}

#[test]
fn the_texts_of_an_input_share_its_limits() {
    let nearly_full = [
        (Size { values: MAX_INPUT.values - 4, ..Size::default() }, "4000000 values"),
        (Size { mappings: MAX_INPUT.mappings - 2, ..Size::default() }, "1000000 mappings"),
        (Size { bytes: MAX_INPUT.bytes - 4, ..Size::default() }, "128 MiB"),
    ];
    for (read, limit) in nearly_full {
        for text in ["a: b", r#"{"a": "b"}"#] {
            let mut reader = Reader { read };
            assert!(reader.parse(text).is_ok() && reader.parse(text).is_ok());
            assert!(reader.parse(text).unwrap_err().detail.contains(limit));
        }
    }
}

#[test]
fn an_object_is_limited_and_a_list_of_objects_is_not() {
    let zeros = |count: usize| json!({"a": vec![0; count]});
    assert_eq!(check_size(&zeros(MAX_OBJECT.values - 2)), Ok(()));
    assert!(check_size(&zeros(MAX_OBJECT.values - 1)).unwrap_err().detail.contains("250000 values"));
    assert!(check_size(&json!({"a": "x".repeat(MAX_OBJECT.bytes)})).unwrap_err().detail.contains("16 MiB"));

    let half = zeros(MAX_OBJECT.values / 2);
    assert!(parse(&format!("parts: [{half}, {half}]")).unwrap_err().detail.contains("250000 values"));
    assert!(parse(&format!("items: [{half}, {half}]")).is_ok());
    assert!(parse(&format!("---\n{half}\n---\n{half}")).is_ok());
}

#[test]
fn what_is_written_reads_back() {
    let pieces = [
        "0", "1", "7", "8", "_", ".", "e", "x", "o", "b", "y", "n", "on", "-", "+", ":", " ", "\n", "#", "~", "<<",
        "\"", "é", "\t", "\r",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..crate::fuzz_rounds() {
        let text: String = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let value = json!({&text: [&text, {"k": &text}, {}, [], null, 1.5]});
        assert_eq!(one(&write(&value).unwrap()), value);
    }
}

#[test]
fn text_that_starts_with_a_tab_is_quoted() {
    assert_eq!(write(&json!({"recipe": "\ta\nb"})).unwrap(), "recipe: \"\\ta\\nb\"\n");
}
