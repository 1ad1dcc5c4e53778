//! The harness's own checks can fail, and its stand-ins do what the other tests rely on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use acceptance_tests::{Action, Api, Cli, Fault, Kind, Scenario, Suite, Workspace, eventually, tools};
use serde_json::json;

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(plans_are_read_rightly);
    suite.on_both_clis(an_apply_that_does_not_converge_fails);
    suite.on_either_cli(a_printed_canary_fails);
    suite.on_either_cli(pods_run_and_the_proxy_intercepts);
}

fn plans_are_read_rightly(cli: Cli) {
    let workspace = Workspace::new(cli);
    let resource = |name: &str, body: &str| format!("resource \"terraform_data\" \"{name}\" {{ {body} }}\n");
    let version = |number: u8| {
        resource("kept", "")
            + &resource("updated", &format!("input = {number}"))
            + &resource("replaced", &format!("triggers_replace = {number}"))
            + &resource(&format!("only_in_{number}"), "")
    };
    workspace.configure(&version(1));
    workspace.apply();
    workspace.configure(&version(2));
    workspace
        .plan()
        .expect("terraform_data.kept", Action::None)
        .expect("terraform_data.updated", Action::Update)
        .expect("terraform_data.replaced", Action::Replace)
        .expect("terraform_data.only_in_1", Action::Delete)
        .expect("terraform_data.only_in_2", Action::Create);
}

fn failure_of_apply(cli: Cli, configuration: &str) -> String {
    let workspace = Workspace::new(cli);
    workspace.configure(configuration);
    let failure = catch_unwind(AssertUnwindSafe(|| drop(workspace.apply()))).expect_err("the harness objects");
    *failure.downcast().expect("the failure has a message")
}

fn an_apply_that_does_not_converge_fails(cli: Cli) {
    let failure = failure_of_apply(cli, r#"resource "terraform_data" "restless" { input = uuid() }"#);
    assert!(failure.contains("-detailed-exitcode"), "{failure}");
}

fn a_printed_canary_fails(cli: Cli) {
    let failure = failure_of_apply(cli, r#"output "leak" { value = base64encode("a CANARY-one") }"#);
    assert!(failure.contains("a secret was printed"), "{failure}");
}

fn pods_run_and_the_proxy_intercepts(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.kubectl(&format!("create deployment web --image={}", tools::image()));
    eventually("the pod is ready", || scenario.get(Kind::DEPLOYMENT, "web")["status"]["readyReplicas"] == json!(1));

    let proxy = scenario.proxy();
    let (api, path) = (Api::new(&proxy.endpoint), scenario.api_path(Kind::DEPLOYMENT, "web"));
    assert_eq!(api.request("GET", &path, None).0, 200);
    proxy.intercept(|_| Some(Fault::page(503)));
    assert_eq!(api.request("GET", &path, None).0, 503);
    assert_eq!(proxy.take_requests().len(), 2);
}
