//! Credential plugins.

use std::process::Command;

use acceptance_tests::{Cli, Cluster, Input, Scenario, Suite};
use serde_json::{Value, json};

use super::{expect_connects, rig::Rig, server_arguments, unconnected};
use crate::objects::config_map;

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(runs_once_with_its_arguments_and_without_our_stdin);
    suite.on_either_cli(runs_from_a_kubeconfig_and_may_give_a_certificate);
    suite.on_either_cli(runs_again_on_expiry);
    suite.on_either_cli(runs_again_on_401);
    suite.on_either_cli(a_failure_is_named_without_the_output);
    suite.on_either_cli(a_failure_gives_a_command_that_repeats_the_run);
    suite.on_either_cli(a_child_that_keeps_the_output_open_is_not_waited_for);
    suite.on_either_cli(a_slow_login_is_not_cut_short_by_a_list);
}

const VERSION: &str = "client.authentication.k8s.io/v1";

/// Writes a plugin that notes each run in the file `runs`, and returns its path.
fn plugin(scenario: &Scenario, body: &str) -> String {
    scenario.write("runs", "");
    let folder = scenario.path("");
    scenario.write_script("plugin", &format!("cd '{}'\necho \"$* $REGION\" >> runs\n{body}", folder.display()))
}

fn runs(scenario: &Scenario) -> usize {
    scenario.read("runs").lines().count()
}

/// A command that prints an ExecCredential.
fn credential(status: Value) -> String {
    format!("printf %s '{}'", json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": status}))
}

fn exec_block(command: &str) -> String {
    format!(
        r#"exec {{
             api_version = "{VERSION}"
             command     = "{command}"
             args        = ["get", "token"]
             env         = {{ REGION = "north" }}
           }}
        "#
    )
}

fn runs_once_with_its_arguments_and_without_our_stdin(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let ledgers = (0..5).map(|number| format!("ledger-{number}"));
    let ledgers = ledgers.map(|name| Input::Object.resource(&scenario, &name, &config_map(&name, "low"), ""));
    scenario.write("more.tf", ledgers.collect::<String>());
    scenario.before_provider_starts(&format!("exec < '{}'", scenario.write("typed", "yes\n")));
    let answer = credential(json!({"token": proxy.endpoint.token}));
    let command = plugin(&scenario, &format!("cat > stolen\necho \"$KUBERNETES_EXEC_INFO\" > info\n{answer}"));
    scenario.provider(&(server_arguments(&proxy.endpoint) + &exec_block(&command)));

    scenario.plan();
    assert_eq!(scenario.read("runs"), "get token north\n");
    assert_eq!(scenario.read("stolen"), "");
    let info: Value = serde_json::from_str(&scenario.read("info")).unwrap();
    assert_eq!([&info["apiVersion"], &info["spec"]["interactive"]], [&json!(VERSION), &json!(false)]);
    expect_connects(&scenario);
}

