//! Each way to install gives a provider that does the main job, in a folder and a home outside the checkout.

use std::{fs, path::Path, process::Command};

use acceptance_tests::{Action, Cli, Kind, Running, Scenario, Suite, hcl, tools};
use serde_json::{Value, json};

use crate::objects::live_secret;

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(from_the_zip_in_a_mirror);
    suite.on_both_clis(after_the_install_script);
    suite.on_both_clis(under_the_printed_dev_overrides);
}

fn script(name: &str, scenario: &Scenario, arguments: &[&Path]) -> String {
    let mut command = Command::new(tools::repository().join("scripts").join(name));
    command.env("HOME", scenario.path("")).args(arguments);
    Running::start(&mut command).finish().succeeded().text
}

/// A scenario in which the harness does nothing to help the CLI find the provider.
fn bare_scenario(cli: Cli) -> Scenario {
    let scenario = Scenario::new(cli);
    for file in ["cli.tfrc", "versions.tf.json", "provider.tf"] {
        fs::remove_file(scenario.path(file)).unwrap();
    }
    scenario.env("TF_CLI_CONFIG_FILE", "");
    scenario.env("KUBE_CONFIG_PATH", scenario.cluster.kubeconfig.to_str().unwrap());
    scenario.configure(&fs::read_to_string(tools::repository().join("examples-tf/demo/main.tf")).unwrap());
    scenario
        .write("names.auto.tfvars.json", json!({"namespace": scenario.namespace, "image": tools::image()}).to_string());
    scenario
}

fn use_settings(scenario: &Scenario, settings: &str) {
    scenario.env("TF_CLI_CONFIG_FILE", &scenario.write("cli.tfrc", settings));
}

fn do_the_main_job(scenario: &Scenario) {
    for (password, action) in [("CANARY-one", Action::Create), ("CANARY-two", Action::Update)] {
        scenario.env("TF_VAR_password", password);
        scenario.apply().expect("kube_secret.db", action).expect("kube_deployment.web", action);
        assert_eq!(live_secret(scenario, "db"), json!({"password": password}));
    }
    scenario.destroy();
    assert_eq!(scenario.find(Kind::DEPLOYMENT, "web"), None);
}

fn from_the_zip_in_a_mirror(cli: Cli) {
    let scenario = bare_scenario(cli);
    let folder = format!("mirror/{}", tools::PROVIDER_SOURCE);
    script("package", &scenario, &[tools::provider(), &scenario.path(&folder)]);
    let mirror = hcl::string(scenario.path("mirror").to_str().unwrap());
    use_settings(&scenario, &format!("provider_installation {{\nfilesystem_mirror {{ path = {mirror} }}\n}}"));
    scenario.run(&["init"]).succeeded().says(&format!("Installed {}", tools::PROVIDER_SOURCE));

    let release = format!("{}_{}", tools::PROVIDER_NAME, env!("CARGO_PKG_VERSION"));
    let manifest: Value = serde_json::from_str(&scenario.read(&format!("{folder}/{release}_manifest.json"))).unwrap();
    assert_eq!(manifest["metadata"]["protocol_versions"], json!(["6.0"]));
    let mut verify = Command::new("shasum");
    verify.current_dir(scenario.path(&folder)).args(["--check", &format!("{release}_SHA256SUMS")]);
    Running::start(&mut verify).finish().succeeded().says(".zip: OK").says("_manifest.json: OK");

    do_the_main_job(&scenario);
}

fn after_the_install_script(cli: Cli) {
    let scenario = bare_scenario(cli);
    script("install", &scenario, &[tools::provider()]);
    scenario.run(&["init"]).succeeded().says(&format!("Installed {}", tools::PROVIDER_SOURCE));
    do_the_main_job(&scenario);
}

fn under_the_printed_dev_overrides(cli: Cli) {
    let scenario = bare_scenario(cli);
    use_settings(&scenario, &script("dev-overrides", &scenario, &[tools::provider().parent().unwrap()]));
    scenario.env("TF_VAR_password", "CANARY-one");
    scenario.plan().expect("kube_secret.db", Action::Create).says("development overrides");
}
