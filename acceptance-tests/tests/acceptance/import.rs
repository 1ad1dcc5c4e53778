//! `terraform import`, import blocks, resource identity and generated configuration.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite, Variant, canary};
use serde_json::{Value, json};

use crate::objects::{
    config_map, container_of, deployment, live_secret, merged, secret, with_container, with_pod_spec,
};
use crate::running::{Undisturbed, autoscale, edited, kubectl_apply};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(takes_our_ids_and_those_of_the_peers);
    suite.add("import::takes_an_identity::terraform", || takes_an_identity(Cli::Terraform));
    suite.on_either_cli(says_what_is_wrong_with_an_id);
    suite.on_both_clis(generated_configuration_applies_as_written);
    suite.through(&[Input::Object, Input::Typed, Input::YamlBody], the_plan_shows_what_the_apply_changes);
    suite.through(&[Input::Typed, Input::WriteOnly], a_secret_is_imported_without_its_values);
    suite.on_either_cli(what_controllers_added_stays);
}

/// Creates an object, and returns its resource block with an import block.
fn imported(scenario: &Scenario, input: Input, object: Value, source: &str) -> String {
    scenario.create(&object);
    let name = object["metadata"]["name"].as_str().unwrap();
    let import = format!("import {{\nto = {}.{name}\n{source}\n}}\n", input.resource_type(&object));
    input.resource(scenario, name, &object, "") + &import
}

fn named(object: Value, name: &str) -> Value {
    merged(object, json!({"metadata": {"name": name}}))
}

fn cluster_role(name: &str) -> Value {
    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}})
}

fn takes_our_ids_and_those_of_the_peers(cli: Cli) {
    let scenario = Scenario::new(cli);
    let namespace = &scenario.namespace;
    let idle = merged(deployment(), json!({"spec": {"replicas": 0}}));
    let map = config_map("", "low");
    let cases = [
        (Input::Typed, &idle, "NS/NAME"),
        (Input::Typed, &idle, "Deployment.apps/NS/NAME"),
        (Input::Typed, &secret("", json!({})), "NS/NAME"),
        (Input::Typed, &secret("", json!({})), "v1//Secret//NAME//NS"),
        (Input::Object, &idle, "Deployment.apps/NS/NAME"),
        (Input::Text, &map, "ConfigMap/NS/NAME"),
        (Input::Object, &map, "apiVersion=v1,kind=ConfigMap,namespace=NS,name=NAME"),
        (Input::YamlBody, &idle, "hidden:apps/v1//Deployment//NAME//NS"),
        (Input::Object, &cluster_role(""), "ClusterRole.rbac.authorization.k8s.io/NAME"),
        (Input::WriteOnly, &cluster_role(""), "hidden:rbac.authorization.k8s.io/v1//ClusterRole//NAME"),
    ];
    let blocks = cases.iter().enumerate().map(|(at, (input, object, id))| {
        let name = format!("{namespace}-{at}");
        let id = id.replace("NS", namespace).replace("NAME", &name);
        imported(&scenario, *input, named((*object).clone(), &name), &format!("id = \"{id}\""))
    });
    scenario.configure(&blocks.collect::<String>());
    scenario.apply().says("10 imported, 0 added").says("0 destroyed");
    scenario.destroy();
    assert!(scenario.list(Kind::DEPLOYMENT).is_empty() && scenario.list(Kind::SECRET).is_empty());
}

