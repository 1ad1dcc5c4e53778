//! TLS settings and forward proxies, before a real API server.

use acceptance_tests::{Authority, Cli, Endpoint, Suite};
use serde_json::json;

use super::{
    expect_connects,
    rig::Rig,
    server_arguments,
    stand_ins::{Log, Tls, start_forward_proxy},
    unconnected,
};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(the_server_is_verified_unless_insecure);
    suite.on_either_cli(http_and_socks_proxies);
    // It needs user namespaces, which many machines withhold, so only the full run has it.
    if Suite::setting("KUBE_TEST_ALL", 0) != 0 {
        suite.on_either_cli(ssl_cert_file_adds_to_the_systems_roots);
    }
}

fn the_server_is_verified_unless_insecure(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    scenario.env("KUBE_TOKEN", &proxy.endpoint.token);
    let stranger = Endpoint { ca_certificate: Authority::generate().certificate(), ..proxy.endpoint.clone() };
    let named = |name: &str| format!("{}tls_server_name = \"{name}\"", server_arguments(&proxy.endpoint));
    for arguments in [server_arguments(&stranger), named("other.invalid")] {
        scenario.provider(&arguments);
        scenario.failed_apply().says("certificate");
    }
    assert_eq!(proxy.take_requests().len(), 0);

    scenario.provider(&named(Authority::SERVER_NAME));
    expect_connects(&scenario);
    scenario.provider(&format!("host = \"{}\"\ninsecure = true", proxy.endpoint.server));
    scenario.expect_empty_plan();
}

/// The provider gets an `/etc/ssl/certs` of its own.
fn ssl_cert_file_adds_to_the_systems_roots(cli: Cli) {
    let mut rig = Rig::new(cli);
    *rig.cluster() = json!({"server": rig.server});
    rig.save_kubeconfig();
    rig.workspace.write("system/ours.pem", rig.authority.certificate());
    rig.workspace.before_provider_starts(
        "[ -n \"$APART\" ] || APART=1 exec unshare --map-root-user --mount \"$0\"\nmount --bind system /etc/ssl/certs || exit",
    );
    rig.env("SSL_CERT_FILE", &rig.workspace.write("company/root.pem", Authority::generate().certificate()));
    rig.run_provider().succeeded();
    rig.env("SSL_CERT_DIR", "company");
    rig.run_provider().failed().says("unknown authority");
}

fn http_and_socks_proxies(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let log = Log::default();
    let address = start_forward_proxy("proxy", Tls::NONE, &proxy.endpoint.server, &log);
    let uses_proxy = |endpoint: &Endpoint, arguments: &str| {
        scenario.connect(endpoint, arguments);
        scenario.plan();
        !log.take().is_empty()
    };
    let direct = &proxy.endpoint;
    let behind_proxy =
        &Endpoint { server: direct.server.replace("127.0.0.1", Authority::SERVER_NAME), ..direct.clone() };
    let http = format!("proxy_url = \"http://{address}\"");
    assert!(uses_proxy(direct, &http));
    assert!(uses_proxy(direct, &format!("proxy_url = \"socks5://{address}\"")));
    scenario.env("HTTPS_PROXY", &format!("http://{address}"));
    assert!(uses_proxy(behind_proxy, ""));
    assert!(!uses_proxy(direct, ""), "as for kubectl, loopback needs no proxy");
    scenario.env("NO_PROXY", "127.0.0.1");
    assert!(uses_proxy(direct, &http), "an explicit proxy_url beats NO_PROXY");
}
