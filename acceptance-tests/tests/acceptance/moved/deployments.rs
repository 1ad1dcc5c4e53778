//! From `kubernetes_deployment` and `kubernetes_deployment_v1`.

use acceptance_tests::{Cli, Kind, Suite};
use serde_json::{Value, json};

use super::{Move, apply_with_peer, switch, with_peer};
use crate::objects::container_of;
use crate::running::{Undisturbed, autoscale, edited, rich_deployment};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(a_rename_rolls_no_pod_and_later_removals_work);
    suite.on_either_cli(what_others_set_stays);
    suite.on_either_cli(an_edit_made_with_the_move_is_applied);
    suite.on_either_cli(a_plain_deployment_moves_without_false_alarms);
    suite.on_either_cli(ignore_changes_still_protects_what_a_pipeline_set);
    suite.on_either_cli(import_and_adopt_keep_the_peers_defaults_too);
}

const SMALL: &str = r#"
    metadata {
      name      = "web"
      namespace = local.namespace
      labels    = { tier = "front" }
    }
    spec {
      replicas = 1
      selector { match_labels = { app = "web" } }
      template {
        metadata { labels = { app = "web" } }
        spec {
          termination_grace_period_seconds = 1
          container {
            name        = "main"
            image       = local.image
            working_dir = "/tmp"
          }
        }
      }
    }"#;

fn a_rename_rolls_no_pod_and_later_removals_work(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let body = rich_deployment(&scenario);
    let web = |body: &str| [Move::new("web", "kubernetes_deployment_v1", "kube_deployment", body)];
    apply_with_peer(&scenario, &web(body));
    let running = Undisturbed::from_now(&scenario, "web");

    let plan = switch(&scenario, &web(body));
    running.check(&scenario);
    plan.warnings().says("automountServiceAccountToken").says("runAsNonRoot").says("allowPrivilegeEscalation");
    plan.never_says("removes fields");

    let body = edited(body, r#", tier = "front""#, "");
    switch(&scenario, &web(&body)).never_says("weaken security");
    running.check(&scenario);
    assert_eq!(scenario.get(Kind::DEPLOYMENT, "web")["metadata"]["labels"], json!({"app": "web"}));

    let body = edited(&body, r#"annotations = { scrape = "true" }"#, "");
    let body = edited(&body, "port { container_port = 8080 }", "");
    let body = edited(&body, "env {\n          name  = \"EMPTY\"\n          value = \"\"\n        }", "");
    let body = edited(&body, "{ read_only_root_filesystem = true }", "{ allow_privilege_escalation = false }");
    switch(&scenario, &web(&body));
    let live = scenario.get(Kind::DEPLOYMENT, "web");
    let container = container_of(&live);
    assert_eq!(live["spec"]["template"]["metadata"]["annotations"], Value::Null);
    assert_eq!(container["ports"], Value::Null);
    assert_eq!(container["env"][1]["name"], "PIN");
    assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], Value::Null);
    assert_eq!(container["securityContext"]["allowPrivilegeEscalation"], false);
}

