//! Where the settings come from, and which source wins.

use acceptance_tests::{Cli, Proxy, Suite};
use serde_json::{Value, json};

use super::{expect_connects, expect_plan_through, server_arguments, unconnected};
use crate::objects::merged;

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(host_ca_and_token);
    suite.on_either_cli(kubeconfig_text);
    suite.on_either_cli(a_path_under_the_home_folder_with_relative_files);
    suite.on_either_cli(merged_kubeconfigs_and_contexts);
    suite.on_either_cli(arguments_beat_kube_variables_which_beat_kubeconfig);
    suite.on_either_cli(nothing_is_guessed);
    suite.on_either_cli(complete_arguments_pass_over_a_missing_file_unless_they_name_it);
    suite.on_either_cli(a_broken_source_is_named_and_never_replaced_by_another);
    // It needs user namespaces, which many machines withhold, so only the full run has it.
    if Suite::setting("KUBE_TEST_ALL", 0) != 0 {
        suite.on_either_cli(in_cluster);
    }
    suite.on_either_cli(empty_fields_are_not_set_and_a_server_needs_no_scheme);
}

fn host_ca_and_token(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    scenario.sensitive_variable("token", proxy.endpoint.token.as_str());
    scenario.provider(&(server_arguments(&proxy.endpoint) + "token = var.token"));
    expect_connects(&scenario);
}

fn kubeconfig_text(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    scenario.sensitive_variable("kubeconfig", proxy.endpoint.kubeconfig());
    scenario.provider("kubeconfig = yamlencode(var.kubeconfig)");
    expect_connects(&scenario);
}

