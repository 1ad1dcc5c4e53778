//! The plan tells a replacement from an update and from a mistake.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite, eventually};
use serde_json::json;

use crate::objects::{container_of, deployment, job, merged, with_container};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(a_new_job_image_replaces);
    suite.on_both_clis(a_new_selector_replaces_and_an_invalid_edit_does_not);
    suite.on_both_clis(a_bound_claim_needs_consent);
}

fn a_new_job_image_replaces(cli: Cli) {
    let scenario = Scenario::new(cli);
    let address = scenario.manage(Input::Object, &job("exit 0"), "");
    scenario.apply();
    let uid = scenario.uid(Kind::JOB, "migrate");

    let image = "registry.invalid/migrate:2";
    scenario.manage(Input::Object, &with_container(job("exit 0"), json!({"image": image})), "");
    scenario.apply().expect(&address, Action::Replace).says("spec.template");
    let replaced = scenario.get(Kind::JOB, "migrate");
    assert_ne!(replaced["metadata"]["uid"], uid);
    assert_eq!(container_of(&replaced)["image"], image);
}

fn a_new_selector_replaces_and_an_invalid_edit_does_not(cli: Cli) {
    let scenario = Scenario::new(cli);
    let address = scenario.manage(Input::Typed, &deployment(), "");
    scenario.apply();
    let uid = scenario.uid(Kind::DEPLOYMENT, "web");

    let labels = json!({"tier": "front"});
    let reselected = merged(
        deployment(),
        json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}}),
    );
    for start in [deployment(), reselected.clone()] {
        scenario.manage(Input::Typed, &with_container(start, json!({"ports": [{"containerPort": 70000}]})), "");
        scenario.refused_plan().says("containerPort");
    }
    assert_eq!(scenario.uid(Kind::DEPLOYMENT, "web"), uid);

    scenario.manage(Input::Typed, &reselected, "");
    scenario.apply().expect(&address, Action::Replace).says("spec.selector");
    let replaced = scenario.get(Kind::DEPLOYMENT, "web");
    assert_ne!(replaced["metadata"]["uid"], uid);
    assert_eq!(replaced["spec"]["selector"]["matchLabels"]["tier"], "front");
}

fn a_bound_claim_needs_consent(cli: Cli) {
    let scenario = Scenario::new(cli);
    let (slow, size) = (&scenario.namespace, json!({"storage": "1Gi"}));
    scenario.create(&json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": scenario.namespace},
        "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": slow, "capacity": size, "hostPath": {"path": "/srv/orders"}},
    }));
    let claim = |class: &str| {
        json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "orders"},
            "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": size}},
        })
    };
    let address = scenario.manage(Input::Object, &claim(slow), "");
    scenario.apply();
    eventually("the claim is bound", || scenario.get(Kind::CLAIM, "orders")["status"]["phase"] == "Bound");
    let uid = scenario.uid(Kind::CLAIM, "orders");

    let consent = r#"replace_on_changes = ["spec.storageClassName"]"#;
    scenario.manage(Input::Object, &claim("fast"), "");
    scenario.refused_plan().says(consent);
    assert_eq!(scenario.uid(Kind::CLAIM, "orders"), uid);

    scenario.manage(Input::Object, &claim("fast"), consent);
    scenario.apply().expect(&address, Action::Replace);
    assert_eq!(scenario.get(Kind::CLAIM, "orders")["spec"]["storageClassName"], "fast");
}
