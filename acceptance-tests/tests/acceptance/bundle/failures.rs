//! A bundle that fails halfway keeps a true inventory, and the next run goes on from there.

use acceptance_tests::{Cli, Fault, Kind, Proxy, Scenario, Suite};
use serde_json::json;

use super::{configure, inventory, take_writes, write_documents};
use crate::objects::{config_map, live_level};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(a_failed_first_apply_is_resumed);
    suite.on_either_cli(a_failed_update_stays_pending_and_deletes_nothing);
    suite.on_either_cli(destroy_removes_what_a_failed_first_apply_made);
    suite.on_either_cli(a_failed_destroy_is_resumed);
}

/// Refuses real writes to the objects whose names hold `bad`, as an admission policy might.
fn refuse_bad_names(proxy: &Proxy) {
    proxy.intercept(|request| {
        let is_bad = request.path.contains("bad-") || request.json()["metadata"]["name"].to_string().contains("bad-");
        (request.is_write() && is_bad).then(|| Fault::status(400, "BadRequest", "turned away"))
    });
}

fn a_failed_first_apply_is_resumed(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    refuse_bad_names(&proxy);
    let input = if cli == Cli::Terraform { "manifests_wo" } else { "manifests" };
    configure(&scenario, input, &["bad-one", "good", "bad-two"].map(|name| config_map(name, "low")), "");
    scenario.failed_apply().says("bad-one").says("bad-two").never_says("/good");
    assert_eq!(inventory(&scenario), ["ConfigMap/good"]);
    let uid = scenario.uid(Kind::CONFIG_MAP, "good");

    scenario.failed_apply().says("bad-one");
    assert_eq!(inventory(&scenario), ["ConfigMap/good"]);
    proxy.heal();
    scenario.apply();
    assert_eq!(inventory(&scenario).len(), 3);
    assert_eq!(scenario.uid(Kind::CONFIG_MAP, "good"), uid);
}

fn a_failed_update_stays_pending_and_deletes_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    configure(&scenario, "manifests", &["bad-one", "good", "leaving"].map(|name| config_map(name, "low")), "");
    scenario.apply();

    refuse_bad_names(&proxy);
    write_documents(&scenario, &["bad-one", "bad-new", "good"].map(|name| config_map(name, "high")));
    scenario.failed_apply().says("bad-one").says("bad-new");
    assert_eq!(inventory(&scenario), ["ConfigMap/bad-one", "ConfigMap/good", "ConfigMap/leaving"]);
    assert_eq!([live_level(&scenario, "good"), live_level(&scenario, "leaving")], ["high", "low"]);

    proxy.heal();
    proxy.take_requests();
    scenario.apply();
    let mut writes = take_writes(&proxy);
    writes.sort();
    assert_eq!(writes, ["delete configmaps/leaving", "put configmaps/bad-new", "put configmaps/bad-one"]);
    assert_eq!(live_level(&scenario, "bad-one"), "high");
}

fn destroy_removes_what_a_failed_first_apply_made(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    refuse_bad_names(&proxy);
    configure(&scenario, "manifests_wo", &["bad-one", "good"].map(|name| config_map(name, "low")), "");
    scenario.failed_apply();
    assert_eq!(live_level(&scenario, "good"), "low");
    scenario.destroy();
    assert_eq!(scenario.find(Kind::CONFIG_MAP, "good"), None);
}

fn a_failed_destroy_is_resumed(cli: Cli) {
    let scenario = Scenario::new(cli);
    let objects = ["held", "free"].map(|name| config_map(name, "low"));
    configure(&scenario, "manifests_wo", &objects, "timeouts { delete = \"1s\" }");
    scenario.run(&["apply", "-auto-approve"]).succeeded();
    scenario.patch(Kind::CONFIG_MAP, "held", &json!({"metadata": {"finalizers": ["zoo.example/hold"]}}));
    let output = scenario.run(&["destroy", "-auto-approve"]);
    scenario.patch(Kind::CONFIG_MAP, "held", &json!({"metadata": {"finalizers": null}}));
    output.failed().errors().says("zoo.example/hold");
    assert!(inventory(&scenario).contains(&"ConfigMap/held".to_owned()));
    scenario.destroy();
    assert_eq!(scenario.find(Kind::CONFIG_MAP, "free"), None);
}
