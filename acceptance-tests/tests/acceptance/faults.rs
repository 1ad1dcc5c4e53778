//! Each fault ends in success or a clear error, never in a lost object, and a re-run converges.

use std::{fs, process::Command};

use acceptance_tests::{Action, Cli, Fault, Input, Kind, Proxy, Request, Scenario, Suite, Variant, eventually};
use serde_json::json;

use crate::{
    objects::{config_map, deployment, live_level, live_secret, nest, nest_definition, secret},
    waits::{gated, let_finish, open_gates, start_waiting},
};

pub fn register(suite: &mut Suite) {
    let throttled =
        Fault::Answer { status: 429, headers: vec![("retry-after", "1")], body: "Too many requests".into() };
    for (name, fault) in [
        ("throttling", throttled),
        ("internal_error", Fault::status(500, "InternalError", "etcdserver: leader changed")),
        ("unavailable", Fault::page(503)),
        ("reset", Fault::Reset),
        ("lost_reply", Fault::LoseReply),
    ] {
        let name = format!("faults::passing_{name}_is_retried");
        suite.rotate(&name, &Variant::all(&Input::ALL), move |variant| is_retried(&fault, variant));
    }
    for (name, fault, named) in [
        ("unauthorized", Fault::status(401, "Unauthorized", "Unauthorized"), "Unauthorized"),
        ("forbidden", Fault::status(403, "Forbidden", "reading is not allowed"), "reading is not allowed"),
        ("not_found_page", Fault::page(404), "404"),
        ("login_page", Fault::page(200), "ledger"),
        ("unavailable", Fault::page(503), "503"),
        ("silence", Fault::Hang, "ledger"),
    ] {
        let name = format!("faults::lasting_{name}_keeps_the_object_in_state");
        suite.rotate(&name, &Cli::BOTH, move |cli| keeps_the_object_in_state(&fault, named, cli));
    }
    suite.through(&Input::ALL, a_refused_write_stays_pending);
    suite.on_either_cli(a_token_revoked_after_the_plan_changes_nothing);
    suite.on_either_cli(a_missing_kind_is_gone_only_if_its_definition_is_seen_to_be);
    suite.on_either_cli(a_broken_watch_is_resumed);
    suite.on_both_clis(ctrl_c_during_a_wait_keeps_the_object);
    suite.on_either_cli(ctrl_c_ends_a_request_that_hangs);
    suite.on_either_cli(a_killed_provider_leaves_a_way_forward);
}

fn once(proxy: &Proxy, fault: &Fault, matches: fn(&Request) -> bool) {
    let mut fault = Some(fault.clone());
    proxy.take_requests();
    proxy.intercept(move |request| fault.take_if(|_| matches(request)));
}

fn is_retried(fault: &Fault, Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    for pin in ["CANARY-created", "CANARY-updated"] {
        scenario.manage(input, &secret("locker", json!({"pin": pin})), "");
        once(&proxy, fault, Request::is_write);
        scenario.apply();
        assert_eq!(live_secret(&scenario, "locker"), json!({"pin": pin}));
    }
    once(&proxy, fault, |_| true);
    scenario.expect_empty_plan();
    assert_eq!(proxy.take_requests().len(), 2);

    once(&proxy, fault, Request::is_write);
    scenario.destroy();
    assert_eq!(scenario.find(Kind::SECRET, "locker"), None);
}

fn keeps_the_object_in_state(fault: &Fault, named: &str, cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    scenario.manage(Input::Object, &config_map("ledger", "low"), "timeouts { delete = \"3s\" }");
    scenario.apply();
    let state = scenario.state();

    scenario.connect(&proxy.endpoint, "request_timeout = \"1s\"");
    let fault = fault.clone();
    proxy.intercept(move |_| Some(fault.clone()));
    scenario.failed_apply().says(named);
    assert_eq!(scenario.state(), state);
    scenario.run(&["destroy", "-auto-approve", "-refresh=false"]).failed().errors().says(named);
    assert!(scenario.state().keys().eq(state.keys()));

    proxy.heal();
    scenario.connect(&proxy.endpoint, "");
    scenario.expect_empty_plan();
}

fn a_refused_write_stays_pending(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    for (pin, action) in [("CANARY-one", Action::Create), ("CANARY-two", Action::Update)] {
        let address = scenario.manage(input, &secret("locker", json!({"pin": pin})), "");
        // As a webhook might, the refusal quotes what it was sent.
        proxy.intercept(move |request| {
            let message = format!("closed for stocktaking: {pin} in {}", request.json()["data"]);
            request.is_write().then(|| Fault::status(403, "Forbidden", &message))
        });
        scenario.failed_apply().says("closed for stocktaking");
        proxy.heal();
        scenario.apply().expect(&address, action);
        assert_eq!(live_secret(&scenario, "locker"), json!({"pin": pin}));
    }
}

