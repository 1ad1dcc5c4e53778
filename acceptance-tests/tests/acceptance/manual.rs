//! Every folder of `examples-tf`, which the manual quotes, applies, converges and is destroyed.

use std::{fs, path::Path};

use acceptance_tests::{Cli, Scenario, Suite, tools};

pub fn register(suite: &mut Suite) {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples-tf")).unwrap() {
        let folder = entry.unwrap().path();
        let name = format!("manual::{}", folder.file_name().unwrap().display());
        // OpenTofu 1.11 cannot make a refresh-only plan of a configuration with ephemeral resources.
        let clis: &[Cli] = if folder.ends_with("ephemeral") { &[Cli::Terraform] } else { &Cli::BOTH };
        suite.rotate(&name, clis, move |cli| applies(&folder, cli));
    }
}

fn applies(folder: &Path, cli: Cli) {
    let scenario = Scenario::new(cli);
    for own in ["versions.tf.json", "provider.tf"] {
        fs::remove_file(scenario.path(own)).unwrap();
    }
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), scenario.path(file.file_name().to_str().unwrap())).unwrap();
    }
    scenario.env("KUBECONFIG", scenario.cluster.kubeconfig.to_str().unwrap());
    scenario.env("TF_VAR_namespace", &scenario.namespace);
    scenario.env("TF_VAR_image", &tools::image());
    scenario.env("TF_VAR_password", "CANARY-example");
    scenario.apply();
    assert!(!scenario.state().is_empty());
    scenario.destroy();
}
