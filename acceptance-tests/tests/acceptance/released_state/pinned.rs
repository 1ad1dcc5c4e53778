//! Values that a `*_revision` pins, in `string_data`, `manifest_wo` and `manifests_wo`.

use acceptance_tests::{Kind, Scenario};

use super::{Fixture, set};
use crate::objects::{live_level, live_secret};

pub(super) const FIXTURE: Fixture = Fixture {
    name: "pinned",
    folder: "histories/pinned",
    namespace: "released-pinned",
    objects: &[
        (Kind::SECRET, "typed"),
        (Kind::SECRET, "single"),
        (Kind::SECRET, "member"),
        (Kind::CONFIG_MAP, "member"),
    ],
    make: |scenario| drop(scenario.apply()),
    check,
};

fn check(scenario: &Scenario) {
    let pins = || ["typed", "single", "member"].map(|name| live_secret(scenario, name)["pin"].take());
    set(scenario, "pin", "CANARY-two");
    scenario.expect_empty_plan();

    set(scenario, "level", "high");
    scenario.apply();
    assert_eq!(scenario.get(Kind::SECRET, "typed")["metadata"]["labels"]["level"], "high");
    assert_eq!(live_level(scenario, "member"), "high");
    assert_eq!(pins(), ["CANARY-one"; 3]);

    set(scenario, "revision", 2);
    scenario.apply();
    assert_eq!(pins(), ["CANARY-two"; 3]);
}
