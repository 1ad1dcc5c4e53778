//! State that earlier releases wrote must still open. `fixtures/README.md` says how to add a release's.

use std::{fs, path::PathBuf};

use acceptance_tests::{Action, Cli, Cluster, Kind, Scenario, Suite, canary, eventually, tools};
use serde_json::{Value, json};

use crate::objects::{container_of, live_level, live_secret};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const NAMESPACE: &str = "released";
const OBJECTS: [(Kind, &str); 6] = [
    (Kind::SECRET, "typed"),
    (Kind::SECRET, "single"),
    (Kind::SECRET, "member"),
    (Kind::CONFIG_MAP, "single"),
    (Kind::CONFIG_MAP, "member"),
    (Kind::DEPLOYMENT, "web"),
];

pub fn register(suite: &mut Suite) {
    if Suite::setting("KUBE_TEST_WRITE_STATE", 0) != 0 {
        return suite.add("released_state::write", write);
    }
    // One test for all, since the states name one namespace.
    suite.add("released_state::every_release_opens", every_release_opens);
}

fn folder() -> PathBuf {
    tools::repository().join("acceptance-tests/fixtures/states")
}

/// The namespace is in the state's digests and cannot be the scenario's own, so this stays off a given cluster.
fn scenario(cli: Cli) -> Scenario {
    let mut scenario = Scenario::on(Cluster::local(), cli);
    if scenario.find(Kind::NAMESPACE, NAMESPACE).is_none() {
        scenario.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}));
    }
    scenario.namespace = NAMESPACE.to_owned();
    scenario.configure(&fs::read_to_string(folder().join("main.tf")).unwrap());
    set_values(&scenario, "CANARY-one", "low");
    scenario
}

fn set_values(scenario: &Scenario, pin: &str, level: &str) {
    scenario.write("terraform.tfvars.json", json!({"pin": pin, "level": level}).to_string());
}

fn write() {
    let scenario = scenario(Cli::Terraform);
    scenario.apply();
    assert_eq!(canary::find(&scenario.state_text()), None);
    let objects: Value = OBJECTS.iter().map(|(kind, name)| scenario.get(*kind, name)).collect();
    let release = folder().join(VERSION);
    fs::create_dir_all(&release).unwrap();
    fs::write(release.join("state.json"), scenario.state_text()).unwrap();
    fs::write(release.join("objects.json"), format!("{objects:#}\n")).unwrap();
}

fn every_release_opens() {
    let releases = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let releases: Vec<_> = releases.collect();
    assert!(releases.contains(&folder().join(VERSION)), "{VERSION} has no state yet: see fixtures/README.md");
    for release in &releases {
        for cli in Cli::BOTH {
            let read = |file| fs::read_to_string(release.join(file)).unwrap();
            let scenario = scenario(cli);
            restore(&scenario, read("state.json"), serde_json::from_str(&read("objects.json")).unwrap());
            scenario.expect_empty_plan();
            update_and_destroy(&scenario);
        }
    }
}

/// The server picks uids, so the state is given the new ones.
fn restore(scenario: &Scenario, mut state: String, objects: Vec<Value>) {
    for mut object in objects {
        let old_uid = object["metadata"]["uid"].take();
        object["metadata"]["resourceVersion"].take();
        let created = scenario.create(&object);
        // A create makes its sender the manager of every field.
        let managers = json!({"metadata": {"managedFields": object["metadata"]["managedFields"]}});
        scenario.patch(Kind::of(&object), object["metadata"]["name"].as_str().unwrap(), &managers);
        state = state.replace(&old_uid.to_string(), &created["metadata"]["uid"].to_string());
    }
    scenario.write("terraform.tfstate", state);
}

fn update_and_destroy(scenario: &Scenario) {
    set_values(scenario, "CANARY-two", "high");
    let plan = scenario.apply();
    assert_eq!(plan.actions.values().collect::<Vec<_>>(), [&Action::Update; 5], "{}", *plan);
    assert_eq!(["typed", "single", "member"].map(|name| live_secret(scenario, name)["pin"].take()), ["CANARY-two"; 3]);
    assert_eq!(["single", "member"].map(|name| live_level(scenario, name)), ["high"; 2]);
    assert_eq!(container_of(&scenario.get(Kind::DEPLOYMENT, "web"))["env"][0]["value"], "high");

    scenario.destroy();
    assert!(OBJECTS.iter().all(|(kind, name)| scenario.find(*kind, name).is_none()));
    eventually("the pods are gone", || scenario.list(Kind::POD).is_empty());
}
