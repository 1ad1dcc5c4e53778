//! Refresh tokens that are good for one use, over several runs and processes.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    time::{SystemTime, UNIX_EPOCH},
};

use acceptance_tests::{Cli, Suite};
use serde_json::{Value, json};

use super::{
    expect_connects,
    rig::{KUBECONFIG, Rig},
    stand_ins::{ClientLogin, Issuer, Log, id_token},
    unconnected,
};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(a_plan_leaves_the_apply_and_kubectl_logged_in);
    suite.on_either_cli(providers_that_share_a_user_take_turns);
    suite.on_either_cli(only_the_users_own_file_changes_and_it_stays_the_same_file);
    suite.on_either_cli(a_reply_without_an_id_token_still_saves_the_refresh_token);
    suite.on_either_cli(a_kubeconfig_in_text_says_why_its_token_is_spent);
}

/// A rig whose user must refresh, and whose issuer gives this ID token.
fn logged_in(cli: Cli, id_token: Value) -> (Rig, Issuer) {
    let mut rig = Rig::new(cli);
    let issuer = Issuer::start(ClientLogin::Header, id_token, &rig.log);
    *rig.user() = issuer.user();
    rig.save_kubeconfig();
    (rig, issuer)
}

fn for_an_hour() -> Value {
    id_token(SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 3600).into()
}

/// A service account's token stands in for the ID token, as both are JWTs that the server accepts.
fn a_plan_leaves_the_apply_and_kubectl_logged_in(cli: Cli) {
    let (scenario, proxy) = unconnected(cli);
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]);
    let issuer = Issuer::start(ClientLogin::Header, scenario.user_with("person", &rules).token.into(), &Log::default());
    let mut kubeconfig = proxy.endpoint.kubeconfig();
    kubeconfig["users"][0]["user"] = issuer.user();
    scenario.env("KUBECONFIG", &scenario.write("kubeconfig", kubeconfig.to_string()));

    scenario.plan();
    scenario.apply_saved();
    expect_connects(&scenario);
    scenario.kubectl("--kubeconfig=kubeconfig get configmap ledger");
    assert_eq!(issuer.refreshes(), 1);

    scenario.kubectl("--kubeconfig=kubeconfig config set-credentials test --auth-provider-arg=id-token-");
    scenario.kubectl("--kubeconfig=kubeconfig get configmap ledger");
    assert_eq!(issuer.refreshes(), 2);
}

fn providers_that_share_a_user_take_turns(cli: Cli) {
    let (rig, issuer) = logged_in(cli, for_an_hour());
    let alias = |number| {
        format!(
            "provider \"kube\" {{ alias = \"a{number}\" }}\ndata \"kube_server_version\" \"a{number}\" {{ provider = kube.a{number} }}\n"
        )
    };
    rig.workspace.write("more.tf", (0..5).map(alias).collect::<String>());
    rig.run_provider().succeeded();
    assert_eq!(issuer.refreshes(), 1);
}

fn only_the_users_own_file_changes_and_it_stays_the_same_file(cli: Cli) {
    let (mut rig, _) = logged_in(cli, for_an_hour());
    let users = rig.kubeconfig["users"].take();
    rig.save_kubeconfig();
    let others = rig.workspace.read(KUBECONFIG);
    let mut file =
        json!({"users": [{"name": "007", "user": {"token": "yes", "tokenFile": "relative"}}, users[0]], "ours": [""]});
    // Longer than what will be written over it.
    let real = rig.workspace.write("real", format!("{file:#}{}", " ".repeat(5000)));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, rig.workspace.path("link")).unwrap();
    rig.env("KUBECONFIG", &format!("{KUBECONFIG}:link"));

    rig.run_provider().succeeded();
    let saved: Value = serde_saphyr::from_str(&rig.workspace.read("real")).unwrap();
    let config = &mut file["users"][1]["user"]["auth-provider"]["config"];
    config["refresh-token"] = "CANARY-refresh-1".into();
    config["id-token"] = saved["users"][1]["user"]["auth-provider"]["config"]["id-token"].clone();
    assert_eq!(saved, file);
    assert_eq!(rig.workspace.read(KUBECONFIG), others);
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(rig.workspace.path("link").is_symlink() && !rig.workspace.path("link.lock").exists());
    rig.run_kubectl().succeeded();
}

fn a_reply_without_an_id_token_still_saves_the_refresh_token(cli: Cli) {
    let (rig, _) = logged_in(cli, Value::Null);
    // As a kubectl that crashed leaves it.
    let lock = rig.workspace.write(&format!("{KUBECONFIG}.lock"), "");
    rig.run_provider().failed().errors().says("no id_token");
    assert!(rig.workspace.read(KUBECONFIG).contains("CANARY-refresh-1"));
    assert!(fs::exists(lock).unwrap());
}

fn a_kubeconfig_in_text_says_why_its_token_is_spent(cli: Cli) {
    let (mut rig, _) = logged_in(cli, for_an_hour());
    rig.arguments = format!("kubeconfig = file(\"{KUBECONFIG}\")");
    rig.run_provider().succeeded();
    rig.run_provider().failed().errors().says("invalid_grant").says("the kubeconfig is not a file");
}
