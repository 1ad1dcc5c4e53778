//! Small objects that many tests start from.

use acceptance_tests::{Kind, Scenario, tools};
use base64::prelude::*;
use serde_json::{Value, json};

pub fn config_map(name: &str, level: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"level": level}})
}

pub fn secret(name: &str, string_data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": string_data})
}

/// A Deployment, StatefulSet or DaemonSet named `web`, whose pods become ready.
pub fn workload(kind: &str) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web"},
        "spec": {
            "selector": {"matchLabels": {"app": "web"}},
            "template": {
                "metadata": {"labels": {"app": "web"}},
                "spec": {"terminationGracePeriodSeconds": 1, "containers": [{"name": "main", "image": tools::image()}]},
            },
        },
    })
}

pub fn deployment() -> Value {
    workload("Deployment")
}

/// A Job named `migrate` that runs a shell command once.
pub fn job(script: &str) -> Value {
    let container = json!({"name": "main", "image": tools::image(), "command": ["sh", "-c", script]});
    json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "migrate"},
        "spec": {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
    })
}

/// The CRD of `Nest`, in a group of the scenario's own, with these string fields under `spec`.
pub fn nest_definition(scenario: &Scenario, versions: &[&str], fields: &[&str]) -> Value {
    let properties: Value = fields.iter().map(|field| (*field, json!({"type": "string"}))).collect();
    let schema = json!({"type": "object", "properties": {
        "spec": {"type": "object", "properties": properties},
        "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }});
    let versions = versions.iter().map(|name| {
        json!({
            "name": name, "served": true, "storage": *name == versions[0],
            "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}},
        })
    });
    let group = format!("{}.example", scenario.namespace);
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("nests.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": "Nest", "plural": "nests"},
            "versions": versions.collect::<Value>(),
        },
    })
}

pub fn nest(scenario: &Scenario, version: &str, spec: Value) -> Value {
    let api_version = format!("{}.example/{version}", scenario.namespace);
    json!({"apiVersion": api_version, "kind": "Nest", "metadata": {"name": "first"}, "spec": spec})
}

/// The object with a JSON merge patch applied.
pub fn merged(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

pub fn with_pod_spec(workload: Value, patch: Value) -> Value {
    merged(workload, json!({"spec": {"template": {"spec": patch}}}))
}

pub fn with_container(mut workload: Value, patch: Value) -> Value {
    json_patch::merge(&mut workload["spec"]["template"]["spec"]["containers"][0], &patch);
    workload
}

pub fn container_of(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]["containers"][0]
}

/// The `level` of a live ConfigMap.
#[track_caller]
pub fn live_level(scenario: &Scenario, name: &str) -> Value {
    scenario.get(Kind::CONFIG_MAP, name)["data"]["level"].take()
}

/// The values of a live Secret, as text.
#[track_caller]
pub fn live_secret(scenario: &Scenario, name: &str) -> Value {
    let decode = |value: &Value| BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap();
    let secret = scenario.get(Kind::SECRET, name);
    let data = secret["data"].as_object().into_iter().flatten();
    data.map(|(key, value)| (key, String::from_utf8(decode(value)).unwrap())).collect()
}

/// The object without what may differ between two creates of it.
pub fn comparable(object: Value) -> Value {
    let metadata = json!({"labels": object["metadata"]["labels"], "annotations": object["metadata"]["annotations"]});
    // The provider and the Deployment controller each keep one annotation.
    let theirs =
        json!({"annotations": {"terraform-provider-kube/owner": null, "deployment.kubernetes.io/revision": null}});
    // The status and the rest of the metadata are the server's.
    let mut object = merged(object, json!({"status": null}));
    object["metadata"] = merged(metadata, theirs);
    object
}