fn a_token_revoked_after_the_plan_changes_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    let user =
        scenario.user_with("deployer", &json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]));
    scenario.connect(&user, "");
    let address = scenario.manage(Input::Object, &config_map("ledger", "low"), "");
    scenario.apply();
    scenario.manage(Input::Object, &config_map("ledger", "high"), "");
    scenario.plan();

    scenario.delete(Kind("v1", "ServiceAccount"), "deployer");
    let api = acceptance_tests::Api::new(&user);
    eventually("the token is refused", || api.request("GET", "/api", None).0 == 401);
    scenario.run(&["apply", "saved.tfplan"]).failed().errors().says("Unauthorized").never_says(&user.token);
    assert_eq!(live_level(&scenario, "ledger"), "low");

    scenario.connect(&scenario.cluster.endpoint, "");
    scenario.apply().expect(&address, Action::Update);
}

/// A server that has just started does not serve custom kinds either.
fn a_missing_kind_is_gone_only_if_its_definition_is_seen_to_be(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let definition = scenario.create(&nest_definition(&scenario, &["v1"], &["bird"]));
    let first = nest(&scenario, "v1", json!({"bird": "wren"}));
    scenario.manage(Input::Object, &first, "");
    scenario.apply();
    scenario.delete(Kind::of(&definition), definition["metadata"]["name"].as_str().unwrap());
    let group = format!("/apis/{}", first["apiVersion"].as_str().unwrap());
    eventually("the kind is not served", || scenario.cluster.api.request("GET", &group, None).0 == 404);

    let denial = Fault::status(403, "Forbidden", "definitions are not yours to read");
    proxy.intercept(move |request| request.path.contains("customresourcedefinitions").then(|| denial.clone()));
    scenario.refused_plan().says("first").says("not yours to read");
    proxy.heal();
    assert_eq!(scenario.plan().actions.into_values().collect::<Vec<_>>(), [Action::Create]);
}

fn a_broken_watch_is_resumed(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let expired =
        json!({"type": "ERROR", "object": {"kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}});
    let stream =
        |body: String| Fault::Answer { status: 200, headers: vec![("content-type", "application/json")], body };
    let mut faults = vec![Fault::Reset, stream(format!("{expired}\n")), stream(String::new())];
    let broken = faults.len();
    proxy.intercept(move |request| if request.is_watch() { faults.pop() } else { None });
    scenario.manage(Input::Typed, &gated(deployment()), "");
    let mut apply = start_waiting(&scenario, &proxy);

    let mut watches = 0;
    eventually("a watch gets through", || {
        watches += proxy.take_requests().iter().filter(|request| request.is_watch()).count();
        watches > broken || apply.has_ended()
    });
    let_finish(&scenario, apply);
    scenario.expect_converged();
}

fn ctrl_c_during_a_wait_keeps_the_object(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let address = scenario.manage(Input::Typed, &gated(deployment()), "timeouts { create = \"1h\" }");
    let apply = start_waiting(&scenario, &proxy);
    apply.interrupt();
    scenario.finish(apply).failed();
    let uid = scenario.uid(Kind::DEPLOYMENT, "web");
    assert_eq!(scenario.attributes(&address)["uid"], uid);

    let_finish(&scenario, start_waiting(&scenario, &proxy));
    scenario.expect_converged();
    assert_eq!(scenario.uid(Kind::DEPLOYMENT, "web"), uid);
}

fn ctrl_c_ends_a_request_that_hangs(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    scenario.connect(&proxy.endpoint, "request_timeout = \"1h\"");
    scenario.manage(Input::Object, &config_map("ledger", "low"), "timeouts { create = \"1h\" }");
    once(&proxy, &Fault::Hang, Request::is_write);
    let mut apply = scenario.start(&["apply", "-auto-approve"]);
    eventually("the write hangs", || proxy.has_seen(Request::is_write) || apply.has_ended());
    apply.interrupt();
    scenario.finish(apply).failed();
    scenario.apply();
    assert_eq!(live_level(&scenario, "ledger"), "low");
}

fn a_killed_provider_leaves_a_way_forward(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    let pid_file = scenario.path("provider.pid");
    scenario.before_provider_starts(&format!("echo $$ > '{}'", pid_file.display()));
    scenario.manage(Input::Typed, &gated(deployment()), "");
    let apply = start_waiting(&scenario, &proxy);
    let pid = fs::read_to_string(pid_file).unwrap();
    assert!(Command::new("sh").args(["-c", "kill -KILL $0", pid.trim()]).status().unwrap().success());
    // Terraform rightly says that the plugin died, so this run goes unchecked.
    apply.finish().failed();
    let uid = scenario.uid(Kind::DEPLOYMENT, "web");

    // The object never reached the state, so the plan must say that it is taken back.
    open_gates(&scenario);
    scenario.apply().warnings().says(&format!("{}/web", scenario.namespace)).says("taken back");
    assert_eq!(scenario.uid(Kind::DEPLOYMENT, "web"), uid);
}
