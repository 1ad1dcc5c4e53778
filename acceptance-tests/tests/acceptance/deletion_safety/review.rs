//! `changes`: a saved plan shows what it does to each object.

use acceptance_tests::{Action, Cli, Input, Scenario, Suite};
use serde_json::{Value, json};

use crate::objects::{config_map, secret, with_container};
use crate::setups::{APP, configure_app, idle_deployment, names_in, reselected, saved_changes};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(a_saved_plan_lists_each_action_and_the_next_plan_none_of_them);
    suite.on_either_cli(values_are_shown_on_request_and_never_a_secrets);
    suite.on_either_cli(a_single_object_has_changes_only_if_its_input_is_hidden);
}

fn names_by_action(changes: &Value) -> [String; 5] {
    ["create", "update", "replace", "delete", "release"].map(|action| names_in(&changes[action]).join(" "))
}

fn a_saved_plan_lists_each_action_and_the_next_plan_none_of_them(cli: Cli) {
    let scenario = Scenario::new(cli);
    let keep = "keep = [\"ConfigMap/kept\"]";
    let mut objects = ["untouched", "edited", "dropped", "kept"].map(|name| config_map(name, "low")).to_vec();
    objects.push(idle_deployment());
    configure_app(&scenario, &objects, keep);
    scenario.apply();

    let mut objects =
        [objects[0].clone(), config_map("edited", "high"), config_map("added", "low"), reselected(idle_deployment())];
    configure_app(&scenario, &objects, keep);
    scenario.plan();
    let changes = saved_changes(&scenario, APP);
    assert_eq!(names_by_action(&changes), ["added", "edited", "web", "dropped", "kept"]);
    let lines = &changes["update"][format!("ConfigMap/{}/edited", scenario.namespace)];
    assert!(lines.to_string().contains("data.level"), "{changes}");
    scenario.run(&["show", "saved.tfplan"]).succeeded().says("data.level").says("spec.selector");
    scenario.apply_saved();
    assert_eq!(scenario.attributes(APP).get("discards"), None);

    scenario.plan().expect(APP, Action::None);
    assert_eq!(saved_changes(&scenario, APP), Value::Null);
    objects[1] = config_map("edited", "higher");
    configure_app(&scenario, &objects, keep);
    scenario.plan();
    let changes = saved_changes(&scenario, APP);
    assert_eq!(names_by_action(&changes), ["", "edited", "", "", ""]);
    assert_eq!(changes["delete"], Value::Null);
}

fn values_are_shown_on_request_and_never_a_secrets(cli: Cli) {
    let scenario = Scenario::new(cli);
    let configure = |version: u8, arguments: &str| {
        let web = with_container(idle_deployment(), json!({"image": format!("web:{version}")}));
        let text: String = (0..40).map(|at| format!("row {at} is {}\n", if at == 20 { version } else { 0 })).collect();
        let locker = secret("locker", json!({"pin": format!("CANARY-{version}")}));
        configure_app(&scenario, &[web, config_map("ledger", &text), locker], arguments);
    };
    configure(1, "");
    scenario.apply();
    let image = "spec.template.spec.containers[name=main].image";
    configure(2, "");
    scenario.plan().says(image).says("data.pin").never_says("web:2").never_says("row 20");

    configure(2, "show_values = true");
    let plan = scenario.plan();
    plan.says(&format!("{image}: web:1 -> web:2")).says("data.pin").says("row 20 is 2").never_says("row 5 is");
    scenario.apply_saved();
}

fn a_single_object_has_changes_only_if_its_input_is_hidden(cli: Cli) {
    let scenario = Scenario::new(cli);
    let inputs = [("shown", Input::Object), ("sensitive", Input::YamlBody), ("write-only", Input::WriteOnly)];
    let configure = |level: &str| {
        let resource = |(name, input): (&str, Input)| input.resource(&scenario, name, &config_map(name, level), "");
        scenario.configure(&inputs.map(resource).concat());
    };
    configure("CANARY-low");
    scenario.apply();
    configure("CANARY-high");
    scenario.plan();
    assert_eq!(saved_changes(&scenario, "kube_manifest.shown"), Value::Null);
    for name in ["sensitive", "write-only"] {
        let address = format!("kube_manifest.{name}");
        let changes = saved_changes(&scenario, &address);
        assert_eq!(names_by_action(&changes), ["", name, "", "", ""]);
        assert!(changes["update"].to_string().contains("data.level"), "{changes}");
        assert_eq!(scenario.attributes(&address).get("fields"), None);
    }
    scenario.apply_saved();
}
