//! From `kubernetes_stateful_set_v1`, whose claim templates cannot change in place.

use acceptance_tests::{Cli, Kind, Suite, hcl};
use serde_json::json;

use super::{Move, apply_with_peer, switch, with_peer};
use crate::objects::{merged, workload};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(a_claim_template_does_not_force_a_replacement);
}

const TYPED: &str = r#"
    metadata {
      name      = "web"
      namespace = local.namespace
    }
    spec {
      replicas     = 0
      service_name = "web"
      selector { match_labels = { app = "web" } }
      template {
        metadata { labels = { app = "web" } }
        spec {
          termination_grace_period_seconds = 1
          container {
            name  = "main"
            image = local.image
          }
        }
      }
      volume_claim_template {
        metadata { name = "data" }
        spec {
          access_modes = ["ReadWriteOnce"]
          resources { requests = { storage = "1Gi" } }
        }
      }
    }"#;

fn a_claim_template_does_not_force_a_replacement(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let claim = json!({
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    });
    let spec = json!({"replicas": 0, "serviceName": "web", "volumeClaimTemplates": [claim]});
    let object = merged(workload("StatefulSet"), json!({"spec": spec}));
    let manifest = format!("namespace = local.namespace\nmanifest = {}", hcl::expression(&object));
    let web = [Move::new("web", "kubernetes_stateful_set_v1", "kube_manifest", TYPED).rewritten(&manifest)];
    apply_with_peer(&scenario, &web);
    let footprint = || {
        let live = scenario.get(Kind::of(&object), "web");
        json!([live["metadata"]["uid"], live["spec"]["template"]])
    };
    let before = footprint();
    switch(&scenario, &web);
    assert_eq!(footprint(), before);
}
