//! Creates whose waits timed out, so that Terraform calls the resources tainted.

use acceptance_tests::{Kind, Scenario};
use serde_json::json;

use super::{Fixture, set};
use crate::objects::{live_level, live_secret};

pub(super) const FIXTURE: Fixture = Fixture {
    name: "unfinished",
    folder: "histories/unfinished",
    namespace: "released-unfinished",
    objects: &[
        (Kind::SECRET, "typed"),
        (Kind::SECRET, "member"),
        (Kind::CONFIG_MAP, "single"),
        (Kind::CONFIG_MAP, "member"),
    ],
    make,
    check,
};

fn make(scenario: &Scenario) {
    set(scenario, "timeout", "10s");
    scenario.failed_apply().says("approved");
    let statuses: Vec<_> = scenario.state().into_values().map(|mut instance| instance["status"].take()).collect();
    assert_eq!(statuses, ["tainted"; 3]);
}

fn check(scenario: &Scenario) {
    let approval = json!({"metadata": {"labels": {"approved": "yes"}}});
    let uids = || FIXTURE.objects.iter().map(|(kind, name)| scenario.uid(*kind, name)).collect::<Vec<_>>();
    let before = uids();
    for (kind, name) in FIXTURE.objects {
        scenario.patch(*kind, name, &approval);
    }
    scenario.apply();
    assert_eq!(uids(), before);

    set(scenario, "pin", "CANARY-two");
    set(scenario, "level", "high");
    scenario.apply();
    assert_eq!(["typed", "member"].map(|name| live_secret(scenario, name)["pin"].take()), ["CANARY-two"; 2]);
    assert_eq!(["single", "member"].map(|name| live_level(scenario, name)), ["high"; 2]);
    assert_eq!(uids(), before);
}
