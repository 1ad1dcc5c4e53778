//! Ways to prove who we are, other than exec plugins.

use acceptance_tests::{Cli, Cluster, Fault, Input, Kind, Proxy, Scenario, Suite};
use base64::prelude::*;
use serde_json::{Value, json};

use super::{expect_connects, server_arguments, unconnected};
use crate::objects::config_map;

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(a_client_certificate);
    suite.on_either_cli(a_token_file_may_end_in_a_newline);
    suite.on_either_cli(a_user_name_and_password);
    suite.on_either_cli(impersonation);
}

fn connect_as(scenario: &Scenario, proxy: &Proxy, user: Value) {
    let mut kubeconfig = proxy.endpoint.kubeconfig();
    kubeconfig["users"][0]["user"] = user;
    scenario.env("KUBE_CONFIG_PATH", &scenario.write("kubeconfig", kubeconfig.to_string()));
}

fn a_client_certificate(cli: Cli) {
    let scenario = Scenario::on(Cluster::local(), cli);
    let identity = scenario.cluster.client_certificate("deployer", "system:masters");
    scenario.write("client.crt", &identity.certificate);
    scenario.write("client.key", &identity.key);
    let arguments = "client_certificate = file(\"client.crt\")\nclient_key = file(\"client.key\")";
    scenario.provider(&(server_arguments(&scenario.cluster.endpoint) + arguments));
    scenario.manage(Input::Object, &config_map("ledger", "low"), "");
    expect_connects(&scenario);

    let mut kubeconfig = scenario.cluster.endpoint.kubeconfig();
    // As MicroK8s issues them.
    let version_1 = scenario.cluster.authority().as_version_1(&identity.certificate);
    let [certificate, key] = [version_1, identity.key].map(|pem| BASE64_STANDARD.encode(pem));
    kubeconfig["users"][0]["user"] = json!({"client-certificate-data": certificate, "client-key-data": key});
    scenario.write("kubeconfig", kubeconfig.to_string());
    scenario.provider(r#"config_path = "kubeconfig""#);
    scenario.expect_empty_plan();
}

fn a_token_file_may_end_in_a_newline(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let file = scenario.write("token", format!("{}\n", proxy.endpoint.token));
    connect_as(&scenario, &proxy, json!({"tokenFile": file}));
    expect_connects(&scenario);
}

/// Only gateways accept these now, so the header is what is judged.
fn a_user_name_and_password(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    proxy.intercept(|_| Some(Fault::status(401, "Unauthorized", "Unauthorized")));
    scenario.env("KUBE_PASSWORD", "CANARY-password");
    scenario.provider(&(server_arguments(&proxy.endpoint) + r#"username = "deployer""#));
    scenario.failed_apply().says("Unauthorized");
    let expected = format!("Basic {}", BASE64_STANDARD.encode("deployer:CANARY-password"));
    assert!(proxy.has_seen(|request| request.header("authorization") == Some(&expected)));
}

fn impersonation(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let block = "impersonate {\nuser = \"deployer\"\ngroups = [\"shop\", \"keepers\"]\nuid = \"1234\"\n}";
    scenario.connect(&proxy.endpoint, block);
    scenario.failed_apply().says("deployer").says("configmaps");
    assert_eq!(scenario.find(Kind::CONFIG_MAP, "ledger"), None);

    scenario.kubectl("create rolebinding keepers --clusterrole=cluster-admin --group=keepers");
    expect_connects(&scenario);
    assert!(proxy.take_requests().iter().all(|request| request.header("impersonate-uid") == Some("1234")));
}
