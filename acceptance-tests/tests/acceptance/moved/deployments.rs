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
    switch(&scenario, &web).says(r#"- working_dir = "/tmp""#).says(r#""1" -> "2""#);
    let live = scenario.get(Kind::DEPLOYMENT, "web");
    assert_eq!((&live["spec"]["replicas"], &container_of(&live)["workingDir"]), (&json!(2), &Value::Null));

    scenario.destroy();
    assert_eq!(scenario.find(Kind::DEPLOYMENT, "web"), None);
}
