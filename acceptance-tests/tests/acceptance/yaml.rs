//! YAML means what it means to kubectl. kubectl itself is the judge.

use acceptance_tests::{Cli, Kind, Scenario, Suite};
use serde_json::{Value, json};

use crate::objects::{nest, nest_definition};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(is_read_as_kubectl_reads_it);
    suite.on_either_cli(what_kubectl_refuses_is_refused);
}

/// Values of `spec`.
#[rustfmt::skip]
const SPECS: &[(&str, &str)] = &[
    ("booleans", "a: [yes, No, ON, off, y, N, True, FALSE, tRUE, yEs, 'yes', \"on\"]"),
    ("integers", "a: [0644, 0o17, 0x1F, 0b101, -0x1F, -0644, 1_000, +12, 089, 00, -0, 9007199254740993, 0X1f, 0_7]"),
    ("floats", "a: [1.0, 1.50, .5, -.5, 1., 1e3, 1E-2, 1.5e+3, 6.02e23, 0.1, 1_0.5, 1e400]"),
    ("huge-integers", "a: [9223372036854775807, -9223372036854775808, 99999999999999999999]"),
    ("not-numbers", "a: [1.2.3, 0x, 1e, +, ., _1, 500m, 1Gi, '0644', 0xZZ, inf, NaN]\nb: 1:30\nc: 190:20:30.15"),
    ("dates", "a: 2001-12-14\nb: 2001-12-14T21:59:43.10-05:00\nc: 2001-12-14 21:59:43"),
    ("nulls", "a: [~, null, Null, NULL, nULL, 'null']\nb:\nc: ''"),
    ("keys", "1: a\nno: b\n0x10: c\n1.5: d\n'y': e\n? explicit\n: f\n010: g"),
    ("anchors", "a: &list [1, {b: &word two}]\nc: *list\nd: *word\ne: &word three\nf: *word"),
    ("merges", "a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {<<: *a, q: 3}\nd: {<<: [*a, *b]}\ne: {q: 4, <<: *a}\nf: {'<<': 1}"),
    ("tags", "a: [!!str 1, !!str yes, !!int '2', !!float 3, !!bool 'true', !!binary aGk=, !custom text, ! 12]"),
    ("blocks", "a: |\n  one\n   two\n\nb: |-\n  one\nc: |+\n  one\n\nd: >\n  one\n  two\n\n  three\ne: |2\n    one\n  ---\n  # two"),
    ("quotes", "a: \"\\t\\x41\\u00e9\\U0001F600\\\\ \\\"\\e\\_\"\nb: 'it''s \\n'\nc: \"one\n  two\\\n  three\"\nd: one\n  two"),
    ("comments", "# one\na: b # two\nc: d#e\nf: http://g/#h\ni: = "),
    ("empties", "a: {}\nb: []\nc:\n- - 1\n- {}\n-\nd: {e, f: }"),
];

const REFUSED_SPECS: &[&str] = &["a: *nowhere", "a: .inf", "a: [1", "? [a]\n: b", "a:\n\t- b", "a: {<<: 1}"];

/// A scenario with a kind whose `spec` may hold anything.
fn schemaless(cli: Cli) -> Scenario {
    let scenario = Scenario::new(cli);
    let mut definition = nest_definition(&scenario, &["v1"], &[]);
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    scenario.create(&definition);
    scenario.api_path(Kind::of(&nest(&scenario, "v1", Value::Null)), "served");
    scenario.configure(
        r#"resource "kube_manifest" "sample" {
             for_each  = fileset(".", "*.yaml")
             namespace = local.namespace
             manifest  = file(each.key)
           }"#,
    );
    scenario
}

fn document(scenario: &Scenario, name: &str, spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!("apiVersion: {}.example/v1\nkind: Nest\nmetadata:\n  name: {name}\nspec:\n{spec}", scenario.namespace)
}

fn read_by_kubectl(scenario: &Scenario, name: &str) -> Option<Value> {
    let output = scenario.try_kubectl(&format!("create --dry-run=server --validate=false -o json -f {name}.yaml"));
    (output.code == Some(0)).then(|| serde_json::from_str::<Value>(&output.text).unwrap()["spec"].take())
}

fn is_read_as_kubectl_reads_it(cli: Cli) {
    let scenario = schemaless(cli);
    let plain = |name: &str| document(&scenario, name, "a: |\n  one\n  two\nb: é");
    let deep = format!("a: {}1{}", "[".repeat(90), "]".repeat(90));
    let mut json = nest(&scenario, "v1", json!({"a": ["yes", 1.5, "SLASH", "PAIR"]}));
    json["metadata"]["name"] = json!("json");
    let json = serde_json::to_string_pretty(&json).unwrap().replace("  ", "\t");
    let mut files = vec![
        ("windows", format!("\u{feff}{}", plain("windows").replace('\n', "\r\n"))),
        ("markers", format!("# licence\n---\n{}...\n", plain("markers"))),
        ("empty-documents", format!("---\n# nothing\n---\n{}---\n", plain("empty-documents"))),
        ("no-last-newline", plain("no-last-newline").trim_end().to_owned()),
        ("deep", document(&scenario, "deep", &deep)),
        ("json", json.replace("SLASH", "\\/").replace("PAIR", "\\ud83d\\ude00")),
    ];
    files.extend(SPECS.iter().map(|(name, spec)| (*name, document(&scenario, name, spec))));

    let mut expected = Vec::new();
    for (name, text) in &files {
        scenario.write(&format!("{name}.yaml"), text);
        expected.push(read_by_kubectl(&scenario, name).unwrap_or_else(|| panic!("kubectl refuses {name}")));
    }
    scenario.apply();
    let any = nest(&scenario, "v1", Value::Null);
    let differences: Vec<_> = (files.iter().zip(expected))
        .map(|((name, _), expected)| (name, expected, scenario.get(Kind::of(&any), name)["spec"].take()))
        .filter(|(_, expected, live)| expected != live)
        .map(|(name, expected, live)| format!("{name}:\n  kubectl  {expected}\n  provider {live}"))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn what_kubectl_refuses_is_refused(cli: Cli) {
    let scenario = schemaless(cli);
    for spec in REFUSED_SPECS {
        scenario.write("sample.yaml", document(&scenario, "sample", spec));
        assert_eq!(read_by_kubectl(&scenario, "sample"), None, "for {spec}");
        scenario.refused_plan().says("line");
    }
}
