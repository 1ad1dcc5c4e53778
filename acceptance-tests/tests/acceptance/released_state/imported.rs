//! Objects that someone else made, imported with and without an apply afterwards.

use acceptance_tests::{Kind, Scenario};
use serde_json::json;

use super::{Fixture, set};
use crate::objects::{config_map, container_of, deployment, live_level, live_secret, merged, secret, with_container};

pub(super) const FIXTURE: Fixture = Fixture {
    name: "imported",
    folder: "histories/imported",
    namespace: "released-imported",
    objects: &[
        (Kind::SECRET, "typed"),
        (Kind::DEPLOYMENT, "web"),
        (Kind::CONFIG_MAP, "applied"),
        (Kind::CONFIG_MAP, "untouched"),
    ],
    make,
    check,
};

fn make(scenario: &Scenario) {
    let container = json!({"image": "registry.invalid/workload:1", "env": [{"name": "LEVEL", "value": "low"}]});
    let idle = json!({"spec": {"replicas": 0, "template": {"spec": {"terminationGracePeriodSeconds": null}}}});
    for (address, object) in [
        ("kube_secret.it", secret("typed", json!({"pin": "CANARY-one", "theirs": "CANARY-hand"}))),
        ("kube_deployment.it", merged(with_container(deployment(), container), idle)),
        ("kube_manifest.applied", config_map("applied", "low")),
        ("kube_manifest.untouched", config_map("untouched", "low")),
    ] {
        scenario.create(&object);
        let group = if object["kind"] == "Deployment" { ".apps" } else { "" };
        let name = object["metadata"]["name"].as_str().unwrap();
        let id = format!("{}{group}/{}/{name}", Kind::of(&object).1, scenario.namespace);
        scenario.run(&["import", address, &id]).succeeded();
    }
    let targets = ["-target=kube_secret.it", "-target=kube_deployment.it", "-target=kube_manifest.applied"];
    scenario.run(&[&["apply", "-auto-approve"], &targets[..]].concat()).succeeded();
    scenario.expect_empty_plan();
}

fn check(scenario: &Scenario) {
    let uids = || FIXTURE.objects.iter().map(|(kind, name)| scenario.uid(*kind, name)).collect::<Vec<_>>();
    let before = uids();
    scenario.expect_empty_plan();

    set(scenario, "pin", "CANARY-two");
    set(scenario, "level", "high");
    scenario.apply();
    assert_eq!(live_secret(scenario, "typed"), json!({"pin": "CANARY-two", "theirs": "CANARY-hand"}));
    assert_eq!(["applied", "untouched"].map(|name| live_level(scenario, name)), ["high"; 2]);
    assert_eq!(container_of(&scenario.get(Kind::DEPLOYMENT, "web"))["env"][0]["value"], "high");
    assert_eq!(uids(), before);
}
