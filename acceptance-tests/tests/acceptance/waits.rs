//! Waiting for rollouts, completion, conditions and fields.

use acceptance_tests::{
    Action, Cli, Cluster, Input, Kind, Proxy, Running, Scenario, Suite, Variant, eventually, kubelet::NEVER_READY_IMAGE,
};
use serde_json::{Value, json};

use crate::objects::{
    deployment, job, live_secret, merged, nest, nest_definition, with_container, with_pod_spec, workload,
};

pub fn register(suite: &mut Suite) {
    suite.on_either_cli(a_typed_deployment_waits_by_default);
    for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
        let name = format!("waits::rollout_of_a_{}", kind.to_lowercase());
        suite.rotate(&name, &Variant::all(&Input::MANIFESTS), move |variant| rollout_of(kind, variant));
    }
    suite.through(&Input::ALL, an_unfinished_create_is_kept_and_waited_for_again);
    suite.through(&[Input::Object, Input::Typed], an_unfinished_update_names_the_reason_and_stays_pending);
    suite.on_either_cli(an_unfinished_create_is_removed_by_destroy);
    suite.on_either_cli(a_missed_progress_deadline_ends_the_wait);
    suite.on_either_cli(a_job_completes_or_fails);
    suite.on_either_cli(conditions_and_fields);
    suite.on_either_cli(a_definition_is_established);
    suite.on_either_cli(a_service_account_token_is_filled);
    suite.on_either_cli(a_wait_survives_a_restart_of_the_api_server);
}

const GATE: &str = "zoo.example/open";
const ROLLOUT: &str = "wait { rollout = true }\n";
const IMPATIENT: &str = "timeouts {\ncreate = \"3s\"\nupdate = \"3s\"\n}\n";

fn rollout(input: Input) -> &'static str {
    if input == Input::Typed { "" } else { ROLLOUT }
}

/// The workload, with pods that are not ready until [`open_gates`].
pub fn gated(workload: Value) -> Value {
    with_pod_spec(workload, json!({"readinessGates": [{"conditionType": GATE}]}))
}

pub fn open_gates(scenario: &Scenario) {
    for pod in scenario.list(Kind::POD) {
        let mut conditions = pod["status"]["conditions"].as_array().cloned().unwrap_or_default();
        if conditions.iter().all(|condition| condition["type"] != GATE) {
            conditions.push(json!({"type": GATE, "status": "True"}));
            let path = scenario.api_path(Kind::POD, &format!("{}/status", pod["metadata"]["name"].as_str().unwrap()));
            // The pod may be gone by now.
            scenario.cluster.api.request("PATCH", &path, Some(&json!({"status": {"conditions": conditions}})));
        }
    }
}

/// Starts an apply, and returns once the provider is watching.
pub fn start_waiting(scenario: &Scenario, proxy: &Proxy) -> Running {
    proxy.take_requests();
    let mut apply = scenario.start(&["apply", "-auto-approve"]);
    eventually("the provider watches", || {
        assert!(!apply.has_ended(), "the apply did not wait:\n{}", apply.printed());
        proxy.has_seen(|request| request.is_watch())
    });
    apply
}

/// Opens the gate of each pod as it appears, until the apply has succeeded.
pub fn let_finish(scenario: &Scenario, mut apply: Running) {
    assert!(!apply.has_ended(), "the apply did not wait:\n{}", apply.printed());
    eventually("the apply ends", || {
        open_gates(scenario);
        apply.has_ended()
    });
    scenario.finish(apply).succeeded();
}

fn rolls_out(scenario: &Scenario, input: Input, kind: &str) {
    let proxy = scenario.proxy();
    let [ready, updated] = match kind {
        "DaemonSet" => ["numberReady", "updatedNumberScheduled"],
        _ => ["readyReplicas", "updatedReplicas"],
    };
    // In the second round the old pods are ready, so only the generation tells that the rollout is not done.
    for round in ["one", "two"] {
        let object = with_container(gated(workload(kind)), json!({"env": [{"name": "ROUND", "value": round}]}));
        scenario.manage(input, &object, rollout(input));
        let_finish(scenario, start_waiting(scenario, &proxy));
        let live = scenario.get(Kind::of(&object), "web");
        assert_eq!(live["status"]["observedGeneration"], live["metadata"]["generation"]);
        assert!(live["status"][ready].as_u64() >= Some(1), "{live}");
        assert_eq!(live["status"][updated], live["status"][ready]);
        scenario.expect_converged();
    }
}

fn a_typed_deployment_waits_by_default(cli: Cli) {
    rolls_out(&Scenario::new(cli), Input::Typed, "Deployment");
}

fn rollout_of(kind: &str, Variant { cli, input }: Variant) {
    rolls_out(&Scenario::new(cli), input, kind);
}

fn an_unfinished_create_is_kept_and_waited_for_again(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let address = scenario.manage(input, &gated(deployment()), &format!("{}{IMPATIENT}", rollout(input)));
    scenario.failed_apply().says("web");
    assert_eq!(scenario.attributes(&address)["unfinished"], true);
    let uid = scenario.uid(Kind::DEPLOYMENT, "web");
    scenario.failed_apply().says("web");

    scenario.manage(input, &gated(deployment()), rollout(input));
    open_gates(&scenario);
    scenario.apply();
    assert_eq!(scenario.uid(Kind::DEPLOYMENT, "web"), uid);
    assert_eq!(scenario.attributes(&address)["unfinished"], false);
}

