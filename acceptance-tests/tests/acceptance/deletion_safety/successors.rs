//! A plan that would delete an object is refused if its successor would be.

use acceptance_tests::{Action, Cli, Fault, Input, Kind, Proxy, Scenario, Suite, Variant};
use serde_json::{Value, json};

use crate::objects::{config_map, live_level, merged, with_container};
use crate::setups::{
    OWNER, annotated, await_refusal, configure_app, deployment_writes, forbid_images, idle_deployment, named,
    own_namespace, reselected,
};

pub fn register(suite: &mut Suite) {
    suite.through(&[Input::Typed, Input::WriteOnly], a_policy_refuses_in_any_words);
    suite.on_either_cli(a_policy_refuses_the_successor_of_a_member);
    suite.on_either_cli(a_webhook_is_down);
    suite.through(&[Input::Object, Input::WriteOnly], the_new_name_has_an_owner);
    suite.on_either_cli(swapping_names_is_refused_and_works_in_steps);
}

/// Words that the server also uses for an immutable field and for a missing namespace.
const REFUSALS: [(&str, &str); 2] = [
    ("registry.invalid/web:latest", r#"the tag "latest" cannot be used"#),
    ("registry.invalid/web:odd", "image tag not found in the allow list"),
];

fn successors() -> [Value; 2] {
    [named(idle_deployment(), "renamed"), reselected(idle_deployment())]
}

fn a_policy_refuses_in_any_words(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    forbid_images(&scenario, &REFUSALS);
    let address = scenario.manage(input, &idle_deployment(), "");
    scenario.apply();
    for successor in successors() {
        for (image, message) in REFUSALS {
            scenario.manage(input, &with_container(successor.clone(), json!({"image": image})), "");
            scenario.refused_plan().says(message);
        }
        scenario.env("KUBE_DRY_RUN", "warn");
        scenario.refused_plan().says(REFUSALS[1].1);
        scenario.env("KUBE_DRY_RUN", "error");

        scenario.manage(input, &successor, "");
        scenario.plan().expect(&address, Action::Replace);
    }
}

fn a_policy_refuses_the_successor_of_a_member(cli: Cli) {
    let scenario = Scenario::new(cli);
    forbid_images(&scenario, &REFUSALS);
    configure_app(&scenario, &[idle_deployment()], "");
    scenario.apply();
    for successor in successors() {
        for (image, message) in REFUSALS {
            configure_app(&scenario, &[with_container(successor.clone(), json!({"image": image}))], "");
            scenario.refused_plan().says(message);
        }
    }
}

fn a_webhook_is_down(cli: Cli) {
    let scenario = Scenario::new(cli);
    let configure = |objects: [Value; 2]| {
        let [first, second] = objects;
        let resource = |name, object| Input::Object.resource(&scenario, name, object, "");
        scenario.configure(&(resource("first", &first) + &resource("second", &second)));
    };
    configure([named(idle_deployment(), "old-name"), idle_deployment()]);
    scenario.apply();

    let backend = Proxy::start(&scenario.cluster.endpoint);
    backend.intercept(|_| Some(Fault::Reset));
    scenario.create(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": scenario.namespace},
        "webhooks": [{
            "name": "down.zoo.example", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"url": backend.endpoint.server},
            "namespaceSelector": own_namespace(&scenario), "rules": deployment_writes(),
        }],
    }));
    await_refusal(&scenario, "any");
    configure(successors());
    scenario.refused_plan().says("down.zoo.example").says("/renamed").says("/web");
}

fn the_new_name_has_an_owner(Variant { cli, input }: Variant) {
    let (scenario, elsewhere) = (Scenario::new(cli), Scenario::new(cli));
    let placed =
        merged(config_map("of-another-state", "theirs"), json!({"metadata": {"namespace": scenario.namespace}}));
    elsewhere.manage(Input::Object, &placed, "");
    elsewhere.apply();
    scenario.write("other.tf", input.resource(&scenario, "other", &config_map("of-another-resource", "theirs"), ""));
    scenario.manage(input, &config_map("ledger", "low"), "");
    scenario.apply();
    let ledger = scenario.get(Kind::CONFIG_MAP, "ledger");
    let mark = ledger["metadata"]["annotations"][OWNER].as_str().unwrap();
    scenario.create(&annotated(config_map("replicated", "low"), OWNER, mark));

    for taken in ["of-another-state", "of-another-resource", "replicated"] {
        scenario.manage(input, &config_map(taken, "low"), "");
        scenario.refused_plan().says(taken);
    }
}

fn swapping_names_is_refused_and_works_in_steps(cli: Cli) {
    let scenario = Scenario::new(cli);
    let configure = |low: &str, high: &str| {
        let resource = |name, level| Input::Object.resource(&scenario, level, &config_map(name, level), "");
        scenario.configure(&(resource(low, "low") + &resource(high, "high")));
    };
    configure("left", "right");
    scenario.apply();
    configure("right", "left");
    scenario.refused_plan().says("/left").says("/right").says("swap");

    for (low, high) in [("spare", "right"), ("spare", "left"), ("right", "left")] {
        configure(low, high);
        scenario.apply();
    }
    assert_eq!([live_level(&scenario, "left"), live_level(&scenario, "right")], ["high", "low"]);
}
