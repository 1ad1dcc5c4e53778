//! Jobs that finished and were removed by their TTL: a single one, and one in a hidden bundle.

use acceptance_tests::{Kind, Scenario, eventually};

use super::{Fixture, set};
use crate::objects::live_level;

pub(super) const FIXTURE: Fixture = Fixture {
    name: "expired",
    folder: "histories/expired",
    namespace: "released-expired",
    objects: &[(Kind("v1", "ServiceAccount"), "member"), (Kind::CONFIG_MAP, "member"), (Kind::SECRET, "member")],
    make: run_jobs,
    check,
};

/// Applies, and demands an empty plan once the Jobs have gone.
fn run_jobs(scenario: &Scenario) {
    scenario.run(&["apply", "-auto-approve"]).succeeded();
    eventually("the Jobs are gone", || scenario.list(Kind::JOB).is_empty());
    scenario.expect_empty_plan();
}

fn check(scenario: &Scenario) {
    let proxy = scenario.proxy();
    let take_started_jobs = || {
        let writes = proxy.take_requests().into_iter().filter(|request| request.is_write());
        let jobs = writes.filter(|request| request.path.contains("/jobs"));
        let mut names: Vec<_> =
            jobs.filter_map(|request| Some(request.json()["metadata"]["name"].as_str()?.to_owned())).collect();
        names.sort();
        names.dedup();
        names
    };
    scenario.expect_empty_plan();

    set(scenario, "level", "high");
    scenario.apply();
    assert_eq!(live_level(scenario, "member"), "high");
    assert_eq!(take_started_jobs(), [""; 0]);

    set(scenario, "script", "true");
    run_jobs(scenario);
    assert_eq!(take_started_jobs(), ["member", "single"]);
    // The proxy ends here, and a destroy follows.
    scenario.connect(&scenario.cluster.endpoint, "");
}