fn never_ready() -> Value {
    with_container(deployment(), json!({"image": NEVER_READY_IMAGE}))
}

fn an_unfinished_update_names_the_reason_and_stays_pending(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let address = scenario.manage(input, &deployment(), rollout(input));
    scenario.apply();

    scenario.manage(input, &never_ready(), &format!("{}{IMPATIENT}", rollout(input)));
    scenario.failed_apply();
    // A real kubelet alternates between ErrImagePull and ImagePullBackOff.
    eventually("the pull has failed", || json!(scenario.list(Kind::POD)).to_string().contains("ImagePull"));
    scenario.failed_apply().says("ImagePull").says("web-");

    scenario.manage(input, &deployment(), rollout(input));
    scenario.apply().expect(&address, Action::Update);
}

fn an_unfinished_create_is_removed_by_destroy(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.manage(Input::Typed, &never_ready(), IMPATIENT);
    scenario.failed_apply();
    assert!(scenario.find(Kind::DEPLOYMENT, "web").is_some());
    scenario.destroy();
    assert_eq!(scenario.find(Kind::DEPLOYMENT, "web"), None);
}

fn a_missed_progress_deadline_ends_the_wait(cli: Cli) {
    let scenario = Scenario::new(cli);
    let object = merged(gated(deployment()), json!({"spec": {"progressDeadlineSeconds": 1}}));
    scenario.manage(Input::Typed, &object, "timeouts { create = \"1h\" }");
    scenario.failed_apply().says("ProgressDeadlineExceeded");
}

fn a_job_completes_or_fails(cli: Cli) {
    let scenario = Scenario::new(cli);
    let patient = format!("{ROLLOUT}timeouts {{ create = \"1h\" }}");
    scenario.manage(Input::Object, &job("exit 1"), &patient);
    scenario.failed_apply().says("BackoffLimitExceeded");

    scenario.manage(Input::Object, &job("exit 0"), &patient);
    scenario.run(&["apply", "-auto-approve"]).succeeded();
    assert_eq!(scenario.get(Kind::JOB, "migrate")["status"]["succeeded"], 1);
    scenario.expect_converged();
}

fn conditions_and_fields(cli: Cli) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    scenario.create(&nest_definition(&scenario, &["v1"], &["eggs"]));
    let wait = r#"wait {
        fields = { "status.phase" = "^(Warm|Hot)$" }
        condition {
          type   = "Ready"
          status = "True"
        }
      }
    "#;
    let object = nest(&scenario, "v1", json!({"eggs": "3"}));
    let report = |phase: &str, ready: &str, generation: u8| {
        let conditions = json!([{"type": "Ready", "status": ready, "observedGeneration": generation}]);
        let status = json!({"phase": phase, "conditions": conditions, "observedGeneration": generation});
        scenario.patch(Kind::of(&object), "first/status", &json!({"status": status}));
    };
    scenario.manage(Input::Object, &object, wait);
    let apply = start_waiting(&scenario, &proxy);
    report("Warm", "True", 1);
    scenario.finish(apply).succeeded();

    let impatient = format!("{wait}timeouts {{ update = \"1s\" }}");
    scenario.manage(Input::Object, &nest(&scenario, "v1", json!({"eggs": "4"})), &impatient);
    // The status is still about the first generation.
    scenario.failed_apply().says("first");
    report("Lukewarm", "True", 2);
    scenario.failed_apply().says("status.phase");
    report("Hot", "False", 2);
    scenario.failed_apply().says("Ready");
    report("Hot", "True", 2);
    scenario.apply();
}

fn a_definition_is_established(cli: Cli) {
    let scenario = Scenario::new(cli);
    let first = nest_definition(&scenario, &["v1"], &[]);
    scenario.manage(Input::Object, &first, "");
    scenario.apply();

    // A second definition of the same kind is stored, and never established.
    let name = format!("others.{}.example", scenario.namespace);
    let rival = merged(first, json!({"metadata": {"name": name}, "spec": {"names": {"plural": "others"}}}));
    scenario.clean_up(&rival);
    scenario.write("rival.tf", Input::Object.resource(&scenario, "rival", &rival, IMPATIENT));
    scenario.failed_apply().says(&name).says("already in use");
}

fn a_service_account_token_is_filled(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "robot"}}));
    let object = json!({
        "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
        "metadata": {"name": "robot", "annotations": {"kubernetes.io/service-account.name": "robot"}},
    });
    scenario.manage(Input::Typed, &object, "");
    scenario.apply();
    let token = live_secret(&scenario, "robot")["token"].take();

    scenario.manage(Input::Typed, &merged(object, json!({"metadata": {"labels": {"tier": "gold"}}})), "");
    scenario.apply();
    assert_eq!(live_secret(&scenario, "robot")["token"], token);
    assert!(!scenario.state_text().contains(token.as_str().unwrap()));
}

fn a_wait_survives_a_restart_of_the_api_server(cli: Cli) {
    let scenario = Scenario::on(Cluster::start(), cli);
    let proxy = scenario.proxy();
    scenario.manage(Input::Typed, &gated(deployment()), "");
    let apply = start_waiting(&scenario, &proxy);
    scenario.cluster.restart_api_server();
    let_finish(&scenario, apply);
    scenario.expect_converged();
}
