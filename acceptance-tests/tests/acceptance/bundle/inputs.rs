//! What a bundle takes, and what it refuses.

use acceptance_tests::{Cli, Kind, Scenario, Suite, canary};
use serde_json::json;

use super::{configure, inventory, resource, take_writes, write_documents};
use crate::objects::{config_map, live_level, live_secret, merged, secret};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(takes_every_form_and_a_new_spelling_writes_nothing);
    suite.on_either_cli(refuses_bad_input_and_says_where);
    suite.on_either_cli(a_revision_pins_hidden_objects);
    suite.on_both_clis(a_hidden_input_that_turns_null_is_removed_beside_a_twin_that_keeps_it);
}

const VENDOR_FILE: &str = "\u{feff}# Source: chart/templates/first.yaml\r
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a, creationTimestamp: null}
data: {level: low}
--- # Source: chart/templates/disabled.yaml
# Nothing is rendered here.
---

---
apiVersion: v1
kind: ConfigMapList
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: &data {level: low}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: *data}
...
";

fn takes_every_form_and_a_new_spelling_writes_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    scenario.write("vendor.yaml", VENDOR_FILE);
    scenario.write("d.json", format!("{:#}", config_map("d", "low")));
    scenario.configure(&resource(
        r#"manifests = [file("vendor.yaml"), { more = file("d.json") }, null]
           manifests_wo = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "e" }, data = { level = "low" } }"#,
    ));
    scenario.apply().says(&format!("ConfigMap/{}/e", scenario.namespace));
    assert_eq!(inventory(&scenario), ["a", "b", "c", "d", "e"].map(|name| format!("ConfigMap/{name}")));
    assert_eq!(live_level(&scenario, "c"), "low");

    proxy.take_requests();
    write_documents(&scenario, &["d", "c", "b", "a"].map(|name| config_map(name, "low")));
    scenario.write("e.json", config_map("e", "low").to_string());
    scenario.configure(&resource("manifests = file(\"app.yaml\")\nmanifests_wo = file(\"e.json\")"));
    scenario.apply();
    assert_eq!(take_writes(&proxy), [""; 0]);
}

fn refuses_bad_input_and_says_where(cli: Cli) {
    let scenario = Scenario::new(cli);
    let ledger = || config_map("ledger", "low");
    let refusal = |input, objects: &[_]| {
        configure(&scenario, input, objects, "");
        scenario.refused_plan()
    };
    let placed = merged(ledger(), json!({"metadata": {"namespace": scenario.namespace}}));
    refusal("manifests", &[ledger(), placed]).says("twice").says("document 1").says("document 2");
    refusal("manifests_wo", &[]).says("holds an object");
    refusal("manifests", &[secret("locker", json!({"pin": "CANARY-one"}))]).says("manifests_wo");
    let misspelt = merged(config_map("other", "low"), json!({"datas": {"pin": "CANARY-one"}}));
    refusal("manifests_wo", &[ledger(), misspelt]).says("datas").says("document 2").says("line");

    scenario.write("app.yaml", format!("{}\n---\nkind: Secret\nstringData:\n  pin: CANARY: one\n", ledger()));
    scenario.refused_plan().says("document 2").says("line 5");
}

fn a_revision_pins_hidden_objects(cli: Cli) {
    let scenario = Scenario::new(cli);
    let apply = |pin: &str, revision: u8| {
        let objects = [secret("locker", json!({"pin": pin}))];
        configure(&scenario, "manifests_wo", &objects, &format!("manifests_wo_revision = {revision}"));
        scenario.apply();
        live_secret(&scenario, "locker")["pin"].take()
    };
    assert_eq!(apply("CANARY-one", 1), "CANARY-one");
    assert_eq!(apply("CANARY-two", 1), "CANARY-one");
    assert_eq!(apply("CANARY-three", 2), "CANARY-three");
    scenario.patch(Kind::SECRET, "locker", &json!({"stringData": {"pin": "CANARY-theirs"}}));
    assert_eq!(apply("CANARY-four", 2), "CANARY-four");
    assert_eq!(canary::find(&scenario.state_text()), None);
}

fn a_hidden_input_that_turns_null_is_removed_beside_a_twin_that_keeps_it(cli: Cli) {
    let (scenario, other) = (Scenario::new(cli), Scenario::new(cli));
    scenario.write("shown.json", config_map("ledger", "low").to_string());
    scenario.write("hidden.json", config_map("hidden", "low").to_string());
    scenario.configure(&format!(
        r#"resource "kube_bundle" "twin" {{
             namespace    = "{}"
             manifests    = file("shown.json")
             manifests_wo = file("hidden.json")
           }}
           resource "kube_bundle" "app" {{
             namespace    = local.namespace
             manifests    = file("shown.json")
             manifests_wo = var.on ? file("hidden.json") : null
             depends_on   = [kube_bundle.twin]
           }}"#,
        other.namespace
    ));
    for is_on in [false, true, false] {
        scenario.variable("on", is_on);
        scenario.apply();
        assert_eq!(scenario.find(Kind::CONFIG_MAP, "hidden").is_some(), is_on);
    }
}
