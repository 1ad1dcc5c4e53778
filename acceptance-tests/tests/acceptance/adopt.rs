//! `adopt`: no order of create and delete loses the object unannounced. `ownership` has the refusals without it.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite, Variant};
use serde_json::json;

use crate::objects::{config_map, deployment, live_level, merged};
use crate::running::{Undisturbed, kubectl_apply};

pub fn register(suite: &mut Suite) {
    suite.through(&[Input::Typed, Input::Object], the_refusal_gives_an_import_block_that_works);
    suite.through(&[Input::Typed, Input::WriteOnly], adopting_rolls_no_pod_and_later_removals_work);
    suite.on_both_clis(a_renamed_address_keeps_an_object_in_either_order);
    suite.on_either_cli(a_failed_wait_keeps_the_adopted_object);
}

fn the_refusal_gives_an_import_block_that_works(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    scenario.create(&deployment());
    let running = Undisturbed::from_now(&scenario, "web");
    let address = scenario.manage(input, &deployment(), "");
    let refusal = scenario.failed_apply().text;
    let start = refusal.find("import {").unwrap_or_else(|| panic!("no import block in:\n{refusal}"));
    let block = refusal[start..].split_inclusive('}').next().unwrap();
    // A provider is not told the resource's name.
    let line =
        |line: &str| if line.trim().starts_with("to ") { format!("to = {address}\n") } else { format!("{line}\n") };
    scenario.write("import.tf", block.lines().map(line).collect::<String>());
    scenario.apply().says("1 imported");
    running.check(&scenario);
}

fn adopting_rolls_no_pod_and_later_removals_work(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let labelled = merged(deployment(), json!({"metadata": {"labels": {"tier": "front"}}}));
    kubectl_apply(&scenario, &labelled);
    let running = Undisturbed::from_now(&scenario, "web");
    scenario.manage(input, &labelled, "adopt = true");
    scenario.apply();
    scenario.manage(input, &deployment(), "");
    scenario.apply();
    running.check(&scenario);
    assert!(scenario.get(Kind::DEPLOYMENT, "web")["metadata"]["labels"].is_null());
}

fn a_renamed_address_keeps_an_object_in_either_order(cli: Cli) {
    let scenario = Scenario::new(cli);
    let name_it = |name, lifecycle: &str| {
        let arguments = format!("adopt = true\n{lifecycle}");
        scenario.configure(&Input::Object.resource(&scenario, name, &config_map("ledger", name), &arguments));
    };
    name_it("first", "");
    scenario.apply();
    let uid = scenario.uid(Kind::CONFIG_MAP, "ledger");

    name_it("second", "");
    scenario.run(&["apply", "-auto-approve", "-target=kube_manifest.second"]).succeeded();
    scenario.apply().expect("kube_manifest.first", Action::Delete);
    assert_eq!(scenario.uid(Kind::CONFIG_MAP, "ledger"), uid);

    // Now the two race. Whichever wins, the object is there afterwards.
    name_it("third", "");
    scenario.apply();
    assert_eq!(live_level(&scenario, "ledger"), "third");
}

fn a_failed_wait_keeps_the_adopted_object(cli: Cli) {
    let scenario = Scenario::new(cli);
    let uid = scenario.create(&config_map("ledger", "theirs"))["metadata"]["uid"].take();
    let arguments = "adopt = true\nwait { fields = { \"data.ready\" = \"yes\" } }\ntimeouts { create = \"1s\" }";
    scenario.manage(Input::Object, &config_map("ledger", "ours"), arguments);
    scenario.failed_apply().says("data.ready");
    scenario.failed_apply().says("data.ready");
    scenario.patch(Kind::CONFIG_MAP, "ledger", &json!({"data": {"ready": "yes"}}));
    scenario.apply();
    assert_eq!((scenario.uid(Kind::CONFIG_MAP, "ledger"), live_level(&scenario, "ledger")), (uid, json!("ours")));
}
