//! Every change to a Secret reaches the cluster, in place where it can, and no value is shown.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite, canary};
use serde_json::{Value, json};

use crate::objects::{live_secret, merged, secret};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(many_keys_through_yaml_body);
    suite.on_both_clis(many_keys_through_manifest_wo);
    suite.on_both_clis(many_keys_through_string_data);
    suite.on_both_clis(updated_in_place_unless_immutable_or_retyped);
}

const DOCUMENT: &str = r#"yamlencode({
  apiVersion = "v1"
  kind       = "Secret"
  metadata   = { name = each.key, namespace = local.namespace }
  stringData = var.values[each.key]
})"#;

fn many_keys_through_yaml_body(cli: Cli) {
    many_keys(cli, "kube_manifest", &format!("yaml_body = {DOCUMENT}"));
}

fn many_keys_through_manifest_wo(cli: Cli) {
    let states = many_keys(cli, "kube_manifest", &format!("manifest_wo = {DOCUMENT}"));
    assert_eq!(canary::find(&states), None);
}

fn many_keys_through_string_data(cli: Cli) {
    let body = "metadata {\nname = each.key\nnamespace = local.namespace\n}\nstring_data = var.values[each.key]";
    assert_eq!(canary::find(&many_keys(cli, "kube_secret", body)), None);
}

fn fifteen_keys(owner: &str) -> Value {
    let mut keys: Value =
        (1..15).map(|number| (format!("KEY_{number:02}"), format!("CANARY-{owner}-{number}"))).collect();
    let accounts: Value = (0..600).map(|id| json!({"id": id, "key": format!("CANARY-{id}\n\"é\" ${{x}}")})).collect();
    keys["accounts.json"] = serde_json::to_string_pretty(&accounts).unwrap().into();
    keys
}

/// Returns every state that the story went through.
fn many_keys(cli: Cli, resource_type: &str, body: &str) -> String {
    let scenario = Scenario::new(cli);
    scenario.configure(&format!(
        "resource \"{resource_type}\" \"app\" {{\nfor_each = toset([\"billing\", \"search\"])\n{body}\n}}"
    ));
    let [billing, search] = ["billing", "search"].map(|name| format!("{resource_type}.app[\"{name}\"]"));
    let mut values = json!({"billing": fifteen_keys("billing"), "search": fifteen_keys("search")});
    let mut states = String::new();
    let mut apply = |values: &Value| {
        // Not marked sensitive: hiding the values is the provider's job here.
        scenario.variable("values", values.clone());
        let plan = scenario.apply();
        for name in ["billing", "search"] {
            assert!(live_secret(&scenario, name) == values[name], "{name} differs after {}", *plan);
        }
        states += &scenario.state_text();
        plan
    };
    apply(&values).expect(&billing, Action::Create).expect(&search, Action::Create);
    let uid = scenario.uid(Kind::SECRET, "billing");

    for (key, value) in
        [("KEY_03", json!("CANARY-changed")), ("KEY_99", json!("CANARY-added")), ("KEY_07", Value::Null)]
    {
        values = merged(values, json!({"billing": {key: value}}));
        apply(&values).expect(&billing, Action::Update).expect(&search, Action::None).says(key);
    }

    scenario.patch(Kind::SECRET, "search", &json!({"stringData": {"KEY_05": "CANARY-hand"}, "data": {"KEY_06": null}}));
    apply(&values).expect(&search, Action::Update).expect(&billing, Action::None).says("KEY_05").says("KEY_06");
    assert_eq!(scenario.uid(Kind::SECRET, "billing"), uid);
    states
}

fn updated_in_place_unless_immutable_or_retyped(cli: Cli) {
    let scenario = Scenario::new(cli);
    let mut object = secret("db", json!({"username": "CANARY-user", "password": "CANARY-one"}));
    let address = scenario.manage(Input::Typed, &object, "");
    scenario.apply();

    for (edit, action, named) in [
        (json!({"stringData": {"password": "CANARY-two"}}), Action::Update, "password"),
        (json!({"type": "kubernetes.io/basic-auth", "immutable": true}), Action::Replace, "type"),
        (json!({"stringData": {"password": "CANARY-three"}}), Action::Replace, "password"),
    ] {
        let uid = scenario.uid(Kind::SECRET, "db");
        object = merged(object, edit);
        scenario.manage(Input::Typed, &object, "");
        scenario.apply().expect(&address, action).says(named);
        assert_eq!(scenario.uid(Kind::SECRET, "db") == uid, action == Action::Update);
        assert_eq!(live_secret(&scenario, "db"), object["stringData"]);
    }
}
