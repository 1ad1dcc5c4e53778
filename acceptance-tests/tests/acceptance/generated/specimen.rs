//! One random object, and what can happen to it.

use acceptance_tests::{Kind, Scenario};
use fastrand::Rng;
use serde_json::{Value, json};

use super::genes::Genes;
use crate::objects::{comparable, merged};

/// Everything about it follows from its generator, so a failure can be repeated alone.
pub struct Specimen {
    pub name: String,
    /// What has happened to it, for the report of a failure.
    pub history: Vec<String>,
    kind: &'static str,
    rng: Rng,
    genes: Genes,
}

impl Specimen {
    pub fn new(kind: &'static str, name: String, mut rng: Rng) -> Specimen {
        Specimen { name, history: Vec::new(), kind, genes: Genes::random(&mut rng), rng }
    }

    /// The object as it is configured.
    pub fn object(&self) -> Value {
        self.genes.express(self.kind, &self.name)
    }

    /// Makes a small edit to the configuration.
    pub fn mutate(&mut self) {
        self.genes.mutate(&mut self.rng);
    }

    /// Changes or removes a few configured values. An edit that the server refuses simply does not happen.
    pub fn edit_by_hand(&mut self, scenario: &Scenario) {
        let mut object = self.object();
        if let Some(text) = object.as_object_mut().unwrap().remove("stringData") {
            object = merged(object, json!({"data": text}));
        }
        let (path, mut pointers) = (scenario.api_path(Kind::of(&object), &self.name), Vec::new());
        collect_editable(&object, "", &mut pointers);
        self.rng.shuffle(&mut pointers);
        for pointer in pointers.iter().take(3) {
            let removes = self.rng.bool();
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
                self.history.push(format!("by hand ({status}) {patch}"));
            }
        }
    }

    /// What the server would make of a create of the configured object, in [`comparable`] form.
    pub fn fresh(&self, scenario: &Scenario) -> Value {
        let object = self.genes.express(self.kind, "fresh");
        let collection = scenario.cluster.api.collection(Kind::of(&object), &scenario.namespace).unwrap();
        comparable(scenario.cluster.api.expect("POST", &format!("{collection}?dryRun=All"), Some(&object)))
    }

    pub fn expect_like_fresh(&self, scenario: &Scenario) {
        let fresh = self.fresh(scenario);
        let live = comparable(scenario.get(Kind::of(&fresh), &self.name));
        let difference = json_patch::diff(&fresh, &live);
        assert!(
            live == fresh,
            "{} differs from a fresh object by {difference}\nafter:\n{}",
            self.name,
            self.history.join("\n")
        );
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
