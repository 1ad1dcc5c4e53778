//! What a bundle's plan says about a change, and what its apply writes.

use acceptance_tests::{Action, Cli, Kind, Running, Scenario, Suite, tools};
use serde_json::{Value, json};

use super::{ADDRESS, configure, inventory, resource, take_writes, write_documents};
use crate::objects::{config_map, deployment, job, live_level, merged, nest, nest_definition, secret, with_container};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(the_plan_names_each_change_and_only_those_are_written);
    suite.on_either_cli(drift_is_named_and_repaired);
    suite.on_either_cli(the_manuals_rule_denies_deletions);
    suite.on_either_cli(the_manuals_plan_is_real);
    suite.on_either_cli(data_is_deleted_only_if_the_plan_named_it);
    suite.on_either_cli(a_member_may_change_sides_between_shown_and_hidden);
    suite.on_either_cli(each_of_two_bundles_lists_its_paths);
    suite.on_either_cli(a_namespace_is_not_replaced_under_a_member_that_is_being_adopted);
}

fn the_plan_names_each_change_and_only_those_are_written(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let (steady, locker) = (config_map("steady", "low"), |pin: &str| secret("locker", json!({"pin": pin})));
    let before = [steady.clone(), locker("CANARY-one"), job("exit 0"), config_map("leaving", "low")];
    configure(&scenario, "manifests_wo", &before, "");
    scenario.apply();
    let uid = scenario.uid(Kind::JOB, "migrate");

    proxy.take_requests();
    write_documents(&scenario, &[steady, locker("CANARY-two"), job("true"), config_map("joining", "low")]);
    let plan = scenario.apply();
    let id = |kind: &str, name: &str| format!("{kind}/{}/{name}", scenario.namespace);
    plan.expect(ADDRESS, Action::Update).says(&format!("+ \"{}\"", id("ConfigMap", "joining"))).never_says("steady");
    plan.says(&format!("update = {{ + \"{}\" = [ + \"data.pin\", ] }}", id("Secret", "locker")))
        .says(&format!("replace = {{ + \"{}\"", id("Job.batch", "migrate")))
        .says(&format!("delete = {{ + \"{}\" = [] }}", id("ConfigMap", "leaving")));

    let expected = [
        "put configmaps/joining",
        "put secrets/locker",
        "delete jobs/migrate",
        "put jobs/migrate",
        "delete configmaps/leaving",
    ];
    assert_eq!(take_writes(&proxy), expected);
    assert_ne!(scenario.uid(Kind::JOB, "migrate"), uid);
}

fn drift_is_named_and_repaired(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    configure(&scenario, "manifests", &["steady", "edited", "deleted"].map(|name| config_map(name, "low")), "");
    scenario.apply();
    scenario.patch(Kind::CONFIG_MAP, "steady", &json!({"data": {"added": "theirs"}}));
    scenario.patch(Kind::CONFIG_MAP, "edited", &json!({"data": {"level": "high"}}));
    scenario.delete(Kind::CONFIG_MAP, "deleted");
    // Saving what the refresh found must not make the repair forgotten.
    scenario.run(&["apply", "-refresh-only", "-auto-approve"]).succeeded();

    proxy.take_requests();
    scenario.apply().says("edited:data.level").says("someone-else").says("/deleted");
    let mut writes = take_writes(&proxy);
    writes.sort();
    assert_eq!(writes, ["put configmaps/deleted", "put configmaps/edited"]);
    assert_eq!(live_level(&scenario, "edited"), "low");
}

fn data_is_deleted_only_if_the_plan_named_it(cli: Cli) {
    let scenario = Scenario::new(cli);
    let definition = nest_definition(&scenario, &["v1"], &["bird"]);
    let first = nest(&scenario, "v1", json!({"bird": "wren"}));
    configure(&scenario, "manifests", &[definition.clone(), first.clone(), config_map("ledger", "low")], "");
    scenario.apply();

    // Not even consent lets a definition go from under a member that stays or joins.
    let allowing = "allow_delete = [\"CustomResourceDefinition\"]";
    configure(&scenario, "manifests", &[first.clone(), config_map("ledger", "low")], allowing);
    scenario.refused_plan().says("would delete").says("/first");
    write_documents(&scenario, &[merged(first.clone(), json!({"metadata": {"name": "second"}}))]);
    scenario.refused_plan().says("would delete").says("/second");

    write_documents(&scenario, &[definition, config_map("ledger", "high")]);
    let late = "resource \"terraform_data\" \"late\" { input = file(\"app.yaml\") }\n";
    scenario.configure(&(resource("manifests = terraform_data.late.output") + late));
    scenario.plan();
    // As on another machine. Only Terraform's own check of the second plan can stop this, and it blames the provider.
    std::fs::remove_dir_all(scenario.path(".terraform/kube")).unwrap();
    Running::start(&mut scenario.command(&["apply", "saved.tfplan"])).finish().failed();
    assert!(scenario.find(Kind::of(&first), "first").is_some());

    scenario.apply().says("delete = { + \"Nest");
    assert_eq!(scenario.find(Kind::of(&first), "first"), None);
    assert_eq!(inventory(&scenario)[0], "ConfigMap/ledger");
}

