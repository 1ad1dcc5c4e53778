//! The provider leaves alone objects that it did not create and was not given.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite, Variant, eventually};
use serde_json::json;

use crate::objects::{config_map, job, live_level, live_secret, merged, secret, with_container};

pub fn register(suite: &mut Suite) {
    suite.through(&Input::ALL, an_existing_object_needs_adopt);
    suite.through(&Input::ALL, a_recreated_object_is_not_ours);
    suite.on_either_cli(a_saved_plan_touches_only_the_planned_uid);
    suite.on_either_cli(a_delete_spares_an_object_that_another_state_adopted);
    suite.on_both_clis(create_before_destroy_under_one_name_deletes_nothing);
    suite.on_either_cli(a_terminating_object_is_created_again_once_gone);
    suite.on_either_cli(ids_are_known_at_plan_and_default_to_the_default_namespace);
}

fn an_existing_object_needs_adopt(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let theirs = scenario.create(&secret("locker", json!({"pin": "CANARY-theirs"})));
    let ours = secret("locker", json!({"pin": "CANARY-ours"}));
    scenario.manage(input, &ours, "");
    scenario.failed_apply().says(&format!("{}/locker", scenario.namespace)).says("import").says("adopt");
    assert_eq!(scenario.get(Kind::SECRET, "locker"), theirs);
    assert!(scenario.state().is_empty());

    scenario.manage(input, &ours, "adopt = true");
    scenario.apply();
    assert_eq!(scenario.uid(Kind::SECRET, "locker"), theirs["metadata"]["uid"]);
    assert_eq!(live_secret(&scenario, "locker"), ours["stringData"]);
}

fn a_recreated_object_is_not_ours(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let address = scenario.manage(input, &secret("locker", json!({"pin": "CANARY-ours"})), "");
    scenario.apply();
    scenario.delete(Kind::SECRET, "locker");
    let theirs = scenario.create(&secret("locker", json!({"pin": "CANARY-theirs"})));

    scenario.plan().expect(&address, Action::Create).warnings().says("locker");
    scenario.failed_apply().says("import");
    scenario.destroy();
    assert_eq!(scenario.get(Kind::SECRET, "locker"), theirs);
}

fn a_saved_plan_touches_only_the_planned_uid(cli: Cli) {
    for is_destroy in [false, true] {
        let scenario = Scenario::new(cli);
        scenario.manage(Input::Object, &config_map("ledger", "low"), "");
        scenario.apply();
        scenario.manage(Input::Object, &config_map("ledger", "high"), "");
        scenario.run(&["plan", "-out=stale.tfplan", &format!("-destroy={is_destroy}")]).succeeded();
        scenario.delete(Kind::CONFIG_MAP, "ledger");
        let theirs = scenario.create(&config_map("ledger", "theirs"));

        let output = scenario.run(&["apply", "stale.tfplan"]);
        assert_eq!(output.code == Some(0), is_destroy, "{output}");
        assert_eq!(scenario.get(Kind::CONFIG_MAP, "ledger"), theirs);
    }
}

fn a_delete_spares_an_object_that_another_state_adopted(cli: Cli) {
    let (first, second) = (Scenario::new(cli), Scenario::new(cli));
    let object = merged(config_map("ledger", "low"), json!({"metadata": {"namespace": first.namespace}}));
    first.manage(Input::Object, &object, "");
    first.apply();
    second.manage(Input::Object, &object, "adopt = true");
    second.apply();

    first.destroy();
    second.expect_converged();
    second.destroy();
    assert_eq!(first.find(Kind::CONFIG_MAP, "ledger"), None);
}

fn create_before_destroy_under_one_name_deletes_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    let lifecycle = "lifecycle { create_before_destroy = true }\n";
    scenario.manage(Input::Object, &job("exit 0"), lifecycle);
    scenario.apply();
    let uid = scenario.uid(Kind::JOB, "migrate");

    let changed = with_container(job("exit 0"), json!({"workingDir": "/"}));
    for adopt in [false, true] {
        scenario.manage(Input::Object, &changed, &format!("{lifecycle}adopt = {adopt}"));
        scenario.failed_apply().says("migrate");
        assert_eq!(scenario.uid(Kind::JOB, "migrate"), uid);
    }

    // Here the create can adopt. The delete that follows must not take the object with it.
    scenario.manage(Input::Object, &job("exit 0"), &format!("{lifecycle}adopt = true"));
    scenario.run(&["apply", "-auto-approve", "-replace=kube_manifest.it"]).succeeded();
    assert_eq!(scenario.uid(Kind::JOB, "migrate"), uid);
    scenario.expect_converged();
}

/// The server accepts an apply to a terminating object, which must not pass for success.
fn a_terminating_object_is_created_again_once_gone(cli: Cli) {
    let scenario = Scenario::new(cli);
    let timeouts = "timeouts {\ncreate = \"3s\"\nupdate = \"3s\"\ndelete = \"3s\"\n}";
    scenario.manage(Input::Object, &config_map("ledger", "low"), timeouts);
    scenario.apply();
    scenario.patch(Kind::CONFIG_MAP, "ledger", &json!({"metadata": {"finalizers": ["zoo.example/hold"]}}));
    scenario.delete(Kind::CONFIG_MAP, "ledger");

    scenario.manage(Input::Object, &config_map("ledger", "high"), timeouts);
    scenario.failed_apply().says("zoo.example/hold");

    scenario.patch(Kind::CONFIG_MAP, "ledger", &json!({"metadata": {"finalizers": null}}));
    eventually("the object is gone", || scenario.find(Kind::CONFIG_MAP, "ledger").is_none());
    scenario.apply();
    assert_eq!(live_level(&scenario, "ledger"), "high");
}

fn ids_are_known_at_plan_and_default_to_the_default_namespace(cli: Cli) {
    let scenario = Scenario::new(cli);
    let mut kubeconfig = scenario.cluster.endpoint.kubeconfig();
    kubeconfig["contexts"][0]["context"]["namespace"] = json!(scenario.namespace);
    scenario.connect(&scenario.cluster.endpoint, "");
    scenario.write("kubeconfig", kubeconfig.to_string());
    scenario.configure(
        r#"resource "kube_secret" "a" {
             metadata { name = local.namespace }
           }
           resource "kube_manifest" "b" {
             manifest = { apiVersion = "rbac.authorization.k8s.io/v1", kind = "Role", metadata = { name = local.namespace } }
           }
           resource "kube_manifest" "c" {
             manifest = { apiVersion = "v1", kind = "Namespace", metadata = { name = "${local.namespace}-new" } }
           }"#,
    );
    let name = &scenario.namespace;
    (scenario.plan())
        .says(&format!("id = \"default/{name}\""))
        .says(&format!("id = \"Role.rbac.authorization.k8s.io/default/{name}\""))
        .says(&format!("id = \"Namespace/{name}-new\""));
}
