//! A run gives up once for one cause, and not at all for what passes.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{thread, time::Duration};

use acceptance_tests::{Cli, Fault, Input, Kind, Request, Scenario, Suite, eventually};
use serde_json::json;

use crate::objects::{config_map, live_level, merged, nest, nest_definition};
use crate::setups::{
    APPLY, bundle, changes_object, config_maps, configure_app, expect_one_error, namespace, subject_of, tracked,
};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(a_missing_namespace_is_one_wait_and_one_error);
    suite.on_either_cli(an_outage_is_one_wait_and_one_error);
    suite.on_either_cli(timeouts_lengthen_the_wait_for_a_namespace_and_a_kind);
    suite.on_either_cli(an_object_that_never_rests_is_updated_and_destroyed);
    suite.on_either_cli(a_conflict_over_a_quota_is_retried);
}

/// Demands that no request was retried until it was given up before the retries of another began.
#[track_caller]
fn expect_one_round_of_retries(requests: &[Request]) {
    let mut attempts = BTreeMap::<_, Vec<usize>>::new();
    for (at, request) in requests.iter().enumerate() {
        attempts.entry((&request.method, &request.path, subject_of(request))).or_default().push(at);
    }
    let retried = || attempts.iter().filter(|(_, turns)| turns.len() > 3);
    let (first, its_turns) = retried().min_by_key(|(_, turns)| turns.last()).expect("something was retried");
    let later = retried().find(|(_, turns)| turns.first() > its_turns.last());
    assert_eq!(later.map(|(request, _)| request), None, "waited anew after giving up {first:?}");
}

fn a_missing_namespace_is_one_wait_and_one_error(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let misspelt = format!("{}-misspelt", scenario.namespace);
    let misplace = |object| merged(object, json!({"metadata": {"namespace": misspelt}}));
    let objects: Vec<_> = config_maps(64, "low").into_iter().map(misplace).collect();
    configure_app(&scenario, &objects, "timeouts { create = \"5s\" }");
    scenario.plan();
    proxy.take_requests();
    let output = scenario.run(&["apply", "saved.tfplan"]).failed();
    expect_one_error(output.errors().says(&misspelt));
    expect_one_round_of_retries(&proxy.take_requests());
}

fn an_outage_is_one_wait_and_one_error(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    configure_app(&scenario, &config_maps(48, "low"), "");
    scenario.apply();
    proxy.take_requests();
    proxy.intercept(|it| it.path.contains("/configmaps").then(|| Fault::status(503, "ServiceUnavailable", "resting")));
    expect_one_error(scenario.failed_apply().says("503"));
    expect_one_round_of_retries(&proxy.take_requests());
    assert_eq!(tracked(&scenario).len(), 48);
}

fn timeouts_lengthen_the_wait_for_a_namespace_and_a_kind(cli: Cli) {
    const DEFAULT_WAIT: Duration = Duration::from_secs(30);
    let scenario = Scenario::new(cli);
    let (meadow, timeouts) = (format!("{}-meadow", scenario.namespace), "timeouts { create = \"4m\" }");
    let ledger = merged(config_map("ledger", "low"), json!({"metadata": {"namespace": meadow}}));
    let first = nest(&scenario, "v1", json!({}));
    let single = Input::Object.resource(&scenario, "it", &ledger, timeouts);
    scenario.configure(&(bundle(&scenario, "app", std::slice::from_ref(&first), timeouts) + &single));
    let running = scenario.start(APPLY);
    eventually("both are being created", || running.printed().matches(": Creating...").count() == 2);
    thread::sleep(DEFAULT_WAIT + Duration::from_secs(4));

    scenario.create(&namespace(&meadow));
    scenario.create(&nest_definition(&scenario, &["v1"], &[]));
    scenario.finish(running).succeeded();
    scenario.expect_converged();
    assert!(scenario.find(Kind::of(&first), "first").is_some());
}

fn an_object_that_never_rests_is_updated_and_destroyed(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    scenario.manage(Input::Object, &merged(config_map("ledger", "low"), json!({"data": {"spare": "x"}})), "");
    scenario.apply();
    proxy.set_round_trip(Duration::from_millis(60));
    let (api, path) = (&scenario.cluster.api, scenario.api_path(Kind::CONFIG_MAP, "ledger"));
    thread::scope(|scope| {
        // The controller stops when this is dropped, also by a panic.
        let (_running, stop) = mpsc::channel::<()>();
        scope.spawn(move || {
            for beat in
                (0_u32..).take_while(|_| stop.recv_timeout(Duration::from_millis(40)) == Err(RecvTimeoutError::Timeout))
            {
                api.request("PATCH", &path, Some(&json!({"metadata": {"annotations": {"beat": beat.to_string()}}})));
            }
        });
        scenario.manage(Input::Object, &config_map("ledger", "high"), "");
        scenario.apply();
        let live = scenario.get(Kind::CONFIG_MAP, "ledger");
        assert_eq!(live["data"], json!({"level": "high"}));
        assert!(live["metadata"]["annotations"]["beat"].is_string());
        scenario.destroy();
    });
    assert_eq!(scenario.find(Kind::CONFIG_MAP, "ledger"), None);
}

/// The server answers so when several writes race to count against one quota.
fn a_conflict_over_a_quota_is_retried(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 409, "reason": "Conflict",
        "message": "Operation cannot be fulfilled on resourcequotas \"counts\": the object has been modified; \
                    please apply your changes to the latest version and try again",
        "details": {"name": "counts", "kind": "resourcequotas"},
    });
    for level in ["low", "high"] {
        let headers = vec![("content-type", "application/json")];
        let mut conflicts = vec![Fault::Answer { status: 409, headers, body: status.to_string() }; 2];
        proxy.intercept(move |request| changes_object(request).then(|| conflicts.pop()).flatten());
        scenario.manage(Input::Object, &config_map("ledger", level), "");
        scenario.apply();
        assert_eq!(live_level(&scenario, "ledger"), level);
    }
}
