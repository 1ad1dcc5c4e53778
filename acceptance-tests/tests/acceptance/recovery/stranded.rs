//! Members that an interrupted run created, and that its state does not list.

use std::collections::BTreeSet;
use std::fs;

use acceptance_tests::{Cli, Fault, Kind, Proxy, Running, Scenario, Suite, eventually};
use serde_json::Value;

use crate::objects::config_map;
use crate::setups::{
    APP, APPLY, OWNER, changes_object, config_maps, configure_app, live_config_maps, name_of, subject_of,
};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(a_first_apply_whose_link_is_cut_converges_elsewhere);
    suite.on_either_cli(a_killed_first_apply_converges_in_the_same_folder);
    suite.on_either_cli(a_killed_first_apply_is_taken_back_elsewhere_by_its_token);
    suite.on_either_cli(members_of_a_killed_update_are_deleted_or_named);
    suite.on_either_cli(the_error_that_taints_names_untaint);
}

/// Starts an apply, and returns once it has created `count` of [`config_maps`]. Its other writes get no answer.
pub fn stall_after(scenario: &Scenario, proxy: &Proxy, count: usize) -> Running {
    let mut passed = BTreeSet::new();
    proxy.intercept(move |request| {
        let name = Some(subject_of(request)).filter(|name| changes_object(request) && name.starts_with("map-"))?;
        if passed.len() < count {
            passed.insert(name.clone());
        }
        (!passed.contains(&name)).then_some(Fault::Hang)
    });
    let mut running = scenario.start(APPLY);
    eventually("the members exist", || {
        assert!(!running.has_ended(), "the apply ended early:\n{}", running.printed());
        live_config_maps(scenario).len() == count
    });
    running
}

fn kill_cli_after(scenario: &Scenario, proxy: &Proxy, count: usize) -> Vec<Value> {
    drop(stall_after(scenario, proxy, count));
    proxy.heal();
    live_config_maps(scenario)
}

/// Leaves the next run only the state, as on another machine.
fn forget_the_folder(scenario: &Scenario) {
    if scenario.path(".terraform/kube").exists() {
        fs::remove_dir_all(scenario.path(".terraform/kube")).unwrap();
    }
}

/// Demands `count` of [`config_maps`], among them the `earlier` ones with their uids.
#[track_caller]
pub fn expect_all_and_the_same(scenario: &Scenario, count: usize, earlier: &[Value]) {
    assert_eq!(live_config_maps(scenario).len(), count);
    for object in earlier {
        let name = name_of(object);
        assert_eq!(scenario.uid(Kind::CONFIG_MAP, name), object["metadata"]["uid"], "{name} was made anew");
    }
}

fn a_first_apply_whose_link_is_cut_converges_elsewhere(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let mut writes = 0;
    proxy.intercept(move |request| {
        writes += usize::from(changes_object(request));
        match writes {
            ..=16 => None,
            17..=32 if changes_object(request) => Some(Fault::LoseReply),
            _ => Some(Fault::Reset),
        }
    });
    configure_app(&scenario, &config_maps(48, "low"), "");
    scenario.failed_apply();
    let created = live_config_maps(&scenario);
    assert!(created.len() > 16, "no reply was lost");

    proxy.heal();
    forget_the_folder(&scenario);
    scenario.apply();
    expect_all_and_the_same(&scenario, 48, &created);
}

fn a_killed_first_apply_converges_in_the_same_folder(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    configure_app(&scenario, &config_maps(40, "low"), "");
    let created = kill_cli_after(&scenario, &proxy, 20);
    scenario.apply();
    expect_all_and_the_same(&scenario, 40, &created);
    scenario.destroy();
    assert_eq!(live_config_maps(&scenario).len(), 0);
}

fn a_killed_first_apply_is_taken_back_elsewhere_by_its_token(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let mut objects = config_maps(40, "low");
    configure_app(&scenario, &objects, "");
    let created = kill_cli_after(&scenario, &proxy, 20);
    forget_the_folder(&scenario);
    let token = created[0]["metadata"]["annotations"][OWNER].as_str().unwrap().split('.').next().unwrap();
    let line = format!("adopt_from = [\"{token}\"]");
    let warnings = scenario.plan().warnings();
    warnings.says(&line);
    assert_eq!(warnings.text.matches("Warning: ").count(), 1, "warnings from {warnings}");

    // The token takes nothing else.
    let theirs = scenario.create(&config_map("ledger", "theirs"));
    objects.push(config_map("ledger", "ours"));
    configure_app(&scenario, &objects, &line);
    scenario.failed_apply().says("/ledger").never_says("/map-");
    assert_eq!(scenario.get(Kind::CONFIG_MAP, "ledger"), theirs);

    configure_app(&scenario, &objects[..40], &line);
    scenario.apply();
    expect_all_and_the_same(&scenario, 40, &created);
}

fn members_of_a_killed_update_are_deleted_or_named(cli: Cli) {
    for is_elsewhere in [false, true] {
        let scenario = Scenario::new(cli);
        let proxy = scenario.proxy();
        let old = [config_map("ledger", "low")];
        configure_app(&scenario, &old, "");
        scenario.apply();
        configure_app(&scenario, &[&old[..], &config_maps(6, "low")].concat(), "");
        let created = kill_cli_after(&scenario, &proxy, 3);
        if is_elsewhere {
            forget_the_folder(&scenario);
        }

        configure_app(&scenario, &old, "");
        let (plan, destroy) = (scenario.apply(), scenario.destroy());
        for name in created.iter().map(name_of) {
            match scenario.find(Kind::CONFIG_MAP, name) {
                Some(_) => drop(destroy.warnings().says(name)),
                None => assert!(plan.holds(name) || destroy.holds(name), "no plan named {name}"),
            }
        }
    }
}

fn the_error_that_taints_names_untaint(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    proxy.intercept(|it| (it.is_write() && subject_of(it) == "map-01").then(|| Fault::status(400, "BadRequest", "no")));
    configure_app(&scenario, &config_maps(2, "low"), "lifecycle { prevent_destroy = true }");
    scenario.failed_apply().says("untaint").says("prevent_destroy");
    let created = live_config_maps(&scenario);

    proxy.heal();
    scenario.run(&["untaint", APP]).succeeded();
    scenario.apply();
    expect_all_and_the_same(&scenario, 2, &created);
}