fn a_member_may_change_sides_between_shown_and_hidden(cli: Cli) {
    let scenario = Scenario::new(cli);
    let labelled = merged(config_map("ledger", "low"), json!({"metadata": {"labels": {"tier": "front"}}}));
    configure(&scenario, "manifests", std::slice::from_ref(&labelled), "");
    scenario.apply();
    let uid = scenario.uid(Kind::CONFIG_MAP, "ledger");
    configure(&scenario, "manifests_wo", &[labelled], "");
    scenario.apply();
    configure(&scenario, "manifests", &[config_map("ledger", "low")], "");
    scenario.apply();
    let metadata = scenario.get(Kind::CONFIG_MAP, "ledger")["metadata"].take();
    assert_eq!([&metadata["uid"], &metadata["labels"]], [&uid, &Value::Null]);
}

fn each_of_two_bundles_lists_its_paths(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.configure(&resource("for_each = toset([\"a\", \"b\"])\nmanifests_wo = file(each.key)"));
    let write = |level| ["a", "b"].map(|name| scenario.write(name, config_map(name, level).to_string()));
    write("low");
    scenario.run(&["apply", "-auto-approve"]).succeeded();
    write("high");
    scenario.plan().says("/a\" = [ + \"data.level").says("/b\" = [ + \"data.level");
}

fn a_namespace_is_not_replaced_under_a_member_that_is_being_adopted(cli: Cli) {
    let scenario = Scenario::new(cli);
    let home = format!("{}-app", scenario.namespace);
    let namespace = |tier: &str| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home, "labels": {"tier": tier}}});
    let options = "adopt = true\nreplace_on_changes = [\"Namespace:metadata.labels.tier\"]";
    configure(&scenario, "manifests", &[namespace("one")], options);
    scenario.apply();
    let ledger = merged(config_map("ledger", "low"), json!({"metadata": {"namespace": home}}));
    scenario.cluster.api.expect("POST", &format!("/api/v1/namespaces/{home}/configmaps"), Some(&ledger));
    write_documents(&scenario, &[namespace("two"), ledger]);
    scenario.refused_plan().says("would delete").says("/ledger");
}

fn the_manuals_rule_denies_deletions(cli: Cli) {
    let scenario = Scenario::new(cli);
    let rule = include_str!("../../../../examples-tf/bundle/deny-deletes.sh").replace("terraform ", &format!("{cli} "));
    let passes = || {
        scenario.plan();
        let (terraform, mut shell) = (scenario.command(&[]), std::process::Command::new("/bin/sh"));
        shell.env_clear().envs(terraform.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.env("PATH", tools::folder().join("bin"));
        let verdict = Running::start(shell.current_dir(scenario.path("")).args(["-c", &rule])).finish();
        assert_eq!(verdict.text.trim(), if verdict.code == Some(0) { "true" } else { "false" }, "{verdict}");
        verdict.code == Some(0)
    };
    configure(&scenario, "manifests_wo", &[config_map("ledger", "low"), job("exit 0")], "");
    assert!(passes());
    scenario.apply_saved();
    assert!(passes());
    for (objects, expected) in [
        (vec![config_map("ledger", "high"), job("exit 0"), config_map("joining", "low")], true),
        (vec![job("exit 0")], false),
        (vec![config_map("ledger", "low"), job("true")], false),
    ] {
        write_documents(&scenario, &objects);
        assert_eq!(passes(), expected);
    }
    scenario.configure("");
    assert!(!passes());
}

/// The plan that the manual shows.
fn the_manuals_plan_is_real(cli: Cli) {
    let scenario = Scenario::new(cli);
    let settings = |workers: u8| {
        merged(config_map("settings", "low"), json!({"data": {"app.ini": format!("port = 80\nworkers = {workers}\n")}}))
    };
    let web =
        |image: &str| merged(with_container(deployment(), json!({"image": image})), json!({"spec": {"replicas": 0}}));
    configure(&scenario, "manifests_wo", &[settings(2), web("web:1"), config_map("old", "low")], "show_values = true");
    scenario.apply();
    write_documents(&scenario, &[settings(4), web("web:2")]);
    let plan = scenario.plan();
    let manual = include_str!("../../../../docs/guides/bundles.md");
    let shown = manual.split("```text\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    plan.says(&shown.replace("/shop/", &format!("/{}/", scenario.namespace)));
}
