//! What a bundle deletes when members leave it, or when it is replaced.

use acceptance_tests::{Cli, Fault, Kind, Scenario, Suite};
use serde_json::{Value, json};

use crate::objects::{config_map, container_of, job, live_level, merged, nest, nest_definition, with_container};
use crate::setups::{
    APP, APPLY, annotated, await_bound, claim_with_volume, configure_app, idle_deployment, is_owned, live, name_of,
    named, names_in, namespace, pending_claim, saved_changes, service_account, subject_of, take_written, tracked,
    uid_of, write_documents,
};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(data_leaves_only_with_keep_or_allow_delete);
    suite.on_either_cli(what_holds_no_data_leaves_freely);
    suite.on_either_cli(a_replaced_bundle_hands_its_data_on);
    suite.on_either_cli(helm_hooks_are_left_out_and_what_is_marked_keep_is_released);
    suite.on_either_cli(an_unknown_input_deletes_nothing);
    suite.on_either_cli(an_unknown_input_after_a_failed_first_apply_orphans_nothing);
    suite.on_either_cli(a_pin_holds_the_whole_input);
}

fn data_leaves_only_with_keep_or_allow_delete(cli: Cli) {
    let scenario = Scenario::new(cli);
    let (claim, definition) = (claim_with_volume(&scenario, "hoard"), nest_definition(&scenario, &["v1"], &[]));
    let (staying, guard) = ([config_map("ledger", "low")], "lifecycle { prevent_destroy = true }");
    configure_app(&scenario, &[staying[0].clone(), claim.clone(), definition.clone()], guard);
    scenario.apply();
    await_bound(&scenario, &claim);
    scenario.create(&nest(&scenario, "v1", json!({})));
    let uid = uid_of(&scenario, &claim);

    configure_app(&scenario, &staying, guard);
    scenario.refused_plan().says("keep = [").says("allow_delete = [").says("hoard").says(name_of(&definition));
    let keep = "keep = [\"PersistentVolumeClaim/hoard\"]";
    configure_app(&scenario, &staying, &format!("{keep}\nallow_delete = [\"CustomResourceDefinition/other\"]"));
    scenario.refused_plan().says(name_of(&definition)).never_says("hoard");

    configure_app(&scenario, &staying, &format!("{keep}\nallow_delete = [\"CustomResourceDefinition\"]"));
    scenario.plan();
    let changes = saved_changes(&scenario, APP);
    assert_eq!([names_in(&changes["release"]), names_in(&changes["delete"])], [["hoard"], [name_of(&definition)]]);
    scenario.apply_saved();
    assert_eq!(live(&scenario, &definition), None);
    scenario.destroy();
    assert_eq!(uid_of(&scenario, &claim), uid);
    assert!(!is_owned(&scenario.get(Kind::CLAIM, "hoard")));
}

fn what_holds_no_data_leaves_freely(cli: Cli) {
    let scenario = Scenario::new(cli);
    let bound = claim_with_volume(&scenario, "hoard");
    let objects = [bound.clone(), pending_claim(&scenario, "empty"), nest_definition(&scenario, &["v1"], &[])];
    configure_app(&scenario, &objects, "");
    scenario.apply();
    await_bound(&scenario, &bound);
    configure_app(&scenario, &objects[..1], "");
    scenario.apply();
    assert_eq!(objects.each_ref().map(|object| live(&scenario, object).is_some()), [true, false, false]);

    // Destroying the bundle is consent enough.
    scenario.destroy();
    assert_eq!(live(&scenario, &bound), None);
}

fn a_replaced_bundle_hands_its_data_on(cli: Cli) {
    let scenario = Scenario::new(cli);
    let objects = [
        namespace(&format!("{}-meadow", scenario.namespace)),
        nest_definition(&scenario, &["v1"], &[]),
        claim_with_volume(&scenario, "hoard"),
        claim_with_volume(&scenario, "scratch"),
        config_map("ledger", "low"),
    ];
    configure_app(&scenario, &objects, "");
    scenario.apply();
    objects[2..4].iter().for_each(|claim| await_bound(&scenario, claim));
    scenario.create(&nest(&scenario, "v1", json!({})));
    let uids = || objects.each_ref().map(|object| uid_of(&scenario, object));
    let first = uids();

    scenario.run(&["taint", APP]).succeeded();
    scenario.apply();
    let second = uids();
    assert_eq!(second[..4], first[..4]);

    configure_app(&scenario, &objects, "allow_delete = [\"PersistentVolumeClaim/scratch\"]");
    scenario.run(&["apply", "-auto-approve", &format!("-replace={APP}")]).succeeded();
    scenario.expect_converged();
    let third = uids();
    assert_eq!([0, 1, 2, 3, 4].map(|at| third[at] == second[at]), [true, true, true, false, false]);

    scenario.destroy();
    assert_eq!(objects.iter().find_map(|object| live(&scenario, object)), None);
}

