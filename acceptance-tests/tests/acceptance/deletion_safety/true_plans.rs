//! The plan says what the apply will do, and does not stand in the way of what would work.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite, Variant};
use serde_json::json;

use crate::objects::{config_map, live_level, nest, nest_definition, with_container};
use crate::setups::{
    APP, bundle, configure_app, forbid_images, idle_deployment, named, names_in, reselected, saved_changes,
};

pub fn register(suite: &mut Suite) {
    suite.through(&[Input::Typed, Input::WriteOnly], a_reader_plans_known_replacements_and_is_told_the_rest);
    suite.on_either_cli(a_saved_plan_notices_what_changed_since);
    suite.on_either_cli(dropping_a_stored_version_is_not_cured_by_deleting);
    suite.on_either_cli(warn_gets_past_a_definition_that_the_same_apply_relaxes);
    suite.on_either_cli(warn_lets_a_refused_edit_be_destroyed);
}

fn a_reader_plans_known_replacements_and_is_told_the_rest(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let configure = |object: serde_json::Value| {
        let member = bundle(&scenario, "app", &[named(object.clone(), "member")], "");
        scenario.write("bundle.tf", member);
        scenario.manage(input, &object, "")
    };
    scenario.connect(&scenario.cluster.endpoint, "");
    let address = configure(idle_deployment());
    scenario.apply();
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]);
    scenario.connect(&scenario.user_with("reader", &rules), "");

    configure(with_container(idle_deployment(), json!({"workingDir": "/"})));
    scenario.plan().expect(&address, Action::Update).warnings().says("dry run");
    configure(reselected(idle_deployment()));
    scenario.plan().expect(&address, Action::Replace);
    assert_eq!(names_in(&saved_changes(&scenario, APP)["replace"]), ["member"]);

    // The plan names the kubeconfig's path, which now holds stronger credentials.
    scenario.connect(&scenario.cluster.endpoint, "");
    scenario.apply_saved();
    for name in ["web", "member"] {
        assert_eq!(scenario.get(Kind::DEPLOYMENT, name)["spec"]["selector"]["matchLabels"]["app"], "other");
    }
}

/// Every run fails the test if Terraform calls the provider inconsistent.
fn a_saved_plan_notices_what_changed_since(cli: Cli) {
    let scenario = Scenario::new(cli);
    let configure =
        |level| configure_app(&scenario, &[config_map("edited", level), config_map("untouched", "low")], "");
    configure("first");
    scenario.apply();
    for (level, meddling, must_stop) in [
        ("second", "delete configmap untouched", true),
        ("third", r#"patch configmap untouched -p '{"data": {"level": "by hand"}}'"#, false),
        ("fourth", r#"patch configmap edited -p '{"data": {"level": "fourth"}}'"#, false),
        ("fifth", "delete configmap edited", true),
        ("sixth", r#"patch configmap edited -p '{"immutable": true}'"#, true),
    ] {
        configure(level);
        scenario.plan();
        scenario.kubectl(meddling);
        let output = scenario.run(&["apply", "saved.tfplan"]);
        if must_stop || output.code != Some(0) {
            output.failed().errors().says("Object changed since the plan");
        }
        scenario.run(&["apply", "-auto-approve"]).succeeded();
        assert_eq!([live_level(&scenario, "edited"), live_level(&scenario, "untouched")], [level, "low"]);
    }
    scenario.expect_converged();
}

fn dropping_a_stored_version_is_not_cured_by_deleting(cli: Cli) {
    let scenario = Scenario::new(cli);
    for versions in [["v1beta1", "v1"], ["v1", "v1beta1"]] {
        scenario.manage(Input::Object, &nest_definition(&scenario, &versions, &[]), "");
        scenario.apply();
    }
    scenario.create(&nest(&scenario, "v1", json!({})));
    scenario.manage(Input::Object, &nest_definition(&scenario, &["v1"], &[]), "");
    scenario.refused_plan().says("storedVersions").says("igrat").never_says("replace_on_changes");
}

fn warn_gets_past_a_definition_that_the_same_apply_relaxes(cli: Cli) {
    let scenario = Scenario::new(cli);
    let configure = |max_length: u8, eggs: &str| {
        let mut definition = nest_definition(&scenario, &["v1"], &["eggs"]);
        let schema = &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        schema["properties"]["spec"]["properties"]["eggs"]["maxLength"] = max_length.into();
        scenario.clean_up(&definition);
        scenario.write("definition.tf", Input::Object.resource(&scenario, "definition", &definition, ""));
        let first = nest(&scenario, "v1", json!({"eggs": eggs}));
        scenario.manage(Input::Object, &first, "depends_on = [kube_manifest.definition]");
        first
    };
    configure(1, "3");
    scenario.apply();
    configure(1, "12");
    scenario.refused_plan().says("spec.eggs").says("dry_run = \"warn\"");

    scenario.connect(&scenario.cluster.endpoint, "dry_run = \"warn\"");
    let first = configure(2, "12");
    scenario.apply().expect("kube_manifest.it", Action::Update);
    assert_eq!(scenario.get(Kind::of(&first), "first")["spec"]["eggs"], "12");
}

fn warn_lets_a_refused_edit_be_destroyed(cli: Cli) {
    let scenario = Scenario::new(cli);
    forbid_images(&scenario, &[("web:2", "ask the keeper first")]);
    scenario.manage(Input::Typed, &idle_deployment(), "");
    scenario.apply();
    let uid = scenario.uid(Kind::DEPLOYMENT, "web");
    scenario.manage(Input::Typed, &with_container(idle_deployment(), json!({"image": "web:2"})), "");
    scenario.refused_plan().says("ask the keeper first").says("dry_run = \"warn\"");

    scenario.env("KUBE_DRY_RUN", "warn");
    scenario.plan().warnings().says("ask the keeper first");
    scenario.run(&["apply", "saved.tfplan"]).failed().errors().says("ask the keeper first");
    assert_eq!(scenario.uid(Kind::DEPLOYMENT, "web"), uid);
    scenario.destroy();
    assert_eq!(scenario.find(Kind::DEPLOYMENT, "web"), None);
}
