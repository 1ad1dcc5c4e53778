//! Drift as the user sees it, and Terraform's own ways to leave a field to others.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite, Variant, canary, eventually};
use serde_json::json;

use crate::objects::{
    config_map, container_of, deployment, live_level, live_secret, merged, nest, nest_definition, secret,
    with_container,
};

pub fn register(suite: &mut Suite) {
    suite.through(&Input::ALL, drift_names_the_path_and_the_manager);
    suite.through(&[Input::Object, Input::Typed], ignore_changes_leaves_a_count_and_an_image);
    suite.through(&[Input::WriteOnly, Input::Typed], ignoring_a_write_only_argument_removes_nothing);
    suite.through(&[Input::WriteOnly, Input::Typed], a_revision_pins_write_only_values);
    suite.through(&Input::ALL, revision_changes_exactly_with_the_content);
    suite.through(&Input::ALL, server_warnings_become_terraform_warnings);
    suite.on_both_clis(an_ephemeral_value_is_tracked_and_never_stored);
    suite.on_either_cli(drift_by_admission_during_another_write_is_found);
    suite.on_both_clis(an_unused_input_may_be_a_typed_null);
    suite.on_either_cli(autoscalers_are_listed_once_for_all_their_targets);
    suite.through(&[Input::Object, Input::Typed], an_ignored_count_is_not_sent_over_an_autoscalers);
    suite.through(&[Input::Typed, Input::YamlBody], ignoring_a_field_keeps_the_revision);
    suite.on_either_cli(a_rollback_to_before_an_adoption_is_drift);
    suite.on_either_cli(an_unknown_manifest_may_give_an_object_its_first_content);
    suite.on_either_cli(a_block_of_a_custom_resource_is_switched_off_by_a_null);
}

const NO_WAIT: &str = "wait_for_rollout = false\n";

fn without_waiting(input: Input) -> &'static str {
    if input == Input::Typed { NO_WAIT } else { "" }
}

