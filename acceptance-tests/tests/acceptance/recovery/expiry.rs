//! A Job with a TTL that has finished does not run again; one that has not, or whose Namespace is new, does.

use acceptance_tests::{Action, Cli, Fault, Input, Kind, Request, Scenario, Suite, eventually};
use serde_json::json;

use crate::objects::merged;
use crate::setups::{APPLY, await_no_jobs, bundle, expiring_job, namespace, service_account, take_written};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(a_new_namespace_runs_its_jobs_again);
    suite.on_either_cli(a_write_only_job_needs_a_pin_and_runs_once_for_each);
    suite.on_either_cli(a_job_that_never_started_is_made_again);
    suite.on_either_cli(a_job_may_succeed_and_go_between_two_watches);
}

const WAIT: &str = "wait { rollout = true }";

fn a_new_namespace_runs_its_jobs_again(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let members = [namespace(&scenario.namespace), service_account("app"), expiring_job("member")];
    let after = format!("{WAIT}\ndepends_on = [kube_bundle.app]");
    let single = Input::Object.resource(&scenario, "it", &expiring_job("single"), &after);
    scenario.configure(&(bundle(&scenario, "app", &members, &format!("adopt = true\n{WAIT}")) + &single));
    scenario.run(APPLY).succeeded();
    await_no_jobs(&scenario);
    scenario.expect_empty_plan();

    scenario.delete(Kind::NAMESPACE, &scenario.namespace);
    eventually("the Namespace is gone", || scenario.find(Kind::NAMESPACE, &scenario.namespace).is_none());
    proxy.take_requests();
    scenario.run(APPLY).succeeded();
    assert_eq!(take_written(&proxy), ["app", "member", "single", &scenario.namespace]);
    await_no_jobs(&scenario);
    scenario.expect_empty_plan();
}

fn a_write_only_job_needs_a_pin_and_runs_once_for_each(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    scenario.manage(Input::WriteOnly, &expiring_job("migrate"), WAIT);
    scenario.refused_plan().says("manifest_wo_revision");

    for revision in [1, 2] {
        let arguments = format!("{WAIT}\nmanifest_wo_revision = {revision}");
        scenario.manage(Input::WriteOnly, &expiring_job("migrate"), &arguments);
        scenario.run(APPLY).succeeded();
        assert_eq!(take_written(&proxy), ["migrate"]);
        await_no_jobs(&scenario);
        scenario.apply().expect("kube_manifest.it", Action::None);
        assert_eq!(take_written(&proxy), [""; 0]);
    }
}

fn a_job_that_never_started_is_made_again(cli: Cli) {
    let scenario = Scenario::new(cli);
    let suspended = |name| merged(expiring_job(name), json!({"spec": {"suspend": true}}));
    let single = Input::Object.resource(&scenario, "it", &suspended("single"), "");
    scenario.configure(&(bundle(&scenario, "app", &[service_account("app"), suspended("member")], "") + &single));
    scenario.apply();
    scenario.kubectl("delete job single member");
    scenario.apply();
    assert_eq!(scenario.list(Kind::JOB).len(), 2);
}

fn a_job_may_succeed_and_go_between_two_watches(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let mut is_cut = false;
    proxy.intercept(move |request| {
        is_cut |= request.is_watch();
        is_cut.then_some(Fault::Reset)
    });
    // Held until the link is cut.
    let held = merged(expiring_job("migrate"), json!({"spec": {"suspend": true}}));
    let arguments = "wait {\ncondition { type = \"Complete\" }\n}\nignore_fields = [\"spec.suspend\"]";
    scenario.manage(Input::Object, &held, arguments);
    let running = scenario.start(APPLY);
    eventually("the provider watches", || proxy.has_seen(Request::is_watch));
    scenario.patch(Kind::JOB, "migrate", &json!({"spec": {"suspend": false}}));
    await_no_jobs(&scenario);
    proxy.heal();
    scenario.finish(running).succeeded();
    scenario.expect_empty_plan();
}