fn helm_hooks_are_left_out_and_what_is_marked_keep_is_released(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let hook = |name: &str, events: &str| annotated(named(job("exit 0"), name), "helm.sh/hook", events);
    let kept = |object| annotated(object, "helm.sh/resource-policy", "keep");
    let (definition, ledger) = (kept(nest_definition(&scenario, &["v1"], &[])), kept(config_map("ledger", "low")));
    let mut objects = vec![
        hook("uninstall", "pre-delete"),
        hook("undo", "pre-rollback,post-delete"),
        hook("probe", "test"),
        hook("old-probe", "test-success"),
        hook("prepare", "pre-install,pre-upgrade"),
        ledger.clone(),
        definition.clone(),
    ];
    configure_app(&scenario, &objects, "");
    scenario.apply();
    assert_eq!(take_written(&proxy), ["ledger", name_of(&definition), "prepare"]);
    let first = scenario.create(&nest(&scenario, "v1", json!({})));

    objects.pop();
    configure_app(&scenario, &objects, "");
    scenario.plan();
    assert_eq!(names_in(&saved_changes(&scenario, APP)["release"]), [name_of(&definition)]);
    scenario.apply_saved();
    scenario.destroy();
    assert_eq!(take_written(&proxy), ["ledger", name_of(&definition), "prepare"]);
    assert_eq!(uid_of(&scenario, &first), first["metadata"]["uid"]);
    assert_eq!([&definition, &ledger].map(|it| live(&scenario, it).as_ref().map(is_owned)), [Some(false); 2]);
    assert_eq!(scenario.list(Kind::JOB).len(), 0);
}

/// The input is unknown in each plan that follows a change of the objects.
fn configure_unknown(scenario: &Scenario, objects: &[Value]) {
    write_documents(scenario, "app", objects);
    scenario.configure(
        r#"resource "terraform_data" "text" { input = file("app.yaml") }
           resource "kube_bundle" "app" {
             namespace    = local.namespace
             manifests_wo = terraform_data.text.output
           }"#,
    );
}

/// Applies an unknown input that lacks the ServiceAccount `leaving`, and then the plan that names it.
fn expect_deletion_only_once_named(scenario: &Scenario) {
    let leaving = service_account("leaving");
    let uid = uid_of(scenario, &leaving);
    configure_unknown(scenario, &[config_map("ledger", "high")]);
    scenario.run(APPLY).succeeded().warnings().says("leaving");
    assert_eq!((uid_of(scenario, &leaving), live_level(scenario, "ledger")), (uid, json!("high")));
    assert_eq!(tracked(scenario), ["leaving", "ledger"]);

    scenario.plan();
    assert_eq!(names_in(&saved_changes(scenario, APP)["delete"]), ["leaving"]);
    scenario.apply_saved();
    assert_eq!(live(scenario, &leaving), None);
}

fn an_unknown_input_deletes_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    configure_unknown(&scenario, &[config_map("ledger", "low"), service_account("leaving")]);
    scenario.apply();
    expect_deletion_only_once_named(&scenario);
}

fn an_unknown_input_after_a_failed_first_apply_orphans_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    proxy.intercept(|it| (it.is_write() && subject_of(it) == "bad").then(|| Fault::status(400, "BadRequest", "no")));
    configure_unknown(&scenario, &[config_map("ledger", "low"), config_map("bad", "low"), service_account("leaving")]);
    scenario.failed_apply().says("/bad");
    expect_deletion_only_once_named(&scenario);
}

fn a_pin_holds_the_whole_input(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let configure = |settings: &str, revision: u8| {
        let web = with_container(idle_deployment(), json!({"envFrom": [{"configMapRef": {"name": settings}}]}));
        let web = merged(web, json!({"metadata": {"labels": {"tier": "gold"}}}));
        configure_app(&scenario, &[config_map(settings, "low"), web], &format!("manifests_wo_revision = {revision}"));
    };
    let web = || scenario.get(Kind::DEPLOYMENT, "web");
    let reference = || container_of(&web())["envFrom"][0]["configMapRef"]["name"].clone();
    configure("settings-1", 1);
    scenario.apply();
    configure("settings-2", 1);
    scenario.expect_empty_plan();

    scenario.patch(Kind::DEPLOYMENT, "web", &json!({"metadata": {"labels": {"tier": "tin"}}}));
    proxy.take_requests();
    scenario.apply();
    assert_eq!(take_written(&proxy), ["web"]);
    assert_eq!([web()["metadata"]["labels"]["tier"].take(), reference()], ["gold", "settings-1"]);

    configure("settings-2", 2);
    scenario.apply();
    assert_eq!(reference(), "settings-2");
    assert_eq!(["settings-1", "settings-2"].map(|name| scenario.find(Kind::CONFIG_MAP, name).is_some()), [false, true]);
}