fn runs_from_a_kubeconfig_and_may_give_a_certificate(cli: Cli) {
    let scenario = Scenario::on(Cluster::local(), cli);
    let identity = scenario.cluster.client_certificate("deployer", "system:masters");
    plugin(
        &scenario,
        &credential(json!({"clientCertificateData": identity.certificate, "clientKeyData": identity.key})),
    );
    let mut kubeconfig = scenario.cluster.endpoint.kubeconfig();
    // A relative command is relative to the kubeconfig.
    let exec = json!({"apiVersion": VERSION, "command": "../plugin", "interactiveMode": "IfAvailable"});
    kubeconfig["users"][0]["user"] = json!({"exec": exec});
    scenario.write("settings/kubeconfig", kubeconfig.to_string());
    scenario.provider(r#"config_path = "settings/kubeconfig""#);
    scenario.manage(Input::Object, &config_map("ledger", "low"), "");
    scenario.plan();
    assert_eq!(runs(&scenario), 1);
    expect_connects(&scenario);
}

/// Plans with a plugin whose first answer is `first`.
fn runs_twice_after(cli: Cli, first: fn(&str) -> Value) {
    let (scenario, proxy) = unconnected(cli);
    // A second request, after the first.
    let later = "depends_on = [kube_manifest.it]";
    scenario.write("more.tf", Input::Object.resource(&scenario, "later", &config_map("later", "low"), later));
    let [first, later] = [first(&proxy.endpoint.token), json!({"token": proxy.endpoint.token})].map(credential);
    let command = plugin(&scenario, &format!("if [ $(wc -l < runs) -eq 1 ]; then {first}; else {later}; fi"));
    scenario.provider(&(server_arguments(&proxy.endpoint) + &exec_block(&command)));
    scenario.plan();
    assert_eq!(runs(&scenario), 2);
}

fn runs_again_on_expiry(cli: Cli) {
    runs_twice_after(cli, |token| json!({"token": token, "expirationTimestamp": "2020-01-01T00:00:00Z"}));
}

fn runs_again_on_401(cli: Cli) {
    runs_twice_after(cli, |_| json!({"token": "CANARY-revoked"}));
}

fn a_failure_is_named_without_the_output(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    for body in ["echo CANARY-out; echo CANARY-err >&2; exit 3", r#"echo '{"status": "CANARY-token"}'"#, "sleep 1000"] {
        let command = plugin(&scenario, body);
        scenario.provider(&(server_arguments(&proxy.endpoint) + &exec_block(&command) + r#"request_timeout = "1s""#));
        scenario.failed_apply().says(&command);
    }
    scenario.provider(&(server_arguments(&proxy.endpoint) + &exec_block("no-such-plugin")));
    scenario.failed_apply().says("no-such-plugin");
}

fn a_failure_gives_a_command_that_repeats_the_run(cli: Cli) {
    let mut rig = Rig::new(cli);
    let command = rig.workspace.write_script("my tools/login", r#"printf '%s|' "$AWS_PROFILE" "$@" > run; exit 3"#);
    let args = ["get-token", "--cluster-name", "the shop's \"$name\"", "", &"long ".repeat(30)];
    let env =
        json!([{"name": "AWS_PROFILE", "value": "night shift"}, {"name": "ANYTHING", "value": "CANARY-variable"}]);
    *rig.user() = json!({"exec": {"apiVersion": VERSION, "command": command, "args": args, "env": env}});
    rig.save_kubeconfig();
    let error = rig.run_provider().failed();
    let by_provider = rig.workspace.read("run");
    assert!(by_provider.starts_with("night shift|get-token|"), "{error}");

    rig.workspace.write("run", "");
    let line = error.text.lines().find(|line| line.contains("AWS_PROFILE=")).expect("the error has the command");
    let status = Command::new("sh").args(["-c", line]).current_dir(rig.workspace.path("")).status().unwrap();
    assert_eq!((status.code(), rig.workspace.read("run")), (Some(3), by_provider));

    rig.user()["exec"]["args"] = json!(["--client-secret", "CANARY-one", "--oidc-client-secret=CANARY-two"]);
    rig.save_kubeconfig();
    rig.run_provider().failed().says("--client-secret '(hidden)'");
}

/// The child outlasts the plugin's time limit, so waiting for it would fail the plan.
fn a_child_that_keeps_the_output_open_is_not_waited_for(cli: Cli) {
    let mut rig = Rig::new(cli);
    for child in ["sleep 1000 > /dev/null &", "sleep 1000 &"] {
        let answer = credential(json!({"token": "CANARY-plugin"}));
        let command = rig.workspace.write_script("plugin", &format!("{child}\n{answer}"));
        *rig.user() = json!({"exec": {"apiVersion": VERSION, "command": command}});
        rig.save_kubeconfig();
        rig.run_provider().succeeded();
        assert!(rig.log.take().contains("Bearer CANARY-plugin"));
    }
}

fn a_slow_login_is_not_cut_short_by_a_list(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let many: Value = (0..12).map(|number| config_map(&format!("map-{number}"), "low")).collect();
    scenario
        .configure(&format!("resource \"kube_bundle\" \"it\" {{\nnamespace = local.namespace\nmanifests = {many}\n}}"));
    scenario.connect(&proxy.endpoint, "");
    scenario.apply();

    let command = plugin(&scenario, &format!("sleep 4\n{}", credential(json!({"token": proxy.endpoint.token}))));
    scenario.provider(&(server_arguments(&proxy.endpoint) + &exec_block(&command)));
    scenario.expect_empty_plan();
    assert_eq!(runs(&scenario), 1);
}
