//! Data and passwords outlast what happens between one apply and the next.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite, Variant};
use serde_json::json;

use crate::objects::{config_map, live_secret, merged, secret};
use crate::setups::{await_bound, bundle, claim_with_volume, configure_app, namespace, pending_claim, uid_of};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(a_namespace_stays_with_what_was_released_in_it);
    suite.on_either_cli(a_tainted_claim_is_not_replaced_without_consent);
    suite.through(&[Input::Object, Input::Bundle], a_claim_that_binds_after_the_plan_is_not_replaced);
    suite.on_either_cli(a_claim_outlasts_a_new_address);
    suite.on_both_clis(pinned_values_outlast_a_failed_wait);
    suite.on_either_cli(pinned_values_stop_a_replacement_and_outlast_a_lost_record);
    suite.on_either_cli(a_key_is_ignored_by_its_name_in_string_data);
}

const NEVER: &str =
    "wait { fields = { \"metadata.labels.ready\" = \"yes\" } }\ntimeouts {\ncreate = \"1s\"\nupdate = \"1s\"\n}";

fn a_namespace_stays_with_what_was_released_in_it(cli: Cli) {
    let scenario = Scenario::new(cli);
    let [first, second] = ["a", "b"].map(|end| format!("{}-{end}", scenario.namespace));
    let ledger = |home: &str| merged(config_map("ledger", "low"), json!({"metadata": {"namespace": home}}));
    let singles = Input::Object.resource(&scenario, "home", &namespace(&second), "")
        + &Input::Object.resource(
            &scenario,
            "ledger",
            &ledger(&second),
            "keep_on_destroy = true\ndepends_on = [kube_manifest.home]",
        );
    scenario.clean_up(&namespace(&second));
    scenario.write("singles.tf", singles);
    for objects in [vec![namespace(&first), ledger(&first)], vec![namespace(&first)]] {
        configure_app(&scenario, &objects, "keep = [\"ConfigMap/ledger\"]");
        scenario.apply();
    }
    scenario.destroy();
    for home in [first, second] {
        scenario.cluster.api.expect("GET", &format!("/api/v1/namespaces/{home}/configmaps/ledger"), None);
        assert!(scenario.get(Kind::NAMESPACE, &home)["metadata"]["deletionTimestamp"].is_null());
    }
}

fn a_tainted_claim_is_not_replaced_without_consent(cli: Cli) {
    let scenario = Scenario::new(cli);
    let claim = claim_with_volume(&scenario, "orders");
    scenario.manage(Input::Object, &claim, NEVER);
    scenario.failed_apply();
    await_bound(&scenario, &claim);
    let uid = uid_of(&scenario, &claim);

    scenario.manage(Input::Object, &merged(claim.clone(), json!({"spec": {"accessModes": ["ReadWriteMany"]}})), "");
    scenario.failed_apply().says("replace_on_changes");
    scenario.manage(Input::Text, &merged(claim.clone(), json!({"metadata": {"labels": {"tier": "LATE-one"}}})), "");
    scenario.apply();
    assert_eq!(uid_of(&scenario, &claim), uid);
}

fn a_claim_that_binds_after_the_plan_is_not_replaced(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let claim = pending_claim(&scenario, "orders");
    scenario.manage(input, &claim, "");
    scenario.apply();
    let uid = uid_of(&scenario, &claim);
    scenario.manage(input, &merged(claim.clone(), json!({"spec": {"accessModes": ["ReadWriteMany"]}})), "");
    scenario.plan();
    await_bound(&scenario, &claim_with_volume(&scenario, "orders"));
    scenario.run(&["apply", "saved.tfplan"]).failed().errors().says("held no data");
    assert_eq!(uid_of(&scenario, &claim), uid);
}

