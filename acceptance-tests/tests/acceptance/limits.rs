//! Input beyond the stated limits is refused, by a provider that has little memory.

use acceptance_tests::{Cli, Input, Output, Scenario, Suite};
use serde_json::json;

use crate::objects::{config_map, live_level};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(alias_expansion);
    suite.on_either_cli(nesting);
    suite.on_either_cli(size_of_text);
    suite.on_either_cli(size_of_an_object);
    suite.on_either_cli(number_of_values);
    suite.on_either_cli(many_texts);
    suite.on_either_cli(large_objects_reach_the_server);
}

const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ledger}\n";
const MEBIBYTE: usize = 1 << 20;

fn capped(cli: Cli) -> Scenario {
    let scenario = Scenario::new(cli);
    // Thread stacks count too, so their number must not depend on the machine.
    scenario.before_provider_starts("ulimit -d 786432 || exit\nexport TOKIO_WORKER_THREADS=4");
    scenario
}

#[track_caller]
fn refusal(scenario: &Scenario, argument: &str, text: &str) -> Output {
    scenario.write("input", text);
    scenario.configure(&format!("resource \"kube_manifest\" \"it\" {{\nnamespace = local.namespace\n{argument}\n}}"));
    scenario.refused_plan()
}

const TEXT: &str = r#"yaml_body = file("input")"#;

fn alias_bomb() -> String {
    let level = |depth: usize| format!("a{depth}: &a{depth} [{}]\n", vec![format!("*a{}", depth - 1); 9].join(", "));
    format!("{HEAD}a0: &a0 {{a: 1}}\n{}", (1..30).map(level).collect::<String>())
}

fn alias_expansion(cli: Cli) {
    let scenario = capped(cli);
    refusal(&scenario, TEXT, &alias_bomb()).says("10 times");

    // Few nodes, but each is long.
    let wide = format!("{HEAD}a: &a {}\nb: [{}]\n", "x".repeat(MEBIBYTE / 4), "*a, ".repeat(20_000));
    refusal(&scenario, TEXT, &wide).says("10 times");
}

fn nesting(cli: Cli) {
    let scenario = capped(cli);
    let lists = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    let json =
        |depth| format!(r#"{{"apiVersion":"v1","kind":"ConfigMap","metadata":{{"name":"a"}},"a":{}}}"#, lists(depth));
    // Each anchor is shallow; only their chain is deep.
    let chain: String = (1..150).map(|link| format!("a{link}: &a{link} [*a{}]\n", link - 1)).collect();
    for text in [
        format!("{HEAD}a: {}", lists(101)),
        format!("{HEAD}a: {}", lists(100_000)),
        format!("{HEAD}a:\n{}1", "- ".repeat(100_000)),
        format!("{HEAD}a0: &a0 []\n{chain}"),
        json(100_000),
    ] {
        refusal(&scenario, TEXT, &text).says("100");
    }
    refusal(&scenario, r#"manifest_wo = jsondecode(file("input"))"#, &json(150)).says("100");
}

fn size_of_text(cli: Cli) {
    let text = format!("{HEAD}# {}\n", "x".repeat(64 * MEBIBYTE));
    refusal(&capped(cli), TEXT, &text).says("64 MiB");
}

fn size_of_an_object(cli: Cli) {
    let scenario = capped(cli);
    let json = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "a": vec![""; 250_000]});
    refusal(&scenario, TEXT, &json.to_string()).says("250000 values");
    refusal(&scenario, r#"manifest_wo = jsondecode(file("input"))"#, &json.to_string()).says("250000 values");
}

fn number_of_values(cli: Cli) {
    let scenario = capped(cli);
    let many = |item: &str| item.repeat(48 * MEBIBYTE / item.len());
    refusal(&scenario, TEXT, &format!("{HEAD}a: [{}]", many("{a: 1},"))).says("250000 values");
    refusal(&scenario, TEXT, &format!(r#"{{"a": [{}1]}}"#, many(r#"{"a":1},"#))).says("4000000 values");
    // The comment raises what aliases may copy.
    refusal(&scenario, TEXT, &format!("# {}\n{}", many("x"), alias_bomb())).says("250000 values");
}

/// Each text is within the limits, and together they would take 1.6 GB.
fn many_texts(cli: Cli) {
    let scenario = capped(cli);
    let (long, aliases) = ("x".repeat(1000), "*a, ".repeat(900));
    scenario.write("input", format!("{HEAD}a: &a {long}\nb: [{aliases}]"));
    let texts = r#"[for pair in setproduct(range(2), range(900)) : local.text]"#;
    scenario.configure(&format!(
        "locals {{ text = file(\"input\") }}\nresource \"kube_bundle\" \"it\" {{ manifests_wo = {texts} }}"
    ));
    scenario.refused_plan().says("128 MiB");
}

fn large_objects_reach_the_server(cli: Cli) {
    let scenario = capped(cli);
    let level = "x".repeat(MEBIBYTE - 100);
    scenario.manage(Input::WriteOnly, &config_map("ledger", &level), "");
    scenario.apply();
    assert!(live_level(&scenario, "ledger") == level.as_str());
    assert!(scenario.state_text().len() < 10_000, "the state holds a copy of the input");

    // More than gRPC carries by default, and more than the server takes.
    let text = format!("{HEAD}data: {{level: {}}}", "x".repeat(5 * MEBIBYTE));
    refusal(&scenario, TEXT, &text).says("ledger").says("large");
}
