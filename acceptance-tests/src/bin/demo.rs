//! Walks through `examples-tf/demo` on a throw-away control plane.

use std::{fs, process::Command};

use acceptance_tests::{Cli, Cluster, Running, Workspace, canary, tools};

fn main() {
    heading("Start etcd, kube-apiserver and kube-controller-manager on loopback");
    let cluster = Cluster::start();
    println!("API server: {}", cluster.endpoint.server);

    let workspace = Workspace::new(Cli::Terraform);
    let example = tools::repository().join("examples-tf/demo/main.tf");
    workspace.configure(&fs::read_to_string(example).expect("the example is there"));
    workspace.env("KUBE_CONFIG_PATH", &cluster.kubeconfig.display().to_string());
    let terraform = |words: &str| show("terraform", workspace.command(&[]), words);
    let kubectl = |words: &str| show("kubectl", cluster.kubectl(), words);

    heading("Create a Secret, a Deployment and a Service");
    workspace.env("TF_VAR_password", "CANARY-first");
    terraform("apply -auto-approve");
    kubectl("get secret/db deployment/web service/web");

    heading("The second plan is empty");
    terraform("plan -detailed-exitcode");

    heading("Rotate the password: the Secret changes in place, and the pods roll");
    workspace.env("TF_VAR_password", "CANARY-second");
    terraform("apply -auto-approve");
    assert_eq!(canary::find(&workspace.state_text()), None);
    println!("Neither password was printed, and neither is in the state.");

    heading("Someone scales the Deployment by hand: the plan shows it, and the apply repairs it");
    kubectl("scale deployment/web --replicas=5");
    terraform("apply -auto-approve");
    kubectl("get deployment/web");

    heading("Destroy everything, and stop the control plane");
    terraform("destroy -auto-approve");
}

fn heading(text: &str) {
    println!("\n=== {text} ===\n");
}

fn show(program: &str, mut command: Command, words: &str) {
    println!("$ {program} {words}");
    let output = Running::start(command.args(words.split(' '))).finish().succeeded();
    assert_eq!(canary::find(&output.text), None);
    // Every run under dev_overrides opens with the same warning about them.
    let text = output.text.split_once("releases.\n").map_or(output.text.as_str(), |(_, rest)| rest);
    println!("{}\n", text.trim());
}
