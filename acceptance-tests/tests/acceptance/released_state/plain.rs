//! Each of the four resources, after one successful apply.

use acceptance_tests::{Action, Kind, Scenario};

use super::{Fixture, set};
use crate::objects::{container_of, live_level, live_secret};

pub(super) const FIXTURE: Fixture = Fixture {
    name: "plain",
    folder: "states",
    namespace: "released",
    objects: &[
        (Kind::SECRET, "typed"),
        (Kind::SECRET, "single"),
        (Kind::SECRET, "member"),
        (Kind::CONFIG_MAP, "single"),
        (Kind::CONFIG_MAP, "member"),
        (Kind::DEPLOYMENT, "web"),
    ],
    make: |scenario| drop(scenario.apply()),
    check,
};

fn check(scenario: &Scenario) {
    scenario.expect_empty_plan();

    set(scenario, "pin", "CANARY-two");
    set(scenario, "level", "high");
    let plan = scenario.apply();
    assert_eq!(plan.actions.values().collect::<Vec<_>>(), [&Action::Update; 5], "{}", *plan);
    assert_eq!(["typed", "single", "member"].map(|name| live_secret(scenario, name)["pin"].take()), ["CANARY-two"; 3]);
    assert_eq!(["single", "member"].map(|name| live_level(scenario, name)), ["high"; 2]);
    assert_eq!(container_of(&scenario.get(Kind::DEPLOYMENT, "web"))["env"][0]["value"], "high");
}
