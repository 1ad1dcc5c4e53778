//! Errors and warnings keep their diagnosis, and give only advice that fits.

use acceptance_tests::kubelet::NEVER_READY_IMAGE;
use acceptance_tests::{Cli, Fault, Input, Kind, Scenario, Suite, Variant};
use serde_json::{Value, json};

use crate::objects::{config_map, deployment, merged, secret, with_container};
use crate::setups::{configure_app, idle_deployment};

pub fn register(suite: &mut Suite) {
    suite.through(&[Input::YamlBody, Input::WriteOnly], a_hidden_input_keeps_keys_quantities_and_images);
    suite.on_either_cli(a_value_that_stays_hidden_has_a_path_and_a_line);
    suite.on_either_cli(one_port_on_two_host_ports_is_not_to_be_merged);
    suite.on_either_cli(throttling_is_not_blamed_on_a_proxy);
    suite.on_either_cli(a_path_in_place_of_text_suggests_file);
    suite.on_either_cli(a_misspelt_ignored_path_is_pointed_out);
    suite.on_either_cli(a_plain_name_clash_is_no_matter_of_lifecycle);
    suite.on_either_cli(a_false_is_not_said_to_be_lacking);
    suite.through(&[Input::Text, Input::WriteOnly], a_repair_does_not_read_as_a_deletion);
}

fn a_hidden_input_keeps_keys_quantities_and_images(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let configure = |container: Value, arguments: &str| {
        let web = with_container(deployment(), json!({"env": [{"name": "TOKEN", "value": "CANARY-token"}]}));
        scenario.manage(input, &with_container(web, container), arguments);
    };
    for (container, diagnosis) in [
        (json!({"env": [{"name": "PORT", "value": [8080]}]}), r#"containers[name="main"].env[name="PORT"].value"#),
        (json!({"resources": {"requests": {"cpu": "750m"}, "limits": {"cpu": "250m"}}}), "cpu limit of 250m"),
        (json!({"name": "Not_A_Label"}), "[a-z0-9]([-a-z0-9]*[a-z0-9])?"),
    ] {
        configure(container, "");
        scenario.refused_plan().says(diagnosis);
    }
    configure(json!({"image": NEVER_READY_IMAGE}), "wait { rollout = true }\ntimeouts { create = \"5s\" }");
    scenario.failed_apply().says(NEVER_READY_IMAGE);
}

fn a_value_that_stays_hidden_has_a_path_and_a_line(cli: Cli) {
    let scenario = Scenario::new(cli);
    let text = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports: [{port: 80}]\n  sessionAffinity: CANARY-word\n";
    scenario.write("input", text);
    scenario.configure(
        "resource \"kube_manifest\" \"it\" {\nnamespace = local.namespace\nmanifest_wo = file(\"input\")\n}",
    );
    scenario.refused_plan().says("spec.sessionAffinity").says("ClientIP").says("line 6");
}

fn one_port_on_two_host_ports_is_not_to_be_merged(cli: Cli) {
    let scenario = Scenario::new(cli);
    let ports = json!([{"containerPort": 80, "hostPort": 8080}, {"containerPort": 80, "hostPort": 8081}]);
    scenario.manage(Input::Object, &with_container(idle_deployment(), json!({"ports": ports})), "");
    scenario.refused_plan().says("ports").says("erver-side apply").never_says("Merge").never_says("merge");
}

fn throttling_is_not_blamed_on_a_proxy(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    scenario.manage(Input::Object, &config_map("ledger", "low"), "");
    scenario.apply();
    let headers = vec![
        ("content-type", "text/plain; charset=utf-8"),
        ("retry-after", "1"),
        ("x-kubernetes-pf-flowschema-uid", "5d1f0c1e-0000-4000-8000-000000000001"),
        ("x-kubernetes-pf-prioritylevel-uid", "5d1f0c1e-0000-4000-8000-000000000002"),
    ];
    let fault = Fault::Answer { status: 429, headers, body: "Too many requests, please try again later.\n".to_owned() };
    proxy.intercept(move |_| Some(fault.clone()));
    scenario.refused_plan().says("429").never_says("proxy");
}

fn a_path_in_place_of_text_suggests_file(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.write("k8s/app.yaml", config_map("ledger", "low").to_string());
    for (resource, argument) in [("kube_manifest", "manifest"), ("kube_bundle", "manifests_wo")] {
        scenario
            .configure(&format!("resource \"{resource}\" \"it\" {{ {argument} = \"${{path.module}}/k8s/app.yaml\" }}"));
        scenario.refused_plan().says("file(");
    }
}

fn a_misspelt_ignored_path_is_pointed_out(cli: Cli) {
    let scenario = Scenario::new(cli);
    // Fields that only others will set are what the argument is for.
    let paths = r#"ignore_fields = ["spec.replcas", "spec.minReadySeconds", "metadata.annotations[\"a.b/c\"]"]"#;
    let expect_warning = || {
        scenario.plan().warnings().says("spec.replcas").never_says("minReadySeconds").never_says("a.b/c");
    };
    scenario.manage(Input::Object, &idle_deployment(), paths);
    expect_warning();
    configure_app(&scenario, &[idle_deployment(), config_map("ledger", "low")], paths);
    expect_warning();
}

fn a_plain_name_clash_is_no_matter_of_lifecycle(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.create(&config_map("ledger", "theirs"));
    scenario.manage(Input::Object, &config_map("ledger", "ours"), "");
    scenario.failed_apply().says("adopt").never_says("create_before_destroy");
}

fn a_false_is_not_said_to_be_lacking(cli: Cli) {
    let scenario = Scenario::new(cli);
    let ours = secret("locker", json!({"pin": "CANARY-one"}));
    let theirs = json!({"immutable": false, "metadata": {"labels": {"tier": "tin"}}});
    scenario.create(&merged(ours.clone(), theirs));
    let address = scenario.manage(Input::Typed, &ours, "");
    scenario.write("import.tf", format!("import {{\nto = {address}\nid = \"{}/locker\"\n}}", scenario.namespace));
    scenario.apply().says("tier").warnings().never_says("immutable");
}

fn a_repair_does_not_read_as_a_deletion(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    scenario.manage(input, &idle_deployment(), "");
    scenario.apply();
    scenario.patch(Kind::DEPLOYMENT, "web", &json!({"spec": {"replicas": 1}}));
    let plan = scenario.apply();
    plan.says("spec.replicas");
    let mut vanishing = plan.text.lines().filter(|line| line.contains("spec.replicas") && line.ends_with("-> null"));
    assert_eq!(vanishing.find(|line| !line.contains("apply")), None, "does not say what the apply does");
}
