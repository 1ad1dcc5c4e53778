//! A delete ends when the object is gone.

use acceptance_tests::{Cli, Input, Kind, Scenario, Suite, Variant, eventually};
use serde_json::json;

use crate::objects::{deployment, job, nest, nest_definition, secret};

pub fn register(suite: &mut Suite) {
    suite.through(&Input::ALL, a_finalizer_is_named_and_the_object_stays_in_state);
    suite.on_either_cli(a_job_takes_its_pods_with_it);
    suite.on_either_cli(foreground_waits_for_dependents_and_orphan_leaves_them);
    suite.on_either_cli(an_object_whose_definition_is_gone_is_gone);
}

fn a_finalizer_is_named_and_the_object_stays_in_state(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let object = secret("locker", json!({"pin": "CANARY-one"}));
    let address = scenario.manage(input, &object, "timeouts { delete = \"2s\" }");
    scenario.apply();
    scenario.patch(Kind::SECRET, "locker", &json!({"metadata": {"finalizers": ["zoo.example/hold"]}}));

    // The second time, the object is already terminating when it is read.
    for _ in 0..2 {
        scenario.run(&["destroy", "-auto-approve"]).failed().errors().says("zoo.example/hold");
        assert!(scenario.state().contains_key(&address));
    }
    scenario.patch(Kind::SECRET, "locker", &json!({"metadata": {"finalizers": null}}));
    scenario.destroy();
}

fn a_job_takes_its_pods_with_it(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.manage(Input::Object, &job("exit 0"), "wait { rollout = true }");
    scenario.apply();
    assert_eq!(scenario.list(Kind::POD).len(), 1);
    scenario.destroy();
    eventually("the pod is gone", || scenario.list(Kind::POD).is_empty());
}

fn foreground_waits_for_dependents_and_orphan_leaves_them(cli: Cli) {
    let scenario = Scenario::new(cli);
    for (propagation, left) in [("Foreground", 0), ("Orphan", 1)] {
        scenario.manage(Input::Typed, &deployment(), &format!("delete_propagation = \"{propagation}\""));
        scenario.apply();
        scenario.destroy();
        assert_eq!(scenario.find(Kind::DEPLOYMENT, "web"), None);
        let sets = scenario.list(Kind::REPLICA_SET);
        assert_eq!(sets.len(), left, "after {propagation}");
        assert!(sets.iter().all(|set| set["metadata"]["ownerReferences"].is_null()));
    }
}

/// The server then answers with a plain 404 page, like a broken proxy. Discovery tells the two apart.
fn an_object_whose_definition_is_gone_is_gone(cli: Cli) {
    let scenario = Scenario::new(cli);
    let (definition, object) = (nest_definition(&scenario, &["v1"], &[]), nest(&scenario, "v1", json!({})));
    scenario.create(&definition);
    scenario.manage(Input::Object, &object, "");
    scenario.apply();

    scenario.delete(Kind::of(&definition), definition["metadata"]["name"].as_str().unwrap());
    eventually("the kind is gone", || scenario.cluster.api.collection(Kind::of(&object), "default").is_none());
    scenario.destroy();
}
