//! Random objects go through random edits, removals and hand edits. After each apply the plan is empty, and each
//! object equals what the server makes of a fresh create of its configuration.

mod genes;

use std::ops::Range;

use acceptance_tests::{Cli, Input, Kind, Scenario, Suite};
use fastrand::Rng;
use serde_json::{Value, json};

use self::genes::Genes;
use crate::objects::merged;

/// Objects in one configuration, so that they share the cost of starting Terraform.
const BATCH: u64 = 12;

pub fn register(suite: &mut Suite) {
    let first = Suite::setting("KUBE_TEST_SEED", 0);
    let end = first + Suite::setting("KUBE_TEST_GENERATED", 2 * BATCH);
    for kind in ["Deployment", "Secret"] {
        for start in (first..end).step_by(BATCH as usize) {
            let seeds = start..end.min(start + BATCH);
            let name = format!("generated::{}s::seeds_{start}_to_{}", kind.to_lowercase(), seeds.end - 1);
            suite.rotate(&name, &Cli::BOTH, move |cli| evolve(kind, seeds.clone(), cli));
        }
    }
}

/// Everything about one object follows from its seed, so a failure can be repeated alone.
struct Specimen {
    name: String,
    input: Input,
    rng: Rng,
    genes: Genes,
    history: Vec<String>,
}

fn evolve(kind: &str, seeds: Range<u64>, cli: Cli) {
    let scenario = Scenario::new(cli);
    let mut specimens: Vec<_> = seeds
        .map(|seed| {
            let mut rng = Rng::with_seed(seed);
            let input = rng.choice([Input::Typed; 3].iter().chain(&Input::ALL).collect::<Vec<_>>()).unwrap();
            Specimen {
                name: format!("seed-{seed}"),
                input: *input,
                genes: Genes::random(&mut rng),
                rng,
                history: Vec::new(),
            }
        })
        .collect();

    for (by_hand, in_configuration) in [(false, false), (false, true), (true, false), (true, true), (false, true)] {
        let mut configuration = String::new();
        for specimen in &mut specimens {
            if by_hand {
                edit_by_hand(&scenario, kind, specimen);
            }
            if in_configuration {
                specimen.genes.mutate(&mut specimen.rng);
            }
            let object = specimen.genes.express(kind, &specimen.name);
            let is_typed_deployment = specimen.input.resource_type(&object) == "kube_deployment";
            let arguments = if is_typed_deployment { "wait_for_rollout = false" } else { "" };
            configuration += &specimen.input.resource(&scenario, &specimen.name, &object, arguments);
            specimen.history.push(format!("apply {object}"));
        }
        scenario.configure(&configuration);
        scenario.apply();
        specimens.iter().for_each(|specimen| expect_like_fresh(&scenario, kind, specimen));
    }
}

/// Changes or removes a few configured values. An edit that the server refuses simply does not happen.
fn edit_by_hand(scenario: &Scenario, kind: &str, specimen: &mut Specimen) {
    let mut object = specimen.genes.express(kind, &specimen.name);
    if let Some(text) = object.as_object_mut().unwrap().remove("stringData") {
        object = merged(object, json!({"data": text}));
    }
    let (path, mut pointers) = (scenario.api_path(Kind::of(&object), &specimen.name), Vec::new());
    collect_editable(&object, "", &mut pointers);
    specimen.rng.shuffle(&mut pointers);
    for pointer in pointers.iter().take(3) {
        let removes = specimen.rng.bool();
        let patch = |live: &Value| {
            let value = match live.pointer(pointer)? {
                _ if removes => return Some(json!([{"op": "remove", "path": pointer}])),
                Value::Bool(flag) => json!(!flag),
                Value::Number(number) => json!(number.as_i64()? + 1),
                // It is valid as base64, as a quantity and as most kinds of name.
                Value::String(_) => json!("1234"),
                _ => return None,
            };
            Some(json!([{"op": "replace", "path": pointer, "value": value}]))
        };
        if let Some(patch) = patch(&scenario.cluster.api.expect("GET", &path, None)) {
            let (status, _) = scenario.cluster.api.request("PATCH", &path, Some(&patch));
            specimen.history.push(format!("by hand ({status}) {patch}"));
        }
    }
}

fn collect_editable(value: &Value, pointer: &str, pointers: &mut Vec<String>) {
    // A list item with another key is someone else's addition, which rightly stays.
    const KEYS: [&str; 4] = ["name", "containerPort", "protocol", "mountPath"];
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.replace('/', "~1"), value)).collect(),
        _ => Vec::new(),
    };
    for (step, child) in children.into_iter().filter(|(step, _)| !KEYS.contains(&step.as_str())) {
        let pointer = format!("{pointer}/{step}");
        // Removing all annotations would remove the provider's own, and so disown the object.
        if pointer.matches('/').count() > 1 && pointer != "/metadata/annotations" {
            pointers.push(pointer.clone());
        }
        collect_editable(child, &pointer, pointers);
    }
}

fn expect_like_fresh(scenario: &Scenario, kind: &str, specimen: &Specimen) {
    let object = specimen.genes.express(kind, "fresh");
    let collection = scenario.cluster.api.collection(Kind::of(&object), &scenario.namespace).unwrap();
    let fresh = comparable(scenario.cluster.api.expect("POST", &format!("{collection}?dryRun=All"), Some(&object)));
    let live = comparable(scenario.get(Kind::of(&object), &specimen.name));
    assert!(
        live == fresh,
        "{} through {:?} differs from a fresh object by {}\nafter:\n{}",
        specimen.name,
        specimen.input,
        json_patch::diff(&fresh, &live),
        specimen.history.join("\n")
    );
}

/// The object without what may differ from a fresh one.
fn comparable(object: Value) -> Value {
    let metadata = json!({"labels": object["metadata"]["labels"], "annotations": object["metadata"]["annotations"]});
    // The provider and the Deployment controller each keep one annotation.
    let theirs =
        json!({"annotations": {"terraform-provider-kube/owner": null, "deployment.kubernetes.io/revision": null}});
    // The status and the rest of the metadata are the server's.
    let mut object = merged(object, json!({"status": null}));
    object["metadata"] = merged(metadata, theirs);
    object
}
