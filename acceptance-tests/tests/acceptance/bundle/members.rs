//! The shared arguments, member by member.

use acceptance_tests::{Cli, Kind, Scenario, Suite, eventually};
use serde_json::json;

use super::{configure, inventory, take_writes, write_documents};
use crate::objects::{config_map, deployment, job, live_level, merged};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(paths_are_limited_to_a_kind_or_an_object);
    suite.on_either_cli(a_wait_has_a_target_and_is_repeated);
    suite.on_either_cli(an_existing_member_needs_adopt);
    suite.on_either_cli(a_job_that_removes_itself_is_not_run_again);
    suite.on_either_cli(a_target_that_matches_no_member_is_pointed_out);
    suite.on_either_cli(a_terminating_namespace_is_awaited_and_made_again);
    suite.on_either_cli(a_namespace_that_goes_between_plan_and_apply_is_made_again);
    suite.on_either_cli(an_expired_job_stays_so_when_a_config_map_is_renamed);
    suite.on_either_cli(a_job_that_outlasts_one_wait_is_not_run_again_once_it_has_gone);
    suite.on_either_cli(ignoring_a_field_keeps_the_revision);
}

fn paths_are_limited_to_a_kind_or_an_object(cli: Cli) {
    let scenario = Scenario::new(cli);
    let names = ["ignored", "replaced", "plain"];
    let application = |level: &str, replicas: u8| {
        let mut web = deployment();
        web["spec"]["replicas"] = replicas.into();
        names.iter().map(|name| config_map(name, level)).chain([web]).collect::<Vec<_>>()
    };
    let arguments = r#"ignore_fields = ["Deployment:spec.replicas", "ConfigMap/${local.namespace}/ignored:data.level"]
                       replace_on_changes = ["ConfigMap/replaced:data"]"#;
    configure(&scenario, "manifests_wo", &application("low", 0), arguments);
    scenario.apply();
    let uids = || names.map(|name| scenario.uid(Kind::CONFIG_MAP, name));
    let before = uids();

    write_documents(&scenario, &application("high", 2));
    scenario.apply().warnings().says("/replaced is deleted and created again").never_says("ignored").never_says("web");
    assert_eq!(names.map(|name| live_level(&scenario, name)), ["low", "high", "high"]);
    assert_eq!(before.iter().zip(uids()).map(|(old, new)| *old == new).collect::<Vec<_>>(), [true, false, true]);
    assert_eq!(scenario.get(Kind::DEPLOYMENT, "web")["spec"]["replicas"], 0);
}

fn a_wait_has_a_target_and_is_repeated(cli: Cli) {
    let scenario = Scenario::new(cli);
    let objects = [deployment(), config_map("signal", "low"), config_map("other", "low")];
    let waits = r#"wait { rollout = true }
                   wait {
                     target = "ConfigMap/signal"
                     fields = { "data.ready" = "yes" }
                   }"#;
    configure(&scenario, "manifests", &objects, &format!("{waits}\ntimeouts {{ create = \"3s\" }}"));
    scenario.failed_apply().says("signal").says("data.ready").never_says("/other");
    let uid = scenario.uid(Kind::DEPLOYMENT, "web");

    scenario.patch(Kind::CONFIG_MAP, "signal", &json!({"data": {"ready": "yes"}}));
    configure(&scenario, "manifests", &objects, waits);
    scenario.apply();
    let web = scenario.get(Kind::DEPLOYMENT, "web");
    assert_eq!([&web["metadata"]["uid"], &web["status"]["availableReplicas"]], [&uid, &json!(1)]);
}

fn an_existing_member_needs_adopt(cli: Cli) {
    let scenario = Scenario::new(cli);
    let theirs = scenario.create(&config_map("taken", "theirs"));
    let objects = ["taken", "new"].map(|name| config_map(name, "low"));
    configure(&scenario, "manifests", &objects, "");
    scenario.failed_apply().says("taken").says("adopt").never_says("import {");
    scenario.destroy();
    assert_eq!(scenario.get(Kind::CONFIG_MAP, "taken"), theirs);

    configure(&scenario, "manifests", &objects, "adopt = true");
    scenario.apply();
    assert_eq!(inventory(&scenario), ["ConfigMap/new", "ConfigMap/taken"]);
    assert_eq!(scenario.uid(Kind::CONFIG_MAP, "taken"), theirs["metadata"]["uid"]);
    assert_eq!(live_level(&scenario, "taken"), "low");
}

