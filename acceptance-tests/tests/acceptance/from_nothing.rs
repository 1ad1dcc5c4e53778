//! One apply from nothing: unknown values, things that arrive in the same apply, and few rights.

use acceptance_tests::{Action, Cli, Input, Kind, Scenario, Suite, Variant, eventually, hcl};
use serde_json::{Value, json};

use crate::objects::{
    config_map, container_of, deployment, job, live_level, live_secret, merged, nest, nest_definition, secret,
    with_container,
};

pub fn register(suite: &mut Suite) {
    suite.on_both_clis(an_unknown_provider_configuration_never_falls_back);
    suite.through(&Input::MANIFESTS, definitions_and_namespaces_may_arrive_in_any_order);
    suite.on_either_cli(a_definition_that_never_arrives_is_named);
    suite.on_both_clis(unknown_blocks_maps_and_documents_are_updates);
    suite.on_either_cli(an_unknown_change_that_needs_a_replacement_deletes_nothing);
    suite.through(&Input::MANIFESTS, a_version_that_is_no_longer_served_keeps_its_object);
    suite.through(&Input::ALL, rights_in_one_namespace_are_enough);
    suite.through(&Input::ALL, a_plan_needs_only_read_rights);
}

fn an_unknown_provider_configuration_never_falls_back(cli: Cli) {
    let scenario = Scenario::new(cli);
    let decoy = scenario.proxy();
    scenario.env("KUBECONFIG", &scenario.path("kubeconfig").display().to_string());
    let endpoint = &scenario.cluster.endpoint;
    scenario.sensitive_variable("token", endpoint.token.as_str());
    scenario.provider(&format!(
        "host = terraform_data.cluster.output\ncluster_ca_certificate = {}\ntoken = var.token",
        hcl::string(&endpoint.ca_certificate)
    ));
    let configure = |generation: u8, level: &str| {
        let cluster = format!(
            "resource \"terraform_data\" \"cluster\" {{\ninput = \"{}\"\ntriggers_replace = {generation}\n}}\n",
            endpoint.server
        );
        let ledger = Input::Text.resource(&scenario, "ledger", &config_map("ledger", level), "");
        let locker = Input::Typed.resource(&scenario, "locker", &secret("locker", json!({"pin": "CANARY-one"})), "");
        scenario
            .configure(&(cluster + &ledger + &locker + &Input::Typed.resource(&scenario, "web", &deployment(), "")));
    };
    configure(1, "low");
    scenario.apply().expect("kube_manifest.ledger", Action::Create).expect("kube_deployment.web", Action::Create);

    // Unknown again, now with objects in state. Each is planned as a check, and only what differs is written.
    let locker = scenario.get(Kind::SECRET, "locker");
    configure(2, "high");
    (scenario.apply()).expect("kube_manifest.ledger", Action::Update).expect("kube_deployment.web", Action::Update);
    assert_eq!(scenario.get(Kind::DEPLOYMENT, "web")["metadata"]["generation"], 1);
    assert_eq!(live_level(&scenario, "ledger"), "high");
    assert_eq!(scenario.get(Kind::SECRET, "locker"), locker);
    assert_eq!(decoy.take_requests().len(), 0);
}

/// Without `depends_on`, and with the dependents given a head start.
fn definitions_and_namespaces_may_arrive_in_any_order(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let meadow = format!("{}-meadow", scenario.namespace);
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": meadow}});
    let definition = nest_definition(&scenario, &["v1"], &["eggs"]);
    scenario.clean_up(&namespace);
    scenario.clean_up(&definition);
    let placed = |object| merged(object, json!({"metadata": {"namespace": meadow}}));
    let late = "depends_on = [terraform_data.delay]";
    let configuration = [
        "resource \"terraform_data\" \"delay\" {\nprovisioner \"local-exec\" { command = \"sleep 1\" }\n}\n".to_owned(),
        input.resource(&scenario, "namespace", &namespace, late),
        input.resource(&scenario, "definition", &definition, late),
        input.resource(&scenario, "ledger", &placed(config_map("ledger", "low")), ""),
        input.resource(&scenario, "nest", &placed(nest(&scenario, "v1", json!({"eggs": "3"}))), ""),
    ];
    scenario.configure(&configuration.concat());
    scenario.apply();
    let path = format!("/apis/{}.example/v1/namespaces/{meadow}/nests/first", scenario.namespace);
    assert_eq!(scenario.cluster.api.expect("GET", &path, None)["spec"]["eggs"], "3");
}

fn a_definition_that_never_arrives_is_named(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.manage(Input::Object, &nest(&scenario, "v1", json!({})), "timeouts { create = \"2s\" }");
    scenario.failed_apply().says("Nest").says(&format!("{}.example", scenario.namespace));
    assert!(scenario.state().is_empty());
}

const UNKNOWNS: &str = r#"
resource "terraform_data" "late" { input = var.late }

locals {
  late     = terraform_data.late.output
  metadata = { for name in ["text", "hidden", "object"] : name => { name = name, namespace = local.namespace } }
  ledger   = { apiVersion = "v1", kind = "ConfigMap", data = local.late }
}

resource "kube_manifest" "text" { manifest = yamlencode(merge(local.ledger, { metadata = local.metadata.text })) }
resource "kube_manifest" "hidden" { manifest_wo = yamlencode(merge(local.ledger, { metadata = local.metadata.hidden })) }
resource "kube_manifest" "object" { manifest = merge(local.ledger, { metadata = local.metadata.object }) }