fn a_claim_outlasts_a_new_address(cli: Cli) {
    let scenario = Scenario::new(cli);
    let objects = [claim_with_volume(&scenario, "orders"), config_map("ledger", "low")];
    scenario.configure(&bundle(&scenario, "old", &objects, ""));
    scenario.apply();
    await_bound(&scenario, &objects[0]);
    let uid = uid_of(&scenario, &objects[0]);
    // The delay lets the destroy come first.
    let delay = "resource \"terraform_data\" \"delay\" {\nprovisioner \"local-exec\" { command = \"sleep 1\" }\n}\n";
    scenario.configure(&(bundle(&scenario, "new", &objects, "depends_on = [terraform_data.delay]") + delay));
    scenario.apply().expect("kube_bundle.old", Action::Delete);
    assert_eq!(uid_of(&scenario, &objects[0]), uid);
}

const PINNED: [&str; 3] = ["typed", "single", "member"];

/// Three Secrets whose passwords differ on each run, under one pin.
fn configure_pinned(scenario: &Scenario, pin: u8, of_typed: &str, of_all: &str) {
    let object = |name| {
        format!(
            r#"{{ apiVersion = "v1", kind = "Secret", metadata = {{ name = "{name}" }}, stringData = {{ pin = uuid() }} }}"#
        )
    };
    scenario.configure(&format!(
        r#"resource "kube_secret" "it" {{
             metadata {{
               name      = "typed"
               namespace = local.namespace
             }}
             immutable            = true
             string_data          = {{ pin = uuid(), {of_typed} }}
             string_data_revision = 1
             {of_all}
           }}
           resource "kube_manifest" "it" {{
             namespace            = local.namespace
             manifest_wo          = {}
             manifest_wo_revision = {pin}
             {of_all}
           }}
           resource "kube_bundle" "it" {{
             namespace             = local.namespace
             manifests_wo          = {}
             manifests_wo_revision = {pin}
             {of_all}
           }}"#,
        object("single"),
        object("member")
    ));
}

fn passwords(scenario: &Scenario) -> [serde_json::Value; 3] {
    PINNED.map(|name| live_secret(scenario, name)["pin"].take())
}

fn pinned_values_outlast_a_failed_wait(cli: Cli) {
    let scenario = Scenario::new(cli);
    let mut earlier = Vec::new();
    for pin in [1, 2] {
        configure_pinned(&scenario, pin, "", NEVER);
        scenario.failed_apply();
        let written = passwords(&scenario);
        assert!(!earlier.contains(&written[2]));
        scenario.failed_apply();
        configure_pinned(&scenario, pin, "", "");
        scenario.apply();
        assert_eq!(passwords(&scenario), written);
        earlier.extend(written);
    }
}

fn pinned_values_stop_a_replacement_and_outlast_a_lost_record(cli: Cli) {
    let scenario = Scenario::new(cli);
    configure_pinned(&scenario, 1, "", "");
    scenario.apply();
    let written = passwords(&scenario);
    for added in ["user = \"shop\"", "user = uuid()"] {
        configure_pinned(&scenario, 1, added, "");
        scenario.failed_apply().says("pinned or ignored").says("replace_on_changes");
    }
    configure_pinned(&scenario, 1, "", "");

    let mut state: serde_json::Value = serde_json::from_str(&scenario.state_text()).unwrap();
    for resource in state["resources"].as_array_mut().unwrap() {
        resource["instances"][0].as_object_mut().unwrap().remove("private").unwrap();
    }
    scenario.write("terraform.tfstate", state.to_string());
    scenario.run(&["apply", "-auto-approve", "-refresh=false"]).succeeded();
    scenario.expect_converged();
    assert_eq!(passwords(&scenario), written);
}

fn a_key_is_ignored_by_its_name_in_string_data(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.manage(
        Input::WriteOnly,
        &secret("locker", json!({"pin": "CANARY-first"})),
        "ignore_fields = [\"stringData.pin\"]",
    );
    scenario.apply();
    scenario.patch(Kind::SECRET, "locker", &json!({"stringData": {"pin": "CANARY-rotated"}}));
    scenario.expect_empty_plan();

    let retyped = merged(secret("locker", json!({"pin": "CANARY-first"})), json!({"type": "zoo.example/key"}));
    scenario.manage(Input::WriteOnly, &retyped, "ignore_fields = [\"stringData.pin\"]");
    scenario.failed_apply().says("replace_on_changes = [\"type\"]");
    assert_eq!(live_secret(&scenario, "locker")["pin"], "CANARY-rotated");
}
