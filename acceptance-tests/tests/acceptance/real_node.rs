//! What a program sees from inside a pod. The stand-in kubelet runs no containers, so these need a real one.

use std::env;

use acceptance_tests::{Action, Cli, Kind, Scenario, Suite, eventually};
use serde_json::json;

use crate::objects::config_map;

pub fn register(suite: &mut Suite) {
    // An image is named only for a cluster that can run it.
    if ["KUBE_TEST_KUBECONFIG", "KUBE_TEST_IMAGE"].iter().all(|name| env::var(name).is_ok_and(|it| !it.is_empty())) {
        suite.on_both_clis(projected_files_hold_the_content_and_follow_a_rotation);
    }
}

/// Two Deployments with the same volume. Only `rolls` refers to the Secret's revision.
const CONFIGURATION: &str = r#"
resource "kube_secret" "db" {
  metadata {
    name      = "db"
    namespace = local.namespace
  }
  string_data = { password = var.password, shared = "from the Secret" }
}

resource "kube_deployment" "app" {
  for_each = toset(["rolls", "stays"])
  metadata {
    name      = each.key
    namespace = local.namespace
  }
  spec {
    selector { match_labels = { app = each.key } }
    template {
      metadata {
        labels      = { app = each.key }
        annotations = { db = each.key == "rolls" ? kube_secret.db.revision : "any" }
      }
      spec {
        container {
          name  = "main"
          image = local.image
          volume_mount {
            name       = "all"
            mount_path = "/projected"
          }
        }
        volume {
          name = "all"
          projected {
            sources {
              config_map { name = "settings" }
            }
            sources {
              secret { name = kube_secret.db.name }
              downward_api {
                items {
                  path = "namespace"
                  field_ref { field_path = "metadata.namespace" }
                }
              }
            }
          }
        }
      }
    }
  }
}"#;

fn current_pod(scenario: &Scenario, app: &str) -> String {
    let pods = scenario.list(Kind::POD);
    let mut of_app = pods.iter().map(|pod| &pod["metadata"]).filter(|pod| pod["labels"]["app"] == app);
    of_app.find(|pod| pod["deletionTimestamp"].is_null()).unwrap()["name"].as_str().unwrap().to_owned()
}

fn projected_files_hold_the_content_and_follow_a_rotation(cli: Cli) {
    let scenario = Scenario::new(cli);
    let read = |pod: &str, file: &str| scenario.kubectl(&format!("exec {pod} -- sh -c 'cat /projected/{file}'"));
    let mut settings = config_map("settings", "low");
    settings["data"] = json!({"level": "low", "shared": "from the ConfigMap"});
    scenario.create(&settings);
    scenario.configure(CONFIGURATION);
    let first = "CANARY-one\n\"é\" ${x}\n";
    scenario.sensitive_variable("password", first);
    scenario.apply();

    let [rolls, stays] = ["rolls", "stays"].map(|app| current_pod(&scenario, app));
    assert_eq!(read(&rolls, "password"), first);
    assert_eq!(read(&stays, "password"), first);
    assert_eq!(read(&stays, "level"), "low");
    assert_eq!(read(&stays, "namespace"), scenario.namespace);
    assert_eq!(read(&stays, "shared"), "from the Secret", "the later source wins");

    scenario.sensitive_variable("password", "CANARY-two");
    let plan = scenario.apply();
    plan.expect(r#"kube_deployment.app["rolls"]"#, Action::Update);
    plan.expect(r#"kube_deployment.app["stays"]"#, Action::None);
    let successor = current_pod(&scenario, "rolls");
    assert_ne!(successor, rolls);
    assert_eq!(read(&successor, "password"), "CANARY-two");

    // Any change to a pod makes the kubelet refresh its volumes now, and not within the next minute or two.
    scenario.patch(Kind::POD, &stays, &json!({"metadata": {"annotations": {"refresh": "now"}}}));
    eventually("the running pod sees the new password", || read(&stays, "password") == "CANARY-two");
}
