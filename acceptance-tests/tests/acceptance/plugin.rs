//! The provider as a process: started by hand, and for a debugger.

use std::process::Command;

use acceptance_tests::{Cli, Input, Kind, Running, Scenario, Suite, eventually, tools};

use crate::objects::config_map;

pub fn register(suite: &mut Suite) {
    suite.add("plugin::started_by_hand_it_explains_itself", started_by_hand_it_explains_itself);
    suite.on_either_cli(a_cli_attaches_to_the_debug_mode);
}

fn started_by_hand_it_explains_itself() {
    Running::start(Command::new(tools::provider()).env_clear()).finish().failed().says("--debug");
}

fn a_cli_attaches_to_the_debug_mode(cli: Cli) {
    let provider = Running::start(Command::new(tools::provider()).env_clear().arg("--debug"));
    eventually("the provider is ready", || provider.printed().trim_end().ends_with('\''));
    let printed = provider.printed();
    let (variable, setting) = printed.trim().split_once('=').unwrap();

    let scenario = Scenario::new(cli);
    scenario.before_provider_starts("exit 1");
    scenario.env(variable, setting.trim_matches('\''));
    let object = config_map("ledger", "low");
    scenario.manage(Input::Object, &object, "");
    scenario.apply();
    assert_eq!(scenario.get(Kind::CONFIG_MAP, "ledger")["data"], object["data"]);

    provider.interrupt();
    provider.finish().succeeded();
}
