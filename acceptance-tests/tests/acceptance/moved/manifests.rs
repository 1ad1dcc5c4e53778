//! To `kube_manifest`: from `kubernetes_manifest`, `kubectl_manifest` and any typed resource.

use acceptance_tests::{Cli, Kind, Scenario, Suite, canary, hcl, tools};
use serde_json::{Value, json};

use super::{Move, apply_with_peer, configure_ours, switch, with_peer};
use crate::objects::{
    config_map, container_of, deployment, live_secret, merged, nest, nest_definition, secret, with_container,
};
use crate::running::Undisturbed;

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(from_kubernetes_manifest);
    suite.on_both_clis(from_kubectl_manifest);
    suite.on_either_cli(from_other_typed_resources);
    suite.on_either_cli(a_definition_and_its_objects_move_from_kubectl_manifest);
    suite.on_either_cli(an_ignored_list_item_keeps_its_meaning);
    suite.on_either_cli(many_kubectl_manifests_become_one_bundle);
}

const SERVICE: Kind = Kind("v1", "Service");

fn placed(scenario: &Scenario, object: Value) -> String {
    hcl::expression(&merged(object, json!({"metadata": {"namespace": scenario.namespace}})))
}

fn with_extras(deployment: Value) -> Value {
    with_container(deployment, json!({"workingDir": "/tmp", "env": [{"name": "MODE", "value": "fast"}]}))
}

#[track_caller]
fn expect_no_extras(scenario: &Scenario) {
    let live = scenario.get(Kind::DEPLOYMENT, "web");
    assert_eq!([&container_of(&live)["workingDir"], &container_of(&live)["env"]], [&Value::Null; 2]);
}

fn from_kubernetes_manifest(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let manifest = |object| format!("manifest = {}", placed(&scenario, object));
    let moved = |name, object| Move::new(name, "kubernetes_manifest", "kube_manifest", &manifest(object));
    let locker =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "locker"}, "data": {"pin": "Q0FOQVJZ"}});
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": scenario.namespace}});
    scenario.clean_up(&role);
    let mut moves = [
        moved("web", with_extras(deployment())),
        moved("locker", locker.clone()).rewritten(&format!("manifest_wo = {}", placed(&scenario, locker))),
        Move::new("role", "kubernetes_manifest", "kube_manifest", &format!("manifest = {}", hcl::expression(&role))),
    ];
    apply_with_peer(&scenario, &moves);
    let running = Undisturbed::from_now(&scenario, "web");

    switch(&scenario, &moves);
    running.check(&scenario);
    assert_eq!(live_secret(&scenario, "locker"), json!({"pin": "CANARY"}));
    assert_eq!(canary::find(&scenario.state_text()), None);

    moves[0].body = manifest(deployment());
    switch(&scenario, &moves);
    expect_no_extras(&scenario);
}

fn from_kubectl_manifest(cli: Cli) {
    let scenario = with_peer(cli, "kubectl");
    let text = |object| format!("yaml_body = yamlencode({})", placed(&scenario, object));
    let moved = |name, body: &str| Move::new(name, "kubectl_manifest", "kube_manifest", body);
    let ledger = format!("yaml_body = yamlencode({})\n", hcl::expression(&config_map("ledger", "low")));
    let mut moves = [
        moved("web", &text(with_extras(deployment()))),
        moved("locker", &text(secret("locker", json!({"pin": "CANARY-pin", "spare": "CANARY-spare"})))),
        moved("ledger", &format!("{ledger}override_namespace = local.namespace\nserver_side_apply = true"))
            .rewritten(&format!("{ledger}namespace = local.namespace")),
    ];
    apply_with_peer(&scenario, &moves);
    let running = Undisturbed::from_now(&scenario, "web");
    let locker_metadata = || scenario.get(Kind::SECRET, "locker")["metadata"].to_string();
    assert!(canary::find(&locker_metadata()).is_some(), "the peer leaves a copy in an annotation");

    switch(&scenario, &moves);
    running.check(&scenario);
    assert_eq!(canary::find(&locker_metadata()), None);

    moves[0].body = text(deployment());
    moves[1].body = text(secret("locker", json!({"pin": "CANARY-pin"})));
    moves[2].body = text(merged(config_map("ledger", "low"), json!({"data": null})));
    switch(&scenario, &moves);
    expect_no_extras(&scenario);
    assert_eq!(live_secret(&scenario, "locker"), json!({"pin": "CANARY-pin"}));
    assert_eq!(scenario.get(Kind::CONFIG_MAP, "ledger")["data"], Value::Null);
}