/// Installers, such as that of ingress-nginx, have Jobs like this.
fn a_job_that_removes_itself_is_not_run_again(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let fleeting = |script| merged(job(script), json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    for script in ["exit 0", "true"] {
        configure(&scenario, "manifests", &[fleeting(script), config_map("ledger", "low")], "wait { rollout = true }");
        scenario.run(&["apply", "-auto-approve"]).succeeded();
        assert!(take_writes(&proxy).contains(&"put jobs/migrate".to_owned()));
        eventually("the Job is gone", || scenario.find(Kind::JOB, "migrate").is_none());
        scenario.expect_empty_plan();
    }
    scenario.destroy();
}

fn a_target_that_matches_no_member_is_pointed_out(cli: Cli) {
    let scenario = Scenario::new(cli);
    let misspelt =
        "ignore_fields = [\"Deploymnet:spec.replicas\"]\nwait {\ntarget = \"Deployment/wbe\"\nrollout = true\n}";
    configure(&scenario, "manifests_wo", &[deployment()], misspelt);
    scenario.plan().warnings().says("Deploymnet").says("Deployment/wbe");
}

fn a_terminating_namespace_is_awaited_and_made_again(cli: Cli) {
    remake_a_terminating_namespace(cli, false);
}

fn a_namespace_that_goes_between_plan_and_apply_is_made_again(cli: Cli) {
    remake_a_terminating_namespace(cli, true);
}

fn remake_a_terminating_namespace(cli: Cli, has_gone_by_apply: bool) {
    let scenario = Scenario::new(cli);
    let home = format!("{}-app", scenario.namespace);
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home}});
    let ledger = merged(config_map("ledger", "low"), json!({"metadata": {"namespace": home}}));
    configure(&scenario, "manifests_wo", &[namespace, ledger], "");
    scenario.run(&["apply", "-auto-approve"]).succeeded();

    scenario.patch(Kind::NAMESPACE, &home, &json!({"metadata": {"finalizers": ["zoo.example/hold"]}}));
    scenario.delete(Kind::NAMESPACE, &home);
    scenario.plan().warnings().says(&format!("Namespace/{home} is deleted and created again: it is being deleted"));

    scenario.patch(Kind::NAMESPACE, &home, &json!({"metadata": {"finalizers": null}}));
    if has_gone_by_apply {
        eventually("the namespace is gone", || scenario.find(Kind::NAMESPACE, &home).is_none());
    }
    scenario.apply_saved();
    scenario.cluster.api.expect("GET", &format!("/api/v1/namespaces/{home}/configmaps/ledger"), None);
}

fn an_expired_job_stays_so_when_a_config_map_is_renamed(cli: Cli) {
    let scenario = Scenario::new(cli);
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "app"}});
    let fleeting = merged(job("exit 0"), json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    for name in ["settings-1a", "settings-2b"] {
        let objects = [config_map(name, "low"), account.clone(), fleeting.clone()];
        configure(&scenario, "manifests_wo", &objects, "wait { rollout = true }");
        scenario.run(&["apply", "-auto-approve"]).succeeded();
        eventually("the Job is gone", || scenario.find(Kind::JOB, "migrate").is_none());
        scenario.expect_empty_plan();
    }
}

fn a_job_that_outlasts_one_wait_is_not_run_again_once_it_has_gone(cli: Cli) {
    let scenario = Scenario::new(cli);
    let ledger = config_map("ledger", "low");
    let waiting = |limit: &str| {
        format!(
            "wait {{ rollout = true }}\ntimeouts {{ update = \"{limit}\" }}\nignore_fields = [\"spec.parallelism\"]"
        )
    };
    configure(&scenario, "manifests", std::slice::from_ref(&ledger), &waiting("1s"));
    scenario.apply();
    let objects = [
        ledger,
        merged(job("exit 0"), json!({"spec": {"parallelism": 0, "completions": 1, "ttlSecondsAfterFinished": 50}})),
    ];
    configure(&scenario, "manifests", &objects, &waiting("1s"));
    scenario.failed_apply().says("migrate");

    scenario.patch(Kind::JOB, "migrate", &json!({"spec": {"parallelism": 1}}));
    configure(&scenario, "manifests", &objects, &waiting("1m"));
    scenario.apply();
    scenario.kubectl("delete job migrate");
    scenario.expect_empty_plan();
}

fn ignoring_a_field_keeps_the_revision(cli: Cli) {
    let scenario = Scenario::new(cli);
    let revision_with = |options: &str| {
        configure(&scenario, "manifests_wo", &[config_map("ledger", "low")], options);
        scenario.apply();
        scenario.attributes(super::ADDRESS)["revision"].take()
    };
    let first = revision_with("");
    assert_eq!(revision_with(r#"ignore_fields = ["data.level"]"#), first);
}
