//! A Secret's change disturbs only the Deployments that ask for it.

use acceptance_tests::{Action, Cli, Kind, Scenario, Suite};
use serde_json::json;

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(only_the_revision_rolls_pods);
}

const SECRET: &str = r#"
resource "kube_secret" "db" {
  metadata {
    name      = "db"
    namespace = local.namespace
  }
  string_data = { password = var.password }
}
"#;

fn deployment(name: &str, pod_metadata: &str, pod_spec: &str) -> String {
    format!(
        r#"resource "kube_deployment" "{name}" {{
             metadata {{
               name      = "{name}"
               namespace = kube_secret.db.namespace
             }}
             spec {{
               selector {{ match_labels = {{ app = "{name}" }} }}
               template {{
                 metadata {{
                   labels = {{ app = "{name}" }}
                   {pod_metadata}
                 }}
                 spec {{
                   container {{
                     name  = "main"
                     image = local.image
                   }}
                   {pod_spec}
                 }}
               }}
             }}
           }}
        "#
    )
}

fn only_the_revision_rolls_pods(cli: Cli) {
    let configuration = SECRET.to_owned()
        + &deployment(
            "mounts",
            "",
            "volume {\nname = \"db\"\nsecret { secret_name = kube_secret.db.metadata[0].name }\n}",
        )
        + &deployment("pulls", "", "image_pull_secrets { name = kube_secret.db.name }")
        + &deployment("rolls", "annotations = { db = kube_secret.db.revision }", "");
    let scenario = Scenario::new(cli);
    scenario.configure(&configuration);
    scenario.sensitive_variable("password", "CANARY-one");
    scenario.apply();
    let before = scenario.get(Kind::DEPLOYMENT, "rolls");

    scenario.sensitive_variable("password", "CANARY-two");
    scenario
        .apply()
        .expect("kube_secret.db", Action::Update)
        .expect("kube_deployment.mounts", Action::None)
        .expect("kube_deployment.pulls", Action::None)
        .expect("kube_deployment.rolls", Action::Update);
    let after = scenario.get(Kind::DEPLOYMENT, "rolls");
    assert_eq!(after["metadata"]["uid"], before["metadata"]["uid"]);
    assert_ne!(after["spec"]["template"], before["spec"]["template"]);
    assert_eq!(
        after["spec"]["template"]["metadata"]["annotations"]["db"],
        scenario.attributes("kube_secret.db")["revision"]
    );
    assert_eq!(scenario.list(Kind::REPLICA_SET).len(), 4);

    // Another folder, home, time zone, server address and context: only the configuration and the state are shared.
    let elsewhere = Scenario::new(cli);
    let proxy = elsewhere.proxy();
    let mut kubeconfig = proxy.endpoint.kubeconfig();
    kubeconfig["contexts"][0]["context"]["namespace"] = json!(elsewhere.namespace);
    elsewhere.write("kubeconfig", kubeconfig.to_string());
    elsewhere.env("TZ", "Asia/Tokyo");
    for file in ["main.tf", "locals.tf.json", "terraform.tfstate"] {
        elsewhere.write(file, scenario.read(file));
    }
    elsewhere.sensitive_variable("password", "CANARY-two");
    elsewhere.expect_converged();
}