fn a_path_under_the_home_folder_with_relative_files(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let mut kubeconfig = proxy.endpoint.kubeconfig();
    kubeconfig["clusters"][0]["cluster"] = json!({"server": proxy.endpoint.server, "certificate-authority": "ca.crt"});
    scenario.write(".kube/ca.crt", &proxy.endpoint.ca_certificate);
    scenario.write(".kube/config", kubeconfig.to_string());
    scenario.provider(r#"config_path = "~/.kube/config""#);
    expect_connects(&scenario);
}

fn merged_kubeconfigs_and_contexts(cli: Cli) {
    let (scenario, first) = unconnected(cli);
    let second = Proxy::start(&scenario.cluster.endpoint);
    let other = scenario.user_with("other", &json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]));
    let (admin, other) = (&first.endpoint.token, &other.token);

    // The second file also defines `test`, and the first file must win.
    let loser = second.endpoint.with_token(other).kubeconfig();
    let mut both: Value = serde_json::from_str(&loser.to_string().replace("\"test\"", "\"second\"")).unwrap();
    for list in ["clusters", "users", "contexts"] {
        both[list].as_array_mut().unwrap().push(loser[list][0].clone());
    }
    let paths =
        [scenario.write("first", first.endpoint.kubeconfig().to_string()), scenario.write("second", both.to_string())];

    for (selection, proxy, token) in [
        ("", &first, admin),
        (r#"config_context = "second""#, &second, other),
        (r#"config_context_auth_info = "second""#, &first, other),
        (r#"config_context_cluster = "second""#, &second, admin),
    ] {
        scenario.provider(&format!("config_paths = {}\n{selection}", json!(paths)));
        expect_plan_through(&scenario, proxy, token);
    }

    // As for kubectl, a missing file in KUBECONFIG is passed over.
    scenario.provider("");
    scenario.env("KUBECONFIG", &format!("{}:{}", scenario.path("missing").display(), paths.join(":")));
    expect_plan_through(&scenario, &first, admin);
    scenario.env("KUBE_CONFIG_PATHS", &paths.join(":"));
    scenario.env("KUBE_CTX", "second");
    expect_plan_through(&scenario, &second, other);
}

fn arguments_beat_kube_variables_which_beat_kubeconfig(cli: Cli) {
    let (scenario, standard) = unconnected(cli);
    let [variables, arguments] = [(); 2].map(|()| Proxy::start(&scenario.cluster.endpoint));
    let token = &standard.endpoint.token;

    scenario.env("KUBECONFIG", &scenario.write("standard", standard.endpoint.kubeconfig().to_string()));
    expect_plan_through(&scenario, &standard, token);

    scenario.env("KUBE_HOST", &variables.endpoint.server);
    scenario.env("KUBE_CLUSTER_CA_CERT_DATA", &variables.endpoint.ca_certificate);
    scenario.env("KUBE_TOKEN", token);
    expect_plan_through(&scenario, &variables, token);

    scenario.provider(&server_arguments(&arguments.endpoint));
    expect_plan_through(&scenario, &arguments, token);
}

fn complete_arguments_pass_over_a_missing_file_unless_they_name_it(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    scenario.sensitive_variable("token", proxy.endpoint.token.as_str());
    scenario.env("KUBE_CONFIG_PATH", "absent");
    let complete = server_arguments(&proxy.endpoint) + "token = var.token\n";
    for arguments in [server_arguments(&proxy.endpoint), format!("{complete}config_path = \"absent\"")] {
        scenario.provider(&arguments);
        scenario.failed_apply().says("absent cannot be read");
    }
    scenario.provider(&complete);
    expect_connects(&scenario);
}

fn nothing_is_guessed(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    scenario.write(".kube/config", proxy.endpoint.kubeconfig().to_string());
    scenario.failed_apply().says("config_path").says("host").says("KUBE_").says("KUBECONFIG");
    assert_eq!(proxy.take_requests().len(), 0);
}

fn a_broken_source_is_named_and_never_replaced_by_another(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let kubeconfig = proxy.endpoint.kubeconfig();
    scenario.env("KUBECONFIG", &scenario.write("working", kubeconfig.to_string()));
    scenario.write("mistyped", merged(kubeconfig, json!({"users": "CANARY-token"})).to_string());
    scenario.write("unparsable", "users:\n- user:\n    token: CANARY-a: CANARY-b\n");
    for (arguments, named) in [
        (r#"config_path = "absent""#, "absent"),
        (r#"config_path = "mistyped""#, "mistyped"),
        (r#"kubeconfig = file("unparsable")"#, "kubeconfig"),
        ("config_path = \"working\"\nconfig_context = \"elsewhere\"", "elsewhere"),
    ] {
        scenario.provider(arguments);
        scenario.failed_apply().says(named);
    }
    assert_eq!(proxy.take_requests().len(), 0);
}

/// The provider gets a `/var/run` of its own, laid out as in a pod.
fn in_cluster(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let account = "run/secrets/kubernetes.io/serviceaccount";
    scenario.write(&format!("{account}/ca.crt"), &proxy.endpoint.ca_certificate);
    scenario.write(&format!("{account}/token"), &proxy.endpoint.token);
    scenario.write(&format!("{account}/namespace"), "of-the-pod");
    scenario.before_provider_starts(&format!(
        "[ -n \"$IN_POD\" ] || IN_POD=1 exec unshare --map-root-user --mount \"$0\"\nmount --bind '{}' /var/run || exit",
        scenario.path("run").display()
    ));
    scenario.env("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    scenario.env("KUBERNETES_SERVICE_PORT", proxy.endpoint.server.rsplit(':').next().unwrap());
    expect_connects(&scenario);
}

fn empty_fields_are_not_set_and_a_server_needs_no_scheme(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let mut kubeconfig = proxy.endpoint.kubeconfig();
    let cluster = &mut kubeconfig["clusters"][0]["cluster"];
    cluster["server"] = proxy.endpoint.server.trim_start_matches("https://").into();
    cluster["tls-server-name"] = "".into();
    for field in ["client-certificate", "client-key", "client-certificate-data", "client-key-data", "tokenFile"] {
        kubeconfig["users"][0]["user"][field] = "".into();
    }
    scenario.write("first", "apiVersion: v1\nkind: Config\ncurrent-context: \"\"\nclusters: null\n");
    scenario.write("second", kubeconfig.to_string());
    scenario.provider(r#"config_paths = ["first", "second"]"#);
    expect_connects(&scenario);
}
