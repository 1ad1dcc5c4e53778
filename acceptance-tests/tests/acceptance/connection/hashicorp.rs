//! Each provider block and environment goes to the real hashicorp/kubernetes and to the provider.
//!
//! The migration guide lists every case that differs.

use acceptance_tests::{Authority, Identity, Output, Running, Suite, hcl};
use serde_json::{Value, json};

use super::{
    rig::{self, Case, Expect, Expect::*, KUBECONFIG, Rig, TOKEN},
    stand_ins::{Tls, start_api_server},
};

pub fn register(suite: &mut Suite) {
    rig::register(suite, "hashicorp", CASES, run_peer);
}

fn run_peer(rig: &Rig) -> Output {
    rig.configure("kubernetes", "registry.terraform.io/hashicorp/kubernetes");
    let run = |command| Running::start(&mut rig.workspace.command(&[command])).finish();
    run("init").succeeded();
    let output = run("plan");
    // Given a single kubeconfig that is missing, the peer asks localhost, which is not ours. No case may lead it there.
    output.never_says("//localhost");
    std::fs::remove_file(rig.workspace.path(".terraform.lock.hcl")).unwrap();
    output
}

fn set(rig: &mut Rig, argument: &str, value: &str) {
    rig.arguments += &format!("{argument} = {}\n", hcl::string(value));
}

fn config_path(rig: &mut Rig) {
    set(rig, "config_path", KUBECONFIG);
}

/// Starts a second server, under the same authority.
fn other_server(rig: &Rig) -> String {
    start_api_server("second", Tls::showing(&rig.authority.server()), &rig.log)
}

fn host_and_authority(rig: &mut Rig) {
    set(rig, "host", &other_server(rig));
    set(rig, "cluster_ca_certificate", &rig.authority.certificate());
}

fn exec_block(rig: &mut Rig) {
    let version = "client.authentication.k8s.io/v1";
    let answer = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "CANARY-plugin"}});
    let command = rig.workspace.write_script("plugin", &format!("echo '{answer}'"));
    rig.arguments += &format!("exec {{\napi_version = \"{version}\"\ncommand = \"{command}\"\n}}\n");
}

fn insecure_file(rig: &mut Rig) {
    rig.show(&Identity::self_signed(|_| ()));
    *rig.cluster() = json!({"server": rig.server, "insecure-skip-tls-verify": true});
    config_path(rig);
}

const fn both(theirs: &'static str, ours: &'static str) -> Expect {
    Differs { theirs: Some(theirs), ours: Some(ours) }
}

