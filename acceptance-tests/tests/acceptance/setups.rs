//! Configurations and cluster conditions that the tests of deletion, recovery and messages share.

use acceptance_tests::{Kind, Output, Proxy, Request, Scenario, eventually};
use serde_json::{Value, json};

use crate::objects::{config_map, deployment, job, merged};

pub const APP: &str = "kube_bundle.app";
pub const OWNER: &str = "terraform-provider-kube/owner";
pub const APPLY: &[&str] = &["apply", "-auto-approve"];

/// Writes the objects to `<name>.yaml`.
pub fn write_documents(scenario: &Scenario, name: &str, objects: &[Value]) {
    objects.iter().for_each(|object| scenario.clean_up(object));
    scenario
        .write(&format!("{name}.yaml"), objects.iter().map(|object| format!("---\n{object}\n")).collect::<String>());
}

/// The block of a bundle that has the objects as its write-only input.
pub fn bundle(scenario: &Scenario, name: &str, objects: &[Value], arguments: &str) -> String {
    write_documents(scenario, name, objects);
    let input = format!("namespace = local.namespace\nmanifests_wo = file(\"{name}.yaml\")");
    format!("resource \"kube_bundle\" \"{name}\" {{\n{input}\n{arguments}\n}}\n")
}

/// Makes the bundle [`APP`] the whole configuration.
pub fn configure_app(scenario: &Scenario, objects: &[Value], arguments: &str) {
    scenario.configure(&bundle(scenario, "app", objects, arguments));
}

/// The `changes` of a resource in the saved plan.
#[track_caller]
pub fn saved_changes(scenario: &Scenario, address: &str) -> Value {
    let plan = scenario.saved_plan();
    let found = plan["resource_changes"].as_array().unwrap().iter().find(|it| it["address"] == address);
    found.unwrap_or_else(|| panic!("{address} is not in the plan"))["change"]["after"]["changes"].clone()
}

/// The names in a map whose keys are ids, sorted.
pub fn names_in(by_id: &Value) -> Vec<String> {
    let ids = by_id.as_object().into_iter().flat_map(|map| map.keys());
    let mut names: Vec<_> = ids.map(|id| id.rsplit('/').next().unwrap().to_owned()).collect();
    names.sort();
    names
}

/// The names of the members of [`APP`] in state, sorted.
pub fn tracked(scenario: &Scenario) -> Vec<String> {
    names_in(&scenario.attributes(APP)["objects"])
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn named(object: Value, name: &str) -> Value {
    merged(object, json!({"metadata": {"name": name}}))
}

pub fn annotated(object: Value, key: &str, value: &str) -> Value {
    merged(object, json!({"metadata": {"annotations": {key: value}}}))
}

/// The live counterpart of an object, if there is one.
pub fn live(scenario: &Scenario, object: &Value) -> Option<Value> {
    scenario.find(Kind::of(object), name_of(object))
}

/// The uid of an object that must exist and not be terminating.
#[track_caller]
pub fn uid_of(scenario: &Scenario, object: &Value) -> Value {
    let mut metadata = scenario.get(Kind::of(object), name_of(object))["metadata"].take();
    assert!(metadata["deletionTimestamp"].is_null(), "{} is being deleted", name_of(object));
    metadata["uid"].take()
}

pub fn is_owned(object: &Value) -> bool {
    object["metadata"]["annotations"][OWNER].is_string()
}

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

pub fn service_account(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
}

/// ConfigMaps named `map-00` and so on.
pub fn config_maps(count: usize, level: &str) -> Vec<Value> {
    (0..count).map(|at| config_map(&format!("map-{at:02}"), level)).collect()
}

/// The live ones among [`config_maps`], sorted by name.
pub fn live_config_maps(scenario: &Scenario) -> Vec<Value> {
    scenario.list(Kind::CONFIG_MAP).into_iter().filter(|object| name_of(object).starts_with("map-")).collect()
}

/// A Deployment named `web` that has no pods.
pub fn idle_deployment() -> Value {
    merged(deployment(), json!({"spec": {"replicas": 0}}))
}

/// The workload with another selector, which no update can give it.
pub fn reselected(workload: Value) -> Value {
    let labels = json!({"app": "other"});
    merged(
        workload,
        json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}}),
    )
}

