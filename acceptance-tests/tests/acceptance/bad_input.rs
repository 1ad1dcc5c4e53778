//! A mistake gets an error that says where it is, and changes neither the state nor the cluster.

use std::net::TcpListener;

use acceptance_tests::{Cli, Endpoint, Input, Scenario, Suite};

use crate::objects::config_map;

/// A name, the resource type, its body, and what the error must name.
type Mistake = (&'static str, &'static str, &'static str, &'static [&'static str]);

const MANIFEST: &str = "kube_manifest";
const SECRET: &str = "kube_secret";

#[rustfmt::skip]
const MISTAKES: &[Mistake] = &[
    ("broken_yaml", MANIFEST, r#"yaml_body = file("broken.yaml")"#, &["137"]),
    ("empty_text", MANIFEST, r#"manifest = "\n""#, &["manifest"]),
    ("not_an_object", MANIFEST, "manifest = 5", &["manifest"]),
    ("two_documents", MANIFEST, r#"manifest = join("---\n", [yamlencode(local.valid), yamlencode(local.valid)])"#, &["document"]),
    ("no_kind", MANIFEST, "manifest = merge(local.valid, { kind = null })", &["kind"]),
    ("no_api_version", MANIFEST, "manifest = merge(local.valid, { apiVersion = null })", &["apiVersion"]),
    ("no_name", MANIFEST, "manifest = merge(local.valid, { metadata = {} })", &["metadata.name"]),
    ("misspelt_built_in_kind", MANIFEST, r#"manifest = merge(local.valid, { kind = "ConfigMop" })"#, &["ConfigMop"]),
    ("unknown_field", MANIFEST, "manifest = merge(local.valid, { datum = {} })", &["datum"]),
    ("no_input", MANIFEST, "", &["manifest", "yaml_body", "manifest_wo"]),
    ("two_inputs", MANIFEST, "manifest = local.valid\nyaml_body = yamlencode(local.valid)", &["manifest", "yaml_body"]),
    ("secret_in_the_open", MANIFEST, r#"manifest = merge(local.secret, { stringData = { pin = var.pin } })"#, &["manifest_wo"]),
    ("secret_text_in_the_open", MANIFEST, r#"manifest = yamlencode(merge(local.secret, { data = { pin = base64encode(var.pin) } }))"#, &["manifest_wo"]),
    ("bad_base64", MANIFEST, r#"yaml_body = yamlencode(merge(local.secret, { data = { door-code = "${var.pin}!" } }))"#, &["door-code", "base64"]),
    ("map_as_a_secret_value", MANIFEST, "manifest_wo = merge(local.secret, { stringData = { door-code = { a = var.pin } } })", &["door-code"]),
    ("bad_path", MANIFEST, "manifest = local.valid\nignore_fields = [\"data[unclosed\"]", &["ignore_fields"]),
    ("bad_duration", MANIFEST, "manifest = local.valid\ntimeouts { create = \"soon\" }", &["create", "duration"]),
    ("bad_propagation", MANIFEST, "manifest = local.valid\ndelete_propagation = \"Sideways\"", &["Background", "Foreground", "Orphan"]),
    ("bad_pattern", MANIFEST, "manifest = local.valid\nwait { fields = { \"data.level\" = \"(\" } }", &["data.level"]),
    ("bad_binary_data", SECRET, "METADATA\nbinary_data = { door-code = \"${var.pin}!\" }", &["door-code", "base64"]),
    ("key_given_twice", SECRET, "METADATA\ndata = { door-code = var.pin }\nstring_data = { door-code = var.pin }", &["door-code"]),
    ("bad_secret_key", SECRET, "METADATA\nstring_data = { \"door code\" = var.pin }", &["door code"]),
    ("bad_file_mode", "kube_deployment", "METADATA\nspec {\ntemplate {\nmetadata {}\nspec {\nvolume {\nsecret { default_mode = \"0999\" }\n}\n}\n}\n}", &["default_mode"]),
];

const LOCALS: &str = r#"
locals {
  metadata = { name = "mistake", namespace = local.namespace }
  valid    = { apiVersion = "v1", kind = "ConfigMap", metadata = local.metadata }
  secret   = { apiVersion = "v1", kind = "Secret", metadata = local.metadata }
}
"#;

pub fn register(suite: &mut Suite) {
    for mistake in MISTAKES {
        suite.rotate(&format!("bad_input::{}", mistake.0), &Cli::BOTH, |cli| is_refused(cli, mistake));
    }
    suite.on_either_cli(an_unreachable_cluster_is_named);
}

fn is_refused(cli: Cli, (_, resource_type, body, named): &Mistake) {
    let scenario = Scenario::new(cli);
    let proxy = scenario.proxy();
    scenario.variable("pin", "CANARY-pin");
    let keys: String = (5..137).map(|line| format!("  key-{line}: CANARY-value\n")).collect();
    let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: mistake}\nstringData:\n";
    scenario.write("broken.yaml", format!("{head}{keys}  pin: CANARY-a: CANARY-b\n"));
    let body = body.replace("METADATA", "metadata {\nname = \"mistake\"\nnamespace = local.namespace\n}");
    scenario.configure(&format!("{LOCALS}resource \"{resource_type}\" \"mistake\" {{\n{body}\n}}"));

    let output = scenario.run(&["apply", "-auto-approve"]).failed();
    output.never_says("Creating...");
    for words in *named {
        output.errors().says(words);
    }
    assert!(!proxy.has_seen(|request| request.is_write()));
    assert!(scenario.state().is_empty());
}

fn an_unreachable_cluster_is_named(cli: Cli) {
    let scenario = Scenario::new(cli);
    scenario.manage(Input::Object, &config_map("ledger", "low"), "");
    scenario.apply();
    let state = scenario.state();

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    scenario.connect(&Endpoint { server: format!("https://{closed}"), ..scenario.cluster.endpoint.clone() }, "");
    scenario.failed_apply().says(&closed);
    assert_eq!(scenario.state(), state);
}
