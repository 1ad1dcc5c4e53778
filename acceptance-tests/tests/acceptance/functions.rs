//! `provider::kube::decode` and `provider::kube::encode`.

use acceptance_tests::{Cli, Kind, Scenario, Suite};
use serde_json::json;

use crate::reading::output;

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(decode_feeds_for_each_and_encode_reverses_it);
    suite.on_either_cli(errors_give_the_place_and_no_value);
}

const LEDGER: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: ledger}
immutable: no
data: {answer: 'yes', mode: '0644', script: \"one\\n---\\ntwo\\n\", none: 'null', big: '1e3'}
";
const LIST: &str = "
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: PodTemplate
    metadata: {name: mould}
    template:
      spec:
        containers: [{name: main, image: none}]
        volumes: [{name: keys, secret: {secretName: locker, defaultMode: 0440}}]
";

fn decode_feeds_for_each_and_encode_reverses_it(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.write("all.yaml", format!("# A comment\n---\n{LEDGER}---\n---{LIST}"));
    scenario.configure(
        r#"locals { objects = provider::kube::decode(file("all.yaml")) }
           resource "kube_manifest" "all" {
             for_each  = local.objects
             manifest  = each.value
             namespace = local.namespace
           }
           output "ids" { value = keys(local.objects) }
           output "reverses" { value = provider::kube::decode(provider::kube::encode(local.objects)) == local.objects }"#,
    );
    scenario.apply();
    assert_eq!(output(&scenario, "ids"), json!(["ConfigMap/ledger", "PodTemplate/mould"]));
    assert_eq!(output(&scenario, "reverses"), true);
    let mould = scenario.get(Kind("v1", "PodTemplate"), "mould");
    assert_eq!(mould["template"]["spec"]["volumes"][0]["secret"]["defaultMode"], 0o440);
    assert_eq!(scenario.get(Kind::CONFIG_MAP, "ledger")["data"]["script"], "one\n---\ntwo\n");

    scenario.write("all.yaml", format!("{LIST}---{LEDGER}"));
    scenario.expect_empty_plan();
}

fn errors_give_the_place_and_no_value(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.write("twice.yaml", format!("{LEDGER}---{LEDGER}"));
    scenario.write("broken.yaml", format!("{LEDGER}---\nkind: Secret\nstringData:\n  pin: CANARY: one\n"));
    scenario.configure(
        r#"output "twice" { value = provider::kube::decode(file("twice.yaml")) }
           output "broken" { value = provider::kube::decode(file("broken.yaml")) }
           output "kindless" { value = provider::kube::encode({ apiVersion = "v1", metadata = { name = "a" } }) }"#,
    );
    scenario.refused_plan().says("ConfigMap/ledger is given twice").says("line 10").says("kind is missing");
}
