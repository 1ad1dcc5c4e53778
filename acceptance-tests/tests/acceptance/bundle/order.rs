//! The order of a bundle's work, and how it asks.

use std::collections::HashSet;

use acceptance_tests::{Cli, Fault, Kind, Scenario, Suite, canary, eventually};
use serde_json::{Value, json};

use super::{configure, inventory, take_writes};
use crate::objects::{config_map, deployment, live_level, merged, nest, nest_definition, secret};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(an_application_is_applied_in_order_and_deleted_in_reverse);
    suite.on_either_cli(requests_are_concurrent_bounded_and_honour_429);
    suite.on_either_cli(refresh_lists_where_it_may);
    suite.on_either_cli(a_leaving_service_first_frees_the_node_port_of_its_successor);
    suite.on_either_cli(a_kind_may_be_defined_by_what_the_bundle_starts);
    suite.on_either_cli(a_leaving_service_stays_if_its_untried_successor_is_refused);
}

/// It matches no request, so it is never called.
fn idle_webhook(name: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [{
            "name": "idle.zoo.example", "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": "https://127.0.0.1:1/"},
        }],
    })
}

fn an_application_is_applied_in_order_and_deleted_in_reverse(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let home = format!("{}-app", scenario.namespace);
    let at_home = |object| merged(object, json!({"metadata": {"namespace": home}}));
    let objects = [
        idle_webhook(&home),
        at_home(nest(&scenario, "v1", json!({"bird": "wren"}))),
        at_home(deployment()),
        at_home(secret("locker", json!({"pin": "CANARY-one"}))),
        at_home(config_map("ledger", "low")),
        nest_definition(&scenario, &["v1"], &["bird"]),
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home}}),
    ];
    let stages: [&[&str]; 5] = [
        &["namespaces", "customresourcedefinitions"],
        &["configmaps", "secrets"],
        &["deployments"],
        &["nests"],
        &["validatingwebhookconfigurations"],
    ];
    let stages_written = || {
        let stage = |write: &String| stages.iter().position(|kinds| kinds.iter().any(|kind| write.contains(kind)));
        take_writes(&proxy).iter().map(|write| stage(write).unwrap()).collect::<Vec<_>>()
    };
    configure(&scenario, "manifests_wo", &objects, "");
    let plan = scenario.apply();
    plan.says(&format!("Deployment.apps/{home}/web")).says(&format!("/{home}/first"));
    assert!(plan.provider_log.contains("applying"), "no progress in:\n{}", plan.provider_log);
    assert_eq!(stages_written(), [0, 0, 1, 1, 2, 3, 4]);
    assert_eq!(canary::find(&scenario.state_text()), None);

    scenario.destroy();
    assert_eq!(stages_written(), [4, 3, 2, 1, 1, 0, 0]);
    for object in [&objects[0], &objects[5], &objects[6]] {
        assert_eq!(scenario.find(Kind::of(object), object["metadata"]["name"].as_str().unwrap()), None);
    }
}

fn many_maps(count: usize) -> Vec<Value> {
    (0..count).map(|number| config_map(&format!("map-{number}"), "low")).collect()
}

fn requests_are_concurrent_bounded_and_honour_429(cli: Cli) {
    const COUNT: usize = 60;
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    configure(&scenario, "manifests", &many_maps(COUNT), "");

    // While every write is turned away, no member finishes, so the members seen are those in flight.
    proxy.intercept(|request| {
        let headers = vec![("retry-after", "1")];
        request.is_write().then(|| Fault::Answer { status: 429, headers, body: "Too many requests".to_owned() })
    });
    let mut applying = scenario.start(&["apply", "-auto-approve"]);
    let (mut in_flight, mut is_retrying) = (HashSet::new(), false);
    eventually("a write is tried again", || {
        for request in proxy.take_requests().iter().filter(|request| request.is_write()) {
            is_retrying |= !in_flight.insert(request.json()["metadata"]["name"].to_string());
        }
        is_retrying || applying.has_ended()
    });
    proxy.heal();
    scenario.finish(applying).succeeded();
    assert!((2..COUNT / 2).contains(&in_flight.len()), "{} in flight", in_flight.len());
    assert_eq!(inventory(&scenario).len(), COUNT);
    scenario.expect_converged();
}

fn refresh_lists_where_it_may(cli: Cli) {
    const COUNT: usize = 12;
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    configure(&scenario, "manifests_wo", &many_maps(COUNT), "");
    scenario.run(&["apply", "-auto-approve"]).succeeded();
    proxy.take_requests();
    scenario.expect_empty_plan();
    let paths: Vec<_> = proxy.take_requests().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, [format!("/api/v1/namespaces/{}/configmaps", scenario.namespace)]);

    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "create", "patch"]}]);
    scenario.connect(&scenario.user_with("no-list", &rules), "");
    scenario.patch(Kind::CONFIG_MAP, "map-7", &json!({"data": {"level": "high"}}));
    scenario.apply().says("map-7");
    assert_eq!(live_level(&scenario, "map-7"), "low");
}

fn a_leaving_service_first_frees_the_node_port_of_its_successor(cli: Cli) {
    let scenario = Scenario::new(cli);
    let port = if cli == Cli::Terraform { 30071 } else { 30072 };
    let service = |name: &str| {
        let spec = json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
    };
    for name in ["old", "new"] {
        configure(&scenario, "manifests", &[service(name)], "");
        scenario.apply();
        assert_eq!(inventory(&scenario), [format!("Service/{name}")]);
    }
    configure(&scenario, "manifests", &[service("new"), service("rival")], "");
    scenario.refused_plan().says("already allocated");
}

fn a_kind_may_be_defined_by_what_the_bundle_starts(cli: Cli) {
    let scenario = Scenario::new(cli);
    configure(
        &scenario,
        "manifests",
        &[nest(&scenario, "v1", json!({"bird": "wren"})), config_map("operator", "low")],
        "",
    );
    let mut applying = scenario.start(&["apply", "-auto-approve"]);
    eventually("the operator is there", || {
        applying.has_ended() || scenario.find(Kind::CONFIG_MAP, "operator").is_some()
    });
    scenario.create(&nest_definition(&scenario, &["v1"], &["bird"]));
    scenario.finish(applying).succeeded();
    assert_eq!(inventory(&scenario), ["ConfigMap/operator", "Nest/first"]);
    scenario.expect_converged();
}

fn a_leaving_service_stays_if_its_untried_successor_is_refused(cli: Cli) {
    let scenario = Scenario::new(cli);
    let port = if cli == Cli::Terraform { 30074 } else { 30075 };
    let service = |name: &str, port_name: &str| {
        let spec = json!({"type": "NodePort", "ports": [{"name": port_name, "port": 80, "nodePort": port}]});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
    };
    configure(&scenario, "manifests", &[service("old", "web")], "");
    scenario.apply();
    configure(&scenario, "manifests", &[service("new", "NOT_valid")], "");
    scenario.env("KUBE_DRY_RUN", "warn");
    scenario.failed_apply().says("spec.ports[0].name");
    assert!(scenario.find(Kind("v1", "Service"), "old").is_some());
}
