//! Which keys of a `kube_secret` stay, as they move between arguments and others change them.

use acceptance_tests::{Action, Cli, Kind, Scenario, Suite};
use serde_json::json;

const ADDRESS: &str = "kube_secret.locker";

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(a_renamed_argument_that_is_ignored_removes_nothing);
    suite.on_either_cli(ignoring_stored_data_keeps_a_rotated_value);
    suite.on_either_cli(an_unknown_value_may_turn_out_null);
    suite.on_either_cli(repairing_a_label_keeps_pinned_data);
}

fn configure(scenario: &Scenario, arguments: &str) {
    let metadata = "metadata {\nname = \"locker\"\nnamespace = local.namespace\n}";
    scenario.configure(&format!("resource \"kube_secret\" \"locker\" {{\n{metadata}\n{arguments}\n}}"));
}

fn a_renamed_argument_that_is_ignored_removes_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    configure(&scenario, r#"data = { pin = "one" }"#);
    scenario.apply();
    configure(&scenario, "string_data = { pin = \"two\" }\nlifecycle { ignore_changes = [string_data] }");
    scenario.apply();
    assert_eq!(scenario.get(Kind::SECRET, "locker")["data"], json!({"pin": "b25l"}));
}

fn ignoring_stored_data_keeps_a_rotated_value(cli: Cli) {
    let scenario = Scenario::new(cli);
    let ignoring = "data = { pin = \"one\" }\nlifecycle { ignore_changes = [data] }";
    configure(&scenario, ignoring);
    scenario.apply();
    scenario.patch(Kind::SECRET, "locker", &json!({"stringData": {"pin": "CANARY-rotated"}}));
    let rotated = scenario.get(Kind::SECRET, "locker")["data"].take();
    scenario.expect_empty_plan();
    configure(&scenario, &format!("{ignoring}\nimmutable = false"));
    scenario.apply().expect(ADDRESS, Action::Update);
    assert_eq!(scenario.get(Kind::SECRET, "locker")["data"], rotated);
    assert_eq!(acceptance_tests::canary::find(&scenario.state_text()), None);

    configure(&scenario, r#"data = { pin = "one" }"#);
    scenario.apply().expect(ADDRESS, Action::Update);
    assert_eq!(scenario.get(Kind::SECRET, "locker")["data"], json!({"pin": "b25l"}));
}

fn an_unknown_value_may_turn_out_null(cli: Cli) {
    let scenario = Scenario::new(cli);
    for key in ["first", "second"] {
        scenario.write("late.tf", format!("resource \"terraform_data\" \"late\" {{ input = \"{key}\" }}"));
        let late = r#"terraform_data.late.output == "" ? "x" : null"#;
        configure(&scenario, &format!("string_data = {{ pin = \"one\", {key} = {late} }}"));
        scenario.apply();
        assert_eq!(scenario.get(Kind::SECRET, "locker")["data"], json!({"pin": "b25l"}));
    }
}

fn repairing_a_label_keeps_pinned_data(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.configure(
        r#"resource "kube_manifest" "locker" {
             namespace            = local.namespace
             manifest_wo_revision = 1
             manifest_wo = {
               apiVersion = "v1", kind = "Secret", metadata = { name = "locker", labels = { tier = "gold" } }
               stringData = { pin = uuid() }
             }
           }"#,
    );
    scenario.apply();
    let before = scenario.patch(Kind::SECRET, "locker", &json!({"metadata": {"labels": {"tier": "tin"}}}));
    scenario.apply().expect("kube_manifest.locker", Action::Update);
    let after = scenario.get(Kind::SECRET, "locker");
    assert_eq!((&after["data"], &after["metadata"]["labels"]["tier"]), (&before["data"], &json!("gold")));
}