fn from_other_typed_resources(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let moved = |name, from, blocks: &str, object| {
        let body = format!("metadata {{\nname = \"web\"\nnamespace = local.namespace\n}}\n{blocks}");
        Move::new(name, from, "kube_manifest", &body).rewritten(&format!("manifest = {}", placed(&scenario, object)))
    };
    let service = json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"},
        "spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]},
    });
    let pods = format!(
        r#"spec {{
             selector {{ match_labels = {{ app = "web" }} }}
             template {{
               metadata {{ labels = {{ app = "web" }} }}
               spec {{
                 termination_grace_period_seconds = 1
                 container {{
                   name  = "main"
                   image = "{}"
                 }}
               }}
             }}
           }}"#,
        tools::image()
    );
    let mut moves = [
        moved("map", "kubernetes_config_map_v1", "data = { level = \"low\" }", config_map("web", "low")),
        moved("service", "kubernetes_service", "spec {\nselector = { app = \"web\" }\nport { port = 80 }\n}", service),
        moved("pods", "kubernetes_deployment_v1", &pods, deployment()),
    ];
    apply_with_peer(&scenario, &moves);
    let (running, service) = (Undisturbed::from_now(&scenario, "web"), scenario.get(SERVICE, "web"));

    moves[0].to = "kube_secret";
    let right_body = std::mem::replace(&mut moves[0].body, "metadata { name = \"web\" }".to_owned());
    configure_ours(&scenario, &moves);
    scenario.refused_plan().says("kubernetes_config_map_v1");

    (moves[0].to, moves[0].body) = ("kube_manifest", right_body);
    switch(&scenario, &moves);
    running.check(&scenario);
    assert_eq!(scenario.get(SERVICE, "web")["spec"], service["spec"]);

    let renamed_key = merged(config_map("web", "low"), json!({"data": {"level": null, "height": "low"}}));
    moves[0].body = format!("manifest = {}", placed(&scenario, renamed_key));
    switch(&scenario, &moves);
    assert_eq!(scenario.get(Kind::CONFIG_MAP, "web")["data"], json!({"height": "low"}));
}

fn a_definition_and_its_objects_move_from_kubectl_manifest(cli: Cli) {
    let scenario = with_peer(cli, "kubectl");
    let definition = nest_definition(&scenario, &["v1"], &["bird", "tree"]);
    scenario.clean_up(&definition);
    let first = |spec| nest(&scenario, "v1", spec);
    // Vendor files often give a namespace to kinds that have none.
    let text = |object| format!("yaml_body = yamlencode({})", placed(&scenario, object));
    let mut moves = [
        Move::new("definition", "kubectl_manifest", "kube_manifest", &text(definition)),
        Move::new("first", "kubectl_manifest", "kube_manifest", &text(first(json!({"bird": "wren", "tree": "oak"})))),
    ];
    apply_with_peer(&scenario, &moves[..1]);
    let any = first(json!({}));
    scenario.list(Kind::of(&any));
    apply_with_peer(&scenario, &moves);
    let uid = scenario.uid(Kind::of(&any), "first");

    moves[1].body = text(first(json!({"bird": "wren"})));
    switch(&scenario, &moves).says("spec.tree");
    let live = scenario.get(Kind::of(&any), "first");
    assert_eq!([&live["metadata"]["uid"], &live["spec"]], [&uid, &json!({"bird": "wren"})]);
}

fn an_ignored_list_item_keeps_its_meaning(cli: Cli) {
    let scenario = with_peer(cli, "kubectl");
    let ignored = r#"ignore_fields = ["spec.template.spec.containers.0.workingDir"]"#;
    let body = format!("yaml_body = yamlencode({})\n{ignored}", placed(&scenario, with_extras(deployment())));
    let web = [Move::new("web", "kubectl_manifest", "kube_manifest", &body)];
    apply_with_peer(&scenario, &web);
    let edit = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/workingDir", "value": "/"}]);
    scenario.patch(Kind::DEPLOYMENT, "web", &edit);
    let running = Undisturbed::from_now(&scenario, "web");
    switch(&scenario, &web);
    running.check(&scenario);
}

fn many_kubectl_manifests_become_one_bundle(cli: Cli) {
    let scenario = with_peer(cli, "kubectl");
    let file = |objects: [Value; 2]| objects.map(|object| format!("---\n{object}\n")).concat();
    // No canary yet: the peer logs the Secrets that it refreshes.
    scenario.write("app.yaml", file([with_extras(deployment()), secret("locker", json!({"pin": "first-pin"}))]));
    let each = r#"for_each           = provider::kube::decode(file("app.yaml"))
                  yaml_body          = provider::kube::encode(each.value)
                  override_namespace = local.namespace"#;
    apply_with_peer(&scenario, &[Move::new("app", "kubectl_manifest", "", each)]);
    let running = Undisturbed::from_now(&scenario, "web");

    scenario.configure(
        r#"removed {
             from = kubectl_manifest.app
             lifecycle { destroy = false }
           }
           resource "kube_bundle" "app" {
             manifests_wo = file("app.yaml")
             namespace    = local.namespace
             adopt        = true
           }"#,
    );
    scenario.apply();
    running.check(&scenario);
    assert!(!scenario.get(Kind::SECRET, "locker")["metadata"].to_string().contains("first-pin"));

    scenario.write("app.yaml", file([deployment(), secret("locker", json!({"word": "CANARY-word"}))]));
    scenario.apply();
    expect_no_extras(&scenario);
    assert_eq!(live_secret(&scenario, "locker"), json!({"word": "CANARY-word"}));
}
