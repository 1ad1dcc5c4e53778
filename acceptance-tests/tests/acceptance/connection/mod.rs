//! Every way to connect, against stand-ins on loopback.

mod credentials;
mod exec;
mod hashicorp;
mod kubectl;
mod oidc;
mod rig;
mod sources;
mod stand_ins;
mod transport;

use acceptance_tests::{Cli, Endpoint, Input, Proxy, Scenario, Suite, hcl};

use crate::objects::{config_map, live_level};

pub fn register(suite: &mut Suite) {
    sources::register(suite);
    credentials::register(suite);
    exec::register(suite);
    oidc::register(suite);
    transport::register(suite);
    kubectl::register(suite);
    hashicorp::register(suite);
}

/// A scenario with one ConfigMap to create, an empty provider block, and a proxy that sees the credentials.
fn unconnected(cli: Cli) -> (Scenario, Proxy) {
    let scenario = Scenario::new(cli);
    let proxy = Proxy::start(&scenario.cluster.endpoint);
    scenario.provider("");
    scenario.manage(Input::Object, &config_map("ledger", "low"), "");
    (scenario, proxy)
}

/// The `host` and `cluster_ca_certificate` arguments.
fn server_arguments(endpoint: &Endpoint) -> String {
    format!("host = \"{}\"\ncluster_ca_certificate = {}\n", endpoint.server, hcl::string(&endpoint.ca_certificate))
}

#[track_caller]
fn expect_connects(scenario: &Scenario) {
    scenario.apply();
    assert_eq!(live_level(scenario, "ledger"), "low");
}

/// Plans, and demands that the requests went to this proxy, each with this token.
#[track_caller]
fn expect_plan_through(scenario: &Scenario, proxy: &Proxy, token: &str) {
    proxy.take_requests();
    let plan = scenario.plan();
    let requests = proxy.take_requests();
    assert!(!requests.is_empty(), "no request came from {}", *plan);
    assert!(requests.iter().all(|request| request.header("authorization") == Some(&format!("Bearer {token}"))));
}