resource "kube_secret" "locker" {
  metadata {
    name      = "locker"
    namespace = local.namespace
  }
  string_data = local.late
}

resource "kube_deployment" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
    labels    = local.late
  }
  spec {
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        container {
          name  = "main"
          image = local.image
          dynamic "env" {
            for_each = local.late
            content {
              name  = env.key
              value = env.value
            }
          }
        }
        dynamic "volume" {
          for_each = local.late
          content {
            name = volume.key
            empty_dir {}
          }
        }
      }
    }
  }
}
"#;

fn unknown_blocks_maps_and_documents_are_updates(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.configure(UNKNOWNS);
    for (late, action) in [(json!({"a": "1", "b": "2"}), Action::Create), (json!({"c": "3"}), Action::Update)] {
        scenario.variable("late", late.clone());
        let plan = scenario.apply();
        assert_eq!(plan.actions.values().collect::<Vec<_>>(), [&action; 6], "{}", *plan);
        for name in ["text", "hidden", "object"] {
            assert_eq!(scenario.get(Kind::CONFIG_MAP, name)["data"], late);
        }
        assert_eq!(live_secret(&scenario, "locker"), late);
        let variables = late.as_object().unwrap().iter().map(|(name, value)| json!({"name": name, "value": value}));
        assert_eq!(container_of(&scenario.get(Kind::DEPLOYMENT, "web"))["env"], variables.collect::<Value>());
    }
}

/// The plan could not try the change. Terraform may word this error itself, so the run goes unchecked.
fn an_unknown_change_that_needs_a_replacement_deletes_nothing(cli: Cli) {
    let scenario = Scenario::new(cli);
    let selecting = |value: &str| {
        let labels = json!({"app": value});
        merged(
            deployment(),
            json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}}),
        )
    };
    let address = scenario.manage(Input::Typed, &selecting("LATE-one"), "");
    scenario.apply();
    let uid = scenario.uid(Kind::DEPLOYMENT, "web");

    scenario.manage(Input::Typed, &selecting("LATE-two"), "");
    scenario.start(&["apply", "-auto-approve"]).finish().failed();
    assert_eq!(scenario.uid(Kind::DEPLOYMENT, "web"), uid);
    scenario.apply().expect(&address, Action::Replace);
}

fn a_version_that_is_no_longer_served_keeps_its_object(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let definition = nest_definition(&scenario, &["v1", "v1beta1"], &["eggs"]);
    scenario.create(&definition);
    let (old, new) = (nest(&scenario, "v1beta1", json!({"eggs": "3"})), nest(&scenario, "v1", json!({"eggs": "4"})));
    let address = scenario.manage(input, &old, "");
    scenario.apply();
    let (uid, old_path) = (scenario.uid(Kind::of(&old), "first"), scenario.api_path(Kind::of(&old), "first"));

    // The object's managedFields still name the removed version, which fails every plain apply.
    let name = definition["metadata"]["name"].as_str().unwrap();
    scenario.patch(Kind::of(&definition), name, &nest_definition(&scenario, &["v1"], &["eggs"]));
    eventually("the version is gone", || scenario.cluster.api.request("GET", &old_path, None).0 == 404);
    scenario.manage(input, &new, "");
    scenario.apply().expect(&address, Action::Update);
    let live = scenario.get(Kind::of(&new), "first");
    assert_eq!([&live["metadata"]["uid"], &live["spec"]["eggs"]], [&uid, &json!("4")]);
}

fn rights_in_one_namespace_are_enough(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    // No pods, events or autoscalers: the provider may look at them, but must manage without.
    let rules = json!([{"apiGroups": ["apps", "batch"], "resources": ["deployments", "jobs"], "verbs": ["*"]}]);
    scenario.connect(&scenario.user_with("tenant", &rules), "");
    let wait = if input == Input::Typed { "" } else { "wait { rollout = true }" };
    let web = input.resource(&scenario, "web", &merged(deployment(), json!({"spec": {"replicas": 1}})), wait);
    scenario.configure(&(web.clone() + &input.resource(&scenario, "migrate", &job("exit 0"), "")));
    scenario.apply();

    scenario.kubectl("scale deployment/web --replicas=2");
    let changed = with_container(job("exit 0"), json!({"workingDir": "/"}));
    scenario.configure(&(web + &input.resource(&scenario, "migrate", &changed, "")));
    scenario.apply().expect("kube_manifest.migrate", Action::Replace);
    assert_eq!(scenario.get(Kind::DEPLOYMENT, "web")["spec"]["replicas"], 1);
    scenario.destroy();
}

fn a_plan_needs_only_read_rights(Variant { cli, input }: Variant) {
    let scenario = Scenario::new(cli);
    let reader =
        scenario.user_with("reader", &json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]));
    for (pin, action) in [("CANARY-one", Action::Create), ("CANARY-two", Action::Update)] {
        let address = scenario.manage(input, &secret("locker", json!({"pin": pin})), "");
        scenario.connect(&reader, "");
        scenario.failed_apply().says("secrets").says("reader");
        scenario.plan().expect(&address, action);

        // The plan names the kubeconfig's path, which now holds stronger credentials.
        scenario.connect(&scenario.cluster.endpoint, "");
        scenario.apply_saved();
        assert_eq!(live_secret(&scenario, "locker"), json!({"pin": pin}));
    }
}
