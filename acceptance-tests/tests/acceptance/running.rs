//! Objects that run before the provider meets them, and the proof that it did not disturb them.

use acceptance_tests::{Kind, Scenario, eventually};
use serde_json::{Value, json};

use crate::objects::{config_map, secret};

/// A Deployment as it was at one moment.
pub struct Undisturbed {
    name: String,
    before: Value,
}

impl Undisturbed {
    pub fn from_now(scenario: &Scenario, name: &str) -> Undisturbed {
        Undisturbed { name: name.to_owned(), before: footprint(scenario, name) }
    }

    /// Demands the same uid, pod template, count and ReplicaSets.
    #[track_caller]
    pub fn check(&self, scenario: &Scenario) {
        let difference = json_patch::diff(&self.before, &footprint(scenario, &self.name));
        assert!(difference.is_empty(), "{} was disturbed: {difference}", self.name);
    }
}

fn footprint(scenario: &Scenario, name: &str) -> Value {
    let mut live = Value::Null;
    eventually("the controller has seen the Deployment", || {
        live = scenario.get(Kind::DEPLOYMENT, name);
        // It scales first, and makes the ReplicaSet for a new template only in its next round.
        let has_current_set = live["spec"]["replicas"] == 0 || !live["status"]["updatedReplicas"].is_null();
        live["status"]["observedGeneration"] == live["metadata"]["generation"] && has_current_set
    });
    let uid = &live["metadata"]["uid"];
    let sets = scenario.list(Kind::REPLICA_SET).into_iter().map(|mut set| set["metadata"].take());
    let sets: Value =
        sets.filter(|set| set["ownerReferences"][0]["uid"] == *uid).map(|set| set["uid"].clone()).collect();
    json!({"uid": uid, "template": live["spec"]["template"], "replicas": live["spec"]["replicas"], "sets": sets})
}

/// The body of a typed Deployment named `web`. Makes the objects and the variable that it refers to.
pub fn rich_deployment(scenario: &Scenario) -> &'static str {
    scenario.create(&config_map("ledger", "low"));
    scenario.create(&secret("locker", json!({"pin": "CANARY-pin"})));
    scenario.sensitive_variable("token", "CANARY-token");
    include_str!("../../fixtures/rich-deployment.hcl")
}

/// Has an autoscaler target the Deployment `web`, and sets the count as its controller would.
pub fn autoscale(scenario: &Scenario, replicas: u32) {
    scenario.create(&json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"},
        "spec": {"maxReplicas": 9, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}},
    }));
    let scale = scenario.api_path(Kind::DEPLOYMENT, "web/scale?fieldManager=kube-controller-manager");
    scenario.cluster.api.expect("PATCH", &scale, Some(&json!({"spec": {"replicas": replicas}})));
}

/// Creates an object with client-side `kubectl apply`, which keeps a copy of it in an annotation.
pub fn kubectl_apply(scenario: &Scenario, object: &Value) {
    scenario.write("by-hand.json", object.to_string());
    scenario.kubectl("apply --validate=false -f by-hand.json");
}

/// The text with `old`, which it must hold, replaced.
#[track_caller]
pub fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "no {old:?} in:\n{text}");
    text.replace(old, new)
}