fn what_others_set_stays(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let web = |body: &str| [Move::new("web", "kubernetes_deployment", "kube_deployment", body)];
    apply_with_peer(&scenario, &web(SMALL));
    autoscale(&scenario, 3);
    let theirs = json!({"finalizers": ["zoo.example/hold"], "annotations": {"keeper": "theirs"}});
    scenario.patch(Kind::DEPLOYMENT, "web", &json!({"metadata": theirs}));
    scenario.kubectl("rollout restart deployment/web");
    let running = Undisturbed::from_now(&scenario, "web");

    switch(&scenario, &web(SMALL));
    running.check(&scenario);
    switch(&scenario, &web(&edited(&edited(SMALL, "replicas = 1", ""), r#"labels    = { tier = "front" }"#, "")));
    running.check(&scenario);
    let metadata = scenario.get(Kind::DEPLOYMENT, "web")["metadata"].take();
    scenario.patch(Kind::DEPLOYMENT, "web", &json!({"metadata": {"finalizers": null}}));
    assert_eq!(metadata["finalizers"], theirs["finalizers"]);
    assert_eq!(metadata["annotations"]["keeper"], "theirs");
    assert_eq!(metadata["labels"], Value::Null);
}

fn an_edit_made_with_the_move_is_applied(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let body = edited(&edited(SMALL, r#"working_dir = "/tmp""#, ""), "replicas = 1", "replicas = 2");
    let web = [Move::new("web", "kubernetes_deployment_v1", "kube_deployment", SMALL).rewritten(&body)];
    apply_with_peer(&scenario, &web);
    switch(&scenario, &web).says(r#"- working_dir = "/tmp""#).says(r#"replicas = "2""#);
    let live = scenario.get(Kind::DEPLOYMENT, "web");
    assert_eq!((&live["spec"]["replicas"], &container_of(&live)["workingDir"]), (&json!(2), &Value::Null));

    scenario.destroy();
    assert_eq!(scenario.find(Kind::DEPLOYMENT, "web"), None);
}

fn a_plain_deployment_moves_without_false_alarms(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let mut web = [Move::new("web", "kubernetes_deployment_v1", "kube_deployment", SMALL)];
    apply_with_peer(&scenario, &web);
    switch(&scenario, &web).never_says("removes fields").never_says("changed by").never_says("- resources");

    // The warning's advice on how to clear a default.
    let automount =
        || scenario.get(Kind::DEPLOYMENT, "web")["spec"]["template"]["spec"]["automountServiceAccountToken"].take();
    assert_eq!(automount(), true);
    web[0].body = edited(SMALL, "container {", "automount_service_account_token = false\ncontainer {");
    switch(&scenario, &web);
    web[0].body = SMALL.to_owned();
    switch(&scenario, &web);
    assert_eq!(automount(), Value::Null);
}

fn ignore_changes_still_protects_what_a_pipeline_set(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let ignored = "spec[0].replicas, spec[0].template[0].spec[0].container[0].working_dir";
    let body = format!("{SMALL}\nlifecycle {{ ignore_changes = [{ignored}] }}");
    let web = |body: &str| [Move::new("web", "kubernetes_deployment_v1", "kube_deployment", body)];
    apply_with_peer(&scenario, &web(&body));
    // The peer's state has not seen these edits.
    let edits = json!([
        {"op": "replace", "path": "/spec/replicas", "value": 2},
        {"op": "replace", "path": "/spec/template/spec/containers/0/workingDir", "value": "/"},
    ]);
    scenario.patch(Kind::DEPLOYMENT, "web", &edits);
    let running = Undisturbed::from_now(&scenario, "web");

    switch(&scenario, &web(&body));
    running.check(&scenario);
    switch(&scenario, &web(&edited(&body, "front", "back")));
    running.check(&scenario);
}

fn import_and_adopt_keep_the_peers_defaults_too(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let named = |name: &str| edited(SMALL, "name      = \"web\"", &format!("name = \"{name}\""));
    let names = ["adopted", "imported"];
    apply_with_peer(&scenario, &names.map(|name| Move::new(name, "kubernetes_deployment_v1", "", &named(name))));
    let running = names.map(|name| Undisturbed::from_now(&scenario, name));

    std::fs::remove_file(scenario.path("terraform.tfstate")).unwrap();
    let [adopted, imported] = names.map(named);
    scenario.configure(&format!(
        "resource \"kube_deployment\" \"adopted\" {{\n{adopted}\nadopt = true\n}}
         resource \"kube_deployment\" \"imported\" {{\n{imported}\n}}
         import {{\nto = kube_deployment.imported\nid = \"{}/imported\"\n}}\n",
        scenario.namespace
    ));
    scenario.apply();
    running.iter().for_each(|deployment| deployment.check(&scenario));
}
