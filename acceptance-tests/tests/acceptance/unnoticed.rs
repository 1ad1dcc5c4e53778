//! Edits that could be missed, and values that could be printed, on the rarer ways through a plan.

use acceptance_tests::{Action, Cli, Input, Kind, Running, Scenario, Suite, Variant, hcl};
use serde_json::{Value, json};

use crate::objects::{config_map, container_of, live_level, live_secret, merged, with_container};
use crate::setups::{APPLY, idle_deployment};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(one_of_two_generated_secrets_loses_its_values);
    suite.through(&[Input::YamlBody, Input::WriteOnly], importing_into_a_hidden_input_prints_nothing);
    suite.on_either_cli(a_move_that_removes_a_sensitive_value_prints_nothing);
    suite.through(&[Input::Object, Input::Typed], a_hand_edit_copied_into_the_configuration_is_no_longer_drift);
    suite.on_either_cli(the_namespace_argument_is_the_objects);
}

fn one_of_two_generated_secrets_loses_its_values(cli: Cli) {
    let scenario = Scenario::new(cli);
    let values = "string_data = { pin = \"one\" }";
    let configure = |of_second: &str| {
        let metadata = "metadata {\ngenerate_name = \"locker-\"\nnamespace = local.namespace\n}";
        let resource = |name, values| format!("resource \"kube_secret\" \"{name}\" {{\n{metadata}\n{values}\n}}\n");
        scenario.configure(&(resource("first", values) + &resource("second", of_second)));
    };
    configure(values);
    scenario.apply();
    configure("");
    scenario.apply().expect("kube_secret.first", Action::None).expect("kube_secret.second", Action::Update);
    let live = |address| live_secret(&scenario, scenario.attributes(address)["name"].as_str().unwrap());
    assert_eq!([live("kube_secret.first"), live("kube_secret.second")], [json!({"pin": "one"}), json!({})]);
}

fn importing_into_a_hidden_input_prints_nothing(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let uid = scenario.create(&config_map("ledger", "CANARY-live"))["metadata"]["uid"].take();
    let address = scenario.manage(input, &config_map("ledger", "CANARY-new"), "");
    let import = |prefix: &str| {
        let id = format!("{prefix}ConfigMap/{}/ledger", scenario.namespace);
        scenario.write("import.tf", format!("import {{\nto = {address}\nid = \"{id}\"\n}}"));
    };
    import("");
    scenario.refused_plan().says("hidden:");
    import("hidden:");
    scenario.apply().says("1 imported");
    assert_eq!([scenario.uid(Kind::CONFIG_MAP, "ledger"), live_level(&scenario, "ledger")], [uid, json!("CANARY-new")]);
}

fn a_move_that_removes_a_sensitive_value_prints_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.require_providers(&["kubernetes"]);
    let kubeconfig = hcl::string(&scenario.cluster.kubeconfig.display().to_string());
    scenario.write("peer.tf", format!("provider \"kubernetes\" {{ config_path = {kubeconfig} }}\n"));
    let block = |env: Value| {
        let object = with_container(idle_deployment(), json!({"env": env}));
        Input::Typed.resource(&scenario, "web", &object, "")
    };
    let token = |value: &str| json!([{"name": "TOKEN", "value": value}]);
    scenario.configure(&block(token("CANARY-old")).replace("kube_deployment", "kubernetes_deployment_v1"));
    // The peer prints what we may not.
    for arguments in [&["init"], APPLY] {
        Running::start(&mut scenario.command(arguments)).finish().succeeded();
    }
    let uid = scenario.uid(Kind::DEPLOYMENT, "web");

    scenario.write("moved.tf", "moved {\nfrom = kubernetes_deployment_v1.web\nto = kube_deployment.web\n}");
    for env in [Value::Null, json!([{"name": "TOKEN", "value": "public"}])] {
        scenario.configure(&block(env));
        scenario.refused_plan().says("env");
    }
    for env in [token("CANARY-old"), Value::Null] {
        scenario.configure(&block(env));
        scenario.apply();
    }
    let live = scenario.get(Kind::DEPLOYMENT, "web");
    assert_eq!([&live["metadata"]["uid"], &container_of(&live)["env"]], [&uid, &Value::Null]);
}

fn a_hand_edit_copied_into_the_configuration_is_no_longer_drift(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let delay = |seconds: u8| json!({"spec": {"minReadySeconds": seconds}});
    let address = scenario.manage(input, &merged(idle_deployment(), delay(1)), "");
    scenario.apply();
    let revision = scenario.attributes(&address)["revision"].take();
    scenario.patch(Kind::DEPLOYMENT, "web", &delay(2));
    scenario.manage(input, &merged(idle_deployment(), delay(2)), "");
    scenario.apply();
    let attributes = scenario.attributes(&address);
    assert!(!attributes["drift"].to_string().contains("minReadySeconds"), "{}", attributes["drift"]);
    assert_ne!(attributes["revision"], revision);
}

fn the_namespace_argument_is_the_objects(cli: Cli) {
    let scenario = Scenario::new(cli);
    let address = scenario.manage(Input::Object, &config_map("ledger", "low"), "namespace = \"elsewhere\"");
    scenario.refused_plan().says("namespace").says(&scenario.namespace);
    for arguments in ["namespace = local.namespace", ""] {
        scenario.manage(Input::Object, &config_map("ledger", "low"), arguments);
        scenario.apply();
        assert_eq!(scenario.attributes(&address)["namespace"], scenario.namespace);
    }
}
