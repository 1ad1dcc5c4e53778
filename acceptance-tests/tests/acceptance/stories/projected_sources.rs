//! Projected sources are a set: their grouping and order roll no pod and replace no Job.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite};
use serde_json::{Value, json};

use crate::objects::{config_map, job, secret, with_pod_spec};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(a_deployment_rolls_no_pod);
    suite.on_both_clis(a_job_is_not_replaced);
}

fn scenario_with_sources(cli: Cli) -> Scenario {
    let scenario = Scenario::new(cli);
    scenario.create(&secret("keys", json!({"key": "1"})));
    scenario.create(&secret("certificates", json!({"certificate": "2"})));
    scenario.create(&config_map("settings", "low"));
    scenario
}

/// Each mix of two sources, with and without `optional = false`. `layout` arranges the two as `{0}` and `{1}`.
fn deployment_with(layout: &str) -> String {
    let source = |block: &str, name: &str| format!("{block} {{\nname = \"{name}\"\noptional = volume.value\n}}\n");
    let volumes = [("secrets", source("secret", "certificates")), ("mixed", source("config_map", "settings"))].map(
        |(prefix, first)| {
            let sources = layout.replace("{0}", &first).replace("{1}", &source("secret", "keys"));
            format!(
                r#"dynamic "volume" {{
                     for_each = {{ unset = null, required = false }}
                     content {{
                       name = "{prefix}-${{volume.key}}"
                       projected {{
                         {sources}
                       }}
                     }}
                   }}
                "#
            )
        },
    );
    format!(
        r#"resource "kube_deployment" "web" {{
             metadata {{
               name      = "web"
               namespace = local.namespace
             }}
             spec {{
               selector {{ match_labels = {{ app = "web" }} }}
               template {{
                 metadata {{ labels = {{ app = "web" }} }}
                 spec {{
                   container {{
                     name  = "main"
                     image = local.image
                   }}
                   {}
                 }}
               }}
             }}
           }}"#,
        volumes.concat()
    )
}

fn a_deployment_rolls_no_pod(cli: Cli) {
    let scenario = scenario_with_sources(cli);
    let template = || scenario.get(Kind::DEPLOYMENT, "web")["spec"]["template"].take();
    scenario.configure(&deployment_with("sources {\n{0}{1}}"));
    scenario.apply().expect("kube_deployment.web", Action::Create);

    let created = template();
    let volumes = created["spec"]["volumes"].as_array().unwrap();
    let sources: Value =
        volumes.iter().map(|v| (v["name"].as_str().unwrap(), v["projected"]["sources"].clone())).collect();
    let required = |name: &str| json!({"name": name, "optional": false});
    let expected = json!({
        "secrets-unset": [{"secret": {"name": "certificates"}}, {"secret": {"name": "keys"}}],
        "secrets-required": [{"secret": required("certificates")}, {"secret": required("keys")}],
        "mixed-unset": [{"secret": {"name": "keys"}}, {"configMap": {"name": "settings"}}],
        "mixed-required": [{"secret": required("keys")}, {"configMap": required("settings")}],
    });
    assert_eq!(sources, expected);

    for layout in ["sources {\n{0}}\nsources {\n{1}}", "sources {\n{1}}\nsources {\n{0}}"] {
        scenario.configure(&deployment_with(layout));
        scenario.apply();
        assert_eq!(template(), created, "with {layout}");
    }
    assert_eq!(scenario.list(Kind::REPLICA_SET).len(), 1);

    let path = "/spec/template/spec/volumes/0/projected/sources";
    let swap = json!([{"op": "move", "from": format!("{path}/0"), "path": format!("{path}/1")}]);
    scenario.kubectl(&format!("patch deployment web --type=json -p '{swap}'"));
    assert_ne!(template(), created);
    scenario.expect_empty_plan();
}

fn a_job_is_not_replaced(cli: Cli) {
    let scenario = scenario_with_sources(cli);
    let apply = |sources: Value| {
        let volumes = json!({"volumes": [{"name": "all", "projected": {"sources": sources}}]});
        let address = scenario.manage(Input::Object, &with_pod_spec(job("exit 0"), volumes), "");
        scenario.apply().action(&address)
    };
    let (keys, certificates) = (json!({"name": "keys", "optional": false}), json!({"name": "certificates"}));
    let settings = json!({"name": "settings"});

    assert_eq!(apply(json!([{"secret": keys, "configMap": settings}, {"secret": certificates}])), Action::Create);
    let uid = scenario.uid(Kind::JOB, "migrate");
    assert_eq!(apply(json!([{"secret": keys}, {"configMap": settings}, {"secret": certificates}])), Action::Update);
    assert_eq!(apply(json!([{"secret": certificates, "configMap": settings}, {"secret": keys}])), Action::Update);
    assert_eq!(scenario.uid(Kind::JOB, "migrate"), uid);
}
