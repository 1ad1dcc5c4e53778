//! Objects that pass from one resource to another, or from someone else to us.

use acceptance_tests::{Cli, Cluster, Input, Kind, Scenario, Suite};
use serde_json::json;

use crate::objects::{config_map, live_secret, secret};
use crate::setups::{
    APPLY, await_bound, bundle, claim_with_volume, config_maps, configure_app, is_owned, live, live_config_maps,
    namespace, uid_of, write_documents,
};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(an_imported_member_outlives_its_place_in_the_bundle);
    suite.on_either_cli(a_claim_moves_between_bundles_in_any_order);
    suite.on_either_cli(instances_keyed_by_their_text_all_survive_an_edit);
    suite.on_either_cli(the_plan_names_an_object_of_another_resource);
    suite.on_either_cli(the_plan_says_what_adopting_does);
    suite.on_either_cli(an_undeletable_namespace_is_released_with_keep_on_destroy);
}

fn an_imported_member_outlives_its_place_in_the_bundle(cli: Cli) {
    let scenario = Scenario::new(cli);
    let objects = [config_map("staying", "low"), config_map("ledger", "low")];
    configure_app(&scenario, &objects, "");
    scenario.apply();
    let uid = uid_of(&scenario, &objects[1]);

    let import = format!("import {{\nto = kube_manifest.it\nid = \"ConfigMap/{}/ledger\"\n}}", scenario.namespace);
    scenario.write("single.tf", Input::Object.resource(&scenario, "it", &objects[1], "") + &import);
    scenario.run(APPLY).succeeded();
    configure_app(&scenario, &objects[..1], "");
    scenario.apply();
    assert_eq!(uid_of(&scenario, &objects[1]), uid);
    scenario.destroy();
    assert_eq!(live(&scenario, &objects[1]), None);
}

fn a_claim_moves_between_bundles_in_any_order(cli: Cli) {
    let scenario = Scenario::new(cli);
    let claim = claim_with_volume(&scenario, "hoard");
    let give = |giver: &str, taker: &str, [of_giver, of_taker]: [&str; 2]| {
        let keep = format!("keep = [\"PersistentVolumeClaim/hoard\"]\ndepends_on = [{of_giver}]");
        let adopt = format!("adopt = true\ndepends_on = [{of_taker}]");
        let giving = bundle(&scenario, giver, &[config_map(giver, "low")], &keep);
        scenario.configure(&(giving + &bundle(&scenario, taker, &[config_map(taker, "low"), claim.clone()], &adopt)));
        scenario.apply();
    };
    give("right", "left", ["", ""]);
    await_bound(&scenario, &claim);
    let uid = uid_of(&scenario, &claim);
    for (giver, taker, dependencies) in [
        ("left", "right", ["", ""]),
        ("right", "left", ["kube_bundle.left", ""]),
        ("left", "right", ["", "kube_bundle.left"]),
    ] {
        give(giver, taker, dependencies);
        assert_eq!(uid_of(&scenario, &claim), uid, "with the dependencies {dependencies:?}");
    }
    scenario.destroy();
    assert_eq!(live(&scenario, &claim), None);
}

/// Each edit gives every object a new address, so its create races with the destroy of its old one.
fn instances_keyed_by_their_text_all_survive_an_edit(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.configure(
        r#"resource "kube_manifest" "each" {
             for_each  = toset(compact(split("---\n", file("app.yaml"))))
             namespace = local.namespace
             manifest  = each.key
           }"#,
    );
    for level in ["one", "two", "three"] {
        write_documents(&scenario, "app", &config_maps(30, level));
        scenario.run(APPLY).succeeded();
        let levels: Vec<_> = live_config_maps(&scenario).iter().map(|it| it["data"]["level"].clone()).collect();
        assert_eq!(levels, [level; 30]);
    }
    scenario.expect_converged();
}

fn the_plan_names_an_object_of_another_resource(cli: Cli) {
    let scenario = Scenario::new(cli);
    let objects = [config_map("wanted-singly", "low"), config_map("wanted-as-member", "low")];
    configure_app(&scenario, &objects, "");
    scenario.apply();

    let single = Input::Object.resource(&scenario, "it", &objects[0], "");
    scenario.write("rivals.tf", single + &bundle(&scenario, "rival", &objects[1..], ""));
    let output = scenario.run(&["plan"]);
    let diagnostics = if output.code == Some(0) { output.warnings() } else { output.errors() };
    diagnostics.says("wanted-singly").says("wanted-as-member").says("adopt");
}

fn the_plan_says_what_adopting_does(cli: Cli) {
    let scenario = Scenario::new(cli);
    let values = |password: &str| json!({"user": "CANARY-admin", "password": password});
    scenario.create(&secret("locker", values("CANARY-live")));
    let ours = secret("locker", values("CANARY-new"));
    for configuration in [
        Input::Typed.resource(&scenario, "it", &ours, "adopt = true"),
        bundle(&scenario, "app", &[ours.clone(), config_map("brand-new", "low")], "adopt = true"),
    ] {
        scenario.configure(&configuration);
        let warnings = scenario.plan().warnings();
        warnings.says("/locker").says("data.password").says("estroy").never_says("data.user").never_says("brand-new");
    }
    assert_eq!(live_secret(&scenario, "locker"), values("CANARY-live"));
}

fn an_undeletable_namespace_is_released_with_keep_on_destroy(cli: Cli) {
    let scenario = Scenario::on(Cluster::local(), cli);
    // The variants may run at once.
    let name = if cli == Cli::Terraform { "kube-public" } else { "kube-system" };
    scenario.manage(Input::Object, &namespace(name), "adopt = true");
    scenario.apply();
    let refusal = scenario.run(&["destroy", "-auto-approve"]).failed().errors();
    refusal.says("keep_on_destroy").never_says("Correct the configuration");

    scenario.manage(Input::Object, &namespace(name), "adopt = true\nkeep_on_destroy = true");
    scenario.apply();
    assert!(is_owned(&scenario.get(Kind::NAMESPACE, name)));
    scenario.destroy();
    assert!(!is_owned(&scenario.get(Kind::NAMESPACE, name)));
}