/// The pinned OpenTofu has no resource identity.
fn takes_an_identity(cli: Cli) {
    let scenario = Scenario::new(cli);
    let identity = |fields: &str| format!("identity = {{ namespace = local.namespace, {fields} }}");
    let role = "identity = { group = \"rbac.authorization.k8s.io\", kind = \"ClusterRole\", name = local.namespace }";
    let as_in_hashicorp = identity(r#"api_version = "v1", kind = "Secret", name = "locker""#);
    let with_version = identity(r#"api_version = "v1", kind = "ConfigMap", name = "two""#);
    let blocks = [
        imported(&scenario, Input::Typed, deployment(), &identity(r#"name = "web""#)),
        imported(&scenario, Input::Typed, secret("locker", json!({"pin": "CANARY-one"})), &as_in_hashicorp),
        imported(&scenario, Input::Object, config_map("one", "low"), &identity(r#"kind = "ConfigMap", name = "one""#)),
        imported(&scenario, Input::Object, config_map("two", "low"), &with_version),
        imported(&scenario, Input::Object, cluster_role(&scenario.namespace), role),
    ];
    scenario.configure(&blocks.concat());
    let running = Undisturbed::from_now(&scenario, "web");
    scenario.apply().says("5 imported, 0 added").says("0 destroyed");
    running.check(&scenario);
    assert_eq!(scenario.state()["kube_deployment.web"]["identity"]["name"], "web");
}

fn says_what_is_wrong_with_an_id(cli: Cli) {
    let scenario = Scenario::new(cli);
    let address = scenario.manage(Input::Typed, &deployment(), "");
    let refusal = |id: &str| scenario.run(&["import", &address, id]).failed().errors();
    refusal(&format!("{}/absent", scenario.namespace)).says("absent").says("does not exist");
    refusal(&format!("Secret/{}/web", scenario.namespace)).says("namespace/name");
    assert!(scenario.state().is_empty());
}

fn generated_configuration_applies_as_written(cli: Cli) {
    let scenario = Scenario::new(cli);
    let from_secret = json!({"secretKeyRef": {"name": "locker", "key": "pin"}});
    let container = json!({
        "env": [{"name": "MODE", "value": "${fast}"}, {"name": "PIN", "valueFrom": from_secret}],
        "ports": [{"containerPort": 8080}],
        "resources": {"limits": {"memory": "1Gi"}, "requests": {"memory": "1Mi"}},
        "securityContext": {"allowPrivilegeEscalation": false, "runAsUser": 0},
    });
    let pod = json!({
        "securityContext": {"supplementalGroups": [3000, 20]},
        "tolerations": [{"key": "dedicated", "operator": "Equal", "value": "web"}],
        "volumes": [
            {"name": "scratch", "emptyDir": {}},
            {"name": "all", "projected": {"defaultMode": 0o444, "sources": [
                {"serviceAccountToken": {"path": "token"}}, {"secret": {"name": "locker"}},
            ]}},
        ],
    });
    let web = with_pod_spec(with_container(deployment(), container), pod);
    let values = json!({"pin": "CANARY-one", "spare": "CANARY-two"});
    let service =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}});
    let objects = [
        ("kube_secret.locker", "Secret", secret("locker", values.clone())),
        ("kube_manifest.safe", "Secret", secret("safe", values.clone())),
        ("kube_deployment.web", "Deployment.apps", web.clone()),
        ("kube_manifest.api", "Deployment.apps", named(web, "api")),
        ("kube_manifest.service", "Service", service),
    ];
    let import = |(address, kind, object): &(&str, &str, Value)| {
        kubectl_apply(&scenario, object);
        let name = object["metadata"]["name"].as_str().unwrap();
        format!("import {{\nto = {address}\nid = \"{kind}/{}/{name}\"\nprovider = kube\n}}\n", scenario.namespace)
    };
    let imports: String = objects.iter().map(import).collect();
    scenario.configure(&imports);
    autoscale(&scenario, 2);
    scenario.kubectl("rollout restart deployment/web");
    let running = ["web", "api"].map(|name| Undisturbed::from_now(&scenario, name));

    scenario.run(&["plan", "-generate-config-out=generated.tf"]).succeeded();
    let generated = scenario.read("generated.tf");
    assert_eq!(canary::find(&generated), None);

    scenario.configure(&imports.replace("provider = kube\n", ""));
    scenario.apply().says("5 imported, 0 added").says("0 destroyed");
    running.iter().for_each(|deployment| deployment.check(&scenario));
    assert_eq!([live_secret(&scenario, "locker"), live_secret(&scenario, "safe")], [values.clone(), values.clone()]);
    assert_eq!(canary::find(&scenario.state_text()), None);

    // The first real update must not take the keys or roll the pods either.
    let annotated = ["safe", "api"].iter().fold(generated.clone(), |text, name| {
        edited(&text, &format!("= \"{name}\"\n"), &format!("= \"{name}\"\nannotations = {{ seen = \"yes\" }}\n"))
    });
    scenario.write("generated.tf", annotated);
    scenario.apply().expect("kube_manifest.safe", Action::Update);
    running.iter().for_each(|deployment| deployment.check(&scenario));
    assert_eq!(live_secret(&scenario, "safe"), values);

    let set_lines: Vec<_> = generated.lines().filter(|line| !line.contains("= null")).collect();
    let unasked =
        ["ClusterFirst", "termination-log", "RollingUpdate", "TCP", "clusterIP", "replicas", "restartedAt", "Opaque"];
    for default in unasked {
        assert_eq!(set_lines.iter().find(|line| line.contains(default)), None);
    }
}

fn the_plan_shows_what_the_apply_changes(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    kubectl_apply(&scenario, &with_container(deployment(), json!({"workingDir": "/tmp", "tty": true})));
    scenario.kubectl("annotate deployment/web keeper=theirs --field-manager=operator");
    let address = scenario.manage(input, &with_container(deployment(), json!({"workingDir": "/"})), "");
    scenario.run(&["import", &address, &format!("Deployment.apps/{}/web", scenario.namespace)]).succeeded();

    let plan = scenario.apply();
    plan.expect(&address, Action::Update).says("tty").never_says("keeper");
    plan.says(if input == Input::Typed { "working_dir" } else { "workingDir" });
    let live = scenario.get(Kind::DEPLOYMENT, "web");
    assert_eq!([&container_of(&live)["workingDir"], &container_of(&live)["tty"]], [&json!("/"), &Value::Null]);
    assert_eq!(live["metadata"]["annotations"]["keeper"], "theirs");
}

fn a_secret_is_imported_without_its_values(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    kubectl_apply(&scenario, &secret("locker", json!({"pin": "CANARY-old", "spare": "CANARY-spare"})));
    let address = scenario.manage(input, &secret("locker", json!({"pin": "CANARY-new"})), "");
    scenario.run(&["import", &address, &format!("Secret/{}/locker", scenario.namespace)]).succeeded();
    assert_eq!(canary::find(&scenario.state_text()), None);

    let plan = scenario.apply();
    plan.expect(&address, Action::Update).says("pin");
    let values = live_secret(&scenario, "locker");
    assert_eq!(values["pin"], "CANARY-new");
    assert_eq!(values["spare"].is_null(), plan.holds("spare"), "the plan names the key exactly if it goes: {}", *plan);
    assert_eq!(canary::find(&scenario.get(Kind::SECRET, "locker")["metadata"].to_string()), None);
}

fn what_controllers_added_stays(cli: Cli) {
    let scenario = Scenario::new(cli);
    let name = format!("{}-app", scenario.namespace);
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let hook = json!({
        "name": "check.zoo.example", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": name, "name": "check"}},
    });
    let hooks = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": name}, "webhooks": [hook],
    });
    let ranges = json!({"metadata": {"annotations": {"zoo.example/users": "1", "zoo.example/groups": "2"}, "labels": {"audit": "on", "warn": "on"}}});
    let authority = json!({"webhooks": [{"name": "check.zoo.example", "clientConfig": {"caBundle": "AAAA"}}]});
    let labelled = json!({"name": name, "labels": {"app": "web"}});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": labelled});
    let pull_secrets = json!({"imagePullSecrets": [{"name": "registry"}], "metadata": {"annotations": {"a": "1", "b": "2", "c": "3", "d": "4"}}});
    let mut configuration = String::new();
    for (object, addition, kind, verb) in [
        (&namespace, ranges, "Namespace", "create"),
        (&account, pull_secrets, "ServiceAccount", "apply"),
        (&hooks, authority, "ValidatingWebhookConfiguration.admissionregistration.k8s.io", "create"),
    ] {
        scenario.clean_up(object);
        scenario.kubectl(&format!("{verb} -f {}", scenario.write("object.json", object.to_string())));
        scenario.kubectl(&format!("patch {kind} {name} --field-manager=injector -p '{addition}'"));
        let address = object["kind"].as_str().unwrap();
        configuration += &Input::Text.resource(&scenario, address, object, "");
        let id =
            if *object == account { format!("{kind}/{}/{name}", scenario.namespace) } else { format!("{kind}/{name}") };
        configuration += &format!("import {{\nto = kube_manifest.{address}\nid = \"{id}\"\n}}\n");
    }
    scenario.configure(&configuration);
    scenario.apply();
    assert_eq!(scenario.get(Kind::NAMESPACE, &name)["metadata"]["annotations"]["zoo.example/users"], "1");
    let live = scenario.get(Kind::of(&account), &name);
    assert_eq!([&live["imagePullSecrets"][0]["name"], &live["metadata"]["annotations"]["a"]], ["registry", "1"]);
    assert_eq!(scenario.get(Kind::of(&hooks), &name)["webhooks"][0]["clientConfig"]["caBundle"], "AAAA");
    scenario.destroy();
}