fn drift_names_the_path_and_the_manager(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let object = with_container(deployment(), json!({"env": [{"name": "TOKEN", "value": "CANARY-one"}]}));
    let address = scenario.manage(input, &merged(object, json!({"spec": {"replicas": 1}})), without_waiting(input));
    scenario.apply();
    let applied = scenario.attributes(&address);
    assert_eq!(applied["drift"], json!({}));

    scenario.patch(Kind::DEPLOYMENT, "web", &json!({"spec": {"replicas": 2}}));
    scenario.kubectl("set image deployment/web main=registry.invalid/hotfix:1 --field-manager=deploy-tool");
    scenario.kubectl("set env deployment/web TOKEN=CANARY-edited --field-manager=operator");
    let plan = scenario.plan();
    plan.expect(&address, Action::Update).says("deploy-tool").says("registry.invalid/hotfix:1");
    if matches!(input, Input::Object | Input::Typed) {
        assert!(plan.holds("2 -> 1") || plan.holds(r#""2" -> "1""#), "the count is not shown by {}", *plan);
    }

    scenario.run(&["apply", "-refresh-only", "-auto-approve"]).succeeded();
    let refreshed = scenario.attributes(&address);
    let drift = refreshed["drift"].as_object().unwrap();
    let expected = [
        ("spec.replicas", "someone-else"),
        ("spec.template.spec.containers[0].env[0].value", "operator"),
        ("spec.template.spec.containers[0].image", "deploy-tool"),
    ];
    assert!(drift.keys().eq(expected.map(|(path, _)| path)), "{drift:?}");
    for (path, manager) in expected {
        assert!(drift[path].as_str().unwrap().contains(manager), "{drift:?}");
    }
    if matches!(input, Input::Text | Input::YamlBody) {
        assert_eq!([&refreshed["manifest"], &refreshed["yaml_body"]], [&applied["manifest"], &applied["yaml_body"]]);
    }

    scenario.apply().expect(&address, Action::Update);
    assert_eq!(scenario.attributes(&address)["drift"], json!({}));
    assert_eq!(scenario.get(Kind::DEPLOYMENT, "web")["spec"]["replicas"], 1);
}

fn ignore_changes_leaves_a_count_and_an_image(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let paths = match input {
        Input::Typed => "spec[0].replicas, spec[0].template[0].spec[0].container[0].image",
        _ => "manifest.spec.replicas, manifest.spec.template.spec.containers[0].image",
    };
    let arguments = format!("{}lifecycle {{ ignore_changes = [{paths}] }}", without_waiting(input));
    let object = merged(deployment(), json!({"spec": {"replicas": 1}}));
    let address = scenario.manage(input, &object, &arguments);
    scenario.apply();

    scenario.kubectl("scale deployment/web --replicas=2");
    scenario.kubectl("set image deployment/web main=registry.invalid/release:7");
    scenario.expect_empty_plan();

    scenario.manage(input, &merged(object, json!({"spec": {"minReadySeconds": 1}})), &arguments);
    scenario.apply().expect(&address, Action::Update);
    let live = scenario.get(Kind::DEPLOYMENT, "web");
    assert_eq!([&live["spec"]["replicas"], &live["spec"]["minReadySeconds"]], [2, 1]);
    assert_eq!(container_of(&live)["image"], "registry.invalid/release:7");
}

/// Terraform then hides the argument from the plan but not from the apply.
fn ignoring_a_write_only_argument_removes_nothing(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let argument = if input == Input::Typed { "string_data" } else { "manifest_wo" };
    let lifecycle = format!("lifecycle {{ ignore_changes = [{argument}] }}\n");
    let object = secret("locker", json!({"pin": "CANARY-one"}));
    let address = scenario.manage(input, &object, &lifecycle);
    scenario.apply();

    scenario.manage(input, &object, &(lifecycle + "delete_propagation = \"Foreground\""));
    scenario.apply().expect(&address, Action::Update);
    assert_eq!(live_secret(&scenario, "locker"), object["stringData"]);
}

fn a_revision_pins_write_only_values(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let argument = if input == Input::Typed { "data_wo_revision" } else { "manifest_wo_revision" };
    let configure = |pin: &str, revision: u8, more: &str| {
        let object = secret("locker", json!({"pin": pin}));
        let address = scenario.manage(input, &object, &format!("{argument} = {revision}\n{more}"));
        scenario.configure(&scenario.read("main.tf").replace("string_data", "data_wo"));
        address
    };
    let expect = |address: String, action: Action, pin: &str| {
        scenario.apply().expect(&address, action);
        assert_eq!(live_secret(&scenario, "locker"), json!({"pin": pin}));
    };
    expect(configure("CANARY-one", 1, ""), Action::Create, "CANARY-one");
    expect(configure("CANARY-two", 1, ""), Action::None, "CANARY-one");
    expect(configure("CANARY-three", 1, "delete_propagation = \"Orphan\""), Action::Update, "CANARY-one");
    expect(configure("CANARY-four", 2, ""), Action::Update, "CANARY-four");
    scenario.patch(Kind::SECRET, "locker", &json!({"stringData": {"pin": "CANARY-hand"}}));
    expect(configure("CANARY-five", 2, ""), Action::Update, "CANARY-five");
}

fn revision_changes_exactly_with_the_content(Variant { cli, input }: Variant) {
    let revision = |scenario: &Scenario, pin: &str, arguments: &str| {
        let address = scenario.manage(input, &secret("locker", json!({"pin": pin})), arguments);
        scenario.apply();
        scenario.attributes(&address)["revision"].take()
    };
    let scenario = Scenario::new(cli);
    let first = revision(&scenario, "CANARY-one", "");
    assert_eq!(revision(&scenario, "CANARY-one", "timeouts { delete = \"3m\" }"), first);
    scenario.patch(Kind::SECRET, "locker", &json!({"stringData": {"pin": "CANARY-hand"}}));
    assert_eq!(revision(&scenario, "CANARY-one", ""), first, "a repair restores the same content");
    assert_ne!(revision(&scenario, "CANARY-two", ""), first);

    // Were it an unkeyed hash, the same content would give the same revision, and values could be guessed against it.
    let key = scenario.get(Kind::SECRET, "locker")["metadata"]["annotations"]["terraform-provider-kube/owner"].take();
    assert!(!scenario.state_text().contains(key.as_str().unwrap()), "the key is in the state");
    scenario.destroy();
    assert_ne!(revision(&scenario, "CANARY-one", ""), first);
}

fn server_warnings_become_terraform_warnings(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let labels = json!({"pod-security.kubernetes.io/warn": "restricted"});
    scenario.patch(Kind::NAMESPACE, &scenario.namespace, &json!({"metadata": {"labels": labels}}));
    let probe = "create deployment probe --image=registry.invalid/probe:1 --dry-run=server";
    eventually("the server warns", || scenario.try_kubectl(probe).holds("PodSecurity"));
    scenario.manage(input, &deployment(), without_waiting(input));
    scenario.apply().warnings().says("would violate PodSecurity");
}

fn an_ephemeral_value_is_tracked_and_never_stored(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.configure(
        r#"variable "pin" { ephemeral = true }
           resource "kube_manifest" "locker" {
             namespace   = local.namespace
             manifest_wo = { apiVersion = "v1", kind = "Secret", metadata = { name = "locker" }, stringData = { pin = var.pin } }
           }"#,
    );
    // An ephemeral value may differ between the plan and its apply.
    for (planned, applied, action) in [("one", "two", Action::Create), ("three", "four", Action::Update)] {
        scenario.env("TF_VAR_pin", &format!("CANARY-{planned}"));
        scenario.plan().expect("kube_manifest.locker", action);
        scenario.env("TF_VAR_pin", &format!("CANARY-{applied}"));
        scenario.apply_saved();
        assert_eq!(live_secret(&scenario, "locker"), json!({"pin": format!("CANARY-{applied}")}));
        assert_eq!(canary::find(&scenario.state_text()), None);
    }
}

/// The field stays ours in managedFields, so only its value gives the change away.
fn drift_by_admission_during_another_write_is_found(cli: Cli) {
    let scenario = Scenario::on(acceptance_tests::Cluster::local(), cli);
    let (version, metadata) = ("admissionregistration.k8s.io/v1beta1", json!({"name": scenario.namespace}));
    scenario.create(&json!({
        "apiVersion": version, "kind": "MutatingAdmissionPolicy", "metadata": metadata,
        "spec": {
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": scenario.namespace}},
                "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["configmaps"]}],
            },
            "matchConditions": [{"name": "poked", "expression": "'poke' in object.data && !('poke' in oldObject.data)"}],
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": "Object{data: {'level': 'admitted'}}"}}],
        },
    }));
    let binding = json!({"policyName": scenario.namespace});
    scenario.create(&json!({"apiVersion": version, "kind": "MutatingAdmissionPolicyBinding", "metadata": metadata, "spec": binding}));
    let address = scenario.manage(Input::Object, &config_map("ledger", "low"), "");
    scenario.apply();

    let poke = json!({"data": {"poke": "1"}});
    eventually("the policy acts", || {
        scenario.patch(Kind::CONFIG_MAP, "ledger?dryRun=All", &poke)["data"]["level"] == "admitted"
    });
    scenario.patch(Kind::CONFIG_MAP, "ledger", &poke);
    scenario.apply().expect(&address, Action::Update);
    assert_eq!(live_level(&scenario, "ledger"), "low");
}

fn an_unused_input_may_be_a_typed_null(cli: Cli) {
    let scenario = Scenario::new(cli);
    for level in ["low", "high"] {
        scenario.manage(Input::Text, &config_map("ledger", level), "manifest_wo = tostring(null)");
        scenario.apply();
        assert_eq!(live_level(&scenario, "ledger"), level);
    }
}

fn autoscalers_are_listed_once_for_all_their_targets(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let names = ["a", "b", "c"];
    let idle = |name| merged(deployment(), json!({"metadata": {"name": name}, "spec": {"replicas": 0}}));
    scenario.configure(&names.map(|name| Input::Object.resource(&scenario, name, &idle(name), "")).concat());
    scenario.apply();
    for name in names {
        scenario.kubectl(&format!("autoscale deployment {name} --max=9"));
        let scale = r#"--subresource=scale --field-manager=scaler --type=merge -p '{"spec":{"replicas":1}}'"#;
        scenario.kubectl(&format!("patch deployment {name} {scale}"));
    }
    proxy.take_requests();
    scenario.expect_empty_plan();
    assert_eq!(proxy.take_requests().iter().filter(|it| it.path.ends_with("horizontalpodautoscalers")).count(), 1);
}

fn an_ignored_count_is_not_sent_over_an_autoscalers(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let count = if input == Input::Typed { "spec[0].replicas" } else { "manifest.spec.replicas" };
    let options = format!("{}\nlifecycle {{ ignore_changes = [{count}] }}", without_waiting(input));
    let object = merged(deployment(), json!({"spec": {"replicas": 1}}));
    scenario.manage(input, &object, &options);
    scenario.apply();
    scenario.kubectl("scale deployment web --replicas=2");
    scenario.apply();
    scenario.kubectl("autoscale deployment web --max=9");
    scenario.kubectl(
        r#"patch deployment web --subresource=scale --field-manager=scaler --type=merge -p '{"spec":{"replicas":3}}'"#,
    );

    scenario.manage(input, &merged(object, json!({"spec": {"minReadySeconds": 1}})), &options);
    scenario.apply();
    let spec = scenario.get(Kind::DEPLOYMENT, "web")["spec"].take();
    assert_eq!([&spec["replicas"], &spec["minReadySeconds"]], [3, 1]);
}

fn ignoring_a_field_keeps_the_revision(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let revision_with = |options: &str| {
        scenario.manage(input, &secret("locker", json!({"pin": "CANARY-one", "spare": "CANARY-two"})), options);
        scenario.apply();
        scenario.state().into_values().next().unwrap()["attributes"]["revision"].take()
    };
    let first = revision_with("");
    assert_eq!(revision_with(r#"ignore_fields = ["data.pin"]"#), first);
}

fn a_rollback_to_before_an_adoption_is_drift(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.manage(Input::Typed, &deployment(), "");
    scenario.apply();
    scenario.write("terraform.tfstate", "");
    let newer = with_container(deployment(), json!({"env": [{"name": "EDITION", "value": "2"}]}));
    scenario.manage(Input::Typed, &newer, "adopt = true");
    scenario.apply();
    scenario.manage(Input::Typed, &newer, "");
    scenario.kubectl("rollout undo deployment web");
    scenario.apply();
    assert_eq!(container_of(&scenario.get(Kind::DEPLOYMENT, "web"))["env"][0]["value"], "2");
    scenario.destroy();
    assert_eq!(scenario.find(Kind::DEPLOYMENT, "web"), None);
}

fn an_unknown_manifest_may_give_an_object_its_first_content(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.configure(
        r#"resource "terraform_data" "late" { input = var.text }
           resource "kube_manifest" "it" {
             namespace = local.namespace
             manifest  = terraform_data.late.output
           }"#,
    );
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "robot"}});
    for object in [account.clone(), merged(account.clone(), json!({"automountServiceAccountToken": false}))] {
        scenario.variable("text", object.to_string());
        scenario.apply();
    }
    assert_eq!(scenario.get(Kind::of(&account), "robot")["automountServiceAccountToken"], false);
}

fn a_block_of_a_custom_resource_is_switched_off_by_a_null(cli: Cli) {
    let scenario = Scenario::new(cli);
    let mut definition = nest_definition(&scenario, &["v1"], &["bird"]);
    let roof = json!({"type": "object", "properties": {"pitch": {"type": "integer", "default": 30}, "of": {"type": "string"}}});
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["roof"] = roof;
    scenario.create(&definition);
    for roof in [json!({"of": "reed"}), json!(null)] {
        let object = nest(&scenario, "v1", json!({"bird": "wren", "roof": roof}));
        scenario.manage(Input::Object, &object, "");
        scenario.apply();
        assert_eq!(scenario.get(Kind::of(&object), "first")["spec"]["roof"].is_null(), roof.is_null());
    }
}
