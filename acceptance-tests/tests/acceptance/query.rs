//! `terraform query`, which the pinned OpenTofu lacks.

use acceptance_tests::{Cli, Kind, Scenario, Suite, canary};
use serde_json::json;

use crate::objects::{config_map, deployment, live_secret, merged, secret};
use crate::running::{Undisturbed, kubectl_apply};

pub fn register(suite: &mut Suite) {
    suite.add("query::brings_a_namespace_under_management::terraform", brings_a_namespace_under_management);
}

fn brings_a_namespace_under_management() {
    let (scenario, neighbour) = (Scenario::new(Cli::Terraform), Scenario::new(Cli::Terraform));
    let labelled = |object| merged(object, json!({"metadata": {"labels": {"team": "shop"}}}));
    kubectl_apply(&scenario, &secret("locker", json!({"pin": "CANARY-one"})));
    scenario.create(&deployment());
    scenario.create(&labelled(config_map("ledger", "low")));
    scenario.create(&config_map("unlabelled", "low"));
    neighbour.create(&labelled(config_map("elsewhere", "low")));
    let running = Undisturbed::from_now(&scenario, "web");
    let list = |resource: &str, name: &str, arguments: &str| {
        let config = format!("config {{\nnamespace = \"{}\"\n{arguments}\n}}", scenario.namespace);
        format!("list \"{resource}\" \"{name}\" {{\nprovider = kube\n{config}\n}}\n")
    };
    let lists = [
        list("kube_deployment", "all", ""),
        list("kube_secret", "all", ""),
        list("kube_manifest", "maps", "api_version = \"v1\"\nkind = \"ConfigMap\"\nlabel_selector = \"team=shop\""),
        list("kube_manifest", "owned", "api_version = \"apps/v1\"\nkind = \"ReplicaSet\""),
    ];
    scenario.write("all.tfquery.hcl", lists.concat());

    scenario.run(&["query", "-json"]).succeeded().says("locker");
    let found = scenario.run(&["query", "-generate-config-out=generated.tf"]).succeeded();
    found.says("ledger").never_says("unlabelled").never_says("elsewhere").never_says("ReplicaSet.apps/");
    assert_eq!(canary::find(&scenario.read("generated.tf")), None);

    scenario.apply().says("3 imported, 0 added").says("0 destroyed");
    running.check(&scenario);
    assert_eq!(live_secret(&scenario, "locker"), json!({"pin": "CANARY-one"}));
    assert_eq!(canary::find(&scenario.state_text()), None);
    assert_eq!(scenario.attributes("kube_manifest.maps_0")["uid"], scenario.uid(Kind::CONFIG_MAP, "ledger"));
}