/// A Job that is deleted as soon as it has succeeded.
pub fn expiring_job(name: &str) -> Value {
    merged(named(job("exit 0"), name), json!({"spec": {"ttlSecondsAfterFinished": 0}}))
}

pub fn await_no_jobs(scenario: &Scenario) {
    eventually("the Jobs have expired", || scenario.list(Kind::JOB).is_empty());
}

/// A claim that no volume fits.
pub fn pending_claim(scenario: &Scenario, name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name},
        "spec": {
            "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}},
            "storageClassName": format!("{}-{name}", scenario.namespace),
        },
    })
}

/// A claim, for which this creates a volume.
pub fn claim_with_volume(scenario: &Scenario, name: &str) -> Value {
    let claim = pending_claim(scenario, name);
    let class = &claim["spec"]["storageClassName"];
    scenario.create(&json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": class},
        "spec": {
            "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
            "storageClassName": class, "hostPath": {"path": "/srv/hoard"},
        },
    }));
    claim
}

pub fn await_bound(scenario: &Scenario, claim: &Value) {
    eventually("the claim is bound", || scenario.get(Kind::CLAIM, name_of(claim))["status"]["phase"] == "Bound");
}

/// Has the server answer 403 to Deployments in the namespace that use one of the images, each with its message.
pub fn forbid_images(scenario: &Scenario, refusals: &[(&str, &str)]) {
    let (version, metadata) = ("admissionregistration.k8s.io/v1", json!({"name": scenario.namespace}));
    let validations = refusals.iter().map(|(image, message)| {
        let expression = format!("object.spec.template.spec.containers.all(it, it.image != '{image}')");
        json!({"expression": expression, "message": message, "reason": "Forbidden"})
    });
    scenario.create(&json!({
        "apiVersion": version, "kind": "ValidatingAdmissionPolicy", "metadata": metadata,
        "spec": {
            "matchConstraints": {"namespaceSelector": own_namespace(scenario), "resourceRules": deployment_writes()},
            "validations": validations.collect::<Value>(),
        },
    }));
    scenario.create(&json!({
        "apiVersion": version, "kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata,
        "spec": {"policyName": scenario.namespace, "validationActions": ["Deny"]},
    }));
    await_refusal(scenario, refusals[0].0);
}

/// A selector of the scenario's namespace.
pub fn own_namespace(scenario: &Scenario) -> Value {
    json!({"matchLabels": {"kubernetes.io/metadata.name": scenario.namespace}})
}

/// Admission rules that match creating and updating Deployments.
pub fn deployment_writes() -> Value {
    json!([{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["deployments"]}])
}

/// Waits until admission refuses a Deployment of this image.
pub fn await_refusal(scenario: &Scenario, image: &str) {
    let probe = crate::objects::with_container(named(idle_deployment(), "probe"), json!({"image": image}));
    let path = format!("/apis/apps/v1/namespaces/{}/deployments?dryRun=All", scenario.namespace);
    eventually("admission refuses", || scenario.cluster.api.request("POST", &path, Some(&probe)).0 >= 400);
}

/// Whether a request changes an object. An access review is a POST, and changes none.
pub fn changes_object(request: &Request) -> bool {
    request.is_write() && !request.path.contains("/authorization.k8s.io/")
}

/// The name of the object that a request is about, or else the last part of its path.
pub fn subject_of(request: &Request) -> String {
    let body = request.json();
    body["metadata"]["name"].as_str().unwrap_or_else(|| request.path.rsplit('/').next().unwrap()).to_owned()
}

/// The names of the objects written since the last call, sorted.
pub fn take_written(proxy: &Proxy) -> Vec<String> {
    let mut names: Vec<_> = proxy.take_requests().iter().filter(|it| changes_object(it)).map(subject_of).collect();
    names.sort();
    names.dedup();
    names
}

#[track_caller]
pub fn expect_one_error(output: &Output) {
    assert_eq!(output.text.lines().filter(|line| line.starts_with("Error: ")).count(), 1, "errors from {output}");
}
