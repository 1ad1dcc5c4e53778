//! The provider's configuration is unknown at plan, so the apply may meet the same cluster or an empty one.

use acceptance_tests::{Cli, Cluster, Input, Kind, Proxy, Scenario, Suite};
use serde_json::json;

use crate::objects::{config_map, secret};
use crate::setups::{
    APPLY, await_no_jobs, bundle, expiring_job, idle_deployment, namespace, service_account, take_written,
};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(the_same_cluster_gets_no_write_and_a_new_one_everything);
}

fn the_same_cluster_gets_no_write_and_a_new_one_everything(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.provider("config_path = terraform_data.cluster.output");
    let connect = |file: &str, cluster: &Cluster| {
        let proxy = Proxy::start(&cluster.endpoint);
        scenario.write(file, proxy.endpoint.kubeconfig().to_string());
        scenario.write("cluster.tf", format!("resource \"terraform_data\" \"cluster\" {{ input = \"{file}\" }}"));
        proxy
    };
    let members = [service_account("app"), config_map("member", "low"), expiring_job("migrate")];
    let resources = [
        bundle(&scenario, "app", &members, "wait { rollout = true }"),
        Input::Text.resource(&scenario, "ledger", &config_map("ledger", "low"), ""),
        Input::Typed.resource(&scenario, "locker", &secret("locker", json!({"pin": "CANARY-one"})), ""),
        Input::Typed.resource(&scenario, "web", &idle_deployment(), ""),
    ];
    scenario.configure(&resources.concat());
    let revisions = || {
        let state = scenario.state().into_iter().filter(|(address, _)| address.starts_with("kube_"));
        state.map(|(address, mut it)| (address, it["attributes"]["revision"].take())).collect::<Vec<_>>()
    };
    let _first = connect("first", &scenario.cluster);
    scenario.run(APPLY).succeeded();
    await_no_jobs(&scenario);
    let before = revisions();

    let same = connect("same", &scenario.cluster);
    scenario.apply();
    assert_eq!(take_written(&same), [""; 0]);
    assert_eq!(revisions(), before);

    let empty = Cluster::start();
    empty.api.expect("POST", "/api/v1/namespaces", Some(&namespace(&scenario.namespace)));
    let new = connect("new", &empty);
    scenario.apply();
    assert_eq!(take_written(&new), ["app", "ledger", "locker", "member", "migrate", "web"]);
    let path = scenario.api_path(Kind::SECRET, "locker");
    assert_eq!(empty.api.expect("GET", &path, None)["data"], scenario.get(Kind::SECRET, "locker")["data"]);
}
