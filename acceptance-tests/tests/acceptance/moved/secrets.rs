//! From `kubernetes_secret` and `kubernetes_secret_v1`.

use acceptance_tests::{Cli, Kind, Suite, canary};
use serde_json::json;

use super::{Move, apply_with_peer, switch, with_peer};
use crate::objects::live_secret;

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(values_stay_and_a_key_removed_later_goes);
    suite.on_either_cli(write_only_values_stay_pinned);
    suite.on_either_cli(a_secret_moves_to_a_manifest_or_keeps_its_token);
}

fn body(name: &str, arguments: &str) -> String {
    format!("metadata {{\nname = \"{name}\"\nnamespace = local.namespace\n}}\n{arguments}")
}

fn values_stay_and_a_key_removed_later_goes(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    scenario.sensitive_variable("pin", "CANARY-pin");
    let both = "data = { pin = var.pin, spare = \"x\" }\nbinary_data = { raw = \"/w==\" }";
    let frozen = "type = \"kubernetes.io/basic-auth\"\nimmutable = true\ndata = { password = var.pin }";
    let mut moves = [
        Move::new("both", "kubernetes_secret_v1", "kube_secret", &body("both", both)),
        Move::new("frozen", "kubernetes_secret", "kube_secret", &body("frozen", frozen)),
        Move::new("shell", "kubernetes_secret_v1", "kube_secret", &body("shell", "")),
        Move::new("hidden", "kubernetes_secret_v1", "kube_secret", &body("hidden", "data = { pin = var.pin }"))
            .rewritten(&body("hidden", "string_data = { pin = var.pin }")),
    ];
    apply_with_peer(&scenario, &moves);
    // The peer's refresh copies this into its state.
    scenario.patch(Kind::SECRET, "shell", &json!({"stringData": {"filled": "CANARY-theirs"}}));
    apply_with_peer(&scenario, &moves);
    let contents = || {
        let secrets = scenario.list(Kind::SECRET);
        secrets.iter().map(|live| json!([live["metadata"]["uid"], live["data"]])).collect::<Vec<_>>()
    };
    let before = contents();

    switch(&scenario, &moves);
    assert_eq!(contents(), before);
    for address in ["kube_secret.hidden", "kube_secret.shell"] {
        assert_eq!(canary::find(&scenario.state()[address].to_string()), None);
    }

    moves[0].body = body("both", "data = { pin = var.pin }");
    switch(&scenario, &moves);
    assert_eq!(live_secret(&scenario, "both"), json!({"pin": "CANARY-pin"}));
}

fn write_only_values_stay_pinned(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    let locker = |keys: &str, revision: u8| {
        let arguments = format!("data_wo = {{ {keys} }}\ndata_wo_revision = {revision}");
        [Move::new("locker", "kubernetes_secret_v1", "kube_secret", &body("locker", &arguments))]
    };
    scenario.sensitive_variable("pin", "CANARY-first");
    apply_with_peer(&scenario, &locker("pin = var.pin, spare = \"x\"", 1));

    // As with a password that is generated anew on each run.
    scenario.sensitive_variable("pin", "CANARY-second");
    switch(&scenario, &locker("pin = var.pin, spare = \"x\", added = \"y\"", 1));
    assert_eq!(live_secret(&scenario, "locker"), json!({"pin": "CANARY-first", "spare": "x", "added": "y"}));

    switch(&scenario, &locker("pin = var.pin", 2));
    assert_eq!(live_secret(&scenario, "locker"), json!({"pin": "CANARY-second"}));
    assert_eq!(canary::find(&scenario.state_text()), None);
}

fn a_secret_moves_to_a_manifest_or_keeps_its_token(cli: Cli) {
    let scenario = with_peer(cli, "kubernetes");
    scenario.sensitive_variable("pin", "CANARY-pin");
    scenario.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "robot"}}));
    let token = r#"metadata {
                     name        = "token"
                     namespace   = local.namespace
                     annotations = { "kubernetes.io/service-account.name" = "robot" }
                   }
                   type = "kubernetes.io/service-account-token""#;
    let manifest = |values: &str| {
        let metadata = "metadata = { name = \"locker\", namespace = local.namespace }";
        format!("manifest_wo = {{ apiVersion = \"v1\", kind = \"Secret\", {metadata}, stringData = {{ {values} }} }}")
    };
    let both = "pin = var.pin, spare = var.pin";
    let mut moves = [
        Move::new("locker", "kubernetes_secret_v1", "kube_manifest", &body("locker", &format!("data = {{ {both} }}")))
            .rewritten(&manifest(both)),
        Move::new("token", "kubernetes_secret_v1", "kube_secret", token),
    ];
    apply_with_peer(&scenario, &moves);
    let issued = live_secret(&scenario, "token");

    switch(&scenario, &moves);
    assert_eq!(canary::find(&scenario.state_text()), None);
    assert!(!scenario.state_text().contains(issued["token"].as_str().unwrap()));
    moves[0].body = manifest("pin = var.pin");
    switch(&scenario, &moves);
    assert_eq!(live_secret(&scenario, "locker"), json!({"pin": "CANARY-pin"}));
    assert_eq!(live_secret(&scenario, "token"), issued);
}