const CASES: &[Case] = &[
    // Variables beside config_path.
    ("kube_proxy_url", Connects("proxy: CONNECT"), |rig| {
        config_path(rig);
        rig.env("KUBE_PROXY_URL", &format!("http://{}", rig.proxy("proxy")));
    }),
    ("kube_proxy_url_yields_to_the_files", Connects("file: CONNECT"), |rig| {
        config_path(rig);
        rig.cluster()["proxy-url"] = format!("http://{}", rig.proxy("file")).into();
        rig.env("KUBE_PROXY_URL", &format!("http://{}", rig.proxy("proxy")));
    }),
    ("kube_insecure", Connects(TOKEN), |rig| {
        config_path(rig);
        rig.show(&Identity::self_signed(|_| ()));
        rig.env("KUBE_INSECURE", "true");
    }),
    ("kube_insecure_false_leaves_the_file_be", Connects(TOKEN), |rig| {
        insecure_file(rig);
        rig.env("KUBE_INSECURE", "false");
    }),
    ("kube_tls_server_name", Connects("for api.cluster.invalid"), |rig| {
        config_path(rig);
        rig.cluster()["tls-server-name"] = "other.invalid".into();
        rig.env("KUBE_TLS_SERVER_NAME", Authority::SERVER_NAME);
    }),
    ("kube_cluster_ca_cert_data", Connects(TOKEN), |rig| {
        config_path(rig);
        rig.trust(&Authority::generate().certificate());
        rig.env("KUBE_CLUSTER_CA_CERT_DATA", &rig.authority.certificate());
    }),
    ("kube_ctx", Connects(TOKEN), |rig| {
        config_path(rig);
        rig.kubeconfig["current-context"] = "".into();
        rig.env("KUBE_CTX", "test");
    }),
    ("kube_token_for_a_missing_user", Connects("Bearer CANARY-variable"), |rig| {
        config_path(rig);
        rig.kubeconfig["users"] = Value::Null;
        rig.env("KUBE_TOKEN", "CANARY-variable");
    }),
    // Arguments beside a kubeconfig.
    ("host_beside_kube_config_path", Connects("second at"), |rig| {
        set(rig, "host", &other_server(rig));
        rig.cluster()["tls-server-name"] = "other.invalid".into();
        rig.env("KUBE_CONFIG_PATH", KUBECONFIG);
    }),
    ("host_and_token_beside_kube_config_paths", Connects("Bearer CANARY-variable"), |rig| {
        set(rig, "host", &other_server(rig));
        rig.env("KUBE_TOKEN", "CANARY-variable");
        rig.env("KUBE_CONFIG_PATHS", &format!("absent:{KUBECONFIG}"));
    }),
    ("host_takes_nothing_from_kubeconfig", Connects("/version."), host_and_authority),
    ("an_authority_replaces_the_files_path", Connects(TOKEN), |rig| {
        *rig.cluster() = json!({"server": rig.server, "certificate-authority": "absent"});
        config_path(rig);
        set(rig, "cluster_ca_certificate", &rig.authority.certificate());
    }),
    ("an_authority_ends_the_files_insecure", Fails("unknown authority"), |rig| {
        insecure_file(rig);
        set(rig, "cluster_ca_certificate", &rig.authority.certificate());
    }),
    ("insecure_beside_an_authority", Fails("Keep one"), |rig| {
        host_and_authority(rig);
        rig.env("KUBE_INSECURE", "1");
    }),
    ("a_certificate_for_the_files_key", Connects("with 1 certificate"), |rig| {
        let identity = rig.authority.client("a", "b");
        *rig.user() = json!({"client-key-data": rig::base64(&identity.key)});
        config_path(rig);
        set(rig, "client_certificate", &identity.certificate);
    }),
    ("a_password_for_the_files_user", Connects("Basic bWU6bmV3"), |rig| {
        *rig.user() = json!({"username": "me", "password": "old"});
        config_path(rig);
        set(rig, "password", "new");
    }),
    ("plain_http_gets_no_token", Connects("/version."), |rig| {
        set(rig, "host", &start_api_server("second", Tls::NONE, &rig.log));
        rig.env("KUBE_TOKEN", "CANARY-variable");
    }),
    ("a_host_without_a_scheme", Connects("second at"), |rig| {
        set(rig, "host", &other_server(rig).replace("https://", ""));
        set(rig, "cluster_ca_certificate", &rig.authority.certificate());
    }),
    // Missing files.
    ("a_missing_file_among_config_paths", Connects(TOKEN), |rig| {
        rig.arguments = format!("config_paths = [\"absent\", \"~/{KUBECONFIG}\"]");
    }),
    // On purpose.
    ("kube_host_beside_config_path", both("second at", "server at"), |rig| {
        config_path(rig);
        rig.env("KUBE_HOST", &other_server(rig));
    }),
    ("kube_host_takes_its_tls_variables_along", both("for api.cluster.invalid", "/version authorization"), |rig| {
        config_path(rig);
        rig.env("KUBE_HOST", &other_server(rig));
        rig.env("KUBE_TLS_SERVER_NAME", Authority::SERVER_NAME);
    }),
    ("kube_token_beside_config_path", both("Bearer CANARY-variable", TOKEN), |rig| {
        config_path(rig);
        rig.env("KUBE_TOKEN", "CANARY-variable");
    }),
    ("kube_token_beside_exec", both("Bearer CANARY-variable", "Bearer CANARY-plugin"), |rig| {
        host_and_authority(rig);
        exec_block(rig);
        rig.env("KUBE_TOKEN", "CANARY-variable");
    }),
    ("a_token_beside_the_files_certificate", both("with 1 certificate", "/version authorization=Bearer new"), |rig| {
        rig.identify(&rig.authority.client("a", "b"));
        config_path(rig);
        set(rig, "token", "new");
    }),
    ("exec_beside_the_files_token", both(TOKEN, "Bearer CANARY-plugin"), |rig| {
        config_path(rig);
        exec_block(rig);
    }),
    ("proxy_url_beside_the_files", both("file: CONNECT", "proxy: CONNECT"), |rig| {
        config_path(rig);
        rig.cluster()["proxy-url"] = format!("http://{}", rig.proxy("file")).into();
        set(rig, "proxy_url", &format!("http://{}", rig.proxy("proxy")));
    }),
    ("insecure_false_beside_an_insecure_file", Differs { theirs: Some(TOKEN), ours: None }, |rig| {
        insecure_file(rig);
        rig.arguments += "insecure = false";
    }),
    ("an_empty_host_beside_kube_config_path", Differs { theirs: Some(TOKEN), ours: None }, |rig| {
        set(rig, "host", "");
        rig.env("KUBE_CONFIG_PATH", KUBECONFIG);
    }),
    ("kube_config_path_beside_config_paths", Differs { theirs: None, ours: Some(TOKEN) }, |rig| {
        rig.arguments = format!("config_paths = [\"{KUBECONFIG}\"]");
        rig.env("KUBE_CONFIG_PATH", "absent");
    }),
    ("a_scheme_less_host_with_a_token", Differs { theirs: None, ours: Some("Bearer new") }, |rig| {
        set(rig, "host", &rig.server.replace("https://", ""));
        set(rig, "token", "new");
        rig.arguments += "insecure = true";
    }),
];
