//! `kube_bundle`, on small applications that the tests make.

mod changes;
mod failures;
mod inputs;
mod members;
mod order;

use acceptance_tests::{Proxy, Scenario, Suite};
use serde_json::Value;

pub fn register(suite: &mut Suite) {
    changes::register(suite);
    failures::register(suite);
    inputs::register(suite);
    members::register(suite);
    order::register(suite);
}

const ADDRESS: &str = "kube_bundle.app";

/// Makes a bundle of `app.yaml` the whole configuration. `input` is `manifests` or `manifests_wo`.
fn configure(scenario: &Scenario, input: &str, objects: &[Value], arguments: &str) {
    write_documents(scenario, objects);
    scenario.configure(&resource(&format!("{input} = file(\"app.yaml\")\n{arguments}")));
}

fn resource(arguments: &str) -> String {
    format!("resource \"kube_bundle\" \"app\" {{\nnamespace = local.namespace\n{arguments}\n}}\n")
}

fn write_documents(scenario: &Scenario, objects: &[Value]) {
    objects.iter().for_each(|object| scenario.clean_up(object));
    scenario.write("app.yaml", objects.iter().map(|object| format!("---\n{object}\n")).collect::<String>());
}

/// The ids in state, without groups and namespaces.
fn inventory(scenario: &Scenario) -> Vec<String> {
    let short = |id: &String| format!("{}/{}", id.split(['.', '/']).next().unwrap(), id.rsplit('/').next().unwrap());
    scenario.attributes(ADDRESS)["objects"].as_object().unwrap().keys().map(short).collect()
}

/// The objects written since the last call, in order, as `put plural/name` or `delete plural/name`.
fn take_writes(proxy: &Proxy) -> Vec<String> {
    let mut writes = Vec::new();
    for request in proxy.take_requests().iter().filter(|request| request.is_write()) {
        let path = match request.json()["metadata"]["name"].as_str() {
            Some(name) if request.method == "POST" => format!("{}/{name}", request.path),
            _ => request.path.clone(),
        };
        let segments: Vec<_> = path.rsplit('/').collect();
        let verb = if request.method == "DELETE" { "delete" } else { "put" };
        let write = format!("{verb} {}/{}", segments[1], segments[0]);
        if !writes.contains(&write) {
            writes.push(write);
        }
    }
    writes
}
