//! The provider's tables of defaults, against what a real server fills in.

use acceptance_tests::{Cli, Kind, Scenario, Suite};
use serde_json::{Value, json};
use terraform_provider_kube::kinds::{defaults, extract, well_known};

use crate::objects::merged;

pub fn register(suite: &mut Suite) {
    suite.add("kinds::every_listed_default_is_the_servers", every_listed_default_is_the_servers);
    suite.add("kinds::a_chosen_value_is_kept_though_another_kind_has_it_by_default", a_chosen_value_is_kept);
}

fn volume_sources() -> Vec<Value> {
    vec![
        json!({"hostPath": {"path": "/srv"}}),
        json!({"iscsi": {"targetPortal": "192.0.2.1", "iqn": "iqn.2001-04.example.zoo:disk", "lun": 1}}),
        json!({"rbd": {"monitors": ["192.0.2.1"], "image": "disk"}}),
    ]
}

/// A pod template with every part that has a default, and none of those defaults.
fn template() -> Value {
    let divided = json!({"resourceFieldRef": {"resource": "limits.cpu"}});
    let container = json!({
        "name": "main", "image": "web:1", "ports": [{"containerPort": 80}],
        "livenessProbe": {"httpGet": {"path": "/up", "port": 80}}, "readinessProbe": {"grpc": {"port": 81}},
        "env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}, {"name": "B", "valueFrom": divided}],
    });
    let others = [
        json!({"secret": {"secretName": "s"}}),
        json!({"projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}),
    ];
    let volumes = volume_sources()
        .into_iter()
        .chain(others)
        .enumerate()
        .map(|(at, it)| merged(it, json!({"name": format!("v{at}")})));
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container], "volumes": volumes.collect::<Value>()}})
}

/// Objects of the kind, less their identity, that between them get every default that it has.
fn specimens(kind: &str) -> Vec<Value> {
    let workload = json!({"spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template()}});
    let job = json!({"spec": {"template": merged(template(), json!({"spec": {"restartPolicy": "Never"}}))}});
    let claim = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}});
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    vec![match kind {
        "Deployment" | "DaemonSet" | "ReplicaSet" => workload,
        "StatefulSet" => merged(workload, json!({"spec": {"serviceName": "web", "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}})),
        "ReplicationController" => json!({"metadata": {"labels": {"app": "web"}}, "spec": {"selector": {"app": "web"}, "template": template()}}),
        "Job" => merged(job, json!({"metadata": {"labels": {"app": "web"}}})),
        "CronJob" => json!({"spec": {"schedule": "@daily", "jobTemplate": job}}),
        "Secret" => json!({}),
        "Service" => json!({"spec": {"type": "LoadBalancer", "selector": {"app": "web"}, "ports": [{"port": 80}]}}),
        "NetworkPolicy" => json!({"spec": {"podSelector": {"matchLabels": {"app": "web"}}, "policyTypes": ["Ingress"], "ingress": [{"ports": [{"port": 80}]}]}}),
        "Endpoints" => json!({"subsets": [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]}),
        "EndpointSlice" => json!({"addressType": "IPv4", "ports": [{"name": "web", "port": 80}]}),
        "PersistentVolumeClaim" => json!({"spec": claim}),
        "PersistentVolume" => {
            let volume = json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "persistentVolumeReclaimPolicy": "Retain"});
            return volume_sources().into_iter().map(|source| json!({"spec": merged(volume.clone(), source)})).collect();
        }
        "StorageClass" => json!({"provisioner": "zoo.example/none"}),
        "CustomResourceDefinition" => json!({"metadata": {"name": "pens.defaults.example"}, "spec": {
            "group": "defaults.example", "scope": "Cluster", "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            "names": {"kind": "Pen", "listKind": "PenList", "plural": "pens", "singular": "pen"},
        }}),
        _ => panic!("{kind} has defaults, and no specimen"),
    }]
    .into_iter()
    .chain((kind == "Service").then(|| json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}})))
    .collect()
}

/// What the server makes of the object, after checking that the provider recovers the object from it.
#[track_caller]
fn round_trip(scenario: &Scenario, api_version: &str, kind: &str, specimen: Value) -> Value {
    let collection = scenario.cluster.api.collection(Kind(api_version, kind), &scenario.namespace).unwrap();
    let namespace = collection.contains("/namespaces/").then_some(&scenario.namespace);
    let identity = merged(
        json!({}),
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "namespace": namespace}}),
    );
    let object = merged(identity, specimen);
    let stored = scenario.cluster.api.expect(
        "POST",
        &format!("{collection}?dryRun=All&fieldManager=kubectl-create"),
        Some(&object),
    );
    let difference = json_patch::diff(&object, &extract::configuration(&stored));
    assert!(difference.is_empty(), "a generated {kind} differs by {difference}");
    stored
}

/// The values of `field` in each map that a field called one of `parents` holds, as text.
fn values(value: &Value, name: &str, parents: &[&str], field: &str) -> Vec<String> {
    let own = value
        .get(field)
        .filter(|_| parents.contains(&name))
        .map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    let listed = value.as_array().into_iter().flatten().map(|item| (name, item));
    let named = value.as_object().into_iter().flatten().map(|(name, member)| (name.as_str(), member));
    listed.chain(named).flat_map(|(name, child)| values(child, name, parents, field)).chain(own).collect()
}

fn every_listed_default_is_the_servers() {
    let scenario = Scenario::new(Cli::Terraform);
    for (api, rules) in well_known().filter(|(_, rules)| !rules.defaults.is_empty()) {
        let stored: Value =
            specimens(api.kind).into_iter().map(|it| round_trip(&scenario, api.api_version, api.kind, it)).collect();
        let of_pods = if api.kind == "Deployment" { defaults::POD } else { &[] };
        for (parents, field, default) in rules.defaults.iter().chain(of_pods) {
            let found = values(&stored, "", parents, field);
            assert!(
                found.iter().any(|it| it == default),
                "{}: {parents:?} {field} is {found:?}, not {default}",
                api.kind
            );
        }
    }
}

fn a_chosen_value_is_kept() {
    let scenario = Scenario::new(Cli::Terraform);
    for (api_version, kind, spec) in [
        (
            "apps/v1",
            "DaemonSet",
            json!({"updateStrategy": {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": 0}}}),
        ),
        ("batch/v1", "Job", json!({"parallelism": 1})),
        ("batch/v1", "Job", json!({"backoffLimit": 0, "completions": 3})),
    ] {
        round_trip(&scenario, api_version, kind, merged(specimens(kind).remove(0), json!({"spec": spec})));
    }
}
