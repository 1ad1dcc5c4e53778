//! What the provider asks of the API server.

use acceptance_tests::{Cli, Input, Kind, Scenario, Suite, Variant};
use serde_json::json;

use crate::objects::{config_map, deployment, merged, secret};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(a_no_change_plan_makes_one_get_per_object);
    suite.through(&[Input::Object, Input::WriteOnly], odd_names_stay_one_path_segment);
    suite.on_either_cli(names_never_reach_another_path);
}

fn a_no_change_plan_makes_one_get_per_object(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let objects = [
        (Input::Object, config_map("object", "low")),
        (Input::Text, config_map("text", "low")),
        (Input::YamlBody, secret("yaml-body", json!({"pin": "CANARY-one"}))),
        (Input::WriteOnly, secret("write-only", json!({"pin": "CANARY-two"}))),
        (Input::Typed, secret("typed", json!({"pin": "CANARY-three"}))),
        (Input::Typed, deployment()),
    ];
    let (mut configuration, mut expected) = (String::new(), Vec::new());
    for (input, object) in &objects {
        let name = object["metadata"]["name"].as_str().unwrap();
        configuration += &input.resource(&scenario, name, object, "");
        expected.push(format!("GET {}", scenario.api_path(Kind::of(object), name)));
    }
    scenario.configure(&configuration);
    scenario.apply();
    // Only `changes` goes, since it belongs to one plan.
    let mut state = scenario.state();
    state.values_mut().filter_map(|it| it["attributes"].get_mut("changes")).for_each(|it| drop(it.take()));

    proxy.take_requests();
    let output = scenario.run(&["apply", "-auto-approve"]).succeeded();
    let mut seen: Vec<_> = proxy.take_requests().iter().map(|seen| format!("{} {}", seen.method, seen.path)).collect();
    seen.sort();
    expected.sort();
    assert_eq!(seen, expected);
    assert_eq!(scenario.state(), state, "a read without drift changes nothing, private data included");
    // Otherwise the harness's search of the log for canaries would prove nothing.
    assert!(output.provider_log.contains(&scenario.namespace), "the log names no object:\n{}", output.provider_log);
}

/// RBAC names may hold almost anything.
fn odd_names_stay_one_path_segment(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let role = Kind("rbac.authorization.k8s.io/v1", "Role");
    let named = |name: &str| json!({"apiVersion": role.0, "kind": role.1, "metadata": {"name": name}});
    scenario.create(&named("reader"));
    let names = || scenario.list(role).iter().map(|role| role["metadata"]["name"].clone()).collect::<Vec<_>>();

    let odd = "reader?dryRun=All&a=b #c:é+";
    scenario.manage(input, &named(odd), "");
    scenario.apply();
    assert_eq!(names(), ["reader", odd]);
    scenario.destroy();
    assert_eq!(names(), ["reader"]);
}

fn names_never_reach_another_path(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    scenario.create(&secret("bystander", json!({"pin": "CANARY-one"})));
    let bystander = scenario.get(Kind::SECRET, "bystander");
    for edit in [
        json!({"metadata": {"name": "../secrets/bystander"}}),
        json!({"metadata": {"name": "..%2Fsecrets%2Fbystander"}}),
        json!({"metadata": {"name": ".."}}),
        json!({"metadata": {"namespace": format!("{}/secrets/bystander?", scenario.namespace)}}),
        json!({"apiVersion": format!("v1/namespaces/{}/secrets/bystander?", scenario.namespace)}),
    ] {
        let placed = merged(config_map("ledger", "low"), json!({"metadata": {"namespace": scenario.namespace}}));
        scenario.variable("manifest", merged(placed, edit.clone()));
        scenario.configure(
            "resource \"kube_manifest\" \"it\" {\nmanifest = var.manifest\nadopt = true\ntimeouts { create = \"2s\" }\n}",
        );
        scenario.failed_apply();
        for request in proxy.take_requests() {
            let strays = request.path.split('/').any(|segment| segment == ".." || segment == "secrets");
            assert!(!strays, "{edit} led to {request:?}");
        }
    }
    assert_eq!(scenario.get(Kind::SECRET, "bystander"), bystander);
}
