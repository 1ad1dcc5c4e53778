//! A provider that is killed or signalled, and records that are lost, cost no value and no object.

use std::fs;

use acceptance_tests::{Cli, Fault, Kind, Proxy, Scenario, Suite, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::stranded::{expect_all_and_the_same, stall_after};
use crate::objects::{config_map, live_secret, merged};
use crate::setups::{
    APPLY, await_no_jobs, changes_object, config_maps, configure_app, expiring_job, is_owned, live_config_maps,
    name_of, service_account, subject_of, take_written, tracked,
};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(a_killed_update_keeps_ignored_and_pinned_passwords);
    suite.on_either_cli(a_killed_bundle_update_forgets_nothing);
    suite.on_either_cli(sigterm_stops_a_first_apply_in_good_order);
    suite.on_either_cli(a_pinned_password_survives_losing_the_owner_annotation);
}

/// Has each provider process note its own id and its CLI's, for [`signal`].
fn note_process_ids(scenario: &Scenario) {
    scenario.before_provider_starts("echo $$ > provider.pid; echo $PPID > cli.pid");
}

/// Signals the latest `provider` or `cli`.
fn signal(scenario: &Scenario, process: &str, signal: Signal) {
    let id = fs::read_to_string(scenario.path(&format!("{process}.pid"))).unwrap();
    kill_process(Pid::from_raw(id.trim().parse().unwrap()).unwrap(), signal).unwrap();
}

/// Applies, and kills the provider while its writes to these objects are on their way.
fn kill_provider_writing(scenario: &Scenario, proxy: &Proxy, names: &[&str]) {
    proxy.take_requests();
    proxy.intercept(|request| changes_object(request).then_some(Fault::Hang));
    let running = scenario.start(APPLY);
    for name in names {
        eventually("the write is sent", || proxy.has_seen(|it| changes_object(it) && subject_of(it) == *name));
    }
    signal(scenario, "provider", Signal::KILL);
    running.finish().failed();
    proxy.heal();
}

/// A Secret whose password is another in every run.
fn random_secret(name: &str, tier: &str, arguments: &str) -> String {
    format!(
        r#"resource "kube_secret" "{name}" {{
             metadata {{
               name      = "{name}"
               namespace = local.namespace
               labels    = {{ tier = "{tier}" }}
             }}
             string_data = {{ password = "CANARY-${{uuid()}}" }}
             {arguments}
           }}
           "#
    )
}

fn a_killed_update_keeps_ignored_and_pinned_passwords(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    note_process_ids(&scenario);
    let configure = |tier: &str, revision: u8| {
        let ignored = random_secret("ignored", tier, "lifecycle { ignore_changes = [string_data] }");
        scenario.configure(&(ignored + &random_secret("pinned", tier, &format!("string_data_revision = {revision}"))));
    };
    let names = ["ignored", "pinned"];
    let passwords = || names.map(|name| live_secret(&scenario, name));
    configure("tin", 1);
    scenario.apply();
    let before = passwords();

    configure("gold", 1);
    kill_provider_writing(&scenario, &proxy, &names);
    scenario.apply();
    assert_eq!(passwords(), before);
    assert_eq!(names.map(|name| scenario.get(Kind::SECRET, name)["metadata"]["labels"]["tier"].take()), ["gold"; 2]);

    // A rotation that was killed is still due.
    configure("gold", 2);
    kill_provider_writing(&scenario, &proxy, &["pinned"]);
    scenario.apply();
    assert_eq!([0, 1].map(|at| passwords()[at] == before[at]), [true, false]);
}

fn a_killed_bundle_update_forgets_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    note_process_ids(&scenario);
    let configure = |ledger| {
        configure_app(&scenario, &[service_account("app"), expiring_job("migrate"), ledger], "wait { rollout = true }");
    };
    configure(merged(config_map("ledger", "low"), json!({"data": {"spare": "x"}})));
    scenario.run(APPLY).succeeded();
    await_no_jobs(&scenario);

    configure(config_map("ledger", "high"));
    kill_provider_writing(&scenario, &proxy, &["ledger"]);
    scenario.apply();
    assert!(!take_written(&proxy).contains(&"migrate".to_owned()), "the Job ran again");
    assert_eq!(scenario.get(Kind::CONFIG_MAP, "ledger")["data"], json!({"level": "high"}));
}

fn sigterm_stops_a_first_apply_in_good_order(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    note_process_ids(&scenario);
    configure_app(&scenario, &config_maps(60, "low"), "");
    let running = stall_after(&scenario, &proxy, 20);
    // As a signal to the process group does.
    signal(&scenario, "provider", Signal::TERM);
    signal(&scenario, "cli", Signal::TERM);
    let output = scenario.finish(running).failed();
    // The CLI adds errors of its own.
    assert!(output.text.matches("Error: ").count() <= 3, "one error for each member from {output}");

    let (created, tracked) = (live_config_maps(&scenario), tracked(&scenario));
    assert_eq!(created.iter().map(name_of).find(|name| !tracked.iter().any(|it| it == name)), None);
    proxy.heal();
    scenario.apply();
    expect_all_and_the_same(&scenario, 60, &created);
}

fn a_pinned_password_survives_losing_the_owner_annotation(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.configure(&random_secret("pinned", "tin", "string_data_revision = 1"));
    scenario.apply();
    let before = scenario.get(Kind::SECRET, "pinned");
    let metadata = json!({"name": "pinned", "labels": {"tier": "tin"}});
    let plain = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": before["data"]});
    scenario.write("plain.json", plain.to_string());
    scenario.kubectl("replace -f plain.json");
    assert!(!is_owned(&scenario.get(Kind::SECRET, "pinned")));

    scenario.apply();
    scenario.configure(&random_secret("pinned", "gold", "string_data_revision = 1"));
    scenario.apply();
    let after = scenario.get(Kind::SECRET, "pinned");
    assert_eq!([&after["data"], &after["metadata"]["uid"]], [&before["data"], &before["metadata"]["uid"]]);
}
